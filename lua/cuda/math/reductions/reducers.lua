--- The arithmetic of each reduction, in the Lua that the host runs and the translator takes.
local core = require "cuda.core"
local gpu = require "cuda.gpu"
local operations = require "cuda.math.elementwise.operations"
local promotion = require "cuda.math.promotion"

--- Folds elements into a state of a few numbers. A complex one counts as two in every function.
---@class cuda.math.Reducer
---@field label string?
---@field takes cuda.Dtype elements are converted to this
---@field state cuda.Dtype[]
---@field gives cuda.Dtype
---@field empty function? gives the state of no elements
---@field merge function? joins two states
---@field native_merge string? a C++ function that does so faster, for a state of one number
---@field lift function? gives the state of one element, from it and its position from 0; by default itself
---@field add function? joins a state and an element, faster than those two do
---@field finish function? gives the result, from a state and the divisor; by default the state
---@field uses_position boolean?
---@field needs_elements boolean? it has no result for none
---@field user cuda.math.UserFunction? in place of all those functions, even `empty` and `merge`

---@type table<string, fun(dtype: cuda.Dtype, options: table, is_long: boolean): cuda.math.Reducer?>
local reducers = {}

local binary, function_for = operations.binary, operations.function_for

---@param dtype cuda.Dtype
---@return boolean
local function is_complex(dtype)
  return core.dtypes[dtype].category == "complex"
end

--- The function that gives a number as a state of this dtype.
---@param dtype cuda.Dtype
---@param number number
---@return function
local function starting_from(dtype, number)
  local first = number ---@type number|boolean
  if dtype == "bool" then
    first = number > 0
  end
  if is_complex(dtype) then
    return function()
      return first, 0
    end
  end
  return function()
    return first
  end
end

--- One whose state is its result so far.
---@param row cuda.math.Row
---@param dtype cuda.Dtype
---@param neutral number
---@return cuda.math.Reducer?
local function folding(row, dtype, neutral)
  local merge = function_for(row, dtype)
  return merge
    and {
      takes = dtype,
      state = { promotion.widened(dtype) },
      gives = dtype,
      empty = starting_from(dtype, neutral),
      merge = merge,
    }
end

for name, rule in pairs { sum = { binary.add, 0 }, prod = { binary.multiply, 1 } } do
  reducers[name] = function(dtype, options)
    return folding(rule[1], options.dtype or promotion.of_total(dtype), rule[2])
  end
end

function reducers.any()
  return folding(binary.logical_or, "bool", 0)
end

function reducers.all()
  return folding(binary.logical_and, "bool", 1)
end

function reducers.count_nonzero()
  local reducer = assert(folding(binary.add, "int64", 0))
  reducer.takes = "bool"
  function reducer.lift(holds)
    return holds and 1 or 0
  end
  return reducer
end

--- The value that every element of a dtype is at least, or at most.
---@param dtype cuda.Dtype
---@param is_top boolean
---@return number
local function bound(dtype, is_top)
  if not promotion.is_whole(dtype) then
    return is_top and math.huge or -math.huge
  elseif dtype == "uint64" then
    return is_top and -1 or 0
  end
  return is_top and core.dtypes[dtype].most or core.dtypes[dtype].least
end

for name, rule in pairs { max = { binary.maximum, binary.gt }, min = { binary.minimum, binary.lt } } do
  reducers[name] = function(dtype)
    local reducer = folding(rule[1], dtype, bound(dtype, name == "min"))
    if reducer then
      reducer.needs_elements = true
      reducer.native_merge = reducer.state[1] == "float32" and "lua::fold_" .. name or nil
    end
    return reducer
  end

  -- The first NaN wins, and otherwise the first of the best.
  reducers["arg" .. name] = function(dtype, _, is_long)
    local beats, worst =
      function_for(rule[2], dtype), starting_from(dtype, bound(dtype, name == "min"))
    local position_dtype = is_long and "int64" or "int32"
    local nowhere = core.dtypes[position_dtype].most
    return beats
      and {
        takes = dtype,
        state = { promotion.widened(dtype), position_dtype },
        gives = "int64",
        needs_elements = true,
        uses_position = true,
        empty = function()
          return worst(), nowhere
        end,
        lift = function(value, position)
          return value, position
        end,
        merge = function(best, at, other, other_at)
          local is_earlier = other_at < at
          if
            other ~= other and (best == best or is_earlier)
            or beats(other, best)
            or other == best and is_earlier
          then
            return other, other_at
          end
          return best, at
        end,
        finish = function(_, at)
          return at + 1
        end,
      }
  end
end

--- Integers are averaged in float64, which holds them better.
---@param dtype cuda.Dtype
---@return cuda.Dtype
local function averaged_in(dtype)
  return promotion.is_whole(dtype) and "float64" or promotion.widened(dtype)
end

-- stylua: ignore start
local function divided(sum, count) return sum / count end
local function both_divided(re, im, count) return re / count, im / count end
-- stylua: ignore end

function reducers.mean(dtype)
  local reducer = assert(folding(binary.add, averaged_in(dtype), 0))
  reducer.gives, reducer.finish =
    promotion.to_float(dtype), is_complex(dtype) and both_divided or divided
  return reducer
end

--- Welford's and Chan's updates of a count, a mean, and the sum of squared distances from that. A sum
--- of plain squares would cancel when the mean is large.
local REAL_SPREAD = {
  empty = function()
    return 0.0, 0.0, 0.0
  end,
  add = function(count, mean, squares, value)
    local distance = value - mean
    mean = gpu.fma(distance, 1 / (count + 1), mean)
    return count + 1, mean, gpu.fma(distance, value - mean, squares)
  end,
  merge = function(count, mean, squares, other_count, other_mean, other_squares)
    local distance, share = other_mean - mean, other_count / math.max(count + other_count, 1.0)
    return count + other_count,
      mean + distance * share,
      squares + other_squares + distance * share * count * distance
  end,
  finish = function(_, _, squares, divisor)
    return squares / divisor
  end,
}

local COMPLEX_SPREAD = {
  empty = function()
    return 0.0, 0.0, 0.0, 0.0
  end,
  lift = function(re, im)
    return 1.0, re, im, (re - re) + (im - im) -- which is NaN for an infinity
  end,
  merge = function(count, re, im, squares, other_count, other_re, other_im, other_squares)
    local total, mean_re, partial =
      REAL_SPREAD.merge(count, re, squares, other_count, other_re, other_squares)
    local _, mean_im, all = REAL_SPREAD.merge(count, im, partial, other_count, other_im, 0.0)
    return total, mean_re, mean_im, all
  end,
  finish = function(_, _, _, squares, divisor)
    return squares / divisor
  end,
}

function reducers.var(dtype)
  local takes = averaged_in(dtype)
  local spread, real = is_complex(dtype) and COMPLEX_SPREAD or REAL_SPREAD, promotion.to_real(takes)
  return {
    takes = takes,
    state = { real, takes, real },
    gives = promotion.to_real(promotion.to_float(dtype)),
    empty = spread.empty,
    lift = spread.lift,
    add = spread.add,
    merge = spread.merge,
    finish = spread.finish,
  }
end

-- stylua: ignore start
local function real_deviation(_, _, squares, divisor) return math.sqrt(squares / divisor) end
local function complex_deviation(_, _, _, squares, divisor) return math.sqrt(squares / divisor) end
-- stylua: ignore end

function reducers.std(dtype, ...)
  local reducer = assert(reducers.var(dtype, ...))
  reducer.finish = is_complex(dtype) and complex_deviation or real_deviation
  return reducer
end

return reducers
