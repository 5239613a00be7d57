--- Chooses how the GPU walks the operands of an elementwise formula, and compiles the kernel.
local core = require "cuda.core"
local geometry = require "cuda.math.geometry"
local kernels = require "cuda.math.kernels"
local layouts = require "cuda.math.layouts"
local tables = require "cuda.support.tables"

--- An array that a loop walks. In the formula, `name` is its element.
---@class cuda.math.Walked
---@field name string
---@field dtype cuda.Dtype
---@field shape integer[]
---@field strides integer[]
---@field misalignment integer
---@field is_output boolean?

---@class cuda.math.Loop
---@field shape integer[] with at least one element
---@field arrays cuda.math.Walked[] the outputs first
---@field parameters cuda.math.Parameter[] the kernel's, after the layout. An array's is "NAME_data"
---@field formula cuda.math.Formula
---@field uses_position boolean? the formula has `position`, which is flat and counts from 0

---@class cuda.math.Walk
---@field header string
---@field callee string
---@field layout cuda.math.Parameter
---@field bytes string
---@field blocks integer
---@field accesses string[] a lua::access for each array

local loop = {}

local THREADS = 256

--- What each thread loads of the widest array before it stores anything. Less leaves memory idle.
local BYTES_IN_FLIGHT, MOST_TURNS = 32, 8

--- A tile would be mostly empty along a shorter axis.
local SHORTEST_TILED_AXIS, MOST_TILE_BYTES = 16, 36 << 10

---@param name string
---@param array cuda.Array
---@param is_output boolean?
---@return cuda.math.Walked
function loop.walk_array(name, array, is_output)
  return {
    name = name,
    dtype = array.dtype,
    shape = array.shape,
    strides = array.strides,
    misalignment = core.misalignment(array),
    is_output = is_output,
  }
end

--- For an output that has yet to be made.
---@param name string
---@param dtype cuda.Dtype
---@param shape integer[]
---@return cuda.math.Walked
function loop.walk_new(name, dtype, shape)
  local strides = geometry.row_major(shape)
  return {
    name = name,
    dtype = dtype,
    shape = shape,
    strides = strides,
    misalignment = 0,
    is_output = true,
  }
end

---@param array cuda.math.Walked
---@return integer
local function element_size(array)
  return core.dtypes[array.dtype].size
end

--- How runs of `count` positions lie in the array at `place`.
---@param axes cuda.math.Axis[]
---@param place integer
---@param array cuda.math.Walked
---@param count integer
---@return string
local function access_of(axes, place, array, count)
  local inner, dense_stride = axes[#axes], 1
  local is_aligned = array.misalignment % (count * element_size(array)) == 0
  local is_dense, is_packed, is_constant = is_aligned, is_aligned and inner[place] == 1, true
  for i = #axes, 1, -1 do
    local stride = axes[i][place]
    is_dense, dense_stride = is_dense and stride == dense_stride, dense_stride * axes[i].extent
    is_packed = is_packed and (i == #axes or stride % count == 0)
    is_constant = is_constant and stride == 0
  end
  if is_dense then
    return "dense"
  elseif count == 1 or #axes > 1 and inner.extent % count ~= 0 and not is_constant then
    return "scattered"
  elseif is_packed then
    return "packed"
  end
  return inner[place] == 0 and "repeated" or "stepped"
end

---@param axes cuda.math.Axis[]
---@param arrays cuda.math.Walked[]
---@param count integer
---@return string[]? # nil if an output could not store whole runs
local function accesses_for(axes, arrays, count)
  local accesses = {}
  for place, array in ipairs(arrays) do
    accesses[place] = access_of(axes, place, array, count)
    if
      count > 1
      and array.is_output
      and accesses[place] ~= "dense"
      and accesses[place] ~= "packed"
    then
      return nil
    end
  end
  return accesses
end

---@param axes cuda.math.Axis[]
---@param arrays cuda.math.Walked[]
---@return cuda.math.Walk
local function flat_walk(axes, arrays)
  local widest = math.max(table.unpack(tables.map(arrays, element_size)))
  local count = accesses_for(axes, arrays, core.WIDEST_ACCESS // widest)
      and core.WIDEST_ACCESS // widest
    or 1
  local turns = math.min(BYTES_IN_FLIGHT // (count * widest), MOST_TURNS)
  local layout, bytes = layouts.parameter("layout", axes, layouts.is_small(axes))
  return {
    header = "elementwise.cuh",
    callee = ("lua::elementwise<%d, %d, %d>"):format(THREADS, count, turns),
    layout = layout,
    bytes = bytes,
    blocks = geometry.ceil_div(geometry.length(axes), THREADS * count * turns),
    accesses = assert(accesses_for(axes, arrays, count)),
  }
end

--- The axis along which an array runs, if that is long and is not the last.
---@param axes cuda.math.Axis[]
---@param place integer
---@return integer?
local function crosswise_axis(axes, place)
  local best = #axes
  for i, axis in ipairs(axes) do
    local is_finer = axis[place] ~= 0 and math.abs(axis[place]) < math.abs(axes[best][place])
    best = is_finer and i or best
  end
  return best < #axes and axes[best].extent >= SHORTEST_TILED_AXIS and best or nil
end

---@param axes cuda.math.Axis[]
---@param arrays cuda.math.Walked[]
---@return cuda.math.Walk?
local function tiled_walk(axes, arrays)
  local down, accesses, turned_size, widest = nil, {}, 0, 1
  for place, array in ipairs(arrays) do
    local own = not array.is_output and crosswise_axis(axes, place)
    down, widest = down or own, math.max(widest, element_size(array))
    accesses[place] = own and own == down and "crosswise" or "scattered"
    turned_size = turned_size + (accesses[place] == "crosswise" and element_size(array) or 0)
  end
  -- Tiles are wide where they can be, so that two of them seldom write to one sector of memory.
  local area = widest <= 4 and turned_size * 4096 <= MOST_TILE_BYTES and 4096 or 1024
  local most_width = area == 1024 and 32 or widest == 4 and 128 or 64
  local width = geometry.power_of_two(math.max(axes[#axes].extent, 32), most_width)
  if
    not down
    or axes[#axes].extent < SHORTEST_TILED_AXIS
    or turned_size * area > MOST_TILE_BYTES
  then
    return nil
  end
  local is_small, tiles = layouts.is_small(axes), table.move(axes, 1, #axes - 1, 1, {})
  local rows, columns = table.remove(tiles, down), axes[#axes]
  tiles[#tiles + 1] = { extent = geometry.ceil_div(rows.extent, area // width), table.unpack(rows) }
  tiles[#tiles + 1] = { extent = geometry.ceil_div(columns.extent, width), table.unpack(columns) }
  local bytes, c_type = layouts.pack(tiles, is_small)
  bytes = bytes .. layouts.pack_indices(is_small, rows.extent, columns.extent)
  return {
    header = "tiled.cuh",
    callee = ("lua::tiled<%d, %d, %d>"):format(THREADS, area // width, width),
    layout = kernels.bytes("layout", ("lua::tiled_layout<%s>"):format(c_type), #bytes),
    bytes = bytes,
    blocks = geometry.length(tiles),
    accesses = accesses,
  }
end

--- A launch is kernel(config, layout, ...), with an argument for each of the loop's parameters.
---@param call cuda.math.Call
---@param wanted cuda.math.Loop
---@return cuda.Kernel kernel
---@return cuda.LaunchConfig config
---@return string layout
function loop.compile(call, wanted)
  local arrays, formula = wanted.arrays, wanted.formula
  local axes = geometry.axes(wanted.shape, arrays)
  if not wanted.uses_position then
    geometry.sort(axes, 1)
  end
  axes = geometry.simplify(axes, #arrays)
  local walk = not wanted.uses_position and tiled_walk(axes, arrays) or flat_walk(axes, arrays)
  local elements, operands = {}, {}
  for place, array in ipairs(arrays) do
    local as = kernels.type_of(array.dtype)
    elements[place] = ("%s &%s"):format(as, array.name)
    operands[place] = ("lua::%s<lua::%s, %d, %s>{%s_data}"):format(
      array.is_output and "output" or "input",
      walk.accesses[place],
      place - 1,
      as,
      array.name
    )
  end
  if wanted.uses_position then
    elements[#elements + 1], operands[#operands + 1] = "long long position", "lua::positions{}"
  end
  local kernel = kernels.compile(call, walk.header, formula:functions(), {
    threads = THREADS,
    parameters = tables.extend({ walk.layout }, wanted.parameters),
    can_fail = formula.can_fail,
    body = ("%s\n  %s(layout, [&](%s) {\n%s\n  }, %s);"):format(
      formula:opening(),
      walk.callee,
      table.concat(elements, ", "),
      formula:take_statements(),
      table.concat(operands, ", ")
    ),
  })
  return kernel, kernels.config(call, { grid = walk.blocks, block = THREADS }), walk.bytes
end

return loop
