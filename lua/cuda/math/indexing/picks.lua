--- Plans the reading or writing of the elements that an array of indices picks.
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local geometry = require "cuda.math.geometry"
local kernels = require "cuda.math.kernels"
local layouts = require "cuda.math.layouts"
local staging = require "cuda.math.indexing.staging"

--- The walk is over `shape`. At each position, an index chooses a place along the indexed axes, which
--- count as one flat axis. The array's other axes follow the walk.
---@class cuda.math.Picks
---@field move "reading"|"writing"|"adding"
---@field array cuda.Array
---@field first integer the first indexed axis
---@field last integer the last
---@field indices cuda.Array
---@field base integer
---@field is_along boolean? the indices have the array's axes; otherwise theirs replace the indexed ones
---@field shape integer[]
---@field values cuda.Array? of the array's dtype. Without them, the other side is a new result

local picks = {}

local THREADS, TURNS = 256, 4

--- Where an axis keeps each array's stride, as in picks.cuh. OTHER is the result or the values.
local INDICES, ARRAY, OTHER = 1, 2, 3

--- A copy of a list, with other items in place of those from `first` to `last`.
---@param list integer[]
---@param first integer
---@param last integer
---@param items integer[]
---@return integer[]
function picks.splice(list, first, last, items)
  local spliced = table.move(items, 1, #items, first, table.move(list, 1, first - 1, 1, {}))
  return table.move(list, last + 1, #list, #spliced + 1, spliced)
end

---@param count integer
---@return integer[]
local function ones(count)
  local list = {}
  for i = 1, count do
    list[i] = 1
  end
  return list
end

--- The axes of the walk, and those that an index runs along. On the host, elements are reached by
--- their flat positions, so each array counts as row-major whatever its strides.
---@param call cuda.math.Call
---@param work cuda.math.Picks
---@return cuda.math.Axis[] walked
---@return cuda.math.Axis[] indexed
local function find_axes(call, work)
  local function layout_of(array, first, last, stand_ins)
    local strides = call.kind ~= "host" and array.strides or geometry.row_major(array.shape)
    return {
      shape = picks.splice(array.shape, first, last, stand_ins),
      strides = picks.splice(strides, first, last, stand_ins),
    }
  end
  local array, index_rank = work.array, #work.indices.shape
  local trailing = work.is_along and 0 or #array.shape - work.last
  local walked = geometry.axes(work.shape, {
    [INDICES] = layout_of(work.indices, index_rank + 1, index_rank, ones(trailing)),
    [ARRAY] = layout_of(array, work.first, work.last, ones(work.is_along and 1 or index_rank)),
    [OTHER] = layout_of(work.values or { shape = work.shape }, 1, 0, {}),
  })
  local all = geometry.axes(array.shape, { layout_of(array, 1, 0, {}) })
  local indexed = table.move(all, work.first, work.last, 1, {})
  return geometry.simplify(walked, 3), geometry.simplify(indexed, 1)
end

---@param call cuda.math.Call
---@param base integer
---@return string # a format for the index and the extent
local function failure_format(call, base)
  return call.name .. ": index %s is out of range for an extent of %s, counted from " .. base
end

--- Each takes the array, the other side, and a flat position in each.
local HOST_MOVES = {
  reading = function(array, result, picked, place)
    result[place] = array[picked]
  end,
  writing = function(array, values, picked, place)
    array[picked] = values[place]
  end,
  adding = function(array, values, picked, place)
    array[picked] = array[picked] + values[place]
  end,
}

---@param axes cuda.math.Axis[]
---@param array integer
---@param flat integer
---@return integer
local function offset(axes, array, flat)
  local sum = 0
  for i = #axes, 1, -1 do
    local axis = axes[i]
    sum, flat = sum + flat % axis.extent * axis[array], flat // axis.extent
  end
  return sum
end

---@param call cuda.math.Call
---@param work cuda.math.Picks
---@return fun(array: cuda.Array, indices: cuda.Array, other: cuda.Array)
local function plan_on_host(call, work)
  local walked, indexed = find_axes(call, work)
  local move, base, extent = HOST_MOVES[work.move], work.base, geometry.length(indexed)
  local failure = failure_format(call, base)
  return function(array, indices, other)
    for _, index in ipairs(indices) do
      if not math.ult(index - base, extent) then
        errors.raise_as("kernel", failure, index, extent)
      end
    end
    for flat = 0, geometry.length(walked) - 1 do
      local index = indices[offset(walked, INDICES, flat) + 1] - base
      local picked = offset(walked, ARRAY, flat) + offset(indexed, 1, index)
      move(array, other, picked + 1, offset(walked, OTHER, flat) + 1)
    end
  end
end

--- How many neighbouring elements one instruction can move. That is more than one where each index
--- picks a whole contiguous row, and every such row is aligned.
---@param work cuda.math.Picks
---@param walked cuda.math.Axis[]
---@param indexed cuda.math.Axis[]
---@return integer
local function pack_count(work, walked, indexed)
  local inner, size = walked[#walked], core.dtypes[work.array.dtype].size
  if work.move == "adding" or inner[INDICES] ~= 0 or inner[ARRAY] ~= 1 or inner[OTHER] ~= 1 then
    return 1
  end
  local misalignment = core.misalignment(work.array)
    | (work.values and core.misalignment(work.values) or 0)
  local distances = inner.extent | (core.WIDEST_ACCESS | misalignment) // size
  for i = 1, #walked - 1 do
    distances = distances | walked[i][ARRAY] | walked[i][OTHER]
  end
  for _, axis in ipairs(indexed) do
    distances = distances | (axis.extent > 1 and axis[1] or 0)
  end
  return distances & -distances -- the largest power of two that divides them all
end

---@param call cuda.math.Call
---@param work cuda.math.Picks
---@return fun(array: cuda.Array, indices: cuda.Array, other: cuda.Array)
local function plan_on_device(call, work)
  local walked, indexed = find_axes(call, work)
  local count, inner, dtype = pack_count(work, walked, indexed), walked[#walked], work.array.dtype
  inner.extent, inner[ARRAY], inner[OTHER] =
    inner.extent // count, inner[ARRAY] * count, inner[OTHER] * count
  local layout, layout_bytes = layouts.parameter("layout", walked, layouts.is_small(walked))
  local places, places_bytes = layouts.parameter("picks", indexed, layouts.is_small(indexed))
  local kernel = kernels.compile(call, "picks.cuh", "", {
    threads = THREADS,
    parameters = {
      layout,
      places,
      kernels.array("array", dtype, work.move ~= "reading"),
      kernels.array("indices", work.indices.dtype),
      kernels.array("other", dtype, work.move == "reading"),
    },
    can_fail = true,
    body = ([[
  lua::visit_picks<%d, %d>(layout, picks, indices, %d, lua::%s<%d, %s>{array, other}, reporter,
    "%s");]]):format(
      THREADS,
      TURNS,
      work.base,
      work.move,
      count,
      kernels.type_of(dtype),
      failure_format(call, work.base):format([[\001]], [[\001]]) -- see report.h
    ),
  })
  local blocks = geometry.ceil_div(geometry.length(walked), THREADS * TURNS)
  local config = kernels.config(call, { grid = blocks, block = THREADS })
  return function(array, indices, other)
    kernel(config, layout_bytes, places_bytes, array, indices, other)
  end
end

--- Where nothing moves, a bad index is still an error. So each index picks from a stand-in of the same
--- extent, which is the first index over and over.
---@param call cuda.math.Call
---@param work cuda.math.Picks
---@return fun(array: cuda.Array, indices: cuda.Array)
local function plan_check_on_device(call, work)
  local dtype, shape = work.indices.dtype, work.indices.shape
  local extent = geometry.length_of { table.unpack(work.array.shape, work.first, work.last) }
  ---@type any only its layout is read
  local stand_in = { dtype = dtype, shape = { extent }, strides = { 0 } }
  local make, read =
    call:maker(dtype, shape), plan_on_device(call, {
      move = "reading",
      array = stand_in,
      first = 1,
      last = 1,
      indices = work.indices,
      base = work.base,
      shape = shape,
    })
  return function(_, indices)
    local picked <close> = make()
    read(indices, indices, picked)
  end
end

---@param call cuda.math.Call
---@param work cuda.math.Picks
---@return fun(array: cuda.Array, indices: cuda.Array, other: cuda.Array)
local function plan(call, work)
  if #work.indices == 0 then
    return function() end
  elseif call.kind == "host" then
    return plan_on_host(call, work)
  end
  return (geometry.length_of(work.shape) > 0 and plan_on_device or plan_check_on_device)(call, work)
end

---@param call cuda.math.Call
---@param work cuda.math.Picks
---@return fun(array: cuda.Array, indices: cuda.Array): cuda.Array
function picks.plan_reading(call, work)
  local make, read = call:maker(work.array.dtype, work.shape), plan(call, work)
  return function(array, indices)
    local result = make()
    read(array, indices, result)
    return result
  end
end

--- The values must not overlap the array, and nor must the indices.
---@param call cuda.math.Call
---@param work cuda.math.Picks
---@return fun(array: cuda.Array, indices: cuda.Array, values: cuda.Array)
function picks.plan_writing(call, work)
  staging.check_shape(call.name, work.values.shape, work.shape)
  return plan(call, work)
end

return picks
