--- cuda.TensorMap. The driver answers every mistake with the same bare code, so each is named here.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"

--- Takes one of `sizes` in bytes, and gives its place there, which is the driver's code for it.
---@param sizes integer[]
---@return cuda.Check
local function coded_bytes(sizes)
  return function(value, what)
    for place, size in ipairs(sizes) do
      if value == size then
        return { bytes = size, code = place - 1 }
      end
    end
    return errors.expected(what, "one of " .. table.concat(sizes, ", ") .. " (bytes)", value)
  end
end

local SCHEMA = {
  box = check.one_or_list(check.integer(1, 256)),
  element_strides = check.one_or_list(check.integer(1, 8)),
  swizzle = coded_bytes { 0, 32, 64, 128 },
  l2_promotion = coded_bytes { 0, 64, 128, 256 },
  oob_fill = check.choice { zero = 0, nan = 1 },
}

local NONE = { bytes = 0, code = 0 }

---@param holds any
---@param format string
---@param ... any
local function demand(holds, format, ...)
  if not holds then
    errors.raise("TensorMap: " .. format, ...)
  end
end

---@param array cuda.Array
---@param options table
---@return cuda.TensorMap
return function(array, options)
  local shape = check.object "Array"(array, "TensorMap").shape
  local given, rank = check.options(options, "TensorMap", SCHEMA), #shape
  local box, swizzle = given.box, given.swizzle or NONE
  local strides = given.element_strides or { table.unpack({ 1, 1, 1, 1, 1 }, 1, math.min(rank, 5)) }
  demand(rank >= 1 and rank <= 5, "the array has %d dimensions, and a map takes 1 to 5", rank)
  demand(#array > 0, "the array is empty")
  demand(math.max(table.unpack(shape)) <= 1 << 32, "a dimension can have at most 2^32 elements")
  demand(box, "box is required")
  demand(#box == rank, "box has %d dimensions, and the array has %d", #box, rank)
  demand(
    #strides == rank,
    "element_strides has %d dimensions, and the array has %d",
    #strides,
    rank
  )
  demand(strides[rank] == 1, "the last of element_strides must be 1, as the hardware ignores it")

  local element = core.dtypes[array.dtype].size
  local row, box_row = shape[rank] * element, box[rank] * element
  demand(
    rank == 1 or row % 16 == 0,
    "a row of the array has %d bytes, and needs a multiple of 16",
    row
  )
  demand(box_row % 16 == 0, "a row of the box has %d bytes, and needs a multiple of 16", box_row)
  demand(
    swizzle.bytes == 0 or box_row <= swizzle.bytes,
    "a row of the box has %d bytes, more than the swizzle's %d",
    box_row,
    swizzle.bytes
  )
  demand(
    given.oob_fill ~= 1 or core.dtypes[array.dtype].category == "float",
    'oob_fill = "nan" needs floats, not %s',
    array.dtype
  )
  local box_bytes = element
  for axis, extent in ipairs(box) do
    box_bytes = box_bytes * -(-extent // strides[axis])
  end
  local room = array.device and array.device.properties.max_shared_memory_per_block_optin
    or box_bytes
  demand(
    box_bytes <= room,
    "the box has %d bytes, and a block's shared memory at most %d",
    box_bytes,
    room
  )
  return core.tensor_map(
    array,
    box,
    strides,
    swizzle.code,
    (given.l2_promotion or NONE).code,
    given.oob_fill or 0
  )
end
