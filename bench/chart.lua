--- Draws the tables of fused functions of rows as SVG: each width's geometric mean.
local RIVALS =
  { { "lua-cuda", "#1a73e8" }, { "torch.compile", "#e8710a" }, { "PyTorch eager", "#9aa0a6" } }
local LEFT, TOP, WIDTH, HEIGHT, GAP, MOST = 50, 70, 330, 220, 50, 110

--- A point has its width, and a share for each rival that was measured.
---@class bench.Panel
---@field dtype string
---@field [integer] { columns: integer, [integer]: number }

---@param row string such as "| 256 | 99 / 95 / 101 | 98 / 95 / 99 |"
---@return { columns: integer, [integer]: number }
local function point_of(row)
  local columns, rest = row:match "^| (%d+) (.*)"
  local point, count = { columns = tonumber(columns) }, 0
  for cell in rest:gmatch "%d[%d /]*" do
    local rival = 0
    for share in cell:gmatch "%d+" do
      rival = rival + 1
      point[rival] = (point[rival] or 1.0) * share
    end
    count = count + 1
  end
  for rival, product in ipairs(point) do
    point[rival] = product ^ (1 / count)
  end
  return point
end

---@param markdown string
---@return bench.Panel[]
local function panels_of(markdown)
  local panels = {}
  for row in markdown:gmatch "[^\n]+" do
    local dtype = row:match "^| (%w+), columns |"
    if dtype then
      panels[#panels + 1] = { dtype = dtype }
    elseif row:find "^| %d+ |" then
      table.insert(panels[#panels], point_of(row))
    end
  end
  return panels
end

---@param share number
---@return number
local function height_of(share)
  return TOP + HEIGHT * (1 - share / MOST)
end

---@param draw fun(format: string, ...: any)
---@param panel bench.Panel
---@param left integer
local function draw_panel(draw, panel, left)
  local first, last = panel[1].columns, panel[#panel].columns
  local function across(columns)
    return left + WIDTH * math.log(columns / first) / math.log(last / first)
  end
  local function label(x, y, anchor, text)
    draw('<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>', x, y, anchor, text)
  end
  for share = 0, 100, 25 do
    draw('<path d="M%d %.1fh%d" stroke="#ddd"/>', left, height_of(share), WIDTH)
    label(left - 6, height_of(share) + 4, "end", share .. "%")
  end
  for power = 8, 18, 2 do
    label(across(1 << power), TOP + HEIGHT + 18, "middle", 1 << power)
  end
  label(left + WIDTH // 2, TOP + HEIGHT + 38, "middle", "columns, " .. panel.dtype)
  for rival = 1, #panel[1] do
    local points = {}
    for i, point in ipairs(panel) do
      points[i] = ("%.1f,%.1f"):format(across(point.columns), height_of(point[rival]))
    end
    local line = '<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>'
    draw(line, table.concat(points, " "), RIVALS[rival][2])
  end
end

---@param markdown string what the part `math.rows` reports
---@return string
return function(markdown)
  local panels, elements = panels_of(markdown), {}
  local function draw(format, ...)
    elements[#elements + 1] = format:format(...) .. "\n"
  end
  draw(
    '<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">',
    LEFT + #panels * (WIDTH + GAP),
    TOP + HEIGHT + 50
  )
  draw '<rect width="100%%" height="100%%" fill="white"/>'
  draw '<text x="10" y="22" font-size="14">Six functions of rows: bandwidth against a device copy</text>'
  for i, rival in ipairs(RIVALS) do
    local key = '<text x="%d" y="44" fill="%s" font-weight="bold">%s</text>'
    draw(key, 10 + 120 * (i - 1), rival[2], rival[1])
  end
  for place, panel in ipairs(panels) do
    draw_panel(draw, panel, LEFT + (place - 1) * (WIDTH + GAP))
  end
  draw "</svg>"
  return table.concat(elements)
end
