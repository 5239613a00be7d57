--- Compares arrays and tables. Each comparison returns what is wrong, or nothing.
local check = require "cuda.support.check"
local core = require "cuda.core"
local elements = require "cuda.testing.elements"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local members = require "cuda.support.members"

local match_on_device = members.on_demand "cuda.testing.on_device"

local comparison = {}

local SCHEMA = { rtol = check.non_negative, atol = check.non_negative, equal_nan = check.boolean }

local EXACT = { rtol = 0, atol = 0 }

--- These hold any Lua float as it is.
local IS_WIDEST = { float64 = true, complex128 = true }

---@param dtype string?
---@return boolean
local function is_inexact(dtype)
  return dtype ~= nil and core.dtypes[dtype].precision ~= nil
end

---@param values table
---@return boolean
local function has_rounded_integer(values)
  for _, value in next, values do
    if type(value) == "table" and has_rounded_integer(value) then
      return true
    elseif math.type(value) == "integer" and value + 0.0 ~= value then
      return true
    end
  end
  return false
end

--- Rounding must not turn a number into an infinity or NaN, which a kernel's overflow would then match.
---@param values table
---@param rounded cuda.Array
---@param what string
local function check_no_overflow(values, rounded, what)
  local exact <close> =
    core.host_array(core.dtypes[rounded.dtype].component and "complex128" or "float64", values)
  local index = core.find_differences(exact, rounded, 0, math.huge, true)[1]
  if index then
    errors.raise(
      "%s: %s is %s, which overflows %s",
      what,
      elements.position(exact.shape, index),
      elements.value(exact, index),
      rounded.dtype
    )
  end
end

--- An array of the first dtype that takes the table's values.
---@param values table
---@param preferred string
---@param what string
---@return cuda.Array
local function from_table(values, preferred, what)
  if rawget(values, "shape") ~= nil then
    errors.raise("%s: expected a list of values, got a table with a shape", what)
  end
  local list = getmetatable(values) == core.shape_metatable and { table.unpack(values) } or values
  local problem
  for _, dtype in ipairs { preferred, "int64", "bool", "float64", "complex128" } do
    local fits, array = pcall(core.host_array, dtype, list)
    if fits then
      if dtype ~= preferred and IS_WIDEST[dtype] and has_rounded_integer(list) then
        errors.raise(
          "%s: no dtype holds both this table's floats and its integers beyond 2^53",
          what
        )
      elseif not IS_WIDEST[dtype] and is_inexact(dtype) then
        check_no_overflow(list, array, what)
      end
      return array
    elseif core.error_kind(array) ~= "argument" then
      error(array, 0)
    elseif dtype ~= "complex128" or core.dtypes[preferred].component then
      problem = array -- advice on complex numbers would mislead, unless the other side has them
    end
  end
  return errors.raise("%s: %s", what, format.cause(problem))
end

---@param value any
---@return string?
local function dtype_of(value)
  return core.class_of(value) == "Array" and value.dtype or nil
end

--- An array that the host can scan. It is a copy or a view, so the caller may close it.
---@param value any
---@param other any what it will be compared with
---@param rounds boolean whether a table's numbers are rounded as `other` would store them
---@param what string
---@return cuda.Array
local function operand(value, other, rounds, what)
  if type(value) == "table" then
    local dtype = dtype_of(other)
    return from_table(value, (rounds or not is_inexact(dtype)) and dtype or "int64", what)
  elseif not dtype_of(value) then
    errors.expected(what, "an array or a table", value)
  end
  if value.kind == "device" or not value.is_contiguous then
    return core.host_array(value)
  end
  return value:view(value.dtype)
end

---@param expected cuda.Array
---@param actual cuda.Array
---@return string?
local function difference_in_form(expected, actual)
  local shape = format.list(actual.shape)
  if format.list(expected.shape) ~= shape then
    return ("Expected shape %s, got %s."):format(format.list(expected.shape), shape)
  elseif (expected.dtype == "bool") ~= (actual.dtype == "bool") then
    return expected.dtype == "bool" and "Expected booleans, got numbers."
      or "Expected numbers, got booleans."
  end
  return nil
end

---@param expected cuda.Array
---@param actual cuda.Array
---@param tolerance cuda.Tolerance
---@return string?
local function difference_in_values(expected, actual, tolerance)
  local rtol, atol = tolerance.rtol or 0, tolerance.atol or 0
  local found = core.find_differences(expected, actual, rtol, atol, tolerance.equal_nan)
  if found.count == 0 then
    return nil
  end
  local function entry(index)
    return ("%s expected %s, got %s"):format(
      elements.position(actual.shape, index),
      elements.value(expected, index),
      elements.value(actual, index)
    )
  end
  local limits = (" beyond rtol = %s, atol = %s"):format(
    format.decimal("%g", rtol),
    format.decimal("%g", atol)
  )
  local lines = {
    ("%d of %s %s%s:"):format(
      found.count,
      format.count(#actual, "element"),
      found.count == 1 and "differs" or "differ",
      rtol + atol > 0 and limits or ""
    ),
  }
  for _, index in ipairs(found) do
    lines[#lines + 1] = "  " .. entry(index)
  end
  if found.count > #found then
    lines[#lines + 1] = ("  and %d more, the last at %s"):format(
      found.count - #found,
      elements.position(actual.shape, found.last)
    )
  end
  lines[#lines + 1] = ("Worst: %s (%s)"):format(
    entry(found.worst),
    found.worst_error ~= found.worst_error and "NaN matches only NaN, in array_near with equal_nan"
      or "off by " .. format.decimal("%.7g", found.worst_error)
  )
  return table.concat(lines, "\n")
end

---@param value any
---@return cuda.Device?
local function device_of(value)
  return dtype_of(value) and value.kind == "device" and value.device or nil
end

---@param name string
---@param expected any
---@param actual any
---@param given cuda.Tolerance? none asks for equality
---@return string?
local function compare(name, expected, actual, given)
  local function tolerance_for(wanted, got)
    if not given then
      return EXACT
    end
    local left, right = core.dtypes[wanted.dtype], core.dtypes[got.dtype]
    return {
      rtol = given.rtol or math.max(left.rtol, right.rtol),
      atol = given.atol or math.max(left.atol, right.atol),
      equal_nan = given.equal_nan,
    }
  end
  if
    device_of(expected)
    and device_of(expected) == device_of(actual)
    and not difference_in_form(expected, actual)
    and match_on_device(expected, actual, tolerance_for(expected, actual))
  then
    return nil
  end
  local wanted <close> = operand(expected, actual, not given, name .. ": expected")
  local got <close> = operand(actual, expected, not given, name .. ": actual")
  return difference_in_form(wanted, got)
    or difference_in_values(wanted, got, tolerance_for(wanted, got))
end

--- `assert.array_equal`: the same shape and the same values.
---@param expected cuda.Array|table
---@param actual cuda.Array|table
---@return string? fault
function comparison.array_equal(expected, actual)
  return compare("array_equal", expected, actual)
end

--- `assert.array_near`: the same shape, and `|actual - expected| <= atol + rtol * |expected|`.
---@param expected cuda.Array|table
---@param actual cuda.Array|table
---@param tolerance cuda.Tolerance?
---@return string? fault
function comparison.array_near(expected, actual, tolerance)
  return compare("array_near", expected, actual, check.options(tolerance, "array_near", SCHEMA))
end

return comparison
