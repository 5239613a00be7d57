local cuda = require "cuda"
local support = require "spec.support"
local launched, refuses, ONE = support.launched, support.refuses, support.ONE

describe("a tensor map", function()
  local program = support.once(function()
    return cuda.Program [[
      #include <lua_cuda/tensor_map.cuh>
      struct alignas(128) Own { unsigned long long opaque[16]; };
      struct Loose { unsigned long long opaque[16]; };
      struct Group { int pick; CUtensorMap maps[2]; Own own; };
      struct Shifted { long n; Loose map; };
      __device__ void load(const void *map, float *out) {
        __shared__ alignas(128) float tile[4];
        __shared__ lua_cuda::bulk_barrier barrier;
        barrier.init();
        barrier.expect(sizeof tile);
        lua_cuda::bulk_load(tile, *(const CUtensorMap *)map, barrier, 0);
        barrier.wait();
        *out = tile[3];
      }
      __global__ void own(const __grid_constant__ Own map, float *out) { load(&map, out); }
      __global__ void group(const __grid_constant__ Group g, float *out) { load(&g.maps[g.pick], out); }
      __global__ void loose(const __grid_constant__ Loose map, float *out) { load(&map, out); }
      __global__ void shifted(Shifted) {}
      __global__ void copied(const __grid_constant__ CUtensorMap good, CUtensorMap map, float *out) {
        load(&good, out), load(&map, out);
      }
      __global__ void copied_group(Group g, float *out) { load(&g.maps[g.pick], out); }
      __global__ void stored(CUtensorMap map, CUtensorMap *out) { *out = map; }]]
  end)

  local function map_of(last)
    return cuda.TensorMap(cuda.device_array("float32", { 0, 0, 0, last }), { box = { 4 } })
  end

  it("#fake fills a struct of its size, or a member", function()
    local a, b = map_of(1), map_of(2)
    local bytes_a = launched(program():kernel "stored", a, cuda.null)
    local bytes_b = launched(program():kernel "stored", b, cuda.null)
    assert.equal(bytes_a, (launched(program():kernel "own", a, cuda.null)))
    local group =
      launched(program():kernel "group", { pick = 1, maps = { a, b }, own = a }, cuda.null)
    assert.same({ bytes_a .. bytes_b, bytes_a }, { group:sub(65, 320), group:sub(385) })
  end)

  it("#device is refused where the code would fault on it", function()
    local map = map_of(1)
    refuses(
      { "argument 2", "__grid_constant__" },
      program():kernel "copied",
      ONE,
      map,
      map,
      cuda.null
    )
    refuses(
      { "member maps[1]", "__grid_constant__" },
      program():kernel "copied_group",
      ONE,
      { pick = 0, maps = { map, map }, own = map },
      cuda.null
    )
    refuses("this type is aligned to 8", program():kernel "loose", ONE, map, cuda.null)
    refuses("this one starts at byte 8", program():kernel "shifted", ONE, { n = 1, map = map })
  end)

  it("#gpu reaches the kernel", function()
    local out = cuda.pinned_array("float32", 1)
    program():kernel "own"(ONE, map_of(7), out)
    assert.equal(7, out[1])
    program():kernel "group"(
      ONE,
      { pick = 1, maps = { map_of(1), map_of(2) }, own = map_of(3) },
      out
    )
    assert.equal(2, out[1])
  end)
end)
