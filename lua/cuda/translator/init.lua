--- Translates a Lua function into a CUDA C++ kernel. The passes, in order:
---
---   snapshot     copies the function with its upvalues, and reads its `bytecode`
---   flow         decodes the `instructions`, and cuts them into blocks
---   specialize   infers types, inlines calls and builds the graph that `ir` describes
---   ranges       bounds each integer, which proves checks
---   prune        drops what is proven or unused
---   emit         writes the C++
---
--- scalar.lua runs the same passes on a function of numbers, for array math.
local arrays = require "cuda.translator.specialize.arrays"
local emit = require "cuda.translator.emit"
local expressions = require "cuda.translator.expressions"
local gpu_builtins = require "cuda.translator.specialize.gpu_library"
local ir = require "cuda.translator.ir"
local library = require "cuda.translator.specialize.lua_library"
local prune = require "cuda.translator.prune"
local ranges = require "cuda.translator.ranges"
local specialize = require "cuda.translator.specialize"
local values = require "cuda.translator.specialize.values"

--- What a kernel is compiled for, of one argument. A table has `fields`, each with a `key`.
---@class cuda.ArgumentType
---@field kind "integer"|"number"|"boolean"|"array"|"queue"|"table"
---@field dtype cuda.Dtype?
---@field rank integer?
---@field is_contiguous boolean?
---@field is_small boolean? an integer, or all of an array's sizes and offsets, are within ir.SMALL
---@field key (string|integer)?
---@field fields cuda.ArgumentType[]?

---@class cuda.Variant
---@field arguments cuda.ArgumentType[]
---@field block integer[]
---@field cluster integer[]
---@field has_small_grid boolean? no axis has more threads than ir.SMALL
---@field checked boolean
---@field symbol string

---@class cuda.Translation
---@field source string
---@field parameters cuda.Parameter[] with each table spread out
---@field shared_bytes integer
---@field can_fail boolean it takes one more parameter, through which it reports

local translator = {}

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

---@param callee function
---@return cuda.Builtin
local function find_builtin(callee)
  return library.builtins[callee]
    or gpu_builtins[callee]
    or function(graph)
      return library.refuse(graph, callee)
    end
end

---@param size integer[]
---@return integer
local function volume(size)
  return size[1] * size[2] * size[3]
end

--- The passes up to the typed graph, which are those that can refuse a function.
---@param snapshot cuda.Snapshot
---@param variant cuda.Variant
---@return cuda.Ir
function translator.specialize(snapshot, variant)
  local locals = snapshot.prototypes[snapshot.main].locals
  return specialize.run(snapshot, find_builtin, function(graph)
    graph.launch, graph.checked = variant, variant.checked
    graph.threads_in_block, graph.blocks_in_cluster = volume(variant.block), volume(variant.cluster)
    graph.parameters, graph.bytes = {}, { shared = 0, scratch = 0 }
    local arguments = {}
    for i, argument in ipairs(variant.arguments) do
      arguments[i] = add_argument(graph, argument, locals[i] and locals[i].name or "?")
    end
    local results = specialize.call(graph, values.of(snapshot.main), arguments)
    if results[1] and results[1] ~= values.NIL then
      graph.place = graph.place_of_result
      graph:refuse "a kernel cannot return a value: store it in an array"
    elseif graph.block then
      graph:leave("finish", 0)
    end
  end)
end

local KERNEL = [[
#include <lua_cuda/internal/thread.cuh>

extern "C" __global__ void __launch_bounds__($threads) $symbol($parameters) {
  extern __shared__ __align__(16) char shared_memory[];
  lua::thread<$block, $blocks, $can_fail, $reach> thread{$reporter};
  thread.start();
$body
}
]]

--- How far into other blocks' memory the kernel goes, which decides how its blocks may end.
---@param effects cuda.Effects
---@return string
local function reach_of(effects)
  if effects.writes_peers then
    return "lua::writes_peers"
  elseif effects.uses_peers or effects.can_fail and effects.has_cluster_barrier then
    return "lua::reads_peers"
  end
  return "lua::keeps_to_itself"
end

---@param snapshot cuda.Snapshot
---@param variant cuda.Variant
---@return cuda.Translation
function translator.translate(snapshot, variant)
  local graph = translator.specialize(snapshot, variant)
  ranges.find(graph)
  local effects, declarations = prune.run(graph), {}
  for i, parameter in ipairs(graph.parameters) do
    declarations[i] = parameter.c_type .. " " .. parameter.c_name
    parameter.writes, parameter.pointer = effects.written[parameter.pointer or false], nil
  end
  declarations[#declarations + 1] = effects.can_fail and "lua_cuda_reporter reporter" or nil
  local source = KERNEL:gsub("%$([%w_]+)", {
    threads = graph.threads_in_block,
    symbol = variant.symbol,
    parameters = table.concat(declarations, ", "),
    block = table.concat(variant.block, ", "),
    blocks = graph.blocks_in_cluster,
    can_fail = tostring(effects.can_fail),
    reach = reach_of(effects),
    reporter = effects.can_fail and "reporter" or "",
    body = emit.body(graph, effects),
  })
  return {
    source = source,
    parameters = graph.parameters,
    shared_bytes = graph.bytes.shared,
    can_fail = effects.can_fail,
  }
end

translator.print = ir.print

return translator
