--- Times rivals in turns, so that drift hits them all alike, and prints a table row for each.
local cuda = require "cuda"
local now = require("cuda.core").system.monotonic
local support = require "spec.support"
local tables = require "cuda.support.tables"

local measure = {}

---@class bench.Row
---@field title string
---@field unit "ns"|"µs"|"ms"|"s"|"GB/s"
---@field per number operations, or for GB/s bytes, in one turn
---@field rounds integer
---@field against string? the rival that the others are compared with; by default "C"
---@field between function? runs after each turn, untimed
---@field [integer] { [1]: string, [2]: (fun(): number)? } a rival's name, and one turn in seconds

local SHORT_TURN = 0.1
local SCALES = { ns = 1e9, ["µs"] = 1e6, ms = 1e3, s = 1 }

--- Makes a turn out of a function that does the work.
---@param work function
---@return fun(): number
function measure.timed(work)
  return function()
    local start = now()
    work()
    return now() - start
  end
end

--- Makes a turn out of calls of array math, each in a scope that frees its results.
---@param repeats integer
---@param work function
---@param ... any its arguments
---@return fun(): number
function measure.scoped(repeats, work, ...)
  local device, arguments = cuda.Device(), { ... }
  return measure.timed(function()
    for _ = 1, repeats do
      cuda.scope(function()
        work(table.unpack(arguments))
      end)
    end
    device:sync()
  end)
end

--- Makes a turn out of a new process with an empty compile cache.
---@param source string Lua that prints the seconds it measured
---@param environment table<string, string>?
---@return fun(): number
function measure.cold(source, environment)
  return function()
    local cache <close> = support.folder()
    local variables = tables.merge({ LUA_CUDA_CACHE_DIR = cache.path }, environment)
    return tonumber((support.run(source, variables)))
  end
end

---@param value number
---@return string
local function figure(value)
  return (value >= 100 and "%.0f" or "%.3g"):format(value)
end

---@param rival { times: number[] }
---@param share number
---@return number
local function at(rival, share)
  return rival.times[math.floor(1.5 + share * (#rival.times - 1))]
end

function measure.heading()
  print "| work | who | median | quartiles | time ratio |"
  print "|---|---|---|---|---|"
end

---@param row bench.Row
---@return table<string, number> medians each rival's median turn, in seconds
---@return { name: string, times: number[] }[] rivals with their turns in order of length
function measure.medians(row)
  local rivals, medians = {}, {}
  for _, rival in ipairs(row) do
    rivals[#rivals + 1] = rival[2] and { name = rival[1], turn = rival[2], times = {} }
  end
  local function take_turn(rival)
    local seconds = rival.turn()
    if row.between then
      row.between()
    end
    return seconds
  end
  -- Whoever follows another process finds the caches cold and the GPU in another context. So the
  -- order is random, and a short turn is taken once untimed first. Round 0 warms up.
  for round = 0, row.rounds do
    local waiting = { table.unpack(rivals) }
    while waiting[1] do
      local rival = table.remove(waiting, math.random(#waiting))
      if rival.is_short then
        take_turn(rival)
      end
      local seconds = take_turn(rival)
      if round == 0 then
        rival.is_short = seconds < SHORT_TURN
      else
        rival.times[round] = seconds
      end
    end
  end
  for _, rival in ipairs(rivals) do
    table.sort(rival.times)
    medians[rival.name] = at(rival, 0.5)
  end
  return medians, rivals
end

---@param row bench.Row
---@return table<string, number> # each rival's median turn, in seconds
function measure.row(row)
  local medians, rivals = measure.medians(row)
  local function shown(seconds)
    return row.unit == "GB/s" and row.per / seconds / 1e9 or seconds / row.per * SCALES[row.unit]
  end
  local reference = medians[row.against or "C"]
  for i, rival in ipairs(rivals) do
    local low, high = shown(at(rival, 0.25)), shown(at(rival, 0.75))
    local ratio = reference and medians[rival.name] / reference
    print(
      ("| %s | %s | %s %s | %s–%s | %s |"):format(
        i == 1 and row.title or "",
        rival.name,
        figure(shown(medians[rival.name])),
        row.unit,
        figure(math.min(low, high)),
        figure(math.max(low, high)),
        ratio and (ratio < 0.1 and "%.2g" or "%.3f"):format(ratio) or ""
      )
    )
  end
  io.flush()
  return medians
end

return measure
