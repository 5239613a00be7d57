--- Draws an array with one axis as a line.
local cells = require "cuda.pictures.cells"
local colors = require "cuda.pictures.colors"
local terminal = require "cuda.pictures.terminal"

local USUAL_HEIGHT, LEAST_WIDTH = 12, 4

--- How a character holds dots. `bits` has the bit of each dot, row by row.
local STYLES = {
  braille = {
    across = 2,
    down = 4,
    bits = { 0x01, 0x08, 0x02, 0x10, 0x04, 0x20, 0x40, 0x80 },
    glyph = function(dots)
      return utf8.char(0x2800 + dots)
    end,
    axis = { upright = "│", tick = "┤", corner = "└", level = "─" },
  },
  ascii = {
    across = 1,
    down = 1,
    bits = { 1 },
    glyph = function()
      return "*"
    end,
    axis = { upright = "|", tick = "+", corner = "+", level = "-" },
  },
}

---@param value number
---@return integer
local function round(value)
  return math.floor(value + 0.5)
end

--- The row of dots for a value, from 0 at the top. What is outside the range goes to its edge.
---@param value number
---@param range number[]
---@param rows integer
---@return integer
local function dot_row(value, range, rows)
  -- Halving keeps the width of the widest ranges finite.
  local shrink = range[2] - range[1] == math.huge and 0.5 or 1
  local part = (shrink * range[2] - shrink * value) / (shrink * range[2] - shrink * range[1])
  return round((part ~= part and 0.5 or math.min(math.max(part, 0), 1)) * (rows - 1))
end

--- Calls `dot` along a straight line.
---@param dot fun(x: integer, y: integer)
---@param from_x integer
---@param from_y integer
---@param to_x integer
---@param to_y integer
local function stroke(dot, from_x, from_y, to_x, to_y)
  local steps = math.max(to_x - from_x, math.abs(to_y - from_y), 1)
  for step = 0, steps do
    dot(
      round(from_x + (to_x - from_x) * step / steps),
      round(from_y + (to_y - from_y) * step / steps)
    )
  end
end

--- Each cell is a stroke from its least element to its greatest, joined to the one before.
---@param list cuda.pictures.Cell[]
---@param range number[]
---@param style table
---@param width integer
---@param height integer
---@return table<integer, integer> dots for each character that has any, row by row from 0
---@return table<integer, string> marks of what is not finite, by column from 0
local function trace(list, range, style, width, height)
  local dots, marks, last = {}, {}, nil
  local function dot(x, y)
    local at = y // style.down * width + x // style.across
    dots[at] = (dots[at] or 0) | style.bits[y % style.down * style.across + x % style.across + 1]
  end
  for i, cell in ipairs(list) do
    local x = round((i - 1) / math.max(#list - 1, 1) * (width * style.across - 1))
    local special = cells.special(cell)
    marks[x // style.across] = special and special.mark or marks[x // style.across]
    if cell.low <= cell.high then
      local top = dot_row(cell.high, range, height * style.down)
      local bottom = dot_row(cell.low, range, height * style.down)
      stroke(dot, x, top, x, bottom)
      if last then
        local from = math.min(math.max(top, last.top), last.bottom)
        stroke(dot, last.x, from, x, math.min(math.max(from, top), bottom))
      end
      last = { x = x, top = top, bottom = bottom }
    else
      last = nil
    end
  end
  return dots, marks
end

---@param array cuda.Array
---@param options table
---@param screen cuda.pictures.Screen
---@return string[] lines
---@return cuda.pictures.Cell whole
return function(array, options, screen)
  local style, row = screen.unicode and STYLES.braille or STYLES.ascii, array:reshape(1, -1)
  local height = options.height or math.min(screen.height, USUAL_HEIGHT)
  -- The labels are not known yet, so there are more cells than dots, and some share a column.
  local list = cells.of(row, 1, math.min(#array, screen.width * style.across))
  local whole = cells.merge(list)
  local range, labels = options.range or { whole.low, whole.high }, {}
  if range[1] < range[2] then
    labels[height], labels[1] = terminal.labels(range[1], range[2])
  elseif range[1] == range[2] then
    local middle = dot_row(range[1], range, height * style.down) // style.down + 1
    labels[middle] = terminal.labels(range[1], range[2])
  end
  local margin = 0
  for _, label in pairs(labels) do
    margin = math.max(margin, #label)
  end
  local width = math.max(screen.width - margin - 2, LEAST_WIDTH)
  local dots, marks = trace(list, range, style, width, height)

  local lines, indent = {}, (" "):rep(margin + 1)
  for line = 1, height do
    local label = labels[line]
    local parts = {
      label and (" "):rep(margin - #label) .. label .. " " .. style.axis.tick
        or indent .. style.axis.upright,
    }
    for at = (line - 1) * width, line * width - 1 do
      parts[#parts + 1] = dots[at] and style.glyph(dots[at]) or " "
    end
    lines[line] = table.concat(parts):gsub(" +$", "")
  end
  local axis = { indent, style.axis.corner }
  for column = 0, width - 1 do
    axis[#axis + 1] = marks[column] or style.axis.level
  end
  local last = #array > 1 and tostring(#array) or ""
  lines[#lines + 1] = table.concat(axis)
  local numbers = indent .. " 1" .. (" "):rep(math.max(width - 1 - #last, 1)) .. last
  lines[#lines + 1] = numbers:gsub(" +$", "")

  local key = {}
  for _, special in ipairs(colors.NON_FINITE) do
    if whole.non_finite & special.bit ~= 0 then
      key[#key + 1] = special.mark .. " " .. special.name
    end
  end
  lines[#lines + 1] = key[1] and table.concat(key, "  ")
  return lines, whole
end
