-- What else the last release offered is still there: its names, samples, commands, headers and files.
local cuda = require "cuda"
local files = require "cuda.support.files"
local sample = require "cuda.sample"
local support = require "spec.support"

local VENDOR = "spec/release/vendor/"

local function matches_in(name, pattern)
  local text = assert(files.read(VENDOR .. name))
  assert(text:find(pattern), name .. " lists nothing")
  return text:gmatch(pattern)
end

-- Each name that the release's page on clusters gave for its two headers.
local CLUSTER_KERNEL = [[
  #include <lua_cuda/cluster.cuh>
  using namespace lua_cuda;
  __global__ void use(work_queue queue, unsigned *out) {
    __shared__ unsigned mine;
    const dim3 dims = cluster_dims(), index = cluster_index(), count = cluster_count();
    mine = cluster_rank() + cluster_size() + dims.x + index.y + count.z;
    cluster_arrive(), cluster_wait(), cluster_arrive_relaxed(), cluster_wait();
    *out = cluster_reduce(*peer(&mine, 0), [](unsigned a, unsigned b) { return a + b; });
    *out += cluster_broadcast(mine, 0);
    cluster_sync();
    for_each_cluster(queue, [&](dim3 tile) { out[tile.x]++; });
  }]]
local TENSOR_MAP_KERNEL = [[
  #include <lua_cuda/tensor_map.cuh>
  __global__ void use(const __grid_constant__ CUtensorMap map) {
    __shared__ alignas(128) float tile[32];
    __shared__ lua_cuda::bulk_barrier landed;
    landed.init(), landed.expect(sizeof tile);
    lua_cuda::bulk_load(tile, map, landed, 0);
    lua_cuda::bulk_load_multicast(tile, map, landed, 0b11, 0, 0, 0, 0, 0);
    landed.wait(), landed.wait(1);
  }]]

describe("the last release's", function()
  it("functions, methods, fields and options are all in the reference", function()
    local is_declared, missing = {}, {}
    for _, name in ipairs(require "spec.release.names"(require "cuda.repl.reference")) do
      is_declared[name] = true
    end
    for name in matches_in("names.txt", "[^\n]+") do
      missing[#missing + 1] = not is_declared[name] and name or nil
    end
    assert.same({}, missing)
  end)

  it("samples take its flags, with the same defaults", function()
    local found
    for name, rest in matches_in("samples.txt", "([%w_]*) +([^\n]+)") do
      if name ~= "" then
        found = require("cuda.samples." .. name)
        assert.is_function(found.run)
      else
        local words = {}
        for word in rest:gmatch "%S+" do
          words[#words + 1] = word
        end
        assert.same(sample.parse_options(found, {}), sample.parse_options(found, words))
      end
    end
  end)

  it("commands compile a file, and clear the cache", function()
    local folder <close> = support.folder()
    folder:write("k.cu", "__global__ void put(int *out) { *out = 1; }")
    local function command(...)
      local result = support.cli({ ... }, { LUA_CUDA_CACHE_DIR = folder.path .. "/c" }, folder.path)
      assert.equal(0, result.status, result.output)
    end
    command("compile", "k.cu", "--arch", "sm_90", "-o", "k.cubin")
    command("compile", "k.cu", "--arch=sm_90", "-o", "k.ptx")
    for _, name in ipairs { "k.cubin", "k.ptx" } do
      assert.same({ "put" }, cuda.Program.from_file(folder.path .. "/" .. name):kernels())
    end
    command("cache", "clear")
    assert.same({}, files.matching(folder.path .. "/c", "*.unit"))
  end)

  it("headers exist, and declare what it documented", function()
    local own = require("cuda.compiler.toolkit").own_headers
    for name in matches_in("headers.txt", "[^\n]+") do
      assert.is_string(files.read(own .. "/" .. name) or files.read(own .. "/std/" .. name), name)
    end
    for _, arch in ipairs { "sm_80", "sm_90" } do
      assert.equal(2, #cuda.kernel(CLUSTER_KERNEL, { arch = arch }).params)
    end
    assert.equal(128, cuda.kernel(TENSOR_MAP_KERNEL, support.SM_90).params[1].size)
  end)

  it(".npy files load, and are written alike today", function()
    local folder <close> = support.folder()
    for name, expected in pairs {
      ["grid.npy"] = { "float32", { { 1, 2, 3 }, { 4, 5, 6.5 } } },
      ["flags.npy"] = { "bool", { true, false } },
    } do
      local array = cuda.load_npy(VENDOR .. name)
      assert.same(expected, { array.dtype, array:to_table() })
      array:save_npy(folder.path .. "/" .. name)
      assert.equal(files.read(VENDOR .. name), files.read(folder.path .. "/" .. name))
    end
  end)
end)
