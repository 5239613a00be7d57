--- Plans a scan along one axis, on the host or on the GPU.
local core = require "cuda.core"
local geometry = require "cuda.math.geometry"
local operation = require "cuda.math.operation"
local packing = require "cuda.math.packing"
local plan_columns = require "cuda.math.scans.columns"
local plan_on_host = require "cuda.math.scans.host"
local plan_rows = require "cuda.math.scans.rows"
local promotion = require "cuda.math.promotion"

--- A scan along the middle axis of a contiguous array of the shape { outer, length, inner }.
---@class cuda.math.Scan
---@field typed cuda.math.Function combines an earlier total and a later one
---@field dtype cuda.Dtype of the result, to which each element is converted first
---@field total cuda.Dtype in which totals are kept
---@field source cuda.Dtype of the elements, and no larger than the result's
---@field misalignment integer of the source, as core.misalignment gives it. The result is aligned
---@field outer integer
---@field length integer
---@field inner integer

--- `result` may be `source`. The other arguments are the numbers among the function's upvalues.
---@alias cuda.math.ScanRunner fun(source: cuda.Array, result: cuda.Array, ...: any)

local is_entangled = core.is_entangled

---@param call cuda.math.Call
---@param scan cuda.math.Scan
---@return cuda.math.ScanRunner
local function plan_runner(call, scan)
  if scan.outer * scan.length * scan.inner == 0 then
    return function() end
  elseif call.kind == "host" then
    return plan_on_host(call, scan)
  end
  return (scan.inner == 1 and plan_rows or plan_columns)(call, scan)
end

--- Converts as astype does, but where the work runs: astype keeps an array's kind of memory.
---@param call cuda.math.Call
---@param example cuda.Array
---@param dtype cuda.Dtype
---@return fun(array: cuda.Array): cuda.Array
local function plan_copy(call, example, dtype)
  local move = example.kind ~= call.kind and packing.copier(call, example.dtype, example.shape)
  return function(array)
    local moved <close> = move and move(array) or nil
    return (moved or array):astype(dtype)
  end
end

--- The plan takes the array, the numbers that the function uses, and the axis or the options.
---@param call cuda.math.Call
---@param typed cuda.math.Function
---@param dtype cuda.Dtype
---@param axis any nil for the flat array
---@return cuda.math.Plan
return function(call, typed, dtype, axis)
  local array, out = call.arguments[1], call.out
  local shape = axis == nil and { #array } or array.shape
  axis = axis == nil and 1 or call:axis(axis, shape)
  if out then
    operation.check_fit(call.name, out, dtype, shape)
  end

  -- The loops read only contiguous elements, no wider than the result's. Others are copied first.
  local is_readable = array.is_contiguous
    and core.dtypes[array.dtype].size <= core.dtypes[dtype].size
  local source = is_readable and array.dtype or dtype
  local run = plan_runner(call, {
    typed = typed,
    dtype = dtype,
    total = promotion.widened(dtype),
    source = source,
    misalignment = is_readable and core.misalignment(array) or 0,
    outer = geometry.length_of { table.unpack(shape, 1, axis - 1) },
    length = shape[axis],
    inner = geometry.length_of { table.unpack(shape, axis + 1) },
  })

  local writes_out = out and packing.is_like_new(out, dtype)
  local make, number_count = call:maker(dtype, shape), #(typed.number_dtypes or {})
  local copy_elements, options_position = plan_copy(call, array, source), call.options_position
  call.writes_out = writes_out
  return function(elements, ...)
    local rest = { ... }
    local result = writes_out and rest[options_position - 1].out or make()
    local needs_copy = not is_readable or writes_out and is_entangled(result, elements)
    local copy <close> = needs_copy and copy_elements(elements) or nil
    run(copy or elements, result, table.unpack(rest, 1, number_count))
    return result
  end
end
