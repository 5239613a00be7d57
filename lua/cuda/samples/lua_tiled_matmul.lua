--- Multiplies two matrices with a kernel written in Lua. Each block computes one tile of the
--- product, and loads each tile of the factors into shared memory once, for all its threads.
local cuda = require "cuda"
local sample = require "cuda.sample"
local gpu = cuda.gpu

local TILE = 16

--- The tiles at a matrix's edge reach past it.
---@param matrix cuda.Array
---@param row integer
---@param column integer
---@return number
local function element_or_zero(matrix, row, column)
  return row <= matrix.shape[1] and column <= matrix.shape[2] and matrix:get(row, column) or 0
end

---@param a cuda.Array
---@param b cuda.Array
---@param product cuda.Array
local function multiply(a, b, product)
  local a_tile, b_tile = gpu.shared("float32", TILE, TILE), gpu.shared("float32", TILE, TILE)
  local x, y, column, row = gpu.thread(1), gpu.thread(2), gpu.index(1), gpu.index(2)
  local sum = 0
  for before = 0, a.shape[2] - 1, TILE do
    a_tile:set(y, x, element_or_zero(a, row, before + x))
    b_tile:set(y, x, element_or_zero(b, before + y, column))
    gpu.sync() -- the tiles are whole
    for k = 1, TILE do
      sum = sum + a_tile:get(y, k) * b_tile:get(k, x)
    end
    gpu.sync() -- nobody reads them any more
  end
  -- A thread outside the product cannot return early, as the others would miss it at the barriers.
  if row <= product.shape[1] and column <= product.shape[2] then
    product:set(row, column, sum)
  end
end

---@param options table
local function run(options)
  local place = sample.place(options)
  local array = options.simulate and cuda.host_array or cuda.device_array
  local rows, inner, columns = options.rows, options.inner, options.columns
  -- Small whole numbers, whose products float32 sums exactly.
  local random = cuda.Random(1, { kind = "host" })
  local a, b = random:integers(-5, 5, rows, inner), random:integers(-5, 5, inner, columns)
  local product = array("float32", rows, columns)

  local kernel = cuda.kernel(multiply)
  local config = { threads = { columns, rows }, block = { TILE, TILE } }
  if options.simulate then
    kernel:simulate(config, array("float32", a), array("float32", b), product)
  else
    kernel(config, array("float32", a), array("float32", b), product)
  end

  sample.verify_equal(a:matmul(b), product, "the product")
  print(("Multiplied %d x %d by %d x %d %s."):format(rows, inner, inner, columns, place))
  print "Done"
end

---@type cuda.Sample
return {
  summary = "multiply matrices in shared tiles, with a kernel in Lua",
  options = { rows = 300, inner = 200, columns = 250, simulate = false },
  simulator_defaults = { rows = 20, inner = 35, columns = 18 },
  run = run,
}
