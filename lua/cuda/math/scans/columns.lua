--- Scans on the GPU along any axis but the last: see lua_cuda/internal/math/scan_columns.cuh.
---
--- Where the columns are too few to keep the memory busy, their rows are cut into chunks. One pass
--- totals each chunk, those totals are scanned, and a second pass starts each chunk from them.
local compile = require "cuda.math.scans.kernel"
local core = require "cuda.core"
local geometry = require "cuda.math.geometry"
local kernels = require "cuda.math.kernels"
local layouts = require "cuda.math.layouts"
local tables = require "cuda.support.tables"

local THREADS, NARROWEST_ACCESS = 64, 4

--- A thread loads a batch of rows before it stores any, so that the loads overlap.
local BATCH_BYTES, MOST_BATCH_ELEMENTS = 256, 64

--- Threads for each multiprocessor. With fewer than enough, each takes fewer columns, so that there
--- are more. With fewer than the fewest, two passes over chunks are faster than one.
local ENOUGH_THREADS, FEWEST_THREADS = 512, 80

local CHUNK_ROWS, MOST_UNCUT_ROWS = 64, 256

--- How many neighbouring columns a thread takes, and through how many rows.
---@param call cuda.math.Call
---@param scan cuda.math.Scan
---@return integer width
---@return integer chunk_rows
local function divide_work(call, scan)
  local size, source_size = core.dtypes[scan.dtype].size, core.dtypes[scan.source].size
  local width = core.WIDEST_ACCESS // size
  while scan.inner % width ~= 0 or scan.misalignment % (width * source_size) ~= 0 do
    width = width // 2
  end
  local columns, narrowed = scan.outer * scan.inner / kernels.multiprocessors(call), width
  while
    columns / narrowed < ENOUGH_THREADS
    and narrowed > 1
    and narrowed * size > NARROWEST_ACCESS
  do
    narrowed = narrowed // 2
  end
  if columns / narrowed >= FEWEST_THREADS or scan.length <= MOST_UNCUT_ROWS then
    return narrowed, scan.length
  end
  return width, CHUNK_ROWS
end

---@param call cuda.math.Call
---@param scan cuda.math.Scan
---@return cuda.math.ScanRunner
local function plan(call, scan)
  local width, chunk_rows = divide_work(call, scan)
  local chunks = geometry.ceil_div(scan.length, chunk_rows)
  local axes = {
    { extent = scan.outer, scan.length * scan.inner },
    { extent = chunks, chunk_rows * scan.inner },
    { extent = scan.inner // width, width },
  }
  local layout = layouts.pack(axes, false)
    .. layouts.pack_indices(false, scan.length, scan.inner, chunk_rows)
  local config = kernels.config(
    call,
    { grid = geometry.ceil_div(geometry.length(axes), THREADS), block = THREADS }
  )
  local batch = math.min(BATCH_BYTES // core.dtypes[scan.dtype].size, MOST_BATCH_ELEMENTS) // width

  local function compile_pass(only_totals)
    return compile(call, scan.typed, {
      header = "scan_columns.cuh",
      step = only_totals and "chunks" or "columns",
      threads = THREADS,
      callee = ("lua::scan_columns<%s, %d, %d>(layout, source, result, totals"):format(
        only_totals,
        width,
        batch
      ),
      parameters = {
        kernels.bytes("layout", "lua::column_layout", #layout),
        kernels.array("source", scan.source),
        kernels.array("result", scan.dtype, true),
        kernels.array("totals", scan.total, only_totals),
      },
    })
  end

  local scan_chunks = compile_pass(false)
  if chunks == 1 then
    return function(source, result, ...)
      scan_chunks(config, layout, source, result, core.null, ...)
    end
  end
  local total_chunks = compile_pass(true)
  local make_totals = call:maker(scan.total, { scan.outer, chunks, scan.inner })
  local changes = { source = scan.total, dtype = scan.total, length = chunks, misalignment = 0 }
  local scan_totals = plan(call, tables.merged(scan, changes))
  return function(source, result, ...)
    local totals <close> = make_totals()
    total_chunks(config, layout, source, core.null, totals, ...)
    scan_totals(totals, totals, ...)
    scan_chunks(config, layout, source, result, totals, ...)
  end
end

return plan
