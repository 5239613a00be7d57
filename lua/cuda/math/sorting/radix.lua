--- Plans the sorting of long rows: see radix.cuh.
local core = require "cuda.core"
local geometry = require "cuda.math.geometry"
local kernels = require "cuda.math.kernels"
local rows = require "cuda.math.sorting.rows"

local radix = {}

local DIGITS, COUNTING_THREADS = 256, 256

--- Up to this length, counts fit in 32 bits. Two of those are flags (see `notice` in radix.cuh), and
--- the last tile's padding is counted too.
local LONGEST_SMALL_ROW = (1 << 30) - (1 << 20)

--- A block of 512 threads fits in this much shared memory, whatever it sorts.
local AMPLE_SHARED_BYTES = 128 << 10

--- The part of a row that one block sorts. A longer tile writes longer runs of each digit, which is
--- faster, and most of all when indices are written too.
---@param call cuda.math.Call
---@param work cuda.math.Sorting
---@param bytes integer of an element with its index
---@return integer threads
---@return integer items that each holds in its registers
local function tile_for(call, work, bytes)
  local has_room = call.device.properties.max_shared_memory_per_block_optin >= AMPLE_SHARED_BYTES
  local threads = work.gives_indices and has_room and 512 or 256
  return threads, bytes <= 4 and 32 or bytes <= 8 and 16 or 12
end

---@param call cuda.math.Call
---@param work cuda.math.Sorting
---@param count_dtype cuda.Dtype
---@param threads integer
---@param items integer
---@return cuda.Kernel count
---@return cuda.Kernel pass
local function compile(call, work, count_dtype, threads, items)
  local source, ledger =
    kernels.array("source", work.dtype), kernels.array("ledger", count_dtype, true)
  return kernels.compile(call, "radix.cuh", "", {
    step = "count",
    threads = COUNTING_THREADS,
    parameters = kernels.with_scalars(
      { source, ledger },
      "int64 length, int32 share, int32 shares, bool descending"
    ),
    body = ("lua::count_digits<%d>(source, ledger, length, share, shares, lua::widen(descending));"):format(
      COUNTING_THREADS
    ),
  }, {
    step = "pass",
    threads = threads,
    parameters = kernels.with_scalars({
      source,
      kernels.array("target", work.dtype, true),
      kernels.array("source_indices", count_dtype),
      kernels.array("target_indices", count_dtype, true),
      kernels.array("final_indices", "int64", true),
      ledger,
    }, "int64 length, int32 pass, bool descending"),
    body = ([[lua::radix_pass<%d, %d, %s, %s>({source, target, source_indices, target_indices,
      final_indices}, ledger, length, pass, lua::widen(descending));]]):format(
      threads,
      items,
      work.gives_indices or false,
      kernels.type_of(work.dtype)
    ),
  })
end

--- Sorts by one byte in each pass. `work.kept` must be the whole length.
---@param call cuda.math.Call
---@param work cuda.math.Sorting
---@return cuda.math.Sorter
function radix.plan(call, work)
  local length, descending, passes = work.length, work.descending, core.dtypes[work.dtype].size
  local count_dtype = length <= LONGEST_SMALL_ROW and "uint32" or "uint64"
  local bytes = passes + (work.gives_indices and core.dtypes[count_dtype].size or 0)
  local threads, items = tile_for(call, work, bytes)
  local count_digits, sort_by_digit = compile(call, work, count_dtype, threads, items)

  local share = rows.share(call, work.rows * length)
  local shares, tiles =
    geometry.ceil_div(length, share), work.rows * geometry.ceil_div(length, threads * items)
  local counting = kernels.config(call, { grid = work.rows * shares, block = COUNTING_THREADS })
  local sorting =
    kernels.config(call, { grid = tiles, block = threads, shmem_size = threads * items * bytes })
  -- The ledger has every count of digits: those of the rows, and those that tiles tell each other.
  local ledger_length = (work.rows + 1 + tiles) * passes * DIGITS

  local shape, null = { work.rows, length }, core.null
  local make_values = rows.maker_if(call, work.gives_values or passes > 2, work.dtype, work.shape)
  local make_indices = rows.maker_if(call, work.gives_indices, "int64", work.shape)
  local make_spare = rows.maker_if(call, passes > 1, work.dtype, shape)
  local make_places = rows.maker_if(call, work.gives_indices and passes > 1, count_dtype, shape)
  return function(source)
    local ledger <close> = core.device_array(count_dtype, ledger_length)
    local spare <close> = make_spare()
    local even_places <close> = make_places()
    local odd_places <close> = make_places()
    local values, indices = make_values(), make_indices()
    count_digits(counting, source, ledger, length, share, shares, descending)
    local read, written = even_places or null, odd_places or null
    for pass = 0, passes - 1 do
      -- The passes alternate between two arrays, so that the last one writes `values`.
      ---@type any
      local target = (passes - pass) % 2 == 1 and values or spare
      if pass == passes - 1 and not work.gives_values then
        target = null
      end
      sort_by_digit(
        sorting,
        source,
        target,
        read,
        written,
        indices or null,
        ledger,
        length,
        pass,
        descending
      )
      source, read, written = target, written, read
    end
    return values, indices
  end
end

return radix
