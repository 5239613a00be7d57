--- What standard output can show, and how colours are written to it.
local core = require "cuda.core"
local environment = require "cuda.support.environment"
local format = require "cuda.support.format"

local variable = environment.variable

local terminal = {}

terminal.LEAST_WIDTH, terminal.LEAST_HEIGHT, terminal.MOST = 20, 2, 1000
terminal.RESET = "\27[0m"

--- For a picture's caption and legend, and the prompt after them.
local SPARE_LINES = 4

---@class cuda.pictures.Screen
---@field width integer in characters
---@field height integer the lines that a picture may take
---@field color boolean
---@field true_color boolean
---@field unicode boolean

---@param measured integer?
---@param name string of an environment variable
---@param default integer
---@return integer
local function extent(measured, name, default)
  if measured and measured > 0 then
    return measured
  end
  return tonumber((variable(name) or ""):match "^[1-9]%d?%d?%d?$" or default) --[[@as integer]]
end

---@param options { width: integer?, height: integer?, color: boolean? }
---@return cuda.pictures.Screen
function terminal.screen(options)
  local columns, lines = core.terminal_size()
  local color = options.color
  if color == nil then
    color = columns ~= nil and not variable "NO_COLOR" and variable "TERM" ~= "dumb"
  end
  local width = options.width or extent(columns, "COLUMNS", 80)
  local height = options.height or extent(lines, "LINES", 24) - SPARE_LINES
  local locale = variable "LC_ALL" or variable "LC_CTYPE" or variable "LANG" or ""
  return {
    width = math.min(math.max(width, terminal.LEAST_WIDTH), terminal.MOST),
    height = math.min(math.max(height, terminal.LEAST_HEIGHT), terminal.MOST),
    color = color,
    true_color = variable "COLORTERM" == "truecolor" or variable "COLORTERM" == "24bit",
    unicode = locale:lower():find "utf%-?8" ~= nil,
  }
end

--- The nearest of a cube's six steps, which are 0 and then 95 to 255 by 40.
---@param channel integer
---@return integer step from 0
---@return integer error squared
local function cube_step(channel)
  local step = channel < 48 and 0 or math.max((channel - 35) // 40, 1)
  local miss = channel - (step == 0 and 0 or 55 + 40 * step)
  return step, miss * miss
end

--- The nearest of the standard 256 colours: a cube from 16, or a grey from 232.
---@param red integer
---@param green integer
---@param blue integer
---@return integer
local function nearest_standard(red, green, blue)
  local grey = math.min(math.max(((red + green + blue) // 3 - 3) // 10, 0), 23)
  local cube, cube_error, grey_error = 0, 0, 0
  for _, channel in ipairs { red, green, blue } do
    local step, miss = cube_step(channel)
    cube, cube_error = 6 * cube + step, cube_error + miss
    grey_error = grey_error + (channel - (8 + 10 * grey)) ^ 2
  end
  return grey_error < cube_error and 232 + grey or 16 + cube
end

---@param screen cuda.pictures.Screen
---@param layer 38|48 the text or its background
---@param color string three bytes
---@return string
local function select_color(screen, layer, color)
  if screen.true_color then
    return ("\27[%d;2;%d;%d;%dm"):format(layer, color:byte(1, 3))
  end
  return ("\27[%d;5;%dm"):format(layer, nearest_standard(color:byte(1, 3)))
end

--- A line of pixels in colour. With `upper`, each character holds two, and `lower` may be missing.
---@param screen cuda.pictures.Screen
---@param lower string[]?
---@param upper string[]?
---@return string
function terminal.paint(screen, lower, upper)
  local parts, current = {}, nil
  for i = 1, #(lower or upper) do
    local style = (lower and select_color(screen, 48, lower[i]) or "")
      .. (upper and select_color(screen, 38, upper[i]) or "")
    parts[i] = (style == current and "" or style) .. (upper and "▀" or " ")
    current = style
  end
  return table.concat(parts) .. terminal.RESET
end

--- The ends of a range as text, with enough digits to tell them apart.
---@param low number
---@param high number
---@return string low
---@return string high
function terminal.labels(low, high)
  local function label(value, digits)
    local is_whole = value % 1 == 0 and math.abs(value) < 1e9
    return format.decimal(is_whole and "%.0f" or "%." .. digits .. "g", value == 0 and 0 or value)
  end
  local digits = 4
  while low ~= high and digits < 17 and label(low, digits - 1) == label(high, digits - 1) do
    digits = digits + 1
  end
  return label(low, digits), label(high, digits)
end

return terminal
