--- Draws an array with two axes as a heat map, and one with channels as itself.
local cells = require "cuda.pictures.cells"
local colors = require "cuda.pictures.colors"
local core = require "cuda.core"
local picture = require "cuda.pictures.picture"
local tables = require "cuda.support.tables"
local terminal = require "cuda.pictures.terminal"

local raster = {}

--- From low to high, where there is no colour.
local RAMP = ".:-=+*#%@"

local MOST_ENLARGEMENT, LEAST_PIXELS, LONGEST_BAR = 8, 8, 27

--- How one axis is drawn: as `cells` cells, each `times` pixels long.
---@alias cuda.pictures.Axis { cells: integer, times: integer }

--- The picture is stretched where that gives each element a pixel of its own, or keeps a thin array
--- from vanishing.
---@param extent integer
---@param scale number pixels for each element
---@param room integer
---@return cuda.pictures.Axis
local function fit_axis(extent, scale, room)
  if scale >= 0.5 and extent <= room then
    return { cells = extent, times = math.max(math.floor(scale), 1) }
  end
  local count = math.max(math.floor(extent * scale + 0.5), LEAST_PIXELS)
  return { cells = math.min(count, extent, room), times = 1 }
end

--- A character is twice as tall as it is wide, and with half blocks it holds two square pixels.
---@param screen cuda.pictures.Screen
---@return integer
local function pixels_per_line(screen)
  return screen.color and screen.unicode and 2 or 1
end

---@param shape integer[]
---@param screen cuda.pictures.Screen
---@return cuda.pictures.Axis down
---@return cuda.pictures.Axis across
local function fit(shape, screen)
  local per_line = pixels_per_line(screen)
  local scale = math.min(screen.width / shape[2], 2 * screen.height / shape[1], MOST_ENLARGEMENT)
  scale = scale >= 1 and math.floor(scale) or scale
  return fit_axis(shape[1], scale * per_line / 2, screen.height * per_line),
    fit_axis(shape[2], scale, screen.width)
end

---@param pixels string[] for each cell, three bytes of colour or else a character
---@param down cuda.pictures.Axis
---@param across cuda.pictures.Axis
---@param screen cuda.pictures.Screen
---@return string[] lines
local function draw(pixels, down, across, screen)
  local rows, lines = {}, {}
  for y = 0, down.cells * down.times - 1 do
    rows[y + 1] = {}
    for x = 0, across.cells * across.times - 1 do
      rows[y + 1][x + 1] = pixels[y // down.times * across.cells + x // across.times + 1]
    end
  end
  for y = 1, #rows, pixels_per_line(screen) do
    if not screen.color then
      lines[#lines + 1] = table.concat(rows[y])
    elseif screen.unicode then
      lines[#lines + 1] = terminal.paint(screen, rows[y + 1], rows[y])
    else
      lines[#lines + 1] = terminal.paint(screen, rows[y])
    end
  end
  return lines
end

--- The element that stands for a cell. An average would lose a spike, so it is an extreme: the one
--- that stands out from the neighbouring cells, or else the one further from the array's mean.
---@param list cuda.pictures.Cell[]
---@param index integer
---@param columns integer
---@param mean number
---@return number
local function representative(list, index, columns, mean)
  local cell, special = list[index], cells.special(list[index])
  if special then
    return special.value
  end
  local low, high, column = math.huge, -math.huge, (index - 1) % columns
  for row = -1, 1 do
    for step = math.max(-column, -1), math.min(columns - 1 - column, 1) do
      local other = list[index + row * columns + step]
      if other and other ~= cell then
        low, high = math.min(low, other.low), math.max(high, other.high)
      end
    end
  end
  if low > high or (cell.low >= low and cell.high <= high) then
    low, high = mean, mean
  end
  return cell.high - high >= low - cell.low and cell.high or cell.low
end

--- The pixel for each place in a palette, from 0.
---@param stops integer[]?
---@param screen cuda.pictures.Screen
---@return table<integer, string>
local function pixels_by_place(stops, screen)
  local palette, pixels = colors.palette(stops), {}
  for level = 0, colors.LEVELS - 1 do
    local step = level * #RAMP // colors.LEVELS + 1
    pixels[level] = screen.color and palette:sub(3 * level + 1, 3 * level + 3)
      or RAMP:sub(step, step)
  end
  for _, special in ipairs(colors.NON_FINITE) do
    pixels[special.place] = screen.color and special.color or special.mark
  end
  return pixels
end

---@param range number[]
---@param non_finite integer
---@param by_place table<integer, string>
---@param screen cuda.pictures.Screen
---@return string[] lines
local function legend(range, non_finite, by_place, screen)
  local function strip(pixels)
    return screen.color and terminal.paint(screen, pixels) or table.concat(pixels)
  end
  local lines, key = {}, {}
  local low, high = terminal.labels(range[1], range[2])
  if range[1] < range[2] then
    local room = math.max(screen.width - #low - #high - 2, #RAMP)
    local length, bar = screen.color and math.min(room, LONGEST_BAR) or #RAMP, {}
    for i = 1, length do
      bar[i] = by_place[(i - 1) * (colors.LEVELS - 1) // (length - 1)]
    end
    lines[1] = ("%s %s %s"):format(low, strip(bar), high)
  elseif range[1] == range[2] then
    key[1] = strip { by_place[colors.LEVELS // 2] } .. " " .. low
  end
  for _, special in ipairs(colors.NON_FINITE) do
    if non_finite & special.bit ~= 0 then
      key[#key + 1] = strip { by_place[special.place] } .. " " .. special.name
    end
  end
  lines[#lines + 1] = key[1] and table.concat(key, "  ")
  return lines
end

--- The same conversion as save_png's.
---@param values number[]
---@param shape integer[]
---@param range number[]
---@return string
local function to_bytes(values, shape, range)
  local array = core.host_array("float64", values):reshape(shape)
  return core.to_pixels(array, range[1], range[2], colors.NAN_RGBA):to_bytes()
end

---@param array cuda.Array
---@param options table
---@param screen cuda.pictures.Screen
---@return string[] lines
---@return cuda.pictures.Cell whole
function raster.heat_map(array, options, screen)
  local down, across = fit(array.shape, screen)
  local list, values = cells.of(array, down.cells, across.cells), {}
  local whole = cells.merge(list)
  for i = 1, #list do
    values[i] = representative(list, i, across.cells, whole.mean)
  end
  local range = options.range or array.dtype == "bool" and { 0, 1 } or { whole.low, whole.high }
  local places, by_place =
    to_bytes(values, { 1, -1 }, range), pixels_by_place(options.colormap, screen)
  local pixels = {}
  for i = 1, #list do
    pixels[i] = by_place[places:byte(i)]
  end
  local lines, key =
    draw(pixels, down, across, screen), legend(range, whole.non_finite, by_place, screen)
  return tables.extend(lines, key), whole
end

--- Each pixel is the mean of its cell, over black. Without colour it is drawn by its brightness.
---@param array cuda.Array
---@param options table
---@param screen cuda.pictures.Screen
---@return string[] lines
---@return cuda.pictures.Cell whole
function raster.image(array, options, screen)
  local down, across = fit(array.shape, screen)
  local channels, values, wholes, has_nan = array.shape[3], {}, {}, {}
  for channel = 1, channels do
    local list = cells.of(array[{ {}, {}, channel }], down.cells, across.cells)
    for i, cell in ipairs(list) do
      local special = cells.special(cell)
      values[(i - 1) * channels + channel] = special and special.value or cell.mean
      has_nan[i] = has_nan[i] or special == colors.NAN
    end
    wholes[channel] = cells.merge(list)
  end
  local range = options.range or picture.channel_range(array.dtype)
  local bytes, pixels = to_bytes(values, { 1, -1, channels }, range), {}
  for i = 1, #bytes // channels do
    local red, green, blue, alpha = bytes:byte((i - 1) * channels + 1, i * channels)
    if alpha then
      red, green, blue = red * alpha // 255, green * alpha // 255, blue * alpha // 255
    end
    local brightness = (3 * red + 6 * green + blue) // 10
    local step = brightness * #RAMP // 256 + 1
    if screen.color then
      pixels[i] = string.char(red, green, blue)
    else
      pixels[i] = has_nan[i] and colors.NAN.mark or RAMP:sub(step, step)
    end
  end
  return draw(pixels, down, across, screen), cells.merge(wholes)
end

return raster
