--- Each block of a cluster needs the same tile of a matrix. One bulk load feeds them all.
--- This shows how multicast is written. With one tile for each cluster, its barriers cost more
--- than it saves: the sample cluster_gemm has a pipeline that hides them.
local cuda = require "cuda"
local sample = require "cuda.sample"

local SOURCE = [[
#include <lua_cuda/cluster.cuh>
#include <lua_cuda/tensor_map.cuh>
using namespace lua_cuda;

// The block of rank r adds up each column of the tile, counting only values above 512 r.
__global__ void sum_columns(const __grid_constant__ CUtensorMap map, unsigned *sums, bool multicast) {
  __shared__ alignas(128) unsigned tile[ROWS][COLUMNS];
  __shared__ bulk_barrier landed;
  const unsigned top = cluster_index().x * ROWS, rank = cluster_rank();
  const bool leads = threadIdx.x == 0;

  if (leads) {
    landed.init();
    landed.expect(sizeof tile);
  }
  if (multicast) {
    cluster_arrive_relaxed();  // every block's barrier is ready before any bytes arrive
    cluster_wait();
    if (leads && rank == 0) bulk_load_multicast(tile, map, landed, (1 << cluster_size()) - 1, top, 0);
  } else {
    __syncthreads();
    if (leads) bulk_load(tile, map, landed, top, 0);
  }
  landed.wait();
  if (multicast) cluster_arrive_relaxed();

  unsigned sum = 0;
  for (int row = 0; row < ROWS; row++)
    if (tile[row][threadIdx.x] > 512 * rank) sum += tile[row][threadIdx.x];
  sums[blockIdx.x * COLUMNS + threadIdx.x] = sum;
  if (multicast) cluster_wait();  // the block that issued the load stays until all have it
}
]]

local ROWS, COLUMNS = 64, 128

--- The same sums in array math: tiles x blocks x columns.
---@param matrix cuda.Array
---@param blocks integer in a cluster
---@return cuda.Array
local function expected_sums(matrix, blocks)
  local tiles, sums = matrix:reshape(-1, ROWS, COLUMNS), {}
  for rank = 0, blocks - 1 do
    local counted <close> = cuda.where(tiles:gt(512 * rank), tiles, 0)
    sums[rank + 1] = counted:sum { axis = 2, dtype = "uint32" }
  end
  return cuda.stack(sums, 2)
end

---@param options table
local function run(options)
  sample.device { 9, 0 }
  -- sm_90a has the fast form of multicast.
  local arch = cuda.Device().arch:gsub("^sm_90$", "sm_90a")
  local sum_columns =
    cuda.kernel(SOURCE, { arch = arch, define_macro = { ROWS = ROWS, COLUMNS = COLUMNS } })
  local tiles = options.tiles
  local matrix = cuda.Random(1):integers(0, 4095, tiles * ROWS, COLUMNS, { dtype = "uint32" })
  local map = cuda.TensorMap(matrix, { box = { ROWS, COLUMNS } })
  local config = cuda.LaunchConfig { grid = tiles, cluster = options.cluster, block = COLUMNS }

  print(("%d tiles of %d bytes, each for %d blocks:"):format(tiles, map.box_bytes, options.cluster))
  for i, label in ipairs { "one multicast load", "a load in each block" } do
    local sums = cuda.device_array("uint32", tiles, options.cluster, COLUMNS):fill(i)
    local timing = cuda.bench(function()
      sum_columns(config, map, sums, i == 1)
    end)
    sample.verify_equal(expected_sums(matrix, options.cluster), sums, label)
    print(("  %-22s%.3f ms"):format(label, timing.median))
  end
  print "With one tile for each cluster, expect multicast to lose: its barriers cost more than it saves."
  print "The sample cluster_gemm measures it in a pipeline."
  print "Done"
end

---@type cuda.Sample
return {
  summary = "feed a whole cluster with one bulk tensor load",
  options = { tiles = 4096, cluster = 8 },
  run = run,
}
