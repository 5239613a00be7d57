--- Arrays in a kernel: where an element lies, and its checked loads and stores.
local core = require "cuda.core"
local ir = require "cuda.translator.ir"
local mixed = require "cuda.translator.specialize.mixed"
local operators = require "cuda.translator.specialize.operators"
local values = require "cuda.translator.specialize.values"

local constant, arithmetic = ir.constant, operators.arithmetic

local arrays = {}

-- The places of an array's parts. The extents follow, and then the strides.
local POINTER, LENGTH, IS_CONTIGUOUS, IS_SMALL = 1, 2, 3, 4

---@param array cuda.Value
---@param axis integer
---@return cuda.Node
function arrays.extent(array, axis)
  return array.parts[IS_SMALL + axis]
end

---@param array cuda.Value
---@return cuda.Node
function arrays.length(array)
  return array.parts[LENGTH]
end

---@param array cuda.Value
---@param axis integer
---@return cuda.Node
local function stride(array, axis)
  return array.parts[IS_SMALL + array.rank + axis]
end

---@class cuda.ArrayParts
---@field dtype cuda.Dtype
---@field space "global"|"shared"|"scratch"
---@field pointer cuda.Node
---@field length cuda.Node
---@field extents cuda.Node[]
---@field strides cuda.Node[]? nil for a contiguous array
---@field is_small boolean? no stride or offset passes ir.SMALL

--- Arithmetic on the strides and offsets of elements that exist.
---@param graph cuda.Ir
---@param is_small boolean?
---@param operator "+"|"*"
---@param a cuda.Node
---@param b cuda.Node
---@return cuda.Node
local function within_array(graph, is_small, operator, a, b)
  local node = arithmetic(graph, operator, a, b)
  node.bound = is_small and ir.SMALL or nil
  return node
end

---@param graph cuda.Ir
---@param given cuda.ArrayParts
---@return cuda.Value
function arrays.new(graph, given)
  local rank, strides = #given.extents, given.strides or {}
  for axis = given.strides and 0 or rank, 1, -1 do
    strides[axis] = axis == rank and constant(1)
      or within_array(graph, given.is_small, "*", strides[axis + 1], given.extents[axis + 1])
  end
  local parts = {
    given.pointer,
    given.length,
    constant(not given.strides),
    constant(given.is_small == true),
    table.unpack(given.extents),
  }
  table.move(strides, 1, rank, #parts + 1, parts)
  return { kind = "array", dtype = given.dtype, rank = rank, space = given.space, parts = parts }
end

--- The same array at another address.
---@param array cuda.Value
---@param move fun(pointer: cuda.Node): cuda.Node
---@return cuda.Value
function arrays.moved(array, move)
  local parts = { move(array.parts[POINTER]), table.unpack(array.parts, POINTER + 1) }
  return {
    kind = "array",
    dtype = array.dtype,
    rank = array.rank,
    space = array.space,
    parts = parts,
  }
end

--- Gives a checked index as a position from 0.
---@param graph cuda.Ir
---@param index cuda.Value?
---@param limit cuda.Node
---@param where string as in "index 5 is out of range for WHERE 4"
---@return cuda.Node
function arrays.position(graph, index, limit, where)
  local node = operators.integer(graph, operators.number(graph, index, "index with"))
  local is_inside = graph:compute("in_range", "boolean", node, constant(1), limit)
  local message = { "index ", node, (" is out of range for %s "):format(where), limit }
  graph:check(is_inside, message).is_trusted = not graph.checked
  return arithmetic(graph, "-", node, constant(1))
end

---@param array cuda.Value
---@return string
local function name_of(array)
  return array.name and ("'%s'"):format(array.name) or "an array"
end

---@param graph cuda.Ir
---@param array cuda.Value
---@param positions cuda.Node[]
---@return cuda.Node
local function offset_of(graph, array, positions)
  local offset, is_small = constant(0), array.parts[IS_SMALL].value
  for axis, position in ipairs(positions) do
    local term = stride(array, axis).value == 1 and position
      or within_array(graph, is_small, "*", position, stride(array, axis))
    offset = axis == 1 and term or within_array(graph, is_small, "+", offset, term)
  end
  return offset
end

--- For `a[i]`, which counts in row-major order on any view.
---@param graph cuda.Ir
---@param array cuda.Value
---@param index cuda.Value?
---@return cuda.Node offset
function arrays.locate_flat(graph, array, index)
  local where = name_of(array) .. ", whose length is"
  local position = arrays.position(graph, index, arrays.length(array), where)
  if array.parts[IS_CONTIGUOUS].value then
    return position
  end
  local positions = {}
  for axis = array.rank, 2, -1 do -- no extent is 0, since there is an element
    positions[axis] = graph:compute("modulo", "integer", position, arrays.extent(array, axis))
    position = graph:compute("floor_divide", "integer", position, arrays.extent(array, axis))
  end
  positions[1] = array.rank > 0 and position or nil
  return offset_of(graph, array, positions)
end

--- For `a:get(i, j)`.
---@param graph cuda.Ir
---@param array cuda.Value
---@param indices cuda.Value[]
---@param what string
---@return cuda.Node offset
function arrays.locate(graph, array, indices, what)
  if #indices ~= array.rank then
    graph:refuse(
      "%s: %s has %d dimensions, got %d indices",
      what,
      name_of(array),
      array.rank,
      #indices
    )
  end
  local positions = {}
  for axis, index in ipairs(indices) do
    local where = ("dimension %d of %s, whose extent is"):format(axis, name_of(array))
    positions[axis] = arrays.position(graph, index, arrays.extent(array, axis), where)
  end
  return offset_of(graph, array, positions)
end

---@param dtype cuda.Dtype
---@return cuda.ScalarType
function arrays.loaded_type(dtype)
  local info = core.dtypes[dtype]
  if info.category == "float" then
    return info.size == 8 and "float64" or "float32"
  end
  return info.category == "bool" and "boolean" or "integer"
end

--- A load or an atomic operation, which gives the element.
---@param graph cuda.Ir
---@param op string
---@param array cuda.Value
---@param offset cuda.Node
---@param ... cuda.Node
---@return cuda.Node
function arrays.access(graph, op, array, offset, ...)
  local node = graph:compute(op, arrays.loaded_type(array.dtype), array.parts[POINTER], offset, ...)
  node.dtype, node.writes = array.dtype, op ~= "load"
  return node
end

--- A value as the array's element takes it, by the rules of a store on the host.
---@param graph cuda.Ir
---@param array cuda.Value
---@param value cuda.Value?
---@return cuda.Node
function arrays.element(graph, array, value)
  local info, node = core.dtypes[array.dtype], operators.use(graph, value, "store")
  if node.kind ~= "scalar" or (node.type == "boolean") ~= (info.category == "bool") then
    local wanted = info.category == "bool" and "true or false" or "a number"
    local got = values.describe(node) .. (node == values.NIL and graph:missing_name() or "")
    graph:refuse("an element of %s takes %s, got %s", array.dtype, wanted, got)
  end
  ---@cast node cuda.Node
  if info.category == "bool" then
    return node
  elseif info.category == "float" then
    return operators.float(graph, node)
  elseif array.dtype == "uint64" then
    return mixed.by_kind(graph, node, function(own)
      if own.type == "integer" then -- it stands for its bits, and a float for its value
        return own
      end
      local fits = graph:compute("is_unsigned", "boolean", own)
      graph:check(fits, { own, " does not fit the uint64 elements of " .. name_of(array) })
      return graph:compute("unsigned_bits", "integer", own)
    end)
  end
  local integer = operators.integer(graph, node)
  if info.size < 8 then
    local least, most = constant(info.least), constant(info.most)
    local fits = graph:compute("in_range", "boolean", integer, least, most)
    graph:check(
      fits,
      { integer, (" does not fit the %s elements of %s"):format(array.dtype, name_of(array)) }
    )
  end
  return integer
end

---@param graph cuda.Ir
---@param array cuda.Value
---@param offset cuda.Node
---@param value cuda.Value?
function arrays.store(graph, array, offset, value)
  arrays.access(graph, "store", array, offset, arrays.element(graph, array, value)).type = nil
end

---@param graph cuda.Ir
---@param value cuda.Value
function arrays.refuse_outsider(graph, value)
  if core.class_of(value.value) == "Array" then
    graph:refuse "a kernel cannot use an array from outside: pass it as an argument"
  end
end

---@param graph cuda.Ir
---@param value cuda.Value?
---@param what string
---@return cuda.Value
function arrays.check(graph, value, what)
  value = operators.use(graph, value, "index")
  arrays.refuse_outsider(graph, value)
  if value.kind ~= "array" then
    local advice = arrays.methods[what] and " (call methods with ':')" or ""
    graph:refuse("%s: expected an array, got %s%s", what, values.describe(value), advice)
  end
  return value
end

---@type table<string, cuda.Builtin>
arrays.methods = {}

function arrays.methods.get(graph, array, ...)
  array = arrays.check(graph, array, "get")
  return arrays.access(graph, "load", array, arrays.locate(graph, array, { ... }, "get"))
end

function arrays.methods.set(graph, array, ...)
  local indices = { ... }
  local value = table.remove(indices)
  array = arrays.check(graph, array, "set")
  arrays.store(graph, array, arrays.locate(graph, array, indices, "set"), value)
end

return arrays
