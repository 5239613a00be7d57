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
local add_argument = require "cuda.translator.arguments"
local emit = require "cuda.translator.emit"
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
