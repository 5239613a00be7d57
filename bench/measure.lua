--- Times rivals in turns, so that drift hits them all alike, and reports their medians.
local cuda = require "cuda"
local now = require("cuda.core").system.monotonic
local report = require "bench.report"
local support = require "spec.support"
local tables = require "cuda.support.tables"

local measure = {}

---@class bench.Row
---@field title string
---@field unit "ns"|"µs"|"ms"|"s"|"GB/s"|"TFLOP/s"|"bytes" for which a turn gives bytes, not seconds
---@field per number calls, bytes or operations in one turn
---@field rounds integer
---@field against string? the rival that the others are compared with; by default "C"
---@field between function? runs after each turn, untimed
---@field [integer] { [1]: string, [2]: (fun(): number)?, is_peer: boolean? } a rival's name, and one turn in seconds

---@class bench.Rival
---@field name string
---@field is_peer boolean?
---@field times number[] its turns, in order of length

local SHORT_TURN = 0.1
local SCALES = { ns = 1e9, ["µs"] = 1e6, ms = 1e3, s = 1, bytes = 1 }
local RATES = { ["GB/s"] = 1e9, ["TFLOP/s"] = 1e12 }

--- A spread under this share of the median is not shown.
local LEAST_SPREAD = 0.05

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

---@param rival bench.Rival
---@param share number
---@return number
local function at(rival, share)
  return rival.times[math.floor(1.5 + share * (#rival.times - 1))]
end

---@param row bench.Row
---@return table<string, number> medians each rival's median turn, in seconds
---@return bench.Rival[] rivals
function measure.medians(row)
  local rivals, medians = {}, {}
  for _, rival in ipairs(row) do
    rivals[#rivals + 1] = rival[2]
      and { name = rival[1], turn = rival[2], is_peer = rival.is_peer, times = {} }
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

--- Such as "4.21 µs ±6% (1.10×)", or "2963 GB/s (98%)".
---@param row bench.Row
---@param rival bench.Rival
---@param reference number? the median turn that it is compared with
---@return string
local function describe(row, rival, reference)
  local median, rate = at(rival, 0.5), RATES[row.unit]
  local value = rate and row.per / median / rate or median / row.per * SCALES[row.unit]
  local words = { figure(value), row.unit }
  local spread = (at(rival, 0.75) - at(rival, 0.25)) / 2 / median
  if spread >= LEAST_SPREAD then
    words[#words + 1] = ("±%.0f%%"):format(100 * spread)
  end
  if reference and rate then
    words[#words + 1] = ("(%.0f%%)"):format(100 * reference / median)
  elseif reference then
    words[#words + 1] = ("(%.2f×)"):format(median / reference)
  end
  return table.concat(words, " ")
end

--- Ours is the first rival with "lua" in its name.
---@param title string
---@param rivals bench.Rival[]
function measure.race(title, rivals)
  local ours, peers = nil, {}
  for _, rival in ipairs(rivals) do
    if rival.is_peer then
      peers[rival.name] = at(rival, 0.5)
    elseif rival.name:lower():find "lua" then
      ours = ours or at(rival, 0.5)
    end
  end
  report.race(title, ours, peers)
end

---@param row bench.Row
---@return table<string, number> # each rival's median turn, in seconds
function measure.row(row)
  local medians, rivals = measure.medians(row)
  local against, line = row.against or "C", { title = row.title }
  for i, rival in ipairs(rivals) do
    line[i] =
      { rival.name, describe(row, rival, rival.name ~= against and medians[against] or nil) }
  end
  report.line(line)
  measure.race(row.title, rivals)
  return medians
end

return measure
