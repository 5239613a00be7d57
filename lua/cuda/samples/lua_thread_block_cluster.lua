--- The sample thread_block_cluster, with its kernel written in Lua.
local cuda = require "cuda"
local sample = require "cuda.sample"
local gpu = cuda.gpu

---@param label string
---@param size fun(axis: 1|2|3): integer
---@param out cuda.Array
local function report(label, size, out)
  print(label, size(1), size(2), size(3))
  out[1], out[2], out[3] = size(1), size(2), size(3)
end

---@param position fun(axis: 1|2|3): integer
---@return boolean
local function is_first(position)
  return position(1) == 1 and position(2) == 1 and position(3) == 1
end

---@param a integer
---@param b integer
---@return integer
local function add(a, b)
  return a + b
end

---@param out table<string, cuda.Array>
---@param expected_threads integer in a cluster
local function check_cluster_info(out, expected_threads)
  if is_first(gpu.index) then
    report("grid dim:", gpu.grid_size, out.grid)
    report("cluster dim:", gpu.cluster_count, out.clusters) -- how many clusters, not their size
    report("block dim:", gpu.block_size, out.block)
  end
  local threads = gpu.cluster_reduce(1, add)
  if gpu.cluster_rank() == 1 and is_first(gpu.thread) and threads == expected_threads then
    gpu.atomic_add(out.as_expected, 1, 1)
  end
end

---@param size integer[]|cuda.Array
---@return string
local function triple(size)
  return ("(%d, %d, %d)"):format(size[1], size[2], size[3])
end

---@param size integer[]|cuda.Array
---@return integer
local function volume(size)
  return size[1] * size[2] * size[3]
end

---@param options table
local function run(options)
  local config =
    cuda.LaunchConfig { grid = options.grid, cluster = options.cluster, block = options.block }
  local place = sample.place(options, { 9, 0 })
  local array = options.simulate and cuda.host_array or cuda.pinned_array
  local out = {
    grid = array("uint32", 3),
    clusters = array("uint32", 3),
    block = array("uint32", 3),
    as_expected = array("uint64", 1),
  }

  local kernel = cuda.kernel(check_cluster_info)
  local threads = volume(config.cluster) * volume(config.block)
  if options.simulate then
    kernel:simulate(config, out, threads)
  else
    kernel(config, out, threads)
  end

  -- Reading waits for the kernel, and so for what it prints.
  local as_expected = out.as_expected[1]
  print "\nResults stored by the kernel:"
  for _, row in ipairs {
    { "Grid dimensions (blocks):", out.grid, config.grid_blocks },
    { "Cluster dimensions:", out.clusters, config.grid },
    { "Block dimensions (threads):", out.block, config.block },
  } do
    local found, expected = triple(row[2]), triple(row[3])
    print(("  %-28s%s"):format(row[1], found))
    sample.verify(found == expected, "expected %s, got %s", expected, found)
  end
  sample.verify(
    as_expected == volume(config.grid),
    "only %d clusters have %d threads",
    as_expected,
    threads
  )
  print(("\nRan %d blocks in %d clusters %s."):format(volume(out.grid), as_expected, place))
  print "Done"
end

---@type cuda.Sample
return {
  summary = "read a grid of clusters back, with a kernel in Lua",
  options = { grid = { 4 }, cluster = { 2 }, block = { 32 }, simulate = false },
  run = run,
}
