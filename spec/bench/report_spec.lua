local measure = require "bench.measure"
local report = require "bench.report"

local function rival(name, seconds, is_peer)
  local function turn()
    return seconds
  end
  return { name, turn, is_peer = is_peer }
end

local function row(title, unit, per, ...)
  measure.row { title = title, unit = unit, per = per, rounds = 3, ... }
end

describe("the report of the benchmarks", function()
  it("lists a lone row by rival, with ratios of time", function()
    row("launch", "µs", 1e6, rival("C", 4), rival("lua-cuda", 5), { "an absent peer" })
    local expected = [[
| Work | Who | Result |
|---|---|---|
| launch | C | 4 µs |
|  | lua-cuda | 5 µs (1.25×) |]]
    assert.equal(expected, report.take())
  end)

  it("gives rows with the same rivals a column for each, with shares of a rate", function()
    row("first", "GB/s", 8e9, rival("C", 1), rival("lua-cuda", 2))
    row("second", "GB/s", 8e9, rival("lua-cuda", 4))
    row("third", "GB/s", 8e9, rival("lua-cuda", 1), rival("C", 2))
    local expected = [[
| Work | C | lua-cuda |
|---|---|---|
| first | 8 GB/s | 4 GB/s (50%) |
| second |  | 2 GB/s |
| third | 4 GB/s | 8 GB/s (200%) |]]
    assert.equal(expected, report.take())
  end)

  it("names the fastest peer of each row that is lost, but not C or a near tie", function()
    row("lost", "s", 1, rival("Lua, checked", 6), rival("A", 5, true), rival("B", 4, true))
    row("tied", "s", 1, rival("lua-cuda", 1.01), rival("A", 1, true))
    row("won", "s", 1, rival("C", 1), rival("lua-cuda", 2), rival("A", 3, true))
    report.take()
    assert.equal(
      "| Work | Fastest peer | Our time |\n|---|---|---|\n| lost | B | 1.50× |",
      report.losses()
    )
  end)
end)
