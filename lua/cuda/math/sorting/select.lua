--- Plans the search for the first few elements of each row: see select.cuh.
local core = require "cuda.core"
local geometry = require "cuda.math.geometry"
local kernels = require "cuda.math.kernels"
local rows = require "cuda.math.sorting.rows"

local selection = {}

local MOST_KEPT, GROUP_THREADS = 1024, 256

--- A warp reads a group at full speed if it has this many bytes.
local SMALLEST_GROUP_BYTES = 2048

--- One block takes each row. A shorter row would leave it idle, and a longer one takes it too long
--- unless the row is first cut into groups.
local SHORTEST_ROW, LONGEST_UNGROUPED_ROW = 257, 1 << 17

--- The base-2 logarithm of a group's length, or nil if groups would save little. A block looks at one
--- key for each group, and then at every element of `kept` groups. The sum is least when a group has
--- sqrt(length / kept) elements.
---@param work cuda.math.Sorting
---@return integer?
local function group_bits_for(work)
  local smallest = SMALLEST_GROUP_BYTES // core.dtypes[work.dtype].size
  local bits = rows.bits_for(
    math.min(math.max(math.sqrt(work.length / work.kept), smallest), work.length / work.kept / 8)
  )
  return bits >= 6 and bits or nil
end

--- Whether selection is faster than a sort. It compares every pair of the kept elements, so they
--- must be few.
---@param work cuda.math.Sorting
---@return boolean
function selection.serves(work)
  return work.length >= SHORTEST_ROW
    and work.kept <= math.min(MOST_KEPT, 4 * math.sqrt(work.length))
    and (work.length <= LONGEST_UNGROUPED_ROW or group_bits_for(work) ~= nil)
end

---@param call cuda.math.Call
---@param work cuda.math.Sorting
---@param key_dtype cuda.Dtype
---@param threads integer
---@return cuda.Kernel find_least_keys
---@return cuda.Kernel select_from_rows
local function compile(call, work, key_dtype, threads)
  local source = kernels.array("source", work.dtype)
  local index_type = kernels.type_of(work.length <= 1 << 31 and "uint32" or "uint64")
  return kernels.compile(call, "select.cuh", "", {
    step = "groups",
    threads = GROUP_THREADS,
    parameters = kernels.with_scalars(
      { source, kernels.array("least_keys", key_dtype, true) },
      "int64 rows, int64 length, int32 groups, int32 group_bits, bool descending"
    ),
    body = ([[lua::find_least_keys<%d>(source, least_keys, rows, length, groups, group_bits,
      lua::widen(descending));]]):format(GROUP_THREADS),
  }, {
    step = "select",
    threads = threads,
    parameters = kernels.with_scalars({
      source,
      kernels.array("least_keys", key_dtype),
      kernels.array("values", work.dtype, true),
      kernels.array("indices", "int64", true),
    }, "int64 length, int32 groups, int32 group_bits, int32 k, bool descending"),
    body = ([[lua::select_from_rows<%d, %d, %s>(source, least_keys, values, indices, length, groups,
      group_bits, k, lua::widen(descending));]]):format(threads, MOST_KEPT, index_type),
  })
end

---@param call cuda.math.Call
---@param work cuda.math.Sorting
---@return cuda.math.Sorter
function selection.plan(call, work)
  local length, descending, group_bits = work.length, work.descending, group_bits_for(work) or 0
  local groups = geometry.ceil_div(length, 1 << group_bits)
  local key_dtype = core.dtypes[work.dtype].size > 4 and "uint64" or "uint32"
  local threads = work.rows > 2 * kernels.multiprocessors(call) and 256 or 1024
  local find_least_keys, select_from_rows = compile(call, work, key_dtype, threads)
  local grouping = kernels.config(call, {
    grid = geometry.ceil_div(work.rows * groups, GROUP_THREADS // 32),
    block = GROUP_THREADS,
  })
  local selecting = kernels.config(call, { grid = work.rows, block = threads })
  local make_keys = rows.maker_if(call, group_bits > 0, key_dtype, { work.rows, groups })
  local make_results = rows.results_maker(call, work)
  return function(source)
    local least_keys <close> = make_keys()
    local values, indices = make_results()
    if least_keys then
      find_least_keys(
        grouping,
        source,
        least_keys,
        work.rows,
        length,
        groups,
        group_bits,
        descending
      )
    end
    select_from_rows(
      selecting,
      source,
      least_keys or core.null,
      values,
      indices,
      length,
      groups,
      group_bits,
      work.kept,
      descending
    )
    return values, indices
  end
end

return selection
