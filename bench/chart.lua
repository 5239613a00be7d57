--- Draws the published tables of fused functions of rows, each width's geometric mean:
--- lua5.4 bench/chart.lua <docs/performance.md >docs/fusion.svg
local RIVALS =
  { { "lua-cuda", "#1a73e8" }, { "torch.compile", "#e8710a" }, { "PyTorch eager", "#9aa0a6" } }
local LEFT, TOP, WIDTH, HEIGHT, GAP, MOST = 50, 70, 330, 220, 50, 110

local panels = {}
for line in io.lines() do
  local dtype, columns = line:match "^| (%w+), columns |", line:match "^| (%d+) | %d+ / "
  panels[#panels + 1] = dtype and { dtype = dtype }
  if columns then
    local point, count = { columns = tonumber(columns), 1.0, 1.0, 1.0 }, 0
    for ours, compiled, eager in line:gmatch "(%d+) / (%d+) / (%d+)" do
      point[1], point[2], point[3], count =
        point[1] * ours, point[2] * compiled, point[3] * eager, count + 1
    end
    for i = 1, #RIVALS do
      point[i] = point[i] ^ (1 / count)
    end
    table.insert(panels[#panels], point)
  end
end

local function draw(text, ...)
  print(text:format(...))
end

local function height_of(share)
  return TOP + HEIGHT * (1 - share / MOST)
end

draw(
  '<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">',
  LEFT + #panels * (WIDTH + GAP),
  TOP + HEIGHT + 50
)
draw '<rect width="100%%" height="100%%" fill="white"/>'
draw '<text x="10" y="22" font-size="14">Six functions of rows: bandwidth against a device copy</text>'
for i, rival in ipairs(RIVALS) do
  draw(
    '<text x="%d" y="44" fill="%s" font-weight="bold">%s</text>',
    10 + 120 * (i - 1),
    rival[2],
    rival[1]
  )
end
for place, panel in ipairs(panels) do
  local left, first, last =
    LEFT + (place - 1) * (WIDTH + GAP), panel[1].columns, panel[#panel].columns
  local function across(columns)
    return left + WIDTH * math.log(columns / first) / math.log(last / first)
  end
  for share = 0, 100, 25 do
    draw('<path d="M%d %.1fh%d" stroke="#ddd"/>', left, height_of(share), WIDTH)
    draw(
      '<text x="%d" y="%.1f" text-anchor="end">%d%%</text>',
      left - 6,
      height_of(share) + 4,
      share
    )
  end
  for power = 8, 18, 2 do
    draw(
      '<text x="%.1f" y="%d" text-anchor="middle">%d</text>',
      across(1 << power),
      TOP + HEIGHT + 18,
      1 << power
    )
  end
  draw(
    '<text x="%d" y="%d" text-anchor="middle">columns, %s</text>',
    left + WIDTH // 2,
    TOP + HEIGHT + 38,
    panel.dtype
  )
  for i, rival in ipairs(RIVALS) do
    local points = {}
    for j, point in ipairs(panel) do
      points[j] = ("%.1f,%.1f"):format(across(point.columns), height_of(point[i]))
    end
    draw(
      '<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>',
      table.concat(points, " "),
      rival[2]
    )
  end
end
draw "</svg>"
