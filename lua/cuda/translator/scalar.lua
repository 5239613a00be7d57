--- Translates a function from numbers to numbers into a C++ one, for the loops of array math.
local arrays = require "cuda.translator.specialize.arrays"
local core = require "cuda.core"
local emit = require "cuda.translator.emit"
local gpu = require "cuda.gpu"
local gpu_builtins = require "cuda.translator.specialize.gpu_library"
local library = require "cuda.translator.specialize.lua_library"
local operators = require "cuda.translator.specialize.operators"
local prune = require "cuda.translator.prune"
local ranges = require "cuda.translator.ranges"
local specialize = require "cuda.translator.specialize"
local tables = require "cuda.support.tables"
local values = require "cuda.translator.specialize.values"

--- A real dtype, or "number" for a Lua float, which gives way to a float32 that it meets.
---@alias cuda.ScalarArgument string

--- The C++ takes a lua::caller, the arguments, the lifted numbers that it uses, and then references
--- to the results.
---@class cuda.ScalarTranslation
---@field definition string all that follows the function's name
---@field numbers integer[] the places of those numbers in the snapshot
---@field can_fail boolean

local scalar = {}

---@type table<function, string>
local NEEDS_A_THREAD = {}
for name, member in pairs(gpu) do
  if not (core.float_functions[name] or name:find "^float") then
    NEEDS_A_THREAD[member] = name
  end
end

---@param callee function
---@return cuda.Builtin
local function find_builtin(callee)
  return library.builtins[callee]
    or not NEEDS_A_THREAD[callee] and gpu_builtins[callee]
    or function(graph)
      if NEEDS_A_THREAD[callee] then
        graph:refuse("gpu.%s works only in a function given to cuda.kernel", NEEDS_A_THREAD[callee])
      end
      return library.refuse(graph, callee)
    end
end

---@param snapshot cuda.Snapshot
---@param takes cuda.ScalarArgument[]
---@param use_results fun(graph: cuda.Ir, results: cuda.Value[])
---@return cuda.Ir
local function build(snapshot, takes, use_results)
  return specialize.run(snapshot, find_builtin, function(graph)
    graph.checked = true
    local arguments = tables.map(takes, function(as, position)
      local node = graph:add { op = "register", type = "number", text = "argument" .. position }
      if as ~= "number" then
        node.type, node.dtype = arrays.loaded_type(as), as
      end
      return node
    end)
    local results = specialize.call(graph, values.of(snapshot.main), arguments)
    if graph.block then
      graph.place = graph.place_of_result or graph.place
      use_results(graph, results)
      graph:leave("finish", 0)
    end
  end)
end

---@param graph cuda.Ir
---@param result cuda.Value?
---@return cuda.Node
local function check_result(graph, result)
  local node = operators.use(graph, result, "return")
  if node.kind ~= "scalar" then
    graph:refuse("the function must return a number or a boolean, got %s", values.describe(node))
  end
  return node --[[@as cuda.Node]]
end

--- The type of each result. It refuses what a translation would.
---@param snapshot cuda.Snapshot
---@param takes cuda.ScalarArgument[]
---@return cuda.ScalarType[]
function scalar.infer(snapshot, takes)
  local types = { "number" } -- for a function that always raises
  build(snapshot, takes, function(graph, results)
    types = {}
    for position = 1, math.max(#results, 1) do
      types[position] = check_result(graph, results[position]).type
    end
  end)
  return types
end

---@param as cuda.ScalarArgument
---@return string
local function c_type(as)
  return as == "number" and "double" or ("lua::value<lua::%s_t>"):format(as)
end

--- A user's results must fit their dtypes, as in a store. Those of lua-cuda's own functions, which
--- have a `label`, are converted as by astype.
---@param snapshot cuda.Snapshot
---@param takes cuda.ScalarArgument[]
---@param gives cuda.Dtype[]
---@param label string?
---@return cuda.ScalarTranslation
function scalar.translate(snapshot, takes, gives, label)
  local graph = build(snapshot, takes, function(graph, results)
    for position, dtype in ipairs(gives) do
      local node = check_result(graph, results[position])
      if not label then
        node = arrays.element(graph, { kind = "array", dtype = dtype, name = "the result" }, node)
      end
      graph:add { op = "give", text = "result" .. position, node }
    end
  end)
  ranges.find(graph)
  local effects, parameters, numbers, seen = prune.run(graph), { "lua::caller &thread" }, {}, {}
  for position, as in ipairs(takes) do
    parameters[#parameters + 1] = ("%s argument%d"):format(c_type(as), position)
  end
  for _, node in ipairs(graph.blocks[1].nodes) do
    if node.lifted and not seen[node.lifted] then
      seen[node.lifted], numbers[#numbers + 1] = true, node.lifted
      parameters[#parameters + 1] = (node.type == "integer" and "long long " or "double ")
        .. node.text
    end
  end
  for position, dtype in ipairs(gives) do
    parameters[#parameters + 1] = ("%s &result%d"):format(c_type(dtype), position)
  end
  for _, block in ipairs(label and graph.blocks or {}) do
    for _, placed in ipairs { block.exit, table.unpack(block.nodes) } do
      placed.place.label = label
    end
  end
  return {
    definition = ("(%s) {\n%s\n}\n"):format(
      table.concat(parameters, ", "),
      emit.body(graph, effects)
    ),
    numbers = numbers,
    can_fail = effects.can_fail,
  }
end

return scalar
