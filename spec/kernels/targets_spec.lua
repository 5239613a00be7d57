local cuda = require "cuda"
local from_bytes = require "spec.support.from_bytes"
local support = require "spec.support"
local refuses = support.refuses

local SUM = [[
  #include <lua_cuda/cluster.cuh>
  __global__ void sum(int *out) { *out = lua_cuda::cluster_reduce(1, [](int a, int b) { return a + b; }); }]]
local FOUR = { grid = 1, cluster = 4, block = 32 }

describe("#device a kernel compiled for a target below sm_90", function()
  it("is refused a cluster if it uses cluster.cuh, however it was loaded", function()
    local program, out = cuda.Program(SUM, { arch = "compute_80" }), cuda.pinned_array("int32", 1)
    refuses(
      { "cluster of 4 blocks", "for sm_80", "compile for sm_90" },
      program:kernel(),
      FOUR,
      out
    )
    local programs = { from_bytes("sum.ptx", program.ptx) }
    for _, mode in ipairs { "relocatable_device_code", "link_time_optimization" } do
      programs[#programs + 1] =
        cuda.link { cuda.Program(SUM, { arch = "compute_80", [mode] = true }) }
    end
    for _, each in ipairs(programs) do
      refuses("a target below sm_90", each:kernel "sum", FOUR, out)
    end
  end)
end)

describe("#gpu a kernel compiled to PTX", function()
  it("sums one block below sm_90, and the cluster from there on", function()
    local out = cuda.pinned_array("int32", 1)
    cuda.kernel(SUM, { arch = "compute_80" })({ grid = 1, cluster = 1, block = 32 }, out)
    assert.equal(32, out[1])
    cuda.kernel(SUM, { arch = "compute_90" })(FOUR, out)
    assert.equal(128, out[1])
  end)

  it("runs in clusters for any target, if it never asks about them", function()
    local source =
      "#include <lua_cuda/cluster.cuh>\n__global__ void count(int *n) { atomicAdd(n, 1); }"
    local out = cuda.pinned_array("int32", 1)
    cuda.kernel(source, { arch = "compute_80" })(FOUR, out)
    assert.equal(128, out[1])
  end)
end)

describe("a bulk load with no multicast", function()
  it("names the block's own shared memory, where the compiler can", function()
    local source = [[
      #include <lua_cuda/tensor_map.cuh>
      __global__ void load(const __grid_constant__ CUtensorMap map) {
        __shared__ alignas(128) float tile[32];
        __shared__ lua_cuda::bulk_barrier barrier;
        lua_cuda::bulk_load(tile, map, barrier, 0);
      }]]
    local ptx = cuda.Program(source, support.SM_90).ptx
    local has_own_form = tonumber(ptx:match "%.version (%S+)") >= 8.6
    assert.equal(
      has_own_form and "cta" or "cluster",
      ptx:match "cp%.async%.bulk%.tensor%.1d%.shared::(%a+)"
    )
  end)
end)
