--- Turns what a part of the benchmarks measures into Markdown, and notes the rows that a peer wins.
local tables = require "cuda.support.tables"

local report = {}

---@class bench.Line
---@field title string
---@field [integer] { [1]: string, [2]: string } a rival's name, and its figure

--- This many lines with the same rivals make a table with a column for each.
local FEWEST_IN_GRID = 3

--- A peer that is ahead by less is within the noise.
local LEAST_LOSS = 1.03

---@type bench.Line[], string[], string[][]
local lines, blocks, losses = {}, {}, {}

---@param rows string[][] the first is the heading
---@return string
local function markdown(rows)
  local texts = tables.map(rows, function(cells)
    return "| " .. table.concat(cells, " | ") .. " |"
  end)
  table.insert(texts, 2, ("|---"):rep(#rows[1]) .. "|")
  return table.concat(texts, "\n")
end

---@param line bench.Line
---@return table<string, string>
local function by_rival(line)
  local figures = {}
  for _, cell in ipairs(line) do
    figures[cell[1]] = cell[2]
  end
  return figures
end

--- The last of the lines from `first` on that have no rival which the first lacks.
---@param first integer
---@return integer
local function last_alike(first)
  local known = by_rival(lines[first])
  for next_one = first + 1, #lines do
    for _, cell in ipairs(lines[next_one]) do
      if not known[cell[1]] then
        return next_one - 1
      end
    end
  end
  return #lines
end

---@param first integer
---@param last integer
---@return string[][]
local function grid(first, last)
  local rows = { { "Work" } }
  for column, cell in ipairs(lines[first]) do
    rows[1][column + 1] = cell[1]
  end
  for i = first, last do
    local row, figures = { lines[i].title }, by_rival(lines[i])
    for column = 2, #rows[1] do
      row[column] = figures[rows[1][column]] or ""
    end
    rows[#rows + 1] = row
  end
  return rows
end

--- Makes tables of the lines so far: grids, and between them lists with a row for each rival.
local function lay_out()
  local made, list, first = {}, nil, 1
  while lines[first] do
    local last = last_alike(first)
    if last - first + 1 >= FEWEST_IN_GRID then
      made[#made + 1], list, first = grid(first, last), nil, last + 1
    else
      if not list then
        list = { { "Work", "Who", "Result" } }
        made[#made + 1] = list
      end
      for i, cell in ipairs(lines[first]) do
        list[#list + 1] = { i == 1 and lines[first].title or "", cell[1], cell[2] }
      end
      first = first + 1
    end
  end
  tables.extend(blocks, tables.map(made, markdown))
  lines = {}
end

---@param line bench.Line
function report.line(line)
  lines[#lines + 1] = line
end

--- A line with a figure of ours alone.
---@param title string
---@param format string
---@param ... any
function report.figure(title, format, ...)
  report.line { title = title, { "lua-cuda", format:format(...) } }
end

---@param text string a paragraph, or any other Markdown
function report.text(text)
  lay_out()
  blocks[#blocks + 1] = text
end

---@param rows string[][] the first is the heading
function report.table(rows)
  report.text(markdown(rows))
end

--- Notes a loss, if the fastest peer is clearly ahead.
---@param title string
---@param ours number? in seconds
---@param peers table<string, number>
function report.race(title, ours, peers)
  local winner
  for _, name in ipairs(tables.sorted_keys(peers)) do
    if not winner or peers[name] < peers[winner] then
      winner = name
    end
  end
  if ours and winner and ours / peers[winner] >= LEAST_LOSS then
    losses[#losses + 1] = { title, winner, ("%.2f×"):format(ours / peers[winner]) }
  end
end

--- All that was reported since the last call.
---@return string
function report.take()
  lay_out()
  local text = table.concat(blocks, "\n\n")
  blocks = {}
  return text
end

---@return string
function report.losses()
  if not losses[1] then
    return "No peer was ahead."
  end
  return markdown(tables.extend({ { "Work", "Fastest peer", "Our time" } }, losses))
end

return report
