--- Gives a kernel its C++ parameters, and its Lua function the values that stand for them.
local arrays = require "cuda.translator.specialize.arrays"
local expressions = require "cuda.translator.expressions"
local ir = require "cuda.translator.ir"
local values = require "cuda.translator.specialize.values"

--- A launch refuses a longer array, so sums of a few indices cannot overflow.
local LONGEST_ARRAY = 1 << 48

local SCALAR_DTYPES = { integer = "int64", number = "float64", boolean = "bool" }

---@param graph cuda.Ir
---@param argument cuda.ArgumentType
---@param c_name string
---@return cuda.Value
---@return cuda.Node pointer
local function array_argument(graph, argument, c_name)
  local most = argument.is_small and ir.SMALL or LONGEST_ARRAY
  local function part(text, least, is_extent)
    local node = graph:register(c_name .. "." .. text, least, most)
    node.is_extent = is_extent
    return node
  end
  local pointer = graph:add {
    op = "register",
    type = "pointer",
    dtype = argument.dtype,
    text = c_name .. ".data",
  }
  local length, extents, strides =
    part("length", 0, true), {}, not argument.is_contiguous and {} or nil
  for axis = 1, argument.rank do
    extents[axis] = argument.rank == 1 and length or part(("axes[%d]"):format(axis - 1), 0, true)
    if strides then
      strides[axis] = part(("axes[%d]"):format(argument.rank + axis - 1), -most)
    end
  end
  local parts = {
    dtype = argument.dtype,
    space = "global",
    pointer = pointer,
    length = length,
    extents = extents,
    strides = strides,
    is_small = argument.is_small,
  }
  return arrays.new(graph, parts), pointer
end

--- Adds the kernel's parameters for an argument, and gives its value.
---@param graph cuda.Ir
---@param argument cuda.ArgumentType
---@param label string
---@return cuda.Value
local function add_argument(graph, argument, label)
  if argument.kind == "table" then
    local fields = {}
    for _, field in ipairs(argument.fields) do
      local key = type(field.key) == "string" and "." .. field.key or ("[%d]"):format(field.key)
      fields[field.key] = add_argument(graph, field, label .. key)
    end
    graph.argument_tables[fields] = true
    return values.of(fields)
  end
  local c_name = "argument" .. #graph.parameters + 1 -- every variable's name has an underscore
  local parameter = { type = label, alignment = 1, dtypes = { argument.dtype }, c_name = c_name }
  table.insert(graph.parameters, parameter)
  if argument.kind == "queue" then
    parameter.kind, parameter.size, parameter.c_type = "work_queue", 24, "lua_cuda::work_queue"
    return { kind = "queue", name = c_name }
  elseif argument.kind == "array" then
    local axes = argument.is_contiguous and argument.rank or 2 * argument.rank
    parameter.kind, parameter.size = "view", 16 + 8 * math.max(axes, 1)
    parameter.rank, parameter.has_strides = argument.rank, not argument.is_contiguous
    parameter.c_type = ("lua::view<%s, %d>"):format(
      expressions.element_type(argument.dtype),
      math.max(axes, 1)
    )
    local array
    array, parameter.pointer = array_argument(graph, argument, c_name)
    array.name, parameter.pointer.name = label, label
    return array
  end
  local node = graph:add { op = "register", type = argument.kind, text = c_name }
  if argument.is_small then
    node.low, node.high = -ir.SMALL, ir.SMALL
  end
  parameter.kind, parameter.size = "scalar", argument.kind == "boolean" and 1 or 8
  parameter.dtypes, parameter.c_type = { SCALAR_DTYPES[argument.kind] }, expressions.type_of(node)
  return node
end

return add_argument
