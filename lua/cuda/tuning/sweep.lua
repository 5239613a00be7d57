--- Takes candidates through setup, verify and timing.
---
--- Those that take turns must all be set up at once. So they race in heats that fit a budget of
--- memory, and the winner of each heat runs in the next, as the yardstick between the two.
local core = require "cuda.core"
local drift = require "cuda.tuning.drift"
local errors = require "cuda.support.errors"
local progress = require "cuda.tuning.progress"
local race = require "cuda.tuning.race"
local refusal = require "cuda.tuning.refusal"
local summary = require "cuda.tuning.summary"
local tables = require "cuda.support.tables"
local timer = require "cuda.tuning.timer"

-- Loaded code takes memory too, which the budget does not see.
local MOST_IN_A_HEAT = 256

---@class cuda.Entrant: cuda.Subject
---@field result cuda.TuneResult

---@class cuda.Tuner
---@field settings table<string, any>
---@field timer cuda.Timer
---@field progress cuda.Progress
---@field heat cuda.Entrant[] led by the last heat's winner, if there is one
---@field newcomers integer how many of those have yet to race
---@field ceiling number the core.live_bytes past which a heat is full
---@field first_refusal cuda.Refusal?
local Sweep = {}
Sweep.__index = Sweep

---@param result cuda.TuneResult
---@param refused cuda.Refusal
function Sweep:refuse(result, refused)
  local candidate = result.candidate
  for field in pairs(result) do -- it may have times from an earlier heat
    result[field] = nil
  end
  result.candidate, result.refused = candidate, refused.reason
  if refused.kind ~= "other" then
    result.error_kind = refused.kind --[[@as cuda.ErrorKind]]
  end
  self.first_refusal = self.first_refusal or refused
  -- A check may yet fail in what it queued, and must not count against the next candidate.
  refusal.of(self.timer.stream.sync, self.timer.stream)
end

--- `verify` sees the first run after `setup`, with no other candidate's in between.
---@param result cuda.TuneResult
---@return cuda.Refusal?
function Sweep:admit(result)
  local settings, stream, entrant = self.settings, self.timer.stream, nil
  local first_runs = settings.verify and 1 or 0
  local refused = refusal.of(function()
    local work = stream:run(settings.setup, result.candidate)
    if type(work) ~= "function" then
      errors.expected("tune: setup", "it to return the function to time", work)
    end
    entrant = tables.merge(timer.subject(work), { result = result })
    stream:sync()
    self.timer:warm_up(entrant, first_runs)
  end)
  if not refused and settings.verify then
    refused = stream:run(refusal.by_verify, settings.verify, result.candidate)
  end
  refused = refused
    or refusal.of(self.timer.warm_up, self.timer, entrant, settings.warmup - first_runs)
  if not refused then
    self.heat[#self.heat + 1], self.newcomers = entrant, self.newcomers + 1
  end
  return refused
end

--- Fills in the results of a heat, and gives its winner.
---@param finishers cuda.Entrant[]
---@return cuda.Entrant?
function Sweep:score(finishers)
  local medians, winner, scale = drift.steady_medians(finishers), finishers[1], nil
  for i, entrant in ipairs(finishers) do
    local result = tables.merge(entrant.result, summary.of(entrant, self.settings, medians[i]))
    -- The last heat's winner comes first, and keeps its ratio. That makes the heats comparable.
    scale = scale or result.ratio and result.ratio / result.median or 1
    result.dropped = result.runs < self.settings.runs or nil
    result.ratio = result.median * scale
    winner = result.ratio < winner.result.ratio and entrant or winner
  end
  return winner
end

function Sweep:run_heat()
  local heat, rounds, finishers = self.heat, self.settings.runs, {}
  for _, entrant in ipairs(heat) do
    entrant.samples, entrant.stalled, entrant.empty = {}, 0, 0
  end
  race.run(heat, {
    rounds = rounds,
    drops = true,
    turn = function(entrant, round)
      ---@cast entrant cuda.Entrant
      self.progress:show("timing %d candidates, round %d of %d", #heat, round, rounds)
      local refused = refusal.of(self.timer.sample, self.timer, entrant)
      if refused then
        self:refuse(entrant.result, refused)
      end
      return not refused
    end,
  })
  for _, entrant in ipairs(heat) do
    finishers[#finishers + 1] = not entrant.result.refused and entrant or nil
  end
  self.heat, self.newcomers = { self:score(finishers) }, 0
end

---@return boolean
function Sweep:is_full()
  if core.live_bytes() > self.ceiling then
    collectgarbage()
  end
  return #self.heat >= MOST_IN_A_HEAT or #self.heat > 1 and core.live_bytes() > self.ceiling
end

---@param result cuda.TuneResult
function Sweep:enter(result)
  if self:is_full() then
    self:run_heat()
    collectgarbage() -- so that the next setups can have the losers' memory
  end
  local refused = self:admit(result)
  if refused and refused.kind == "out_of_memory" and #self.heat > 1 then
    self:run_heat()
    refused = self:admit(result)
  end
  if refused then
    self:refuse(result, refused)
  end
end

---@param candidates any[]
---@param settings table<string, any> checked options, with `setup`
---@return cuda.TuneResult[] results in the candidates' order, with ratios in any one unit
---@return cuda.Refusal? first_refusal
return function(candidates, settings)
  local clock <close> = timer.new("tune", settings, settings.needs_work)
  local line <close> = progress.new()
  collectgarbage() -- or garbage that goes later would add to the budget
  local budget = settings.max_bytes or clock.stream.device:memory_info() / 4
  local self = setmetatable({
    settings = settings,
    timer = clock,
    progress = line,
    heat = {},
    newcomers = 0,
    ceiling = core.live_bytes() + budget,
  }, Sweep)
  local results = {}
  for i, candidate in ipairs(candidates) do
    line:show("setting up candidate %d of %d", i, #candidates)
    results[i] = { candidate = candidate }
    self:enter(results[i])
  end
  if self.newcomers > 0 then
    self:run_heat()
  end
  return results, self.first_refusal
end
