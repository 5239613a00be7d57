--- What a Lua register holds while a kernel is being specialized, and how two paths' values merge.
---
--- By `kind`, a value is one of:
---   scalar    a node of the graph. mixed.lua has those that are integers on only some paths
---   optional  a `value` if `present`, and otherwise the `absent` nil or false. A `failure` says why
---   array     its `dtype`, `rank`, `space` and `parts`, which are nodes
---   table     one of some constant `choices`, picked by the node `selector`, from 0
---   shape     that of an `array`
---   closure   a `prototype` and its `upvalues`
---   constant  nil, a string, a function or anything else that Lua has as its `value`
---   unusable  an error, `why`, that counts only if the value is used
local core = require "cuda.core"
local ir = require "cuda.translator.ir"

---@class cuda.Value
---@field kind string
---@field [any] any

local values = {}

values.NIL = { kind = "constant" }
values.TRUE, values.FALSE = ir.constant(true), ir.constant(false)

--- When two types meet, the later one wins.
local PRECEDENCE = { integer = 1, number = 2, float32 = 3, float64 = 4 }

---@param a cuda.ScalarType
---@param b cuda.ScalarType
---@return cuda.ScalarType? # nil when they cannot meet
function values.common_type(a, b)
  if PRECEDENCE[a] and PRECEDENCE[b] then
    return PRECEDENCE[a] > PRECEDENCE[b] and a or b
  end
  return a == b and a or nil
end

---@param value any
---@return cuda.Value
function values.of(value)
  if value == nil then
    return values.NIL
  elseif type(value) == "number" or type(value) == "boolean" then
    return ir.constant(value)
  elseif type(value) == "table" then
    return { kind = "table", choices = { value }, selector = ir.constant(0) }
  end
  return { kind = "constant", value = value }
end

--- The value of an upvalue or of a table's item. A number that the snapshot lifted is a parameter.
---@param graph cuda.Ir
---@param value any
---@return cuda.Value
function values.of_captured(graph, value)
  local position = graph.snapshot.lifted and graph.snapshot.lifted[value]
  if not position then
    return values.of(value)
  end
  local as = ir.constant(graph.snapshot.numbers[position]).type
  local node = { op = "register", type = as, text = "number" .. position, lifted = position }
  return graph:add(node, graph.blocks[1].nodes)
end

--- A node of the given type. Of a mixed number it gives the float alone.
---@param graph cuda.Ir
---@param node cuda.Node
---@param as cuda.ScalarType its own type, or a float one
---@param list cuda.Node[]? where a new node goes
---@return cuda.Node
function values.convert(graph, node, as, list)
  if node.type == as and not node.mixed then
    return node
  elseif node.op ~= "constant" then
    return graph:add({ op = "convert", type = as, node }, list)
  end
  local value = node.value * 1.0
  return ir.constant(as == "float32" and ("f"):unpack(("f"):pack(value)) or value, as)
end

---@param value cuda.Value
---@return boolean
function values.is_known(value)
  return value.kind == "constant" or value.op == "constant"
end

local SCALAR_NAMES = { boolean = "a boolean", integer = "an integer" }

---@param value cuda.Value
---@return string
function values.describe(value)
  if values.is_known(value) then
    return core.describe(value.value)
  elseif value.kind == "scalar" then
    return SCALAR_NAMES[value.type] or value.mixed and "a number" or "a float"
  elseif value.kind == "optional" then
    return values.describe(value.value) .. " or " .. values.describe(value.absent)
  elseif value.kind == "array" then
    return ("a %d-dimensional %s array in %s memory"):format(value.rank, value.dtype, value.space)
  end
  return value.kind == "closure" and "a function" or "a " .. value.kind
end

---@param a cuda.Value
---@param b cuda.Value
---@return boolean
function values.same(a, b)
  if a == b or a.kind ~= b.kind then
    return a == b
  elseif a.op == "constant" and b.op == "constant" and a.type == b.type then
    return a.value == b.value and (a.value ~= 0 or 1 / a.value == 1 / b.value)
  elseif a.kind == "table" then
    return #a.choices == 1 and #b.choices == 1 and a.choices[1] == b.choices[1]
  end
  return a.kind == "constant" and rawequal(a.value, b.value)
end

---@param list cuda.Value[]
---@return boolean
local function all_same(list)
  for i = 2, #list do
    if not values.same(list[1], list[i]) then
      return false
    end
  end
  return true
end

--- Makes one new node of a node from each path, all of which convert to the type.
---@alias cuda.Join fun(nodes: cuda.Node[], as: cuda.ScalarType): cuda.Node

---@param nodes cuda.Node[]
---@param as cuda.ScalarType
---@param join cuda.Join
---@return cuda.Node
local function merge_nodes(nodes, as, join)
  return all_same(nodes) and nodes[1] or join(nodes, as)
end

--- Fills the holes in a list of each path's node, with one that will never be used. Where the others
--- are all one constant, repeating that saves a phi.
---@param nodes table<integer, cuda.Node>
---@param count integer
---@param as cuda.ScalarType
---@return cuda.Node[]
local function filled(nodes, count, as)
  local list, filler = {}, nil
  for i = 1, count do
    filler = filler or nodes[i] and nodes[i].op == "constant" and nodes[i] or nil
  end
  filler = filler
    or as == "boolean" and values.FALSE
    or ir.constant(as == "integer" and 0 or 0.0, as)
  for i = 1, count do
    list[i] = nodes[i] or filler
  end
  return list
end

--- Where some are integers and the result is a float, the result is mixed.
---@param nodes cuda.Node[]
---@param as cuda.ScalarType
---@param join cuda.Join
---@return cuda.Node
local function merge_numbers(nodes, as, join)
  if as == "integer" or all_same(nodes) then
    return merge_nodes(nodes, as, join)
  end
  local merged, integers, are_integers = join(nodes, as), {}, {}
  for i, node in ipairs(nodes) do
    if node.mixed then
      integers[i], are_integers[i] = node.mixed.integer, node.mixed.is_integer
    else
      integers[i] = node.type == "integer" and node or nil
      are_integers[i] = ir.constant(node.type == "integer")
    end
  end
  merged.mixed = next(integers)
    and {
      is_integer = merge_nodes(are_integers, "boolean", join),
      integer = merge_nodes(filled(integers, #nodes, "integer"), "integer", join),
    }
  return merged
end

---@param list cuda.Value[]
---@param join cuda.Join
---@return cuda.Value?
local function merge_arrays(list, join)
  local first = list[1]
  for _, array in ipairs(list) do
    if array.dtype ~= first.dtype or array.rank ~= first.rank or array.space ~= first.space then
      return nil
    end
  end
  local merged = { kind = "array", dtype = first.dtype, rank = first.rank, space = first.space }
  merged.parts = {}
  for part, node in ipairs(first.parts) do
    local nodes = {}
    for i, array in ipairs(list) do
      nodes[i] = array.parts[part]
    end
    merged.parts[part] = merge_nodes(nodes, node.type, join)
  end
  return merged
end

--- Numbers or booleans, with nil or false on some paths, as after `local best` or in `a and b`.
---@param list cuda.Value[]
---@param join cuda.Join
---@return cuda.Value?
local function merge_scalars(list, join)
  local has_number = false
  for _, value in ipairs(list) do
    has_number = has_number
      or PRECEDENCE[(value.kind == "optional" and value.value or value).type] ~= nil
  end
  local nodes, present, as, absent = {}, {}, nil, nil
  for i, value in ipairs(list) do
    local own_absent
    if value == values.NIL or has_number and value.value == false then
      present[i], own_absent = values.FALSE, value
    elseif value.kind == "optional" then
      nodes[i], present[i], own_absent = value.value, value.present, value.absent
    elseif value.kind == "scalar" then
      nodes[i], present[i] = value, values.TRUE
    else
      return nil
    end
    as = nodes[i] and values.common_type(as or nodes[i].type, nodes[i].type) or not nodes[i] and as
    if nodes[i] and not as or absent and own_absent and not values.same(absent, own_absent) then
      return nil
    end
    absent = absent or own_absent
  end
  ---@cast as cuda.ScalarType
  local value = merge_numbers(filled(nodes, #list, as), as, join)
  if not absent then
    return value
  end
  local is_present = merge_nodes(present, "boolean", join)
  return { kind = "optional", value = value, present = is_present, absent = absent }
end

---@param list cuda.Value[] that cannot merge
---@return cuda.Value
local function unusable(list)
  local first, other = values.describe(list[1]), "a different one"
  for _, value in ipairs(list) do
    other = values.describe(value) ~= first and values.describe(value) or other
  end
  local why = "a value here is %s on one path and %s on another: give each its own variable or call"
  return { kind = "unusable", why = why:format(first, other) }
end

---@param list cuda.Value[] one for each path
---@param join cuda.Join
---@return cuda.Value
function values.merge(list, join)
  if all_same(list) then
    return list[1]
  end
  for _, value in ipairs(list) do
    if value.kind == "unusable" then
      return value
    end
  end
  return (list[1].kind == "array" and merge_arrays or merge_scalars)(list, join) or unusable(list)
end

return values
