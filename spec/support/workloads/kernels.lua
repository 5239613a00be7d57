-- Workloads for kernels in C++ and in Lua, the simulator, and failed checks.
local checked = require "spec.support.checked"
local cuda = require "cuda"
local lasting = require "spec.support.workloads.lasting"
local support = require "spec.support"
local gpu = cuda.gpu

local kernels = {}

local SOURCE = [[
  struct pair { int count; float *data; };
  __device__ int counter[4];
  __global__ void store(pair to, float2 value) {
    if (value.x != 0) printf("a wait must flush what a kernel may print\n");
    to.data[to.count] = value.y;
  }]]

function kernels.programs(case)
  local program <close> = cuda.Program(SOURCE, { name = "workload" })
  local store <close> = program:kernel "store"
  store:load()
  local config =
    cuda.LaunchConfig { grid = cuda.ceil_div(1, 2), block = 1, shmem_size = 60000, priority = -1 }
  case:agree(function(kind)
    local out = cuda[kind .. "_array"]("float32", 2)
    if kind == "host" then
      return { out:fill(case.round) }
    end
    local packed <close> = cuda.struct("iP", 0, out)
    store(config, packed, { 0, case.round })
    local stream = cuda.Device().default_stream
    stream:record():sync()
    cuda.launch(stream, config, store, { count = 1, data = out }, { 0, case.round })
    return { out }
  end)
  case:expect({ 5, 5, 5, 5 }, program:variable("counter"):fill(5))
  case:expect(16, program:sizeof "pair")
  case:expect(1, #program:kernels())
  case:expect(true, store:resources().registers > 0 and store:best_block_size() > 0)
  case:expect(true, store:max_active_blocks(config) > 0)
  if case:has "clusters" then
    local paired = { grid = 1, cluster = 2, block = 1 }
    case:expect(true, store:max_cluster_size(paired) > 1 and store:max_active_clusters(paired) > 0)
    local map <close> = cuda.TensorMap(cuda.device_array("float32", 16, 16), { box = { 8, 8 } })
    case:expect(256, map.box_bytes)
  end
end

local relocatable = lasting(function()
  return cuda.Program('extern "C" __global__ void idle(int) {}', { relocatable_device_code = true })
end)

function kernels.images(case)
  local path = case.folder .. "/linked.cubin"
  local linked <close> = cuda.link({ relocatable() }, { name = "linked" })
  assert(io.open(path, "wb")):write(linked.cubin):close()
  local program <close> = cuda.Program.from_file(path)
  local idle = program:kernel("idle", { "int" })
  idle(support.ONE, 1)
  cuda.Device():sync()
  case:expect(1, #idle.params)
end

-- The simulator takes host arrays.
local function launch(kind, kernel, ...)
  if kind == "host" then
    kernel:simulate(...)
  else
    kernel(...)
  end
end

local function saxpy(by, x, y)
  local i = gpu.index()
  if i <= #x and by.is_on then
    y[i] = y[i] + by[1] * x[i]
  end
end

function kernels.in_lua(case)
  local kernel <close> = cuda.kernel(saxpy, { name = "saxpy" })
  local config, by = { threads = 6, block = 4 }, { case.round % 9, is_on = true }
  case:agree(function(kind)
    local x, y = case:numbers(kind, "float32", 6), case:numbers(kind, "float32", 6, 2)
    launch(kind, kernel, config, by, x, y[{ {}, 2 }])
    return { y }
  end)
  local example = cuda.host_array("float32", 6)
  case:expect(true, #kernel:compile(config, by, example, example).ptx > 0)
end

local rotate = lasting(cuda.kernel, function(x, y)
  local mine, rank = gpu.shared("float32", 1), gpu.cluster_rank()
  mine[1] = x[rank]
  gpu.cluster_sync()
  y[rank] = gpu.peer(mine, rank % gpu.cluster_size() + 1)[1]
end)

local count_tiles = lasting(cuda.kernel, function(queue, counts)
  gpu.for_each_cluster(queue, function(tile)
    gpu.atomic_add(counts, tile, 1)
  end)
end)

function kernels.clusters(case)
  if case:has "clusters" then
    local queue <close> = cuda.WorkQueue()
    case:agree(function(kind)
      local x, y = case:numbers(kind, "float32", 4), cuda[kind .. "_array"]("float32", 4)
      local counts = case:numbers(kind, "int32", 5)
      launch(kind, rotate(), { grid = 1, cluster = 4, block = 1 }, x, y)
      launch(kind, count_tiles(), { grid = 5, cluster = 2, block = 2 }, queue, counts)
      return { y, counts }
    end)
  end
end

function kernels.failed_checks(case)
  local stream <close> = cuda.Stream()
  local y = checked.int()
  checked.store(stream, y, checked.int(-1))
  local _, problem = pcall(stream.sync, stream)
  if type(problem) == "string" and cuda.error_kind(problem) ~= "kernel" then
    pcall(stream.sync, stream) -- or the next workload would meet the failure
    error(problem, 0)
  end
  case:expect("kernel", cuda.error_kind(problem))
  checked.store(stream, y, checked.int(case.round))
  case:expect({ case.round }, y)
end

return kernels
