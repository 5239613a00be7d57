--- cuda.Random and its methods. The numbers themselves come from lua_cuda/internal/philox.h.
local check = require "cuda.support.check"
local core = require "cuda.core"
local creation_options = require "cuda.math.creation.options"
local errors = require "cuda.support.errors"
local geometry = require "cuda.math.geometry"
local host = require "cuda.math.host"
local kernels = require "cuda.math.kernels"
local operation = require "cuda.math.operation"
local promotion = require "cuda.math.promotion"

local random = {}

local THREADS, TURNS = 256, 4

local check_integer = check.integer(math.mininteger, math.maxinteger)

--- How many numbers a block of 128 bits gives.
---@param dtype cuda.Dtype
---@return integer
local function per_block(dtype)
  if promotion.is_whole(dtype) then
    return 1
  end
  return dtype == "float64" and 2 or 4
end

---@param name string
---@param dtype cuda.Dtype
---@return string # C++ for the number at `place` in `block`
local function draw_text(name, dtype)
  if name == "integers" then
    return "uniform_integer(block, low, high)"
  elseif dtype == "float64" then
    return name .. "_double(block, place)"
  elseif name == "normal" then
    return "normal_float(block, place)"
  end
  return ("uniform_float(block, place, %d)"):format(core.dtypes[dtype].precision)
end

--- The plan takes the array, the seed, the number of the first block, and two bounds for integers.
---@param call cuda.math.Call
---@param result cuda.Array
---@return cuda.math.Plan
local function plan_fill(call, result)
  local count, length, is_normal = per_block(result.dtype), #result, call.name == "normal"
  if call.kind == "host" then
    return function(...)
      core.draw(is_normal, count, ...)
    end
  end
  local kernel = kernels.compile(call, "random.cuh", "", {
    threads = THREADS,
    parameters = kernels.with_scalars(
      { kernels.scalar("length", "int64"), kernels.array("result", result.dtype, true) },
      "int64 seed, int64 first_block, int64 low, int64 high"
    ),
    body = ([[
  lua::fill_randomly<%d, %d, %d>(result, length, seed, first_block,
    [&](random_block block, int place) { return %s; });]]):format(
      THREADS,
      TURNS,
      count,
      draw_text(call.name, result.dtype)
    ),
  })
  local blocks = geometry.ceil_div(length, THREADS * TURNS * count)
  local config = kernels.config(call, { grid = blocks, block = THREADS })
  return function(...)
    kernel(config, length, ...)
  end
end

local fillers = {}
for _, name in ipairs { "uniform", "normal", "integers" } do
  fillers[name] = operation.define { name = name, operands = 5, arguments = 5, plan = plan_fill }
end

--- Dimensions as the constructors of arrays take them, with more options.
---@param name string
---@param schema table<string, cuda.Check>
---@param ... any
---@return integer[] shape
---@return table<string, any> options
local function read_shape(name, schema, ...)
  if type((...)) == "table" and rawlen((...)) > 0 then
    errors.raise("%s: write the dimensions one by one, or as { shape = ... }", name)
  end
  local given = table.pack(creation_options.split(name, schema, math.maxinteger, ...))
  local options = given[1]
  if options.shape and given.n > 1 then
    errors.raise("%s: give either dimensions or the option shape, not both", name)
  elseif not options.shape and given.n == 1 then
    errors.raise("%s: expected dimensions after the other arguments, or { shape = ... }", name)
  end
  local shape = options.shape or {}
  for i = 2, given.n do
    shape[i - 1] = check_integer(given[i], name .. ": shape")
  end
  return shape, options
end

---@param name string
---@param generator any
local function check_generator(name, generator)
  if core.class_of(generator) ~= "Random" then
    local got = core.describe(generator)
    errors.raise("%s: expected a cuda.Random, got %s (call methods with ':')", name, got)
  end
  core.refuse_capture(name, "draw random numbers, which every replay would repeat,")
end

---@param name string
---@param generator cuda.Random
---@param dtype cuda.Dtype
---@param shape integer[]
---@param low integer
---@param high integer
---@return cuda.Array
local function draw(name, generator, dtype, shape, low, high)
  local result = creation_options.new_array(generator.kind, dtype, shape, false)
  if #result > 0 then
    local first_block = core.reserve_blocks(generator, geometry.ceil_div(#result, per_block(dtype)))
    fillers[name](result, generator.seed, first_block, low, high)
  end
  return result
end

local FLOAT_OPTIONS = { shape = check.one_or_list(check_integer) }
local INTEGER_OPTIONS = { shape = FLOAT_OPTIONS.shape, dtype = check.dtype }

for _, name in ipairs { "uniform", "normal" } do
  random[name] = function(generator, dtype, ...)
    check_generator(name, generator)
    local info = core.dtypes[check.dtype(dtype, name .. ": dtype")]
    if info.category ~= "float" or info.size == 1 then
      errors.raise("%s: expected float16, bfloat16, float32 or float64, got %s", name, dtype)
    end
    return draw(name, generator, dtype, read_shape(name, FLOAT_OPTIONS, ...), 0, 0)
  end
end

---@param generator cuda.Random
---@param low integer
---@param high integer
---@param ... any
---@return cuda.Array
function random.integers(generator, low, high, ...)
  check_generator("integers", generator)
  low, high = check_integer(low, "integers: low"), check_integer(high, "integers: high")
  local shape, options = read_shape("integers", INTEGER_OPTIONS, ...)
  local dtype = options.dtype or "int64"
  if not promotion.is_integer(dtype) then
    errors.raise("integers: expected an integer dtype, got %s", dtype)
  elseif dtype == "uint64" and math.ult(high, low) or dtype ~= "uint64" and high < low then
    errors.raise("integers: low, %d, is above high, %d, as %s", low, high, dtype)
  end
  host.scalar("integers: low", low, dtype):close()
  host.scalar("integers: high", high, dtype):close()
  return draw("integers", generator, dtype, shape, low, high)
end

---@param ... any
---@return cuda.Random
function random.new(...)
  local options, seed =
    creation_options.split("Random", { kind = creation_options.check_kind }, 1, ...)
  return core.generator(check_integer(seed, "Random: seed"), options.kind or "device")
end

return random
