local cuda = require "cuda"
local support = require "spec.support"
local refuses, fake = support.refuses, support.fake

local program = support.once(function()
  return cuda.Program [[
    #include <lua_cuda/tensor_map.cuh>
    __global__ void fetch(const __grid_constant__ CUtensorMap map, int rank, int4 at, unsigned bytes, float *out) {
      __shared__ alignas(1024) float tile[1024];
      __shared__ lua_cuda::bulk_barrier landed;
      landed.init();
      landed.expect(bytes);
      if (rank == 1) lua_cuda::bulk_load(tile, map, landed, at.x);
      if (rank == 2) lua_cuda::bulk_load(tile, map, landed, at.x, at.y);
      if (rank == 3) lua_cuda::bulk_load(tile, map, landed, at.x, at.y, at.z);
      if (rank == 4) lua_cuda::bulk_load(tile, map, landed, at.x, at.y, at.z, at.w);
      if (rank == 5) lua_cuda::bulk_load(tile, map, landed, 1, at.x, at.y, at.z, at.w);
      landed.wait();
      for (int i = 0; i < bytes / 4; i++) out[i] = tile[i];
    }]]
end)

-- Each element holds its own flat index, from 0.
local function numbered(...)
  local array = cuda.device_array("float32", ...)
  return array:copy_from(
    cuda.range(0, #array - 1, { dtype = "float32", kind = "host" }):reshape(...)
  )
end

local function fetch(array, options, corner)
  local map, rank = cuda.TensorMap(array, options), #array.shape
  local out = cuda.pinned_array("float32", map.box_bytes // 4)
  array:close()
  support.settle()
  program():kernel "fetch"(
    support.ONE,
    map,
    rank,
    { corner[1], corner[2] or 0, corner[3] or 0, corner[4] or 0 },
    map.box_bytes,
    out
  )
  map:close()
  return out:to_table()
end

describe("#gpu a bulk load", function()
  it("takes coordinates in the order of the shape, in one to five dimensions", function()
    assert.same({ 8, 9, 10, 11 }, fetch(numbered(16), { box = 4 }, { 8 }))
    assert.same(
      { 12, 13, 14, 15, 20, 21, 22, 23 },
      fetch(numbered(5, 8), { box = { 2, 4 }, l2_promotion = 128 }, { 1, 4 })
    )
    assert.same({ 20, 21, 22, 23 }, fetch(numbered(2, 3, 4), { box = { 1, 1, 4 } }, { 1, 2, 0 }))
    assert.same(
      { 32, 33, 34, 35 },
      fetch(numbered(2, 2, 3, 4), { box = { 1, 1, 1, 4 } }, { 1, 0, 2, 0 })
    )
    assert.same(
      { 64, 65, 66, 67 },
      fetch(numbered(2, 2, 2, 3, 4), { box = { 1, 1, 1, 1, 4 } }, { 0, 1, 1, 0 })
    )
  end)

  it("follows a view's strides, and ends at the view's edge", function()
    local padded = numbered(3, 8)[{ {}, { 1, 5 } }]
    assert.same({ 12, 0, 0, 0, 20, 0, 0, 0 }, fetch(padded, { box = { 2, 4 } }, { 1, 4 }))
    local block = numbered(5, 12)[{ { 1, 5, 2 }, { 5, 8 } }]
    assert.same({ 28, 29, 30, 31, 52, 53, 54, 55 }, fetch(block, { box = { 2, 4 } }, { 1, 0 }))
    local swapped = numbered(2, 3, 4):transpose(1, 2)
    assert.same(
      { 8, 9, 10, 11, 20, 21, 22, 23 },
      fetch(swapped, { box = { 1, 2, 4 } }, { 2, 0, 0 })
    )
    assert.same({ 0, 1, 2, 0 }, fetch(numbered(1, 3), { box = { 1, 4 } }, { 0, 0 }))
  end)

  it("counts complex64 and 8-bit floats in their own elements", function()
    assert.same({ 4, 5, 6, 7 }, fetch(numbered(8):view "complex64", { box = 2 }, { 2 }))
    assert.same({ 4, 5, 6, 7 }, fetch(numbered(8):view "float8_e4m3", { box = 16 }, { 16 }))
  end)

  it("skips rows, swizzles, and fills past the edge", function()
    assert.same(
      { 0, 1, 2, 3, 8, 9, 10, 11 },
      fetch(numbered(6, 4), { box = { 4, 4 }, element_strides = { 2, 1 } }, { 0, 0 })
    )
    assert.same({ 4, 5, 6, 7, 0, 0, 0, 0 }, fetch(numbered(2, 4), { box = { 2, 4 } }, { 1, 0 }))
    local outside = fetch(numbered(2, 4), { box = { 2, 4 }, oob_fill = "nan" }, { 1, 0 })[5]
    assert.is_true(outside ~= outside)
    local swizzled = fetch(numbered(2, 32), { box = { 2, 32 }, swizzle = 128 }, { 0, 0 })
    assert.same({ 0, 36, 32 }, { swizzled[1], swizzled[33], swizzled[37] })
  end)
end)

describe("#fake a TensorMap", function()
  it("gives the driver its dimensions innermost first, and keeps its array", function()
    local array = numbered(2, 3, 8)
    local address = array.address
    fetch(array, {
      box = { 1, 2, 4 },
      element_strides = { 1, 2, 1 },
      swizzle = 64,
      l2_promotion = 256,
      oob_fill = "nan",
    }, { 0 })
    local encoded = { ("<i8" .. ("I4"):rep(18)):unpack(fake.last_launch().arguments[1]) }
    assert.same(
      { address, 7, 3, 0, 2, 3, 1, 8, 0, 4, 1, 3, 32, 2, 2, 2, 96, 1, 1 },
      { table.unpack(encoded, 1, 19) }
    )
  end)

  it("gives the driver a view's first element and its strides in bytes", function()
    local array = numbered(2, 6, 12)
    local function encoded(view)
      fetch(view, { box = { 1, 1, 4 } }, { 0 })
      local words = { ("<i8" .. ("I4"):rep(18)):unpack(fake.last_launch().arguments[1]) }
      local extents = { words[16], words[12], words[8] }
      return { words[1] - array.address, extents, { words[17], words[13] } }
    end
    assert.same({ 64, { 2, 3, 5 }, { 288, 96 } }, encoded(array[{ {}, { 2, 6, 2 }, { 5, 9 } }]))
    assert.same({ 0, { 6, 2, 12 }, { 48, 288 } }, encoded(array:transpose(1, 2)))
    assert.same({ 0, { 1, 1, 3 }, { 16, 16 } }, encoded(array[{ 1, 1, { 1, 3 } }]:reshape(1, 1, 3)))
  end)
end)

describe("#device a TensorMap", function()
  it("names the limit that a tiling passes", function()
    local matrix = cuda.device_array("int32", 300, 256)
    for message, case in pairs {
      ["box is required"] = { matrix, {} },
      ["box has 1 dimensions, and the array has 2"] = { matrix, { box = 4 } },
      ["from 1 to 256, got 257"] = { matrix, { box = { 257, 4 } } },
      ["a row of the box has 12 bytes"] = { matrix, { box = { 1, 3 } } },
      ["more than the swizzle's 32"] = { matrix, { box = { 1, 16 }, swizzle = 32 } },
      ["one of 0, 32, 64, 128"] = { matrix, { box = { 1, 4 }, swizzle = 16 } },
      ["needs floats"] = { matrix, { box = { 1, 4 }, oob_fill = "nan" } },
      ["must be 1"] = { matrix, { box = { 1, 4 }, element_strides = { 1, 2 } } },
      ["the box has 262144 bytes"] = { matrix, { box = { 256, 256 } } },
      ["axis 1 has a stride of 12 bytes"] = { matrix:reshape(-1, 3), { box = { 1, 4 } } },
      ["the last axis has a stride of 256"] = { matrix:transpose(), { box = { 1, 4 } } },
      ["axis 1 runs backwards"] = { matrix[{ { -1, 1, -1 } }], { box = { 1, 4 } } },
      ["read-only"] = { matrix[{ 1 }]:broadcast_to(2, 256), { box = { 1, 4 } } },
      ["starts at byte 8"] = { matrix[{ {}, { 3, 6 } }], { box = { 1, 4 } } },
      ["at most 8 bytes"] = { matrix:view "complex128", { box = { 1, 4 } } },
      ["not float8_e5m2"] = { matrix:view "float8_e5m2", { box = { 1, 16 }, oob_fill = "nan" } },
      ["not complex64"] = { matrix:view "complex64", { box = { 1, 2 }, oob_fill = "nan" } },
      ["aligned to 16 bytes"] = { matrix:reshape(-1):slice(2), { box = 4 } },
      ["has 6 dimensions"] = { matrix:reshape(1, 1, 1, 1, 1, -1), { box = 4 } },
      ["host array"] = { cuda.host_array("int32", 4), { box = 4 } },
    } do
      refuses(message, cuda.TensorMap, case[1], case[2])
    end
    refuses(
      "expected a cuda.TensorMap",
      program():kernel "fetch",
      support.ONE,
      matrix,
      1,
      { 0, 0, 0, 0 },
      0,
      cuda.null
    )
  end)
end)

describe("tensor_map.cuh", function()
  it("works after cuda.h, which has its own CUtensorMap", function()
    local source =
      "#include <cuda.h>\n#include <lua_cuda/tensor_map.cuh>\n__global__ void k(const __grid_constant__ CUtensorMap) {}"
    assert.equal(128, cuda.kernel(source, support.SM_90).params[1].size)
  end)
end)
