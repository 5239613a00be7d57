--- The rearrangements of one array that make a new one.
local check = require "cuda.support.check"
local core = require "cuda.core"
local creation = require "cuda.math.creation"
local errors = require "cuda.support.errors"
local operation = require "cuda.math.operation"
local operators = require "cuda.math.operators"
local packing = require "cuda.math.packing"
local promotion = require "cuda.math.promotion"
local scope = require "cuda.arrays.scope"
local views = require "cuda.math.manipulation.views"

local copies = {}

local OPTIONS = { out = operation.check_out }
local AXIS_OPTIONS = { axis = operation.check_axis, out = operation.check_out }
local AXES_OPTIONS = { axis = operation.check_axes, out = operation.check_out }

local check_integer = check.integer(math.mininteger, math.maxinteger)
local check_count = check.integer(0, math.maxinteger)

--- Defines a method of an array, one more argument, and options. Its plan runs in a scope, which
--- closes the temporary arrays.
---@param name string
---@param plan fun(call: cuda.math.Call, array: cuda.Array, argument: any): cuda.math.Plan
local function define(name, plan)
  copies[name] = operation.define {
    name = name,
    operands = 1,
    arguments = 3,
    plan = function(call, array, argument)
      local work = plan(call, call:array(array), argument)
      return function(...)
        return scope.run(work, ...)
      end
    end,
  }
end

--- Rolls `axis` and each later one, by cutting it in two and copying each part to the other end.
---@param target cuda.Array
---@param source cuda.Array
---@param shifts integer[] for each axis, from 0 to less than its extent
---@param axis integer
local function roll_into(target, source, shifts, axis)
  local shift, along = shifts[axis], views.along
  if not shift then
    target[{}] = source
  elseif shift == 0 then
    roll_into(target, source, shifts, axis + 1)
  else
    local head, tail = source[along(axis, { 1, -shift - 1 })], source[along(axis, { -shift })]
    roll_into(target[along(axis, { shift + 1 })], head, shifts, axis + 1)
    roll_into(target[along(axis, { 1, shift })], tail, shifts, axis + 1)
  end
end

define("roll", function(call, example, shift)
  local given = check.one_or_list(check_integer)(shift, "roll: shift")
  local axes = call:axis_or_options(3, AXES_OPTIONS).axis
  local is_flat, make = not axes, call:maker(example.dtype, example.shape)
  local shape, shifts = is_flat and { #example } or example.shape, {}
  axes = axes or { 1 }
  if #given ~= 1 and #given ~= #axes then
    call:refuse("got %d shifts, which need as many axes in the option 'axis'", #given)
  end
  for axis = 1, #shape do
    shifts[axis] = 0
  end
  for place, each in ipairs(axes) do
    local axis = call:axis(each, shape)
    local extent = math.max(shape[axis], 1)
    shifts[axis] = (shifts[axis] + (given[place] or given[1]) % extent) % extent
  end
  local pack = packing.packer(call, example)
  return function(array)
    local result = make()
    roll_into(result:reshape(shape), is_flat and pack(array):reshape(shape) or array, shifts, 1)
    return result
  end
end)

--- Repeats by broadcasting. Each axis gets a new one beside it, as long as its count, and the copy
--- of that view is the result.
---@param call cuda.math.Call
---@param example cuda.Array
---@param counts integer[] for the array's last axes. If there are more, the result gains leading axes
---@param is_inner boolean true gives 1 1 2 2, and false 1 2 1 2
---@return cuda.math.Plan
local function plan_repeats(call, example, counts, is_inner)
  local own, rank = example.shape, math.max(#example.shape, #counts)
  local shape, source_shape, split_shape = {}, {}, {}
  local function add_axis(source_extent, extent)
    if extent ~= 1 then
      source_shape[#source_shape + 1], split_shape[#split_shape + 1] = source_extent, extent
    end
  end
  for axis = 1, rank do
    local extent, count = own[axis - rank + #own] or 1, counts[axis - rank + #counts] or 1
    if count > 0 and extent > math.maxinteger // count then
      call:refuse("%d times an extent of %d overflows 64 bits", count, extent)
    end
    shape[axis] = extent * count
    add_axis(1, is_inner and 1 or count)
    add_axis(extent, extent)
    add_axis(1, is_inner and count or 1)
  end
  local make = call:maker(example.dtype, shape)
  return function(array)
    local result = make()
    result:reshape(split_shape)[{}] = array:reshape(source_shape)
    return result
  end
end

define("tile", function(call, example, counts)
  call:options(3, OPTIONS)
  return plan_repeats(call, example, check.one_or_list(check_count)(counts, "tile: counts"), false)
end)

--- Turns counts such as 2 0 1 into indices such as 0 0 2. It adds 1 at the place where each run
--- ends, and takes the running total.
---@param kind "host"|"device"
---@param counts cuda.Array of one axis
---@return cuda.Array # of indices from 0
local function repeated_indices(kind, counts)
  if kind == "device" then
    core.refuse_capture("repeat_each", "add up the counts, on which a shape depends,")
  end
  local ends, total = counts:cumsum(), 0
  if #counts > 0 then
    if counts:min() < 0 then
      errors.raise("repeat_each: a count is %d", counts:min())
    elseif ends:view("int64"):min() < 0 then -- the first total to wrap is negative
      errors.raise "repeat_each: the sum of the counts overflows 64 bits"
    end
    total = ends[#ends]
  end
  local marks = core[kind .. "_array"]("int64", total + 1)
  return marks:scatter_add(ends, 1, { base = 0 }):slice(1, total):cumsum()
end

define("repeat_each", function(call, example, counts)
  local axis, shape = call:axis_or_options(3, AXIS_OPTIONS).axis, example.shape
  axis = axis and call:axis(axis, shape)
  if not operation.is_array(counts) then
    local count, each = check_count(counts, "repeat_each: count"), {}
    for i = 1, math.max(#shape, 1) do
      each[i] = i == (axis or math.max(#shape, 1)) and count or 1
    end
    local copy = plan_repeats(call, example, each, true)
    return axis and copy
      or function(array)
        local result = copy(array)
        return result:reshape(#result)
      end
  end
  local extent, kind = axis and shape[axis] or #example, call.kind
  if not promotion.is_integer(counts.dtype) then
    call:refuse("counts: expected integers, got %s", counts.dtype)
  elseif #counts.shape > 1 or #counts ~= 1 and #counts ~= extent then
    call:refuse("counts: expected shape {%d}, got %s", extent, counts.shape)
  end
  return function(array, given)
    return array:take(repeated_indices(kind, given:broadcast_to(extent)), { axis = axis, base = 0 })
  end
end)

for name, comparison in pairs { tril = "le", triu = "ge" } do
  define(name, function(call, example, diagonal)
    local has_diagonal = type(diagonal) ~= "table" or call.arguments[3] ~= nil
    call:options(has_diagonal and 3 or 2, OPTIONS)
    local shape, place = example.shape, { kind = call.kind }
    if #shape < 2 then
      call:refuse("shape %s has fewer than two axes", shape)
    end
    local rows, columns = shape[#shape - 1], shape[#shape]
    local offset = has_diagonal and diagonal ~= nil and check_integer(diagonal, name .. ": k") or 0
    offset = math.max(-rows, math.min(offset, columns))
    local zero = promotion.check_computable(call, example.dtype) ~= "bool" and 0
    return #example == 0 and call:maker(example.dtype, shape)
      or function(array)
        local column = creation.range(1, columns, place)
        local diagonal_column = creation.range(1 + offset, rows + offset, place):reshape(rows, 1)
        return operators.where(column[comparison](column, diagonal_column), array, zero)
      end
  end)
end

return copies
