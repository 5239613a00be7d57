--- What the functions of `cuda.gpu` become.
local arrays = require "cuda.translator.specialize.arrays"
local collectives = require "cuda.translator.specialize.collectives"
local core = require "cuda.core"
local gpu = require "cuda.gpu"
local ir = require "cuda.translator.ir"
local math_library = require "cuda.translator.specialize.math_library"
local operators = require "cuda.translator.specialize.operators"
local specialize = require "cuda.translator.specialize"
local values = require "cuda.translator.specialize.values"

local constant, arithmetic = ir.constant, operators.arithmetic

---@type table<string, cuda.Builtin>
local GPU = {}

local MOST_SHARED_BYTES, MOST_SCRATCH_BYTES = 1 << 20, 256 << 10
local MOST_BLOCKS = { 0x7fffffff, 0xffff, 0xffff }

---@param graph cuda.Ir
---@param value cuda.Value?
---@param what string
---@param most integer
---@return integer
local function constant_integer(graph, value, what, most)
  value = operators.use(graph, value, "use")
  local integer = value.op == "constant" and value.type ~= "boolean" and math.tointeger(value.value)
  if not integer or integer < 1 or integer > most then
    graph:refuse(
      "%s must be a constant from 1 to %d, such as an upvalue, got %s",
      what,
      most,
      values.describe(value) .. (value.id and " that is known only as the kernel runs" or "")
    )
  end
  return integer --[[@as integer]]
end

---@param graph cuda.Ir
---@param node cuda.Node
---@return cuda.Node
local function from_one(graph, node)
  return arithmetic(graph, "+", node, constant(1))
end

---@param graph cuda.Ir
---@param axis integer
---@return integer
local function most_blocks(graph, axis)
  local launch = graph.launch
  return math.min(
    MOST_BLOCKS[axis],
    launch.has_small_grid and ir.SMALL // launch.block[axis] or math.maxinteger
  )
end

---@type table<string, fun(graph: cuda.Ir, axis: integer, letter: string): cuda.Node>
local POSITIONS = {}

function POSITIONS.block_size(graph, axis)
  return constant(graph.launch.block[axis])
end

function POSITIONS.grid_size(graph, axis, letter)
  return graph:register("gridDim." .. letter, 1, most_blocks(graph, axis))
end

function POSITIONS.thread(graph, axis, letter)
  return from_one(graph, graph:register("threadIdx." .. letter, 0, graph.launch.block[axis] - 1))
end

function POSITIONS.block(graph, axis, letter)
  return from_one(graph, graph:register("blockIdx." .. letter, 0, most_blocks(graph, axis) - 1))
end

function POSITIONS.index(graph, axis, letter)
  local block = graph:register("blockIdx." .. letter, 0, most_blocks(graph, axis) - 1)
  local before = arithmetic(graph, "*", block, POSITIONS.block_size(graph, axis, letter))
  return arithmetic(graph, "+", before, POSITIONS.thread(graph, axis, letter))
end

function POSITIONS.cluster(graph, axis, letter)
  local block = graph:register("blockIdx." .. letter, 0, most_blocks(graph, axis) - 1)
  return from_one(graph, arithmetic(graph, "//", block, constant(graph.launch.cluster[axis])))
end

function POSITIONS.cluster_count(graph, axis, letter)
  local blocks = POSITIONS.grid_size(graph, axis, letter)
  return arithmetic(graph, "//", blocks, constant(graph.launch.cluster[axis]))
end

for name, position in pairs(POSITIONS) do
  GPU[name] = function(graph, given)
    local is_default = not given or given == values.NIL
    local axis = is_default and 1
      or constant_integer(graph, given, ("gpu.%s: the axis"):format(name), 3)
    return position(graph, axis, ("xyz"):sub(axis, axis))
  end
end

function GPU.cluster_size(graph)
  return constant(graph.blocks_in_cluster)
end

function GPU.cluster_rank(graph)
  return from_one(graph, graph:register("lua_cuda::cluster_rank()", 0, graph.blocks_in_cluster - 1))
end

for space, most_bytes in pairs { shared = MOST_SHARED_BYTES, scratch = MOST_SCRATCH_BYTES } do
  GPU[space] = function(graph, name, ...)
    local what, dtype = "gpu." .. space, (name or values.NIL).value
    local info = type(dtype) == "string" and core.dtypes[dtype]
    if not info or info.category == "complex" then
      return graph:refuse(
        '%s: expected a real dtype such as "float32", got %s',
        what,
        values.describe(name or values.NIL)
      )
    elseif not specialize.is_unconditional(graph) then
      graph:refuse(
        "%s cannot be in a loop or a condition: make the array at the top of the kernel",
        what
      )
    end
    local extents, length, used = {}, 1, graph.bytes[space]
    for axis, extent in ipairs(... and { ... } or { values.NIL }) do
      extents[axis] = constant(constant_integer(graph, extent, what .. ": each extent", most_bytes))
      length = length * extents[axis].value
      if used + length * info.size > most_bytes then
        graph:refuse("%s: the kernel's %s arrays take more than %d bytes", what, space, most_bytes)
      end
    end
    graph.bytes[space] = used + (length * info.size + 15 & -16)
    local pointer =
      graph:add { op = space, type = "pointer", dtype = dtype, offset = used, length = length }
    return arrays.new(graph, {
      dtype = dtype,
      space = space,
      pointer = pointer,
      length = constant(length),
      extents = extents,
    })
  end
end

--- Whether each also works on floats, and how many values it takes if that is not one.
local ATOMICS = {
  add = { floats = true },
  sub = { floats = true },
  min = { floats = true },
  max = { floats = true },
  exchange = { floats = true },
  compare_exchange = { values = 2 },
  ["and"] = {},
  ["or"] = {},
  xor = {},
}

for operation, rule in pairs(ATOMICS) do
  local name = "atomic_" .. operation
  local form = rule.values and "array, index, expected, new" or "array, index, value"
  GPU[name] = function(graph, array, index, ...)
    if select("#", ...) ~= (rule.values or 1) then -- a second index would be taken for the value
      graph:refuse("gpu.%s takes (%s), with one index that counts as in a[i]", name, form)
    end
    array = arrays.check(graph, array, "gpu." .. name)
    local info = core.dtypes[array.dtype]
    if
      info.size < 4
      or info.category == "float" and not rule.floats
      or array.space == "scratch"
    then
      graph:refuse(
        "gpu.%s takes a shared array or an argument, of 32-bit or 64-bit %s, got %s",
        name,
        rule.floats and "numbers" or "integers",
        values.describe(array)
      )
    end
    local offset, given, operands = arrays.locate_flat(graph, array, index), { ... }, {}
    for i = 1, rule.values or 1 do
      operands[i] = arrays.element(graph, array, given[i])
    end
    local node = arrays.access(graph, "atomic", array, offset, table.unpack(operands))
    node.callee = name
    return node
  end
end

for _, as in ipairs { "float32", "float64" } do
  GPU[as] = function(graph, value)
    return operators.convert(
      graph,
      operators.number(graph, value, ("call gpu.%s with"):format(as)),
      as
    )
  end
end

for name, info in pairs(core.float_functions) do
  GPU[name] = math_library.on_numbers(
    gpu[name],
    "gpu." .. name,
    info.arity,
    info.arity,
    function(graph, ...)
      local node = math_library.call(graph, info.c_name, ...)
      node.type = info.is_test and "boolean" or node.type
      return node
    end
  )
end

--- Ignoring an argument would give a wrong answer for `gpu.round(x, 2)` or `gpu.cluster_size(2)`.
---@param name string
---@param builtin cuda.Builtin if it takes `...`, it counts those itself
---@return cuda.Builtin
local function refusing_extras(name, builtin)
  local own, float = debug.getinfo(builtin, "u"), core.float_functions[name]
  if own.isvararg and not float then
    return builtin
  end
  local most = float and float.arity or own.nparams - 1
  return function(graph, ...)
    for _, extra in ipairs { table.unpack({ ... }, most + 1) } do
      if extra ~= values.NIL then
        graph:refuse("gpu.%s: unexpected extra argument, %s", name, values.describe(extra))
      end
    end
    return builtin(graph, ...)
  end
end

---@type table<function, cuda.Builtin>
local builtins = {}
for name, member in pairs(gpu) do
  builtins[member] = refusing_extras(name, GPU[name] or collectives[name])
end

builtins[require("cuda").ceil_div] = function(graph, count, size)
  local function at_least(least, value, name)
    local node = operators.integer(graph, operators.number(graph, value, "call cuda.ceil_div with"))
    local expected = ("ceil_div: %s: expected an integer of %d or more, got "):format(name, least)
    graph:check(operators.compare(graph, "<=", constant(least), node), { expected, node })
    return node
  end
  local negated = arithmetic(graph, "-", constant(0), at_least(0, count, "n"))
  return arithmetic(
    graph,
    "-",
    constant(0),
    arithmetic(graph, "//", negated, at_least(1, size, "size"))
  )
end

return builtins
