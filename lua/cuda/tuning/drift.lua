--- Takes the card's changing speed out of samples that were taken in turns.
---
--- A card that throttles changes its speed by several percent from round to round. Taking turns is
--- not enough, as two subjects' medians may come from different rounds.
local summary = require "cuda.tuning.summary"
local tables = require "cuda.support.tables"

local drift = {}

--- How slow each round was, against the usual time of those who ran in all of them.
---@param subjects cuda.Subject[]
---@return number[]
local function paces_of(subjects)
  local rounds, shares = 0, {}
  for _, subject in ipairs(subjects) do
    rounds = math.max(rounds, #subject.samples)
  end
  for _, subject in ipairs(subjects) do
    local usual = summary.median(subject.samples)
    for round, sample in ipairs(#subject.samples == rounds and subject.samples or {}) do
      shares[round] = shares[round] or {}
      table.insert(shares[round], sample > 0 and usual > 0 and sample / usual or 1)
    end
  end
  return tables.map(shares, summary.median)
end

--- Each subject's median, after dividing each sample by the pace of its round.
---@param subjects cuda.Subject[]
---@return number[]
function drift.steady_medians(subjects)
  local paces = paces_of(subjects)
  return tables.map(subjects, function(subject)
    return summary.median(tables.map(subject.samples, function(sample, round)
      return sample / paces[round]
    end))
  end)
end

return drift
