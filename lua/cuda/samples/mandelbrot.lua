--- Draws the Mandelbrot set with a kernel in Lua, and shows it in the terminal.
local cuda = require "cuda"
local sample = require "cuda.sample"

local gpu = cuda.gpu

local CENTRE, WIDTH = -0.7, 3.2 -- of the view, along the real axis

--- Each pixel gets the logarithm of how long its point takes to escape, or 0 if it never does.
local function escape_times(image, limit)
  local column, row = gpu.index(1), gpu.index(2)
  local height, width = image.shape[1], image.shape[2]
  if row <= height and column <= width then
    local real = CENTRE + (column - (width + 1) / 2) * WIDTH / width
    local imaginary = ((height + 1) / 2 - row) * WIDTH / width
    local x, y, steps = 0.0, 0.0, 0
    while steps < limit and x * x + y * y <= 4 do
      x, y, steps = x * x - y * y + real, 2 * x * y + imaginary, steps + 1
    end
    image:set(row, column, x * x + y * y <= 4 and 0.0 or math.log(1 + steps))
  end
end

---@param options table
local function run(options)
  local place = sample.place(options)
  local width, height = sample.picture_size(options)
  local array = options.simulate and cuda.host_array or cuda.device_array
  local image = array("float32", height, width)
  local kernel, config = cuda.kernel(escape_times), { threads = { width, height } }
  if options.simulate then
    kernel:simulate(config, image:fill(-1), options.iterations)
  else
    kernel(config, image:fill(-1), options.iterations)
  end

  sample.verify(image:min() >= 0, "a pixel was not drawn")
  sample.verify(image:eq(image:flip(1)):all(), "the set is not its own mirror image")
  print(("Drew %d x %d pixels %s."):format(width, height, place))
  sample.picture(image, options, { colormap = "inferno" })
  print "Done"
end

---@type cuda.Sample
return {
  summary = "draw the Mandelbrot set, with a kernel in Lua",
  options = { size = { 1600, 1200 }, iterations = 200, output = "", simulate = false },
  simulator_defaults = { size = { 160, 120 }, iterations = 50 },
  run = run,
}
