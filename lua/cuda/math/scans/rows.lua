--- Scans on the GPU along the last axis: see lua_cuda/internal/math/scan_rows.cuh.
local compile = require "cuda.math.scans.kernel"
local core = require "cuda.core"
local geometry = require "cuda.math.geometry"
local kernels = require "cuda.math.kernels"
local layouts = require "cuda.math.layouts"

local THREADS, PACKS, PACK_BYTES = 256, 11, 16

--- Tiles pass on their totals through a tree, in which each entry sums this many of the level below.
local RADIX = 32

---@param call cuda.math.Call
---@param scan cuda.math.Scan
---@return cuda.math.ScanRunner
return function(call, scan)
  local axes = { { extent = scan.outer, scan.length }, { extent = scan.length, 1 } }
  local matrix, bytes = layouts.parameter("matrix", axes, false)
  local kernel = compile(call, scan.typed, {
    header = "scan_rows.cuh",
    step = "rows",
    threads = THREADS,
    callee = ("lua::scan_rows<%d, %d>(matrix, source, result, tree"):format(THREADS, PACKS),
    parameters = {
      matrix,
      kernels.array("source", scan.source),
      kernels.array("result", scan.dtype, true),
      kernels.array("tree", "uint64", true),
    },
  })
  local tile_length = THREADS * PACKS * PACK_BYTES // core.dtypes[scan.dtype].size
  local tiles = geometry.ceil_div(scan.outer * scan.length, tile_length)
  local config = kernels.config(call, { grid = tiles, block = THREADS })
  local words = geometry.ceil_div(core.dtypes[scan.total].size, 4)
  -- A single tile has no totals to pass on, so its tree needs no zeroing.
  local tree_shape = { shape = { 1 + tiles * RADIX // (RADIX - 1) * words }, zeroed = tiles > 1 }
  return function(source, result, ...)
    local tree <close> = core.device_array("uint64", tree_shape)
    kernel(config, bytes, source, result, tree, ...)
  end
end
