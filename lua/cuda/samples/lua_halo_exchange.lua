--- Blurs an image many times in one launch, with a kernel written in Lua. Each block of a cluster
--- keeps a strip of rows in shared memory. Before each step it fetches its halo, the row above the
--- strip and the row below, from the neighbouring blocks. The image wraps around at its edges.
local cuda = require "cuda"
local sample = require "cuda.sample"
local gpu = cuda.gpu

local WIDTH, STRIP_ROWS = 32, 4

---@param position integer
---@param count integer
---@return integer # from 1 to count
local function wrap(position, count)
  return (position - 1) % count + 1
end

--- The mean of a pixel and its eight neighbours.
---@param pixel fun(row: integer, column: integer): integer
---@param row integer
---@param column integer
---@return integer
local function blurred(pixel, row, column)
  local sum = 0
  for down = -1, 1 do
    for right = -1, 1 do
      sum = sum + pixel(row + down, wrap(column + right, WIDTH))
    end
  end
  return sum // 9
end

---@param image cuda.Array
---@param steps integer
local function blur(image, steps)
  -- Each step reads one copy of the strip and writes the other. The first and last rows are the halo.
  local strip, now = gpu.shared("int32", 2, STRIP_ROWS + 2, WIDTH), 1
  local above = gpu.peer(strip, wrap(gpu.cluster_rank() - 1, gpu.cluster_size()))
  local below = gpu.peer(strip, wrap(gpu.cluster_rank() + 1, gpu.cluster_size()))
  local x, y = gpu.thread(1), gpu.thread(2) + 1
  local function pixel(row, column)
    return strip:get(now, row, column)
  end

  strip:set(now, y, x, image:get(gpu.index(2), x))
  for _ = 1, steps do
    gpu.cluster_sync() -- every block's strip is ready
    if y == 2 then
      strip:set(now, y - 1, x, above:get(now, STRIP_ROWS + 1, x))
    elseif y == STRIP_ROWS + 1 then
      strip:set(now, y + 1, x, below:get(now, 2, x))
    end
    gpu.sync() -- and so is this block's halo
    strip:set(3 - now, y, x, blurred(pixel, y, x))
    now = 3 - now
  end
  image:set(gpu.index(2), x, pixel(y, x))
end

---@param image cuda.Array
---@param steps integer
---@return cuda.Array
local function blur_on_host(image, steps)
  for _ = 1, steps do
    local columns = image:roll(1, 1) + image + image:roll(-1, 1)
    image = (columns:roll(1, 2) + columns + columns:roll(-1, 2)) // 9
  end
  return image
end

---@param options table
local function run(options)
  local blocks, steps = options.cluster, options.steps
  local config =
    cuda.LaunchConfig { grid = 1, cluster = { 1, blocks }, block = { WIDTH, STRIP_ROWS } }
  local place = sample.place(options, { 9, 0 })
  local array = options.simulate and cuda.host_array or cuda.device_array
  local start = cuda.Random(1, { kind = "host" }):integers(0, 100000000, blocks * STRIP_ROWS, WIDTH)
  local image = array("int32", start)

  local kernel = cuda.kernel(blur)
  if options.simulate then
    kernel:simulate(config, image, steps)
  else
    kernel(config, image, steps)
  end

  sample.verify_equal(blur_on_host(start, steps), image, "the cluster's image")
  print(("Blurred %d strips for %d steps %s."):format(blocks, steps, place))
  print "Done"
end

---@type cuda.Sample
return {
  summary = "exchange a halo through gpu.peer, with a kernel in Lua",
  options = { cluster = 8, steps = 50, simulate = false },
  simulator_defaults = { cluster = 3, steps = 4 },
  run = run,
}
