--- Plans the list of the flat positions, from 0, of an array's elements that are not zero.
local core = require "cuda.core"
local geometry = require "cuda.math.geometry"
local kernels = require "cuda.math.kernels"
local layouts = require "cuda.math.layouts"

local THREADS = 256

--- Each thread tests ROUNDS elements. Both numbers must match nonzero.cuh.
local WARP, ROUNDS = 32, 32

---@param array cuda.Array
---@return cuda.Array
local function list_on_host(array)
  local flags <close>, positions = array:astype "bool", {}
  for position, is_set in ipairs(flags) do
    positions[#positions + 1] = is_set and position - 1 or nil
  end
  return core.host_array("int64", positions)
end

---@param call cuda.math.Call
---@param example cuda.Array
---@return fun(array: cuda.Array): cuda.Array # which waits for the GPU to count them
return function(call, example)
  if call.kind == "host" then
    return list_on_host
  elseif #example == 0 then
    return call:maker("int64", { 0 })
  end
  local axes = geometry.simplify(geometry.axes(example.shape, { example }), 1)
  local layout, bytes = layouts.parameter("layout", axes, layouts.is_small(axes))
  local flag, list = kernels.compile(call, "nonzero.cuh", "", {
    step = "flag",
    threads = THREADS,
    parameters = {
      layout,
      kernels.array("array", example.dtype),
      kernels.array("flags", "uint32", true),
      kernels.array("counts", "int32", true),
    },
    body = "  lua::flag_nonzero(layout, array, flags, counts);",
  }, {
    step = "list",
    threads = THREADS,
    parameters = {
      kernels.array("flags", "uint32"),
      kernels.array("ends", "int64"),
      kernels.array("positions", "int64", true),
    },
    body = "  lua::list_flagged(flags, ends, positions);",
  })
  local blocks = geometry.ceil_div(#example, THREADS * ROUNDS)
  local config = kernels.config(call, { grid = blocks, block = THREADS })
  local make_flags = call:maker("uint32", { blocks * THREADS })
  local make_counts = call:maker("int32", { blocks * THREADS // WARP })
  return function(array)
    local flags <close> = make_flags()
    local counts <close> = make_counts()
    flag(config, bytes, array, flags, counts)
    local ends <close> = counts:cumsum()
    local positions = core.device_array("int64", { shape = ends[#ends], zeroed = false })
    list(config, flags, ends, positions)
    return positions
  end
end
