--- Repeatable test data.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"

local SCHEMA = {
  shape = check.one_or_list(check.integer(0, math.maxinteger)),
  seed = check.integer(math.mininteger, math.maxinteger),
  low = check.number,
  high = check.number,
}

--- A host array of uniform random values, the same for the same seed. Each part of a complex
--- value is drawn as a float is.
---@param dtype string
---@param options cuda.RandomDataOptions
---@return cuda.Array
local function random(dtype, options)
  local given = check.options(options, "random", SCHEMA)
  local shape = given.shape
    or errors.raise "random: the shape is missing, as in { shape = { 2, 3 } }"
  return core.random_array(dtype, shape, given.seed or 0, given.low, given.high)
end

return random
