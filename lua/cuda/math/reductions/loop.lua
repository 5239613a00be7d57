--- Chooses how the GPU folds an array's axes, and compiles the kernels. The choice depends on the
--- array alone, so every card gives the same result.
local core = require "cuda.core"
local formula = require "cuda.math.formula"
local geometry = require "cuda.math.geometry"
local kernels = require "cuda.math.kernels"
local layouts = require "cuda.math.layouts"
local struct = require "cuda.math.reductions.struct"
local tables = require "cuda.support.tables"

local ceil_div, power_of_two = geometry.ceil_div, geometry.power_of_two

--- The first stride of each axis is the input's.
---@class cuda.math.Fold
---@field kept cuda.math.Axis[]
---@field folded cuda.math.Axis[]
---@field results integer
---@field length integer of what each result folds
---@field size integer of an element
---@field misalignment integer

---@class cuda.math.FoldWalk
---@field callee string
---@field lanes integer that share a slice
---@field results_in_block integer

local THREADS, BYTES_IN_FLIGHT, MOST_TURNS = 256, 64, 8

--- A block reads about a thousandth of the input, within these limits.
local LEAST_BLOCK_BYTES, MOST_BLOCK_BYTES = 16 << 10, 128 << 10

local MOST_SHARED_BYTES = 24 << 10

--- Rows this short are cheaper for one thread to fold alone.
local LONGEST_SHORT_ROW = 8

--- Whether every run of `count` elements along the last of `axes` is one aligned pack.
---@param fold cuda.math.Fold
---@param axes cuda.math.Axis[]
---@param count integer
---@return boolean
local function is_packed(fold, axes, count)
  local inner = axes[#axes]
  for _, axis in ipairs(tables.extended(fold.kept, fold.folded)) do
    if axis ~= inner and axis.extent > 1 and axis[1] % count ~= 0 then
      return false
    end
  end
  return inner[1] == 1
    and inner.extent % count == 0
    and fold.misalignment % (count * fold.size) == 0
end

---@param fold cuda.math.Fold
---@return cuda.math.FoldWalk
local function walk_along(fold)
  local count = core.WIDEST_ACCESS // fold.size
  local is_aligned = is_packed(fold, fold.folded, count)
  if
    #fold.folded > 1
    or fold.folded[1][1] ~= 1
    or not is_aligned and fold.length < 4 * count * count
  then
    count = 1
  end
  local turns = math.min(BYTES_IN_FLIGHT // (count * fold.size), MOST_TURNS)
  -- More lanes for single elements would cost more in merging than they save in loads.
  local batches = count > 1 and ceil_div(fold.length, count * turns) or fold.length // turns
  local lanes = power_of_two(batches, THREADS)
  return {
    callee = ("lua::reduce_along<%d, %d, %d, %s>"):format(
      THREADS,
      count,
      turns,
      is_aligned or count == 1
    ),
    lanes = lanes,
    results_in_block = THREADS // lanes,
  }
end

---@param fold cuda.math.Fold
---@param state_size integer
---@return cuda.math.FoldWalk
local function walk_across(fold, state_size)
  local count = core.WIDEST_ACCESS // fold.size
  while
    count > 1
    and (count > 8 or count * state_size * THREADS > MOST_SHARED_BYTES or count > fold.results)
  do
    count = count // 2
  end
  local packed = is_packed(fold, fold.kept, count)
  if not packed and fold.results < 32 * count then
    count = 1 -- so that a warp's loads cover whole rows
  end
  local turns = math.min(BYTES_IN_FLIGHT // (count * fold.size), MOST_TURNS)
  local width = math.min(ceil_div(fold.results, count), 32)
  local lanes = math.min(THREADS // width, power_of_two(fold.length // (2 * turns), THREADS))
  return {
    callee = ("lua::reduce_across<%d, %d, %d, %s>"):format(THREADS, count, turns, packed),
    lanes = lanes,
    results_in_block = THREADS // lanes * count,
  }
end

---@param fold cuda.math.Fold
---@param state_size integer
---@return cuda.math.FoldWalk
local function choose_walk(fold, state_size)
  local kept, folded = fold.kept[#fold.kept], fold.folded[#fold.folded]
  local is_short = fold.length <= LONGEST_SHORT_ROW
  if
    fold.results > 1 and (is_short or math.abs(kept[1]) < math.abs(folded[1]) or folded[1] == 0)
  then
    return walk_across(fold, state_size)
  end
  return walk_along(fold)
end

---@param array cuda.Array
---@param is_folded table<integer, true>
---@param in_order boolean
---@param uses_position boolean
---@return cuda.math.Fold
local function describe(array, is_folded, in_order, uses_position)
  local kept, folded, shape, strides = {}, {}, array.shape, array.strides
  local results, length = 1, 1
  for axis = #shape, 1, -1 do
    if is_folded[axis] then
      table.insert(
        folded,
        1,
        { extent = shape[axis], strides[axis], uses_position and length or 0 }
      )
      length = length * shape[axis]
    else
      table.insert(kept, 1, { extent = shape[axis], strides[axis], results })
      results = results * shape[axis]
    end
  end
  geometry.sort(kept, 1)
  if not in_order then
    geometry.sort(folded, 1)
  end
  return {
    kept = geometry.simplify(kept, 2),
    folded = geometry.simplify(length > 0 and folded or { { extent = 0, 1, 0 } }, 2),
    results = results,
    length = length,
    size = core.dtypes[array.dtype].size,
    misalignment = core.misalignment(array),
  }
end

--- How many elements of each result one block takes. It is a whole number of packs.
---@param fold cuda.math.Fold
---@param walk cuda.math.FoldWalk
---@return integer
local function slice_length(fold, walk)
  local bytes = math.max(
    LEAST_BLOCK_BYTES,
    math.min(fold.results * fold.length * fold.size >> 10, MOST_BLOCK_BYTES)
  )
  local wanted = math.max(bytes // (math.min(walk.results_in_block, fold.results) * fold.size), 64)
  local slices, unit = math.max(fold.length // wanted, 1), walk.lanes * core.WIDEST_ACCESS
  return math.max(ceil_div(ceil_div(fold.length, slices), unit), 1) * unit
end

---@param call cuda.math.Call
---@param reducer cuda.math.Reducer
---@param dtype cuda.Dtype
---@param shape cuda.math.Parameter
---@param callee string
---@return cuda.Kernel fold
---@return cuda.Kernel merge
local function compile(call, reducer, dtype, shape, callee)
  local written, members = formula.new(), struct.parameters(reducer)
  local definition, names = struct.write(written, reducer, "reducer", dtype), { "thread" }
  for i, member in ipairs(members) do
    names[i + 1] = member.name
  end
  local parameters = tables.extend({
    shape,
    kernels.array("results", reducer.gives, true),
    kernels.array("partial", "uint8", true),
    kernels.array("data", dtype),
  }, members)
  local start = ("%s\n  const reducer own{%s};\n"):format(
    written:opening(),
    table.concat(names, ", ")
  ) .. ("  const lua::destination<reducer, %s> to{results, (reducer::state *)partial};\n"):format(
    kernels.type_of(reducer.gives)
  )
  local function entry(step, statement)
    local body = ("%s  %s;"):format(start, statement)
    return {
      step = step,
      threads = THREADS,
      parameters = parameters,
      can_fail = written.can_fail,
      body = body,
    }
  end
  return kernels.compile(
    call,
    "reduce.cuh",
    written:functions() .. definition,
    entry(nil, callee .. "(shape, own, to, data)"),
    entry("merge", ("lua::merge_slices<%d>(shape, own, to)"):format(THREADS))
  )
end

--- Gives a function that fills a contiguous array with at least one element. After the two arrays, it
--- takes the values that struct.parameters names.
---@param call cuda.math.Call
---@param reducer cuda.math.Reducer
---@param array cuda.Array
---@param is_folded table<integer, true>
---@return fun(results: cuda.Array, array: cuda.Array, ...: any)
return function(call, reducer, array, is_folded)
  local state_size = struct.state_size(reducer)
  local fold = describe(array, is_folded, reducer.user ~= nil, reducer.uses_position == true)
  local walk = choose_walk(fold, state_size)
  local length = slice_length(fold, walk)
  local slices = math.max(ceil_div(fold.length, length), 1)
  local merging_lanes = power_of_two(math.min(slices // 4, (1 << 15) // fold.results), THREADS)
  local is_small = layouts.is_small(tables.extended(fold.kept, fold.folded))
    and fold.results < 1 << 30
  local bytes = layouts.pack(fold.kept, is_small)
    .. layouts.pack(fold.folded, is_small)
    .. layouts.pack_divisor(slices, is_small)
    .. layouts.pack_indices(is_small, length, walk.lanes, merging_lanes)
  local c_type = ("lua::reduction<%s, %d, %d>"):format(
    layouts.index_type(is_small),
    #fold.kept,
    #fold.folded
  )
  local folding, merging =
    compile(call, reducer, array.dtype, kernels.bytes("shape", c_type, #bytes), walk.callee)
  local config = kernels.config(call, {
    grid = ceil_div(fold.results, walk.results_in_block) * slices,
    block = THREADS,
  })
  if slices == 1 then
    return function(results, ...)
      folding(config, bytes, results, core.null, ...)
    end
  end
  local merge_config = kernels.config(
    call,
    { grid = ceil_div(fold.results * merging_lanes, THREADS), block = THREADS }
  )
  local make_partial = call:maker("uint8", { slices * fold.results * state_size })
  return function(results, ...)
    local partial <close> = make_partial()
    folding(config, bytes, results, partial, ...)
    merging(merge_config, bytes, results, partial, ...)
  end
end
