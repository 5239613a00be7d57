--- Chooses how many threads hold a row. The rule comes from measurements: see docs/performance.md.
local geometry = require "cuda.math.geometry"

--- What a kernel needs for each row.
---@class cuda.fusion.RowNeeds
---@field packs integer
---@field count integer of elements in a pack
---@field words number the most registers that one element takes at a time
---@field is_ragged boolean a warp's first threads take the elements at the row's ends
---@field most_cluster integer

---@class cuda.fusion.RowShape
---@field lanes integer the threads that hold a row, a power of two
---@field threads integer in a block
---@field registers integer that a thread may have

local row_shape = {}

local WARP, SMALLEST_BLOCK, BLOCK, LARGEST_BLOCK = 32, 128, 256, 512
local LARGEST_CLUSTER, MOST_VALUES = 16, 64

--- For a thread's share of the row, and for all else.
local FEW_REGISTERS, MANY_REGISTERS, SPARE_REGISTERS = 32, 64, 32

---@param device cuda.Device
---@return integer
function row_shape.largest_cluster(device)
  return device.properties.cluster_launch and LARGEST_CLUSTER or 1
end

---@param device cuda.Device
---@return integer
function row_shape.longest_row(device)
  return row_shape.largest_cluster(device) * LARGEST_BLOCK * MOST_VALUES
end

---@param needs cuda.fusion.RowNeeds
---@return cuda.fusion.RowShape
function row_shape.choose(needs)
  local function lanes_for(registers)
    local values = math.min(registers // needs.words, MOST_VALUES)
    local packs = math.max(math.floor(values) // needs.count, 1)
    return geometry.power_of_two(
      geometry.ceil_div(needs.packs, packs),
      needs.most_cluster * LARGEST_BLOCK
    )
  end
  local lanes = math.max(
    lanes_for(FEW_REGISTERS),
    geometry.power_of_two(needs.packs, needs.is_ragged and WARP or 8)
  )
  if lanes > 4 * BLOCK then
    lanes = lanes_for(MANY_REGISTERS)
  end
  local threads = lanes <= WARP and SMALLEST_BLOCK
    or math.min(lanes, math.max(BLOCK, lanes // needs.most_cluster))
  local values = geometry.ceil_div(needs.packs, lanes) * needs.count
  return {
    lanes = lanes,
    threads = threads,
    registers = math.ceil(values * needs.words) + SPARE_REGISTERS,
  }
end

return row_shape
