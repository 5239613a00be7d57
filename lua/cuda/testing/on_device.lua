--- Shows with array math that two device arrays match, so that neither has to be fetched. It may miss
--- a match, as at the very edge of a tolerance, but never finds one that the host's scan would not.
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local gpu = require "cuda.gpu"
local operation = require "cuda.math.operation"
local plan = require "cuda.math.elementwise.plan"
local promotion = require "cuda.math.promotion"

local abs, huge = math.abs, math.huge

--- Leaves to the host what the GPU's own rounding could decide otherwise.
local MARGIN = 1 - 2 ^ -40

--- From here on, integers that differ can be the same float64.
local FIRST_INEXACT = 2 ^ 53

-- stylua: ignore start
local function real_is_near(wanted, got, rtol, atol, limit, equal_nan)
  local size, distance = abs(wanted), abs(got - wanted)
  if distance < huge then
    return distance <= atol + rtol * size and size + distance < limit
  end
  return wanted == got or equal_nan and wanted ~= wanted and got ~= got
end

local function complex_is_near(x, y, u, v, rtol, atol, _, equal_nan)
  local size, distance = gpu.hypot(x, y), gpu.hypot(u - x, v - y)
  if size + distance < huge then
    return distance <= atol + rtol * size
  end
  return x == u and y == v or equal_nan and (x ~= x or y ~= y) and (u ~= u or v ~= v)
end
-- stylua: ignore end

local is_near = operation.define {
  name = "array_near",
  operands = 6,
  arguments = 6,
  plan = function(call, expected, actual, ...)
    local is_complex = core.dtypes[expected.dtype].component or core.dtypes[actual.dtype].component
    local wide = is_complex and "complex128" or "float64"
    local typed = {
      label = call.name,
      compute = is_complex and complex_is_near or real_is_near,
      takes = { wide, wide, "float64", "float64", "float64", "bool" },
      gives = { "bool" },
    }
    return plan(call, { typed = typed, operands = { expected, actual, ... } })
  end,
}

---@param expected cuda.Array
---@param actual cuda.Array
---@param tolerance cuda.Tolerance
---@return boolean
local function all_match(expected, actual, tolerance)
  local rtol, atol = tolerance.rtol or 0, tolerance.atol or 0
  local wanted_is_whole, got_is_whole =
    promotion.is_whole(expected.dtype), promotion.is_whole(actual.dtype)
  if wanted_is_whole and got_is_whole and rtol + atol == 0 then
    local matches <close> = expected:eq(actual)
    return matches:all() == true
  end
  local limit = (wanted_is_whole or got_is_whole) and FIRST_INEXACT or huge
  local matches <close> =
    is_near(expected, actual, rtol * MARGIN, atol * MARGIN, limit, tolerance.equal_nan == true)
  return matches:all() == true
end

--- The arrays are on one device, and have one shape.
---@param expected cuda.Array
---@param actual cuda.Array
---@param tolerance cuda.Tolerance
---@return boolean
return function(expected, actual, tolerance)
  -- Reading an element raises what fetching the arrays would, such as the failure of a kernel that
  -- wrote one. After that, array math can only lack a compiler or memory, so the host takes over.
  local _, _ = expected[1], actual[1]
  local ran, matched = errors.attempt(all_match, expected, actual, tolerance)
  if not ran and core.error_kind(matched) == "kernel" then
    error(matched, 0)
  end
  return ran and matched
end
