--- Plans the sorting of short rows: see bitonic.cuh.
local core = require "cuda.core"
local geometry = require "cuda.math.geometry"
local kernels = require "cuda.math.kernels"
local rows = require "cuda.math.sorting.rows"

local bitonic = {}

local THREADS, ITEMS = 512, 8

bitonic.LONGEST_ROW = THREADS * ITEMS

---@param call cuda.math.Call
---@param work cuda.math.Sorting
---@return cuda.math.Sorter
function bitonic.plan(call, work)
  local kernel = kernels.compile(call, "bitonic.cuh", "", {
    step = "short_rows",
    threads = THREADS,
    parameters = kernels.with_scalars({
      kernels.array("source", work.dtype),
      kernels.array("values", work.dtype, true),
      kernels.array("indices", "int64", true),
    }, "int64 rows, int32 length, int32 width_bits, int32 kept, bool descending"),
    body = ([[lua::sort_short_rows<%d, %d>(source, values, indices, rows, length, width_bits, kept,
      lua::widen(descending));]]):format(THREADS, ITEMS),
  })
  local width_bits = rows.bits_for(work.length)
  local blocks = geometry.ceil_div(work.rows << width_bits, THREADS * ITEMS)
  local config = kernels.config(call, { grid = blocks, block = THREADS })
  local make_values = rows.maker_if(call, work.gives_values, work.dtype, work.shape)
  local make_indices = rows.maker_if(call, work.gives_indices, "int64", work.shape)
  return function(source)
    local values, indices = make_values(), make_indices()
    kernel(
      config,
      source,
      values or core.null,
      indices or core.null,
      work.rows,
      work.length,
      width_bits,
      work.kept,
      work.descending
    )
    return values, indices
  end
end

return bitonic
