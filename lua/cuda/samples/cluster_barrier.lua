--- Smooths a ring of cells that is spread over a cluster's shared memory. Each step needs one cell
--- from each neighbouring block, and the barrier is split so that other work hides its latency.
local cuda = require "cuda"
local sample = require "cuda.sample"

local SOURCE = [[
#include <lua_cuda/cluster.cuh>
using namespace lua_cuda;

__device__ int smooth(int left, int centre, int right) { return (left + 2 * centre + right) / 4; }

__global__ void in_cluster(int *cells, int steps) {
  __shared__ int ring[2][BLOCK];
  const unsigned i = threadIdx.x, rank = cluster_rank(), size = cluster_size();
  const bool is_edge = i == 0 || i == BLOCK - 1;
  ring[0][i] = cells[rank * BLOCK + i];

  for (int step = 0; step < steps; step++) {
    int *now = ring[step % 2], *next = ring[1 - step % 2];
    __syncthreads();
    cluster_arrive();  // this block's cells are ready for its neighbours
    if (!is_edge) next[i] = smooth(now[i - 1], now[i], now[i + 1]);
    cluster_wait();    // and now theirs are
    if (i == 0) next[i] = smooth(peer(now, (rank + size - 1) % size)[BLOCK - 1], now[i], now[1]);
    if (i == BLOCK - 1) next[i] = smooth(now[i - 1], now[i], peer(now, (rank + 1) % size)[0]);
  }

  cluster_sync();  // no block may exit while a neighbour still reads it
  cells[rank * BLOCK + i] = ring[steps % 2][i];
}

// Without clusters, blocks can meet only at the end of a kernel.
__global__ void one_step(const int *now, int *next) {
  const unsigned i = blockIdx.x * BLOCK + threadIdx.x, n = gridDim.x * BLOCK;
  next[i] = smooth(now[(i + n - 1) % n], now[i], now[(i + 1) % n]);
}
]]

local BLOCK = 256

---@param cells cuda.Array
---@param steps integer
---@return cuda.Array
local function smooth_in_array_math(cells, steps)
  for _ = 1, steps do
    cells = (cells:roll(1) + 2 * cells + cells:roll(-1)) // 4
  end
  return cells
end

---@param options table
local function run(options)
  local stream = sample.device({ 9, 0 }).default_stream
  local program = cuda.Program(SOURCE, { define_macro = { BLOCK = BLOCK } })
  local in_cluster, one_step = program:kernel "in_cluster", program:kernel "one_step"
  local blocks, steps = options.cluster, options.steps
  local config = cuda.LaunchConfig { grid = 1, cluster = blocks, block = BLOCK }
  in_cluster:max_active_clusters(config) -- refuses a size that cannot run, before any other work
  local start = cuda.Random(1):integers(0, 100000000, blocks * BLOCK, { dtype = "int32" })
  local expected = smooth_in_array_math(start, steps)

  local cells = start:clone()
  in_cluster(config, cells, steps)
  sample.verify_equal(expected, cells, "the cluster's cells")

  local buffers = { [0] = start:clone(), cuda.device_array("int32", #start) }
  local graph = stream:capture(function()
    for step = 1, steps do
      one_step({ grid = blocks, block = BLOCK }, buffers[1 - step % 2], buffers[step % 2])
    end
  end)
  graph:launch()
  sample.verify_equal(expected, buffers[steps % 2], "the graph's cells")

  local clustered = cuda.bench(function()
    in_cluster(config, cells, steps)
  end).median
  local relaunched = cuda.bench(function()
    graph:launch()
  end).median
  print(("%d steps on %d cells in %d blocks, for each step:"):format(steps, #start, blocks))
  print(("  halo through the cluster:    %.2f µs"):format(1000 * clustered / steps))
  print(("  a kernel a step, in a graph: %.2f µs"):format(1000 * relaunched / steps))
  print "Done"
end

---@type cuda.Sample
return {
  summary = "exchange a halo through distributed shared memory",
  options = { cluster = 8, steps = 500 },
  run = run,
}
