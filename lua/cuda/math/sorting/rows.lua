--- What the planners of this folder share. Their kernels take contiguous rows.
local core = require "cuda.core"
local geometry = require "cuda.math.geometry"
local kernels = require "cuda.math.kernels"
local promotion = require "cuda.math.promotion"

--- A task: to find the first `kept` elements of each row, in sorted order.
---@class cuda.math.Sorting
---@field dtype cuda.Dtype
---@field rows integer
---@field length integer of a row
---@field kept integer at least 1
---@field shape integer[] of the results
---@field descending boolean
---@field gives_values boolean?
---@field gives_indices boolean?

--- Takes contiguous rows. It may give a result that was not asked for.
---@alias cuda.math.Sorter fun(source: cuda.Array): cuda.Array?, cuda.Array?

local rows = {}

--- Each block of a counting kernel takes a share of the elements. That must be large, as the block
--- ends by adding each of its own counters to the global ones.
local SMALLEST_SHARE, LARGEST_SHARE, SHARES_PER_MULTIPROCESSOR = 1 << 13, 1 << 24, 16

---@param call cuda.math.Call
---@param value any
---@param what string?
---@return cuda.Array
function rows.check_ordered(call, value, what)
  local dtype = call:array(value, what).dtype
  if core.dtypes[dtype].component then
    call:refuse("%s values have no order: take a:real(), a:imag() or a:abs()", dtype)
  end
  promotion.check_computable(call, dtype)
  return value
end

--- Like `call:maker`, but it gives nil for a result that is not wanted.
---@param call cuda.math.Call
---@param is_wanted boolean?
---@param dtype cuda.Dtype
---@param shape integer[]
---@return fun(): cuda.Array?
function rows.maker_if(call, is_wanted, dtype, shape)
  return is_wanted and call:maker(dtype, shape) or function() end
end

--- A function that makes both results, the values and the indices, wanted or not.
---@param call cuda.math.Call
---@param work cuda.math.Sorting
---@return fun(): cuda.Array, cuda.Array
function rows.results_maker(call, work)
  local make_values, make_indices =
    call:maker(work.dtype, work.shape), call:maker("int64", work.shape)
  return function()
    return make_values(), make_indices()
  end
end

--- How many of so many elements each block should count.
---@param call cuda.math.Call
---@param elements integer
---@return integer
function rows.share(call, elements)
  local blocks = SHARES_PER_MULTIPROCESSOR * kernels.multiprocessors(call)
  return math.min(
    geometry.ceil_div(elements, blocks * SMALLEST_SHARE) * SMALLEST_SHARE,
    LARGEST_SHARE
  )
end

--- The base-2 logarithm, rounded up.
---@param count number
---@return integer
function rows.bits_for(count)
  local bits = 0
  while 1 << bits < count do
    bits = bits + 1
  end
  return bits
end

return rows
