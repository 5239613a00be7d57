--- a[mask], a[mask] = value and a:nonzero(). A mask covers an array's leading axes.
local check = require "cuda.support.check"
local core = require "cuda.core"
local elementwise = require "cuda.math.elementwise"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local geometry = require "cuda.math.geometry"
local operation = require "cuda.math.operation"
local operations = require "cuda.math.elementwise.operations"
local picks = require "cuda.math.indexing.picks"
local plan_positions = require "cuda.math.indexing.positions"
local promotion = require "cuda.math.promotion"
local scope = require "cuda.arrays.scope"
local staging = require "cuda.math.indexing.staging"
local tables = require "cuda.support.tables"

local masks = {}

local find_positions =
  operation.define { name = "nonzero", operands = 1, arguments = 1, plan = plan_positions }

---@param name string
---@param array cuda.Array
---@return cuda.Array
local function positions_of(name, array)
  if array.kind ~= "host" then
    core.refuse_capture(name, "count the true elements, on which a shape depends,")
  end
  return find_positions(array)
end

local coordinate = elementwise.define("nonzero", 4, {
  "same",
  "",
  function(position, stride, extent, base)
    return position // stride % extent + base
  end,
})

masks.nonzero = operation.define {
  name = "nonzero",
  operands = 1,
  arguments = 2,
  plan = function(call, example)
    local shape = call:array(example).shape
    local base = call:options(2, { base = check.integer(0, 1) }).base or 1
    if #shape == 0 then
      call:refuse "the array has no axes: reshape(1) gives it one"
    end
    return function(array)
      local positions <close> = positions_of("nonzero", array)
      if #shape == 1 then
        return positions + base
      end
      return table.unpack(tables.map(geometry.row_major(shape), function(stride, axis)
        return coordinate(positions, stride, shape[axis], base)
      end))
    end
  end,
}

--- Reads the parts at some flat positions of the first `rank` axes, or writes values to them.
local move_parts = operation.define {
  name = "mask",
  operands = 3,
  arguments = 4,
  plan = function(call, array, positions, values, rank)
    local work = {
      move = values and "writing" or "reading",
      array = array,
      first = 1,
      last = rank,
      indices = positions,
      base = 0,
      shape = picks.splice(array.shape, 1, rank, positions.shape),
      values = values,
    }
    return (values and picks.plan_writing or picks.plan_reading)(call, work)
  end,
}

---@param array cuda.Array
---@param mask cuda.Array
---@param advice string for an array of indices
local function check_mask(array, mask, advice)
  if mask.dtype ~= "bool" then
    local hint = promotion.is_whole(mask.dtype) and advice or "compare it first, as in a[b:ne(0)]"
    errors.raise("array index: a mask must be a bool array, got %s: %s", mask.dtype, hint)
  elseif format.list(mask.shape) ~= format.list(table.move(array.shape, 1, #mask.shape, 1, {})) then
    errors.raise(
      "array index: a mask of shape %s does not match the leading axes of shape %s",
      mask.shape,
      array.shape
    )
  end
end

masks.read = operation.define {
  name = "mask",
  operands = 2,
  arguments = 2,
  plan = function(_, example, example_mask)
    check_mask(example, example_mask, "a:take(indices) picks by position")
    local rank = #example_mask.shape
    return function(array, mask)
      local positions <close> = positions_of("array index", mask)
      return move_parts(array, positions, nil, rank)
    end
  end,
}

local choose = elementwise.define("mask", 3, operations.special.where)

--- Gives every picked part the same value. The true elements need no counting, so the host does not
--- wait for the GPU.
---@param array cuda.Array
---@param mask cuda.Array
---@param value any an element, or an array of the same dtype
local function write_alike(array, mask, value)
  local shape = mask.shape
  for axis = #shape + 1, #array.shape do
    shape[axis] = 1
  end
  choose(mask:reshape(shape), value, array, { out = array })
end

---@param kind "host"|"device"
---@param array cuda.Array
---@param mask cuda.Array
---@param value any
local function write(kind, array, mask, value)
  local dtype, part_rank = array.dtype, #array.shape - #mask.shape
  local is_storage = promotion.is_only_for_storage(dtype)
  if staging.is_element(value, dtype) and not is_storage then
    return write_alike(array, mask, staging.copy("host", dtype, value)[1])
  end
  local values = staging.copy(kind, dtype, value)
  if is_storage then -- array math refuses 8-bit floats, so they are moved as bytes
    array, values = array:view "uint8", values:view "uint8"
  end
  local shape = values.shape
  while #shape > part_rank and shape[1] == 1 do
    table.remove(shape, 1)
  end
  values = values:reshape(shape)
  if #shape <= part_rank then
    staging.check_shape("mask", shape, { table.unpack(array.shape, #mask.shape + 1) })
    return write_alike(array, mask, values)
  end
  move_parts(array, positions_of("array assignment", mask), values, #mask.shape)
end

local assign = operation.define {
  name = "mask",
  operands = 3,
  arguments = 3,
  plan = function(call, example, example_mask)
    check_mask(example, example_mask, "a:scatter_add(indices, values) adds by position")
    staging.check_writable(call, example)
    local kind = call.kind
    return function(array, mask, wrapped)
      scope.run(write, kind, array, mask, wrapped[1])
    end
  end,
}

--- An assignment takes its value from any kind of memory. Wrapped in a table, the value has no say
--- in where the work runs.
---@param array cuda.Array
---@param mask cuda.Array
---@param value any
function masks.write(array, mask, value)
  assign(array, mask, { value })
end

return masks
