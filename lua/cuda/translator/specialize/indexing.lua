--- `t[k]`, `t[k] = v` and `#t`, on arrays, their shapes and constant tables.
local arrays = require "cuda.translator.specialize.arrays"
local core = require "cuda.core"
local gpu = require "cuda.gpu"
local ir = require "cuda.translator.ir"
local operators = require "cuda.translator.specialize.operators"
local values = require "cuda.translator.specialize.values"

local constant = ir.constant

local indexing = {}

--- A longer list belongs in an array.
local MOST_CHOICES = 4096

--- A table holds plain Lua values, unless it is one of the kernel's arguments.
---@param graph cuda.Ir
---@param from table
---@param key any
---@return cuda.Value
local function entry(graph, from, key)
  local value = rawget(from, key)
  if value == nil and from == gpu then
    key = tostring(key)
    graph:refuse("cuda.gpu has no field '%s'%s", key, core.suggest(key, gpu, "cuda.gpu"))
  elseif value == nil and graph.snapshot.computed[from] then
    graph:refuse(
      "a kernel cannot use the field %s here: copy its value to a local first",
      core.describe(key)
    )
  elseif value == nil then
    return values.NIL
  end
  return graph.argument_tables[from] and value or values.of(value)
end

--- The value among `list` that a position picks as the kernel runs.
---@param graph cuda.Ir
---@param list cuda.Value[]
---@param position cuda.Node
---@return cuda.Value
local function pick(graph, list, position)
  local choices = {}
  for _, value in ipairs(list) do
    choices[#choices + 1] = value.kind == "table" and value.choices[1] or nil
  end
  if #choices == #list then
    return { kind = "table", choices = choices, selector = position }
  end
  return values.merge(list, function(nodes, as)
    local node =
      { op = "pick", type = as, dtype = as == "pointer" and nodes[1].dtype or nil, position }
    for i, choice in ipairs(nodes) do
      node[i + 1] = operators.convert(graph, choice, as)
    end
    return graph:add(node)
  end)
end

---@param graph cuda.Ir
---@param container cuda.Value a table
---@return integer
local function common_length(graph, container)
  local length = #container.choices[1]
  for _, choice in ipairs(container.choices) do
    if graph.snapshot.computed[choice] then
      graph:refuse "this table's metatable computes its items: copy them to a plain list first"
    elseif #choice ~= length then
      graph:refuse(
        "the rows of this table have %d and %d items: give them one length",
        length,
        #choice
      )
    end
  end
  return length
end

---@param graph cuda.Ir
---@param container cuda.Value
---@param key cuda.Value
---@return cuda.Value
local function index_table(graph, container, key)
  local list = {}
  if values.is_known(key) then
    for i, choice in ipairs(container.choices) do
      list[i] = entry(graph, choice, key.value)
    end
    return list[2] and pick(graph, list, container.selector) or list[1]
  end
  local length = common_length(graph, container)
  if length == 0 or length * #container.choices > MOST_CHOICES then
    graph:refuse(
      "a table that is indexed as the kernel runs must be a list of 1 to %d items, and this has %d: "
        .. "pass an array",
      MOST_CHOICES,
      length * #container.choices
    )
  end
  for _, choice in ipairs(container.choices) do
    for i = 1, length do
      list[#list + 1] = entry(graph, choice, i)
    end
  end
  local position = arrays.position(graph, key, constant(length), "a table, whose length is")
  local row = operators.arithmetic(graph, "*", container.selector, constant(length))
  return pick(graph, list, operators.arithmetic(graph, "+", row, position))
end

---@param graph cuda.Ir
---@param array cuda.Value
---@param name string
---@return cuda.Value
local function array_member(graph, array, name)
  if name == "shape" then
    return { kind = "shape", array = array }
  elseif name == "dtype" then
    return values.of(array.dtype)
  elseif not arrays.methods[name] then
    graph:refuse(
      "an array has no '%s' in a kernel: it has a[i], #a, get, set, shape and dtype",
      name
    )
  end
  return { kind = "constant", value = arrays.methods[name], builtin = arrays.methods[name] }
end

---@param graph cuda.Ir
---@param array cuda.Value
---@param key cuda.Value
---@return cuda.Value
local function index_shape(graph, array, key)
  local extents = {}
  for axis = 1, array.rank do
    extents[axis] = arrays.extent(array, axis)
  end
  if values.is_known(key) or array.rank == 0 then
    return extents[key.value] or values.NIL
  end
  return pick(
    graph,
    extents,
    arrays.position(graph, key, constant(array.rank), "a shape, whose length is")
  )
end

---@param graph cuda.Ir
---@param value cuda.Value
---@param action string
---@return any # never returns
local function refuse_container(graph, value, action)
  if core.class_of(value.value) == "Array" then
    graph:refuse "a kernel cannot use an array from outside: pass it as an argument"
  end
  local origin = value == values.NIL and graph:missing_name() or ""
  graph:refuse("attempt to %s %s%s", action, values.describe(value), origin)
end

---@param graph cuda.Ir
---@param container cuda.Value
---@param key cuda.Value
---@return cuda.Value
function indexing.index(graph, container, key)
  container = operators.use(graph, container, "index")
  if container.kind == "array" and type(key.value) == "string" then
    return array_member(graph, container, key.value)
  elseif container.kind == "array" then
    return arrays.access(graph, "load", container, arrays.locate_flat(graph, container, key))
  elseif container.kind == "shape" then
    return index_shape(graph, container.array, key)
  elseif container.kind == "table" then
    return index_table(graph, container, key)
  end
  return refuse_container(graph, container, "index")
end

---@param graph cuda.Ir
---@param container cuda.Value
---@param key cuda.Value
---@param value cuda.Value
function indexing.store(graph, container, key, value)
  container = operators.use(graph, container, "index")
  if container.kind == "table" then
    graph:refuse(
      "a kernel cannot assign to %s, as globals and tables are constants: use a local, or an array",
      type(key.value) == "string" and ("'%s'"):format(key.value) or "a table"
    )
  elseif container.kind ~= "array" then
    refuse_container(graph, container, "assign to an element of")
  end
  arrays.store(graph, container, arrays.locate_flat(graph, container, key), value)
end

---@param graph cuda.Ir
---@param container cuda.Value
---@return cuda.Node
function indexing.length(graph, container)
  container = operators.use(graph, container, "get the length of")
  if container.kind == "array" then
    return arrays.length(container)
  elseif container.kind == "shape" then
    return constant(container.array.rank)
  elseif container.kind == "table" then
    return constant(common_length(graph, container))
  end
  return refuse_container(graph, container, "get the length of")
end

return indexing
