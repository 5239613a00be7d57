--- What save_png and show share: which arrays are pictures, and what their values mean.
local check = require "cuda.support.check"
local colors = require "cuda.pictures.colors"
local core = require "cuda.core"
local errors = require "cuda.support.errors"

local picture = {}

---@type cuda.Check
local function check_finite(value, what)
  if type(value) ~= "number" or value - value ~= 0 then
    errors.expected(what, "a finite number", value)
  end
  return value + 0.0
end

---@type cuda.Check
local function check_range(value, what)
  local range = check.list(check_finite)(value, what)
  if #range ~= 2 then
    errors.raise("%s: expected { low, high }, got a list of %d", what, #range)
  elseif range[1] > range[2] then
    errors.raise("%s: low is %s, which is above high, %s", what, value[1], value[2])
  end
  return range
end

picture.OPTIONS = { range = check_range, colormap = colors.check_map }

--- Refuses what cannot be drawn. Gives the array, less a last axis of one channel.
---@param array any
---@param what string
---@param least_rank 1|2
---@param options table
---@return cuda.Array
function picture.check(array, what, least_rank, options)
  local shape = check.object "Array"(array, what).shape
  local channels = #shape == 3 and shape[3] or 1
  if core.dtypes[array.dtype].component then
    errors.raise(
      "%s: complex numbers have no colour or height: draw a:abs(), a:angle(), a:real() or a:imag()",
      what
    )
  elseif #array == 0 then
    errors.raise("%s: there is nothing to draw in an array of shape %s", what, shape)
  elseif #shape < least_rank or #shape > 3 or channels == 2 or channels > 4 then
    local is_planar = #shape == 3 and (shape[1] == 1 or shape[1] == 3 or shape[1] == 4)
    errors.raise(
      "%s: expected the shape %s{height, width} or {height, width, channels} with 1, 3 or 4 channels, got %s%s",
      what,
      least_rank == 1 and "{length}, " or "",
      shape,
      is_planar and ": to put the channels last, write a:permute(2, 3, 1)" or ""
    )
  elseif options.colormap and (channels > 1 or #shape == 1) then
    errors.raise("%s: a colormap is for the shape {height, width}, not %s", what, shape)
  elseif array.kind ~= "host" then
    core.refuse_capture(what, ("read a %s array"):format(array.kind))
  end
  return #shape == 3 and channels == 1 and array[{ {}, {}, 1 }] or array
end

--- The values of a channel that is dark and of one that is fully lit.
---@param dtype cuda.Dtype
---@return number[]
function picture.channel_range(dtype)
  if dtype == "bool" or core.dtypes[dtype].category == "float" then
    return { 0, 1 }
  end
  return { 0, dtype == "uint16" and 65535 or 255 }
end

return picture
