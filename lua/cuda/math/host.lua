--- Array math on host arrays: the interpreter runs each function that the GPU would get translated.
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local formula = require "cuda.math.formula"
local promotion = require "cuda.math.promotion"
local scope = require "cuda.arrays.scope"
local tables = require "cuda.support.tables"

local host = {}

--- How many elements are Lua values at one time.
local CHUNK = 4096

--- A Lua value as the element of an array would hold it.
---@param name string
---@param value any
---@param dtype cuda.Dtype
---@return cuda.Array
function host.scalar(name, value, dtype)
  local held = core.host_array(type(value) == "boolean" and "bool" or dtype, { shape = {} })
  local fits, problem = errors.attempt(held.set, held, value)
  return fits and held or errors.raise("%s: %s", name, format.cause(problem))
end

---@param array cuda.Array
---@param part "re"|"im"
---@return cuda.Array
local function part_of(array, part)
  return part == "re" and array:real() or array:imag()
end

--- The arrays whose elements a function takes or gives, of which a complex one counts as two.
---@param arrays cuda.Array[]
---@param dtypes cuda.ScalarArgument[]
---@return cuda.Array[]
function host.parts(arrays, dtypes)
  return formula.spread(arrays, dtypes, part_of)
end

--- An array for a function's results. Storing an integer that does not fit raises, but those of
--- lua-cuda's own functions must wrap. So they go to int64, and astype narrows them afterwards.
---@param typed { label: string? }
---@param dtype cuda.Dtype
---@param length integer
---@return cuda.Array
function host.room(typed, dtype, length)
  local wraps = typed.label and promotion.is_integer(dtype)
  return core.host_array(wraps and "int64" or dtype, length)
end

--- Raises the failure of one of lua-cuda's own functions under the operation's name.
---@param label string?
---@param work function
---@param ... any
function host.run(label, work, ...)
  if not label then
    return work(...)
  end
  local ok, problem = errors.attempt(work, ...)
  if not ok then
    errors.raise_as("kernel", "%s: %s", label, format.cause(problem))
  end
end

--- Such as "x1[i], x2[i]", for a loop that is written out as text.
---@param prefix string
---@param count integer
---@param suffix string
---@return string
function host.numbered(prefix, count, suffix)
  local names = {}
  for i = 1, count do
    names[i] = prefix .. i .. suffix
  end
  return table.concat(names, ", ")
end

--- The loop is generated for these numbers of lists, since table.unpack at each element would cost
--- more than most functions do.
---@param inputs integer
---@param outputs integer
---@return fun(compute: function, count: integer, ...: any[])
local function chunk_loop(inputs, outputs)
  local source = ("local compute, count, %s, %s = ...; for i = 1, count do %s = compute(%s) end"):format(
    host.numbered("input", inputs, ""),
    host.numbered("output", outputs, ""),
    host.numbered("output", outputs, "[i]"),
    host.numbered("input", inputs, "[i]")
  )
  return assert(load(source))
end

---@param typed cuda.math.Function
---@param inputs cuda.Array[] flat
---@param outputs cuda.Array[]
local function map_parts(typed, inputs, outputs)
  local run, compute = chunk_loop(#inputs, #outputs), typed.compute
  for first = 1, #outputs[1], CHUNK do
    local last, lists = math.min(first + CHUNK - 1, #outputs[1]), {}
    for i, input in ipairs(inputs) do
      lists[i] = input:slice(first, last):to_table()
    end
    for i = 1, #outputs do
      lists[#inputs + i] = {}
    end
    host.run(typed.label, run, compute, last - first + 1, table.unpack(lists))
    for i, output in ipairs(outputs) do
      for at = 1, last - first + 1 do
        output[first + at - 1] = lists[#inputs + i][at]
      end
    end
  end
end

---@param name string
---@param typed cuda.math.Function
---@param shape integer[]
---@param operands any[]
---@return cuda.Array ...
local function map(name, typed, shape, operands)
  local inputs = tables.map(operands, function(operand, i)
    local dtype = typed.takes[i] == "number" and "float64" or typed.takes[i] --[[@as cuda.Dtype]]
    local array = type(operand) == "userdata" and operand
      or host.scalar(name, operand, promotion.carrier(operand, dtype))
    local flat = array:broadcast_to(shape):astype(dtype)
    return flat:reshape(#flat)
  end)
  local outputs = tables.map(typed.gives, function(dtype)
    return host.room(typed, dtype, #inputs[1])
  end)
  map_parts(typed, host.parts(inputs, typed.takes), host.parts(outputs, typed.gives))
  return table.unpack(tables.map(outputs, function(output, i)
    return output:reshape(shape):astype(typed.gives[i])
  end))
end

--- Calls a function at every position of `shape`, to which the operands broadcast.
---@param name string
---@param typed cuda.math.Function
---@param shape integer[]
---@param operands any[]
---@return cuda.Array ...
function host.map(name, typed, shape, operands)
  return scope.run(map, name, typed, shape, operands)
end

--- The flat positions of a shape, from 0.
---@param length integer
---@param shape integer[]
---@return cuda.Array
function host.positions(length, shape)
  local positions <close> = core.host_array("int64", length)
  for i = 1, length do
    positions[i] = i - 1
  end
  return positions:reshape(shape)
end

return host
