--- The methods that take an array of indices: take, take_along_axis and scatter_add.
local check = require "cuda.support.check"
local core = require "cuda.core"
local geometry = require "cuda.math.geometry"
local operation = require "cuda.math.operation"
local picks = require "cuda.math.indexing.picks"
local promotion = require "cuda.math.promotion"
local scope = require "cuda.arrays.scope"
local staging = require "cuda.math.indexing.staging"

local indexing = {}

local SCATTER_OPTIONS = { axis = operation.check_axis, base = check.integer(0, 1) }
local TAKE_OPTIONS =
  { axis = operation.check_axis, base = SCATTER_OPTIONS.base, out = operation.check_out }

--- What a call picks, from its first two arguments and its options. With no axis, the indices are
--- flat positions.
---@param call cuda.math.Call
---@param options table<string, any>
---@return cuda.math.Picks
local function read_picks(call, options)
  local array, indices = call:array(call.arguments[1]), call.arguments[2]
  if type(indices) == "table" then
    call:refuse(
      'indices: make an array of the table, as in cuda.%s_array("int64", list)',
      call.kind
    )
  elseif not promotion.is_integer(call:array(indices, "indices").dtype) then
    local hint = indices.dtype == "bool" and "a[mask] picks by a mask" or 'astype("int64") converts'
    call:refuse("indices: expected integers, got %s: %s", indices.dtype, hint)
  end
  local axis = options.axis and call:axis(options.axis, array.shape)
  local first, last = axis or 1, axis or #array.shape
  return {
    move = "reading",
    array = array,
    first = first,
    last = last,
    indices = indices,
    base = options.base or 1,
    shape = picks.splice(array.shape, first, last, indices.shape),
  }
end

indexing.take = operation.define {
  name = "take",
  operands = 2,
  arguments = 3,
  plan = function(call)
    return picks.plan_reading(call, read_picks(call, call:axis_or_options(3, TAKE_OPTIONS)))
  end,
}

indexing.take_along_axis = operation.define {
  name = "take_along_axis",
  operands = 2,
  arguments = 3,
  plan = function(call, array, indices)
    local options = call:axis_or_options(3, TAKE_OPTIONS)
    options.axis = options.axis or -1
    local work = read_picks(call, options)
    if #indices.shape ~= #array.shape then
      call:refuse(
        "the indices need as many axes as the array, got shapes %s and %s",
        indices.shape,
        array.shape
      )
    end
    local others = picks.splice(array.shape, work.first, work.last, { 1 })
    for axis, extent in ipairs(indices.shape) do
      if extent ~= others[axis] and extent ~= 1 and others[axis] ~= 1 then
        call:refuse(
          "shapes %s and %s do not broadcast along axis %d",
          array.shape,
          indices.shape,
          axis
        )
      end
    end
    work.shape, work.is_along = geometry.broadcast(call, { others, indices.shape }), true
    return picks.plan_reading(call, work)
  end,
}

--- The plain case of scatter_add: the array and the values are of one real dtype, and do not overlap.
local add_at = operation.define {
  name = "scatter_add",
  operands = 3,
  arguments = 4,
  plan = function(call, _, _, values)
    local work = read_picks(call, call:axis_or_options(4, SCATTER_OPTIONS))
    work.move, work.values = "adding", values
    return picks.plan_writing(call, work)
  end,
}

--- The dtype in which the additions are done. Narrow integers are widened, since the GPU has no
--- atomics for them, and on the host a sum that overflows would raise an error and not wrap.
---@param kind "host"|"device"
---@param dtype cuda.Dtype
---@return cuda.Dtype
local function total_dtype(kind, dtype)
  local size = core.dtypes[dtype].size
  if not promotion.is_whole(dtype) or size == 8 then
    return promotion.widened(dtype)
  end
  return kind == "host" and "int64" or size < 4 and "int32" or dtype
end

---@param kind "host"|"device"
---@param array cuda.Array
---@param indices cuda.Array
---@param values any
---@param ... any an axis, options or both
local function scatter_add(kind, array, indices, values, ...)
  local dtype, total = array.dtype, total_dtype(kind, array.dtype)
  if core.overlaps(array, indices) then
    indices = staging.copy(kind, indices.dtype, indices)
  end
  if not operation.is_array(values) or values.dtype ~= dtype or core.overlaps(array, values) then
    values = staging.copy(kind, dtype, values)
  end
  if core.dtypes[dtype].component then
    add_at(array:real(), indices, values:real(), ...)
    add_at(array:imag(), indices, values:imag(), ...)
  elseif total == dtype then
    add_at(array, indices, values, ...)
  else
    local totals = staging.copy(kind, total, array)
    add_at(totals, indices, staging.copy(kind, total, values), ...)
    array[{}] = totals
  end
end

indexing.scatter_add = operation.define {
  name = "scatter_add",
  operands = 3,
  arguments = 4,
  plan = function(call, array, _, values)
    read_picks(call, call:axis_or_options(4, SCATTER_OPTIONS))
    local kind = call.kind
    if promotion.check_computable(call, array.dtype) == "bool" then
      call:refuse 'it has no meaning for bool values: convert them first, as in a:astype("int32")'
    end
    staging.check_writable(call, array)
    if type(values) ~= "number" and type(values) ~= "table" then
      call:array(values, "values")
    end
    return function(target, ...)
      scope.run(scatter_add, kind, target, ...)
      return target
    end
  end,
}

return indexing
