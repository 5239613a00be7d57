--- cuda.tune: its two forms, and what it remembers.
local check = require "cuda.support.check"
local errors = require "cuda.support.errors"
local options = require "cuda.tuning.options"
local rank = require "cuda.tuning.ranking"
local remembered = require "cuda.tuning.remembered"
local space = require "cuda.tuning.space"
local sweep = require "cuda.tuning.sweep"

local TABLE_FORM = {
  space = space.check,
  where = check.callable,
  setup = check.callable,
  verify = check.callable,
  cache_key = check.string,
  max_bytes = options.amount,
}

---@param given table
---@return any[] candidates
---@return table<string, any> settings
local function read_table_form(given)
  local settings = options.check(given, "tune", TABLE_FORM)
  if not (settings.space and settings.setup) then
    errors.raise("tune: %s is required", settings.space and "setup" or "space")
  end
  local candidates = space.candidates(settings.space, settings.where)
  if #candidates == 0 then
    errors.raise "tune: there are no candidates, as `where` is false for every combination"
  end
  settings.needs_work = true -- a setup that does the work itself must not win
  return candidates, settings
end

---@param list any
---@param work any
---@param given any
---@return any[] candidates
---@return table<string, any> settings
local function read_list_form(list, work, given)
  local candidates = space.check_list(list, "tune: candidates")
  check.callable(work, "tune")
  local settings = options.check(given, "tune")
  if #candidates == 0 then
    errors.raise "tune: there are no candidates"
  end
  function settings.setup(candidate)
    return function(stream)
      work(candidate, stream)
    end
  end
  return candidates, settings
end

--- The remembered winner runs alone, in case it no longer compiles or is no longer right.
---@param key string
---@param candidates any[]
---@param settings table<string, any>
---@return cuda.TuneResult[]?
local function recall(key, candidates, settings)
  local candidate = candidates[remembered.get(key)]
  if candidate then
    local results, winner = rank((sweep({ candidate }, settings)))
    results[1].remembered = true
    return winner and results
  end
end

---@param first any
---@param work any
---@param given any
---@return any best
---@return cuda.TuneResult[] results
return function(first, work, given)
  local is_table_form = type(first) == "table" and rawget(first, 1) == nil and not (work or given)
  local read = is_table_form and read_table_form or read_list_form
  local candidates, settings = read(first, work, given)
  local key = settings.cache_key and remembered.key(candidates, settings)
  local recalled = key and recall(key, candidates, settings)
  if recalled then
    return recalled[1].candidate, recalled
  end
  local unranked, refused = sweep(candidates, settings)
  local results, winner = rank(unranked)
  if not winner then
    ---@cast refused cuda.Refusal
    errors.raise_as(
      refused.kind,
      "tune: every candidate was refused; the first: %s",
      refused.reason
    )
  elseif key then
    remembered.put(key, winner)
  end
  return results[1].candidate, results
end
