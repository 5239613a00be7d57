--- Reductions of host arrays, one result after another.
local geometry = require "cuda.math.geometry"
local host = require "cuda.math.host"
local scope = require "cuda.arrays.scope"
local tables = require "cuda.support.tables"

---@param ... any
---@return any ...
local function itself(...)
  return ...
end

--- The loop is generated for these numbers of values, so that they stay in locals and need no tables.
---@param reducer cuda.math.Reducer
---@param state_count integer
---@param input_count integer
---@param output_count integer
---@return function
local function write_loop(reducer, state_count, input_count, output_count)
  local state, item =
    host.numbered("state", state_count, ""), host.numbered("input", input_count, "[at]")
  local source = ([[
    local empty, add, lift, finish, divisor, results, length, %s, %s = ...
    for result = 1, results do
      local first, %s = (result - 1) * length + 1, empty()
      for at = first, first + length - 1 do %s = add(%s, %s) end
      %s = finish(%s, divisor)
    end]]):format(
    host.numbered("input", input_count, ""),
    host.numbered("output", output_count, ""),
    state,
    state,
    state,
    reducer.lift and ("lift(%s, at - first)"):format(item) or item,
    host.numbered("output", output_count, "[result]"),
    state
  )
  return assert(load(source))
end

---@param reducer cuda.math.Reducer
---@param array cuda.Array
---@param order integer[]
---@param shape integer[]
---@param value any
---@return cuda.Array
local function reduce(reducer, array, order, shape, value)
  local results, add = geometry.length_of(shape), reducer.add or reducer.merge
  local empty
  if reducer.user then
    local initial = host.scalar("reduce: initial", value, reducer.state[1])[1]
    add, empty = reducer.user.compute, function()
      return initial
    end
  else
    empty = assert(reducer.empty)
  end
  local output = host.room(reducer, reducer.gives, results)
  local inputs = host.parts({ array:permute(order):astype(reducer.takes) }, { reducer.takes })
  local outputs = host.parts({ output }, { reducer.gives })
  local loop = write_loop(reducer, select("#", empty()), #inputs, #outputs)
  local length, arrays = #array // math.max(results, 1), tables.extend(inputs, outputs)
  loop(
    empty,
    add,
    reducer.lift,
    reducer.finish or itself,
    value,
    results,
    length,
    table.unpack(arrays)
  )
  return output:reshape(shape):astype(reducer.gives)
end

--- Gives a function of the array, and of the divisor or the initial value.
---@param reducer cuda.math.Reducer
---@param rank integer
---@param is_folded table<integer, true>
---@param shape integer[] of the result
---@return fun(array: cuda.Array, value: any): cuda.Array
return function(reducer, rank, is_folded, shape)
  local kept, folded = {}, {}
  for axis = 1, rank do
    table.insert(is_folded[axis] and folded or kept, axis)
  end
  local order = tables.extend(kept, folded)
  return function(array, value)
    return scope.run(reduce, reducer, array, order, shape, value)
  end
end
