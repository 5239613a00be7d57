--- The functions that users give to map, reduce and scan. Their upvalues are read on every call, and
--- the numbers among those are passed as the kernel runs, so that changing one compiles nothing.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local promotion = require "cuda.math.promotion"
local scalar = require "cuda.translator.scalar"
local snapshot = require "cuda.translator.snapshot"
local tables = require "cuda.support.tables"

--- A function translated for some types. It serves every function with the same snapshot key.
---@class cuda.math.UserFunction: cuda.math.Function
---@field translation cuda.ScalarTranslation
---@field number_dtypes cuda.Dtype[]

local user_function = {}

--- They are a kernel's parameters, of which older cards take 4 KiB.
local MOST_NUMBERS = 256

---@param name string
---@param value any
---@return cuda.Snapshot
function user_function.snapshot(name, value)
  return snapshot.take(check.callable(value, name), true)
end

--- How the function takes an operand.
---@param name string
---@param operand any an array, a Lua value or a dtype
---@return cuda.ScalarArgument
function user_function.argument_type(name, operand)
  local as = operand
  if type(operand) == "userdata" then
    as = operand.dtype
  elseif type(operand) ~= "string" then
    as = math.type(operand) == "float" and "number" or promotion.of_value(operand)
  end
  if as ~= "number" and core.dtypes[as].category == "complex" then
    errors.raise("%s: the function takes real numbers: pass a:real() and a:imag()", name)
  end
  return as
end

--- A float result has the dtype of the float arguments, unless the function made it wider.
---@param taken cuda.Snapshot
---@param takes cuda.ScalarArgument[]
---@return cuda.Dtype[]
function user_function.infer(taken, takes)
  local floats = nil
  for _, as in ipairs(takes) do
    if as ~= "number" and not promotion.is_whole(as) then
      floats = promotion.of_pair(floats or as, as)
    end
  end
  local dtypes = {
    boolean = "bool",
    integer = "int64",
    number = floats or "float32",
    float32 = floats ~= "float64" and floats or "float32",
    float64 = "float64",
  }
  return tables.map(scalar.infer(taken, takes), function(as)
    return dtypes[as]
  end)
end

---@param name string
---@param taken cuda.Snapshot
---@param takes cuda.ScalarArgument[]
---@param gives cuda.Dtype[]
---@return cuda.math.UserFunction # each call sets its `compute`, which is what the host runs
function user_function.translate(name, taken, takes, gives)
  local translation = scalar.translate(taken, takes, gives)
  if #translation.numbers > MOST_NUMBERS then
    errors.raise(
      "%s: the function reads %d numbers from upvalues and tables, and the limit is %d: pass an array",
      name,
      #translation.numbers,
      MOST_NUMBERS
    )
  end
  local number_dtypes = tables.map(translation.numbers, function(position)
    return math.type(taken.numbers[position]) == "integer" and "int64" or "float64"
  end)
  return { takes = takes, gives = gives, translation = translation, number_dtypes = number_dtypes }
end

--- The values of the numbers that a translation uses.
---@param typed cuda.math.UserFunction
---@param taken cuda.Snapshot
---@return any[]
function user_function.numbers(typed, taken)
  return tables.map(typed.translation.numbers, function(position)
    return taken.numbers[position]
  end)
end

--- Whether a few small numbers show that the order of calls matters by more than rounding. It catches
--- `sum + x * x`, which works in a loop and would be silently wrong in parallel.
---@param compute function
---@param dtype cuda.Dtype
---@return boolean
local function depends_on_grouping(compute, dtype)
  local one = promotion.is_whole(dtype) and 1 or 1.0
  local a, b, c = 2 * one, 3 * one, 7 * one
  local ran, differs = errors.attempt(function()
    local left, right = compute(compute(a, b), c), compute(a, compute(b, c))
    return math.abs(left - right) > 1e-3 * math.abs(left)
  end)
  return ran and differs
end

---@param name string
---@param compute function
---@param taken cuda.Snapshot
---@param takes cuda.ScalarArgument[]
---@param wanted cuda.Dtype?
---@return cuda.math.UserFunction
local function translate_fold(name, compute, taken, takes, wanted)
  local dtype = wanted or user_function.infer(taken, takes)[1]
  if not wanted and promotion.is_whole(takes[2]) and not promotion.is_whole(dtype) then
    dtype = "float64" -- since the elements are converted too
  end
  if (dtype == "bool") ~= (takes[2] == "bool") then
    errors.raise(
      "%s: the function must give what it takes, and it makes %s of %s values",
      name,
      dtype,
      takes[2]
    )
  end
  local typed = user_function.translate(name, taken, { dtype, dtype }, { dtype })
  if dtype ~= "bool" and depends_on_grouping(compute, dtype) then
    errors.raise(
      "%s: the function also joins partial results, so f(f(a, b), c) must equal f(a, f(b, c)), and for 2, 3 and 7 "
        .. "it does not: transform the elements first, with array math or cuda.map",
      name
    )
  end
  return typed
end

---@type table<string, cuda.math.UserFunction>
local folds = tables.bounded(1024)

--- For a function that joins two values into a third of the same dtype, to which the elements are
--- converted first. The same code and types give the same object, so plans can be kept under it.
---@param name string
---@param compute any
---@param array cuda.Array
---@param wanted cuda.Dtype? by default it is inferred
---@param initial any? the first value, if that is not an element
---@return cuda.math.UserFunction typed
---@return any[] numbers
function user_function.folding(name, compute, array, wanted, initial)
  local taken, element =
    user_function.snapshot(name, compute), user_function.argument_type(name, array)
  local first = initial == nil and element or user_function.argument_type(name, initial)
  local key = ("%s %s>%s "):format(
    first,
    element,
    wanted and user_function.argument_type(name, wanted)
  ) .. taken.key
  folds[key] = folds[key] or translate_fold(name, compute, taken, { first, element }, wanted)
  folds[key].compute = compute
  return folds[key], user_function.numbers(folds[key], taken)
end

return user_function
