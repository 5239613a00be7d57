--- `t[k]`, `t[k] = v` and `#t`, on arrays, their shapes and constant tables.
local arrays = require "cuda.translator.specialize.arrays"
local core = require "cuda.core"
local gpu = require "cuda.gpu"
local ir = require "cuda.translator.ir"
local merging = require "cuda.translator.specialize.merging"
local mixed = require "cuda.translator.specialize.mixed"
local operators = require "cuda.translator.specialize.operators"
local values = require "cuda.translator.specialize.values"

local constant = ir.constant

local indexing = {}

--- A longer list belongs in an array.
local MOST_CHOICES = 4096

--- An item of a table. One of the kernel's arguments holds values already, and any other plain Lua ones.
---@param graph cuda.Ir
---@param from table
---@param key any
---@return cuda.Value
local function entry(graph, from, key)
  local value = rawget(from, key)
  if value == nil and from == gpu then
    key = tostring(key)
    graph:refuse("cuda.gpu has no field '%s'%s", key, core.suggest(key, gpu, "cuda.gpu"))
  elseif value == nil and from == graph.snapshot.module then
    local advice = rawget(gpu, key) and "write cuda.gpu." .. key or "use it outside the kernel"
    graph:refuse("a kernel cannot use cuda.%s: %s", tostring(key), advice)
  elseif value == nil and graph.snapshot.computed[from] then
    graph:refuse(
      "a kernel cannot use the field %s here: copy its value to a local first",
      core.describe(key)
    )
  elseif value == nil then
    if type(key) == "string" then
      graph:note_missing("'%s' is not defined", key)
    end
    return values.NIL
  end
  return graph.argument_tables[from] and value or values.of_captured(graph, value)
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

--- The least and the greatest key of a table, which may start at 0 or have holes.
---@param graph cuda.Ir
---@param container cuda.Value
---@return integer low
---@return integer high
local function key_range(graph, container)
  local low, high, rows = math.maxinteger, math.mininteger, #container.choices
  local length = common_length(graph, container)
  for _, choice in ipairs(container.choices) do
    for key in next, choice do
      if math.type(key) == "float" then
        graph:refuse("this table has the key %s: give it only whole keys, or use an 'if'", key)
      elseif math.type(key) then
        low, high = math.min(low, key), math.max(high, key)
      end
    end
  end
  if low > high or length * rows > MOST_CHOICES then
    graph:refuse(
      "a table that is indexed as the kernel runs must be a list of 1 to %d items, and this has %d: "
        .. "pass an array",
      MOST_CHOICES,
      length * rows
    )
  elseif not math.ult(high - low, MOST_CHOICES // rows) then
    graph:refuse("this table's keys, from %d to %d, are too far apart: use an 'if'", low, high)
  end
  return low, high
end

--- Whether a value can be one of these on some paths, and nil on the others.
---@param list cuda.Value[]
---@return boolean
local function can_be_absent(list)
  local merged = values.merge({ values.NIL, table.unpack(list) }, function(_, as)
    return { kind = "scalar", type = as }
  end)
  return merged.kind ~= "unusable"
end

--- Looks up a key as the kernel runs. A missing number or boolean is nil, as in Lua and so in the
--- simulator. Any other missing item fails at once.
---@param graph cuda.Ir
---@param list cuda.Value[] row after row, each with the items from `low` to `high`
---@param row cuda.Node from 0
---@param key cuda.Value
---@param low integer
---@param high integer
---@return cuda.Value
local function look_up(graph, list, row, key, low, high)
  local number, is_optional = operators.number(graph, key, "index with"), can_be_absent(list)
  local index = mixed.by_kind(graph, number, function(own)
    if own.type == "integer" or not is_optional then
      return operators.integer(graph, own)
    end
    local whole = graph:compute("loop_limit", "integer", own, constant(1))
    local is_whole = graph:compute("is_whole", "boolean", own)
    return operators.select(graph, is_whole, whole, constant(low - 1))
  end)
  local function item()
    local first = operators.arithmetic(graph, "*", row, constant(high - low + 1))
    local offset = operators.arithmetic(graph, "-", index, constant(low))
    return pick(graph, list, operators.arithmetic(graph, "+", first, offset))
  end
  local is_inside = graph:compute("in_range", "boolean", index, constant(low), constant(high))
  local range = low == 1 and "length is " .. high or ("keys are from %d to %d"):format(low, high)
  if not is_optional then
    local message = { "index ", index, " is out of range for a table, whose " .. range }
    graph:check(is_inside, message).is_trusted = not graph.checked
    return item()
  end
  local inner
  local found = merging.fork(graph, is_inside, function()
    inner = item()
    return inner
  end, function()
    return values.NIL
  end)
  if found.kind == "optional" then
    found.present = inner.kind == "scalar" and is_inside or found.present -- which ranges can prove
    found.failure = { "a table, whose " .. range .. ", has nothing at index ", number }
  end
  return found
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
  local low, high = key_range(graph, container)
  graph:count_steps(#container.choices * (high - low + 1))
  for _, choice in ipairs(container.choices) do
    for i = low, high do
      list[#list + 1] = entry(graph, choice, i)
    end
  end
  return look_up(graph, list, container.selector, key, low, high)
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
    if not extents[key.value] then
      local why = "the array has no axis %s: it is %d-dimensional, and axes count from 1"
      graph:note_missing(why, values.describe(key), array.rank)
    end
    return extents[key.value] or values.NIL
  end
  return look_up(graph, extents, constant(0), key, 1, array.rank)
end

---@param graph cuda.Ir
---@param value cuda.Value
---@param action string
---@return any # never returns
local function refuse_container(graph, value, action)
  arrays.refuse_outsider(graph, value)
  local advice = ""
  if value == values.NIL then
    advice = graph:missing_name()
  elseif value.op == "load" then
    advice = ": a[i] is one element, so in place of a[i][j] write a:get(i, j) or a:set(i, j, value)"
  elseif type(value.value) == "string" then
    advice = ": a kernel can only compare, print and raise strings"
  end
  graph:refuse("attempt to %s %s%s", action, values.describe(value), advice)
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
  if container.kind == "table" and graph.argument_tables[container.choices[1]] then
    graph:refuse "a kernel cannot assign to a table argument: pass an array, from cuda.device_array"
  elseif container.kind == "table" then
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
