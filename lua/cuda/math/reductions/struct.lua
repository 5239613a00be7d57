--- Writes a reducer as the C++ struct that lua_cuda/internal/math/reduce.cuh takes.
local core = require "cuda.core"
local formula = require "cuda.math.formula"
local kernels = require "cuda.math.kernels"
local tables = require "cuda.support.tables"

local struct = {}

local TEMPLATE = [[
struct $name {
  struct state { $fields };
  static constexpr bool in_order = $in_order;
  lua::caller thread;
  $members

  LUA_INLINE state empty() {
    state own{};
$empty
    return own;
  }
  template <class T> LUA_INLINE void add(state &own, T item, long long position) {
$add
  }
  LUA_INLINE void merge(state &own, state other) {
$merge
  }
  template <class T> LUA_INLINE void finish(state own, T &result) {
$finish
  }
};
]]

---@param reducer cuda.math.Reducer
---@param variable string
---@return cuda.math.Value[]
local function fields_of(reducer, variable)
  return tables.map(reducer.state, function(dtype, i)
    return { dtype = dtype, text = ("%s.field%d"):format(variable, i) }
  end)
end

---@param written cuda.math.Formula
---@param reducer cuda.math.Reducer
---@param element cuda.math.Value
---@return table<string, string>
local function own_steps(written, reducer, element)
  local own, steps = fields_of(reducer, "own"), {}
  local function apply(compute, gives, first, more)
    local arguments = tables.extended(first, more)
    local takes = tables.map(arguments, function(argument)
      return argument.dtype
    end)
    return written:call(
      { compute = compute, takes = takes, gives = gives, label = reducer.label },
      arguments
    )
  end
  local function update(step, compute, first, more)
    local native = compute == reducer.merge and reducer.native_merge
    local values = native
        and {
          { dtype = own[1].dtype, text = ("%s(%s, %s)"):format(native, own[1].text, more[1].text) },
        }
      or apply(compute, reducer.state, first, more)
    for i, value in ipairs(values) do
      written:assign(own[i].text, value)
    end
    steps[step] = written:take_statements()
  end
  update("empty", reducer.empty)
  update("merge", reducer.merge, own, fields_of(reducer, "other"))
  local item = { element }
  if reducer.lift then
    item = apply(reducer.lift, reducer.state, item, { { dtype = "int64", text = "position" } })
  end
  update("add", reducer.add or reducer.merge, own, item)
  local divisor = { { dtype = "number", text = "divisor" } }
  local result = (reducer.finish and apply(reducer.finish, { reducer.gives }, own, divisor) or own)[1]
  written:assign("result", result)
  steps.finish = written:take_statements()
  return steps
end

--- A user's function has no neutral value, so the second field says whether the first is set.
---@param written cuda.math.Formula
---@param reducer cuda.math.Reducer
---@param element cuda.math.Value
---@return table<string, string>
local function user_steps(written, reducer, element)
  local user, own = assert(reducer.user), fields_of(reducer, "own")[1]
  local _, numbers = kernels.numbers(user.number_dtypes)
  written:add "if (!own.field2 || !other.field2) { own = own.field2 ? own : other; return; }"
  written:assign(own.text, written:call(user, { own, fields_of(reducer, "other")[1] }, numbers)[1])
  return {
    empty = "",
    merge = written:take_statements(),
    add = ("    merge(own, {%s, true});"):format(element.text),
    finish = "    state all{lua::widen(initial), true};\n    merge(all, own);\n    lua::assign(result, all.field1);",
  }
end

--- The run-time values that follow `thread` in the struct, as a kernel's parameters.
---@param reducer cuda.math.Reducer
---@return cuda.math.Parameter[]
function struct.parameters(reducer)
  if not reducer.user then
    return { kernels.scalar("divisor", "float64") }
  end
  local initial = kernels.scalar("initial", reducer.state[1])
  initial.position = 2
  return tables.extend({ initial }, (kernels.numbers(reducer.user.number_dtypes)))
end

--- The struct must follow the formula's functions.
---@param written cuda.math.Formula
---@param reducer cuda.math.Reducer
---@param name string
---@param dtype cuda.Dtype of the elements
---@return string
function struct.write(written, reducer, name, dtype)
  local element = formula.convert(formula.read("item", dtype), reducer.takes)
  local parts = (reducer.user and user_steps or own_steps)(written, reducer, element)
  parts.name, parts.in_order = name, tostring(reducer.user ~= nil)
  parts.fields = table.concat(
    tables.map(reducer.state, function(field, i)
      return ("lua::value<%s> field%d;"):format(kernels.type_of(field), i)
    end),
    " "
  )
  parts.members = table.concat(
    tables.map(struct.parameters(reducer), function(parameter)
      return parameter.declaration .. ";"
    end),
    " "
  )
  return (TEMPLATE:gsub("%$([%w_]+)", parts))
end

--- At least the bytes of a state, whatever its padding.
---@param reducer cuda.math.Reducer
---@return integer
function struct.state_size(reducer)
  local widest = 1
  for _, dtype in ipairs(reducer.state) do
    widest = math.max(widest, core.dtypes[dtype].size)
  end
  return widest * #reducer.state
end

return struct
