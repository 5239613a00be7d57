--- Array:save_png.
local Output = require "cuda.interop.output"
local check = require "cuda.support.check"
local colors = require "cuda.pictures.colors"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local picture = require "cuda.pictures.picture"
local scope = require "cuda.arrays.scope"

local png = {}

local LONGEST_SIDE = 1000000 -- libpng's own limit
local MOST_PIXELS = 1 << 28

---@type cuda.FeatureTest
function png.available()
  local opened, cause = core.open_png()
  if opened then
    return true
  end
  return false,
    ("cannot load libpng (%s): install it (apt: libpng16-16; dnf, conda: libpng)"):format(cause)
end

--- Compressing takes far longer than a copy and a loop, so all the work is done on the host.
---@param array cuda.Array
---@param options table
---@return cuda.Array pixels uint8
---@return string? palette
local function to_pixels(array, options)
  local values = array.kind == "host" and array:contiguous() or core.host_array(array)
  local range, is_plain = options.range, not (options.range or options.colormap)
  if is_plain and array.dtype == "uint8" then
    return values
  elseif #array.shape == 3 then
    range = range or picture.channel_range(array.dtype)
    return core.to_pixels(values, range[1], range[2], colors.NAN_RGBA)
  end
  range = range or array.dtype == "bool" and { 0, 1 } or { core.summarize(values) }
  local stops = options.colormap or array.dtype == "bool" and colors.GREY or nil
  return core.to_pixels(values, range[1], range[2], colors.NAN_RGBA), colors.palette(stops)
end

---@param array cuda.Array
---@param path string
---@param options table
local function save(array, path, options)
  array = picture.check(array, "save_png", 2, options)
  local height, width = array.shape[1], array.shape[2]
  if math.max(height, width) > LONGEST_SIDE or height * width > MOST_PIXELS then
    errors.raise(
      "save_png: the picture is %d high and %d wide, and the limits are %d a side and %d pixels",
      height,
      width,
      LONGEST_SIDE,
      MOST_PIXELS
    )
  end
  local available, reason = png.available()
  if not available then
    errors.raise_as("other", "save_png: %s", reason)
  end
  local pixels, palette = to_pixels(array, options)
  Output.save("save_png", path, function(output)
    output:require(core.write_png(output.file, pixels, palette))
  end)
end

---@param array cuda.Array
---@param path string
---@param options table?
function png.save(array, path, options)
  check.object "Array"(array, "save_png")
  check.text(path, "save_png: path")
  scope.run(save, array, path, check.options(options, "save_png", picture.OPTIONS))
end

return png
