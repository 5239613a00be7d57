--- cuda.Texture. The driver ignores many mistakes and answers the rest with one bare code, so each is
--- named here.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local limits = require "cuda.textures.limits"

--- What the core makes a texture from.
---@class cuda.TexturePlan
---@field dtype string
---@field rank integer
---@field channels integer
---@field extents { x: integer, y: integer, z: integer }
---@field filter string
---@field address { x: string, y: string, z: string }
---@field normalized boolean?
---@field as_float boolean?
---@field border string four floats, or the bits of four integers
---@field surface_problem string? why it can have no surface

local AXES = { "x", "y", "z" }

---@param holds any
---@param message string
---@param ... any
local function demand(holds, message, ...)
  if not holds then
    errors.raise("Texture: " .. message, ...)
  end
end

local check_mode = check.name { clamp = true, border = true, wrap = true, mirror = true }
local check_integer = check.integer(math.mininteger, math.maxinteger)

local SCHEMA = {
  shape = check.one_or_list(check.integer(0, math.maxinteger)),
  channels = check_integer,
  filter = check.name { nearest = true, linear = true },
  normalized = check.boolean,
  as_float = check.boolean,
  address = function(value, what)
    if type(value) ~= "table" then
      return check_mode(value, what)
    end
    demand(value[1] == nil, 'address: name the axes, as in { x = "wrap", y = "clamp" }')
    return check.options(value, what, { x = check_mode, y = check_mode, z = check_mode })
  end,
  border = check.one_or_list(check.number),
}

---@param dtype string
---@return boolean
local function is_integer(dtype)
  local category = core.dtypes[dtype].category
  return category == "signed" or category == "unsigned"
end

---@param dtype string
---@param given table
local function check_elements(dtype, given)
  local size = core.dtypes[dtype].size
  demand(
    dtype == "float32" or dtype == "float16" or is_integer(dtype) and size <= 4,
    "the hardware takes float32, float16 and integers of up to 32 bits, not %s: astype converts",
    dtype
  )
  local can_be_float = is_integer(dtype) and size <= 2
  demand(
    can_be_float or not given.as_float,
    "as_float needs integers of 8 or 16 bits, not %s",
    dtype
  )
  demand(
    given.filter ~= "linear" or given.as_float or not is_integer(dtype),
    'filter = "linear" needs floats, and %s is read as integers: %s',
    dtype,
    can_be_float and "add as_float = true" or 'astype("float32") converts'
  )
end

---@param shape integer[]
---@param channels integer
---@return integer rank
---@return table extents
local function split_shape(shape, channels)
  local text, last = format.list(shape), shape[#shape]
  demand(
    channels == 1 or channels == 2 or channels == 4,
    "the hardware takes 1, 2 or 4 channels, not %d%s",
    channels,
    channels == 3 and ": add a fourth, as with cuda.concat" or ""
  )
  demand(
    channels == 1 or last == channels,
    "with %d channels the last axis must hold them, and the shape is %s",
    channels,
    text
  )
  local rank = channels == 1 and #shape or #shape - 1
  demand(
    rank >= 1 and rank <= 3,
    "the shape %s gives %d dimensions%s, and a texture has 1 to 3%s",
    text,
    rank,
    channels > 1 and " besides the channels" or "",
    rank == 4 and channels == 1 and ": if the last axis holds channels, say so with channels" or ""
  )
  demand(math.min(table.unpack(shape)) > 0, "the shape %s has no elements", text)
  return rank, { x = shape[rank], y = shape[rank - 1] or 1, z = shape[rank - 2] or 1 }
end

--- An axis that the texture lacks is clamped, or filtering would mix the border into every texel.
--- cuda.h allows only "clamp" with coordinates in texels, but "border" works too: the runtime's
--- header and the programming guide rule out only the other two.
---@param given table
---@param rank integer
---@return table
local function address_modes(given, rank)
  local modes, has_border = {}, false
  for number, axis in ipairs(AXES) do
    local mode = number <= rank and given.address or nil
    if type(given.address) == "table" then
      mode = given.address[axis]
      demand(number <= rank or not mode, "address: a %d-D texture has no axis %s", rank, axis)
    end
    demand(
      given.normalized or mode ~= "wrap" and mode ~= "mirror",
      'address = "%s" needs normalized = true: with coordinates in texels, the hardware would clamp',
      mode
    )
    modes[axis], has_border = mode or "clamp", has_border or mode == "border"
  end
  demand(has_border or not given.border, 'border has no effect without address = "border"')
  return modes
end

--- The border is given as a stored texel, and the driver takes it as what sampling gives.
---@param dtype string
---@param value number of one channel
---@param as_float boolean?
---@return string
local function sampled_bytes(dtype, value, as_float)
  if not is_integer(dtype) then
    local rounded <close> = core.host_array(dtype, { value })
    return ("f"):pack(rounded[1])
  end
  local info = core.dtypes[dtype]
  local integer = check.integer(info.least, info.most)(value, "Texture: border")
  if as_float then
    return ("f"):pack(math.max(integer / info.most, -1))
  end
  return ("I4"):pack(integer & 0xffffffff)
end

---@param dtype string
---@param channels integer
---@param given table
---@return string
local function packed_border(dtype, channels, given)
  local values, bytes = given.border or { 0 }, ""
  demand(
    #values == 1 or #values == channels,
    "border has %d values, and a texel has %d",
    #values,
    channels
  )
  for channel = 1, channels do
    bytes = bytes .. sampled_bytes(dtype, values[channel] or values[1], given.as_float)
  end
  return bytes
end

---@param dtype string
---@param shape integer[]
---@param given table
---@return cuda.TexturePlan
local function make_plan(dtype, shape, given)
  check_elements(dtype, given)
  local channels = given.channels or 1
  local rank, extents = split_shape(shape, channels)
  return {
    dtype = dtype,
    rank = rank,
    channels = channels,
    extents = extents,
    filter = given.filter or "nearest",
    address = address_modes(given, rank),
    normalized = given.normalized,
    as_float = given.as_float,
    border = packed_border(dtype, channels, given),
  }
end

---@param source cuda.Array|cuda.Dtype
---@param options cuda.TextureOptions?
---@return cuda.Texture
return function(source, options)
  local array = core.class_of(source) == "Array" and source --[[@as cuda.Array]] or nil
  if not array and type(source) ~= "string" then
    errors.expected("Texture", 'an array to copy, or a dtype such as "float32"', source)
  end
  local dtype = array and array.dtype or check.dtype(source, "Texture")
  local given = check.options(options, "Texture", SCHEMA)
  demand(array or given.shape, "with a dtype, shape is required")
  demand(not (array and given.shape), "shape is for a texture of zeros: reshape the array instead")
  local plan, device = make_plan(dtype, array and array.shape or given.shape, given), core.Device()
  local problem = limits.problem(device, "texture", plan)
  demand(not problem, "%s", problem)
  plan.surface_problem = limits.problem(device, "surface", plan)
  local texture = core.texture(plan)
  core.start_texture(texture, array)
  return texture
end
