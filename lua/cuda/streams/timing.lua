--- Timing work on the GPU, and choosing the fastest of several ways to do it.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local tables = require "cuda.support.tables"

local timing = {}

local SCHEMA = {
  stream = check.object "Stream",
  warmup = check.integer(0, 100000),
  runs = check.integer(1, 100000),
}

local Timing = {
  __tostring = function(self)
    return ("%.4g ms (median of %d; %.4g to %.4g)"):format(
      self.median,
      self.runs,
      self.min,
      self.max
    )
  end,
}

---@param work fun(stream: cuda.Stream)
---@param stream cuda.Stream
---@param warmup integer
---@param runs integer
---@return cuda.Timing
local function measure(work, stream, warmup, runs)
  for _ = 1, warmup do
    work(stream)
  end
  -- Reading the times afterwards lets the host run ahead, so that its own cost stays out of them.
  local starts, finishes, times = {}, {}, {}
  for run = 1, runs do
    starts[run] = stream:record()
    work(stream)
    finishes[run] = stream:record()
  end
  for run = 1, runs do
    local start <close>, finish = starts[run], finishes[run]
    times[run] = finish - start
    finish:close()
  end
  table.sort(times)
  local median = (times[(runs + 1) // 2] + times[runs // 2 + 1]) / 2
  return setmetatable({ median = median, min = times[1], max = times[runs], runs = runs }, Timing)
end

---@param work fun(stream: cuda.Stream)
---@param options table?
---@return cuda.Timing
function timing.bench(work, options)
  check.callable(work, "bench")
  options = check.options(options, "bench", SCHEMA)
  local stream = options.stream or core.current_stream()
  return stream:run(measure, work, stream, options.warmup or 3, options.runs or 20)
end

---@param value any
---@param depth integer
---@return string
local function show(value, depth)
  if type(value) ~= "table" or getmetatable(value) or depth > 2 then
    return tostring(value)
  end
  local parts, named = {}, {}
  for key, item in pairs(value) do
    if math.type(key) == "integer" and key >= 1 and key <= #value then
      parts[key] = show(item, depth + 1)
    else
      named[tostring(key)] = item
    end
  end
  for _, key in ipairs(tables.sorted_keys(named)) do
    parts[#parts + 1] = ("%s = %s"):format(key, show(named[key], depth + 1))
  end
  return format.list(parts)
end

local Results = {
  __tostring = function(self)
    local lines = {}
    for i, result in ipairs(self) do
      local verdict = result.refused and "refused" or ("%.4f ms"):format(result.median)
      lines[i] = ("%12s  %s%s"):format(
        verdict,
        show(result.candidate, 1),
        result.refused and ": " .. result.refused or ""
      )
    end
    return table.concat(lines, "\n")
  end,
}

---@generic T
---@param candidates T[]
---@param work fun(candidate: T, stream: cuda.Stream)
---@param options table?
---@return T best
---@return cuda.TuneResult[] results
function timing.tune(candidates, work, options)
  candidates = check.list(function(candidate)
    return candidate
  end)(candidates, "tune: candidates")
  check.callable(work, "tune")
  check.options(options, "tune", SCHEMA)
  local timed, refused = {}, {}
  for _, candidate in ipairs(candidates) do
    local ok, result = pcall(timing.bench, function(stream)
      work(candidate, stream)
    end, options)
    if ok then
      timed[#timed + 1] =
        { candidate = candidate, median = result.median, min = result.min, max = result.max }
    elseif core.error_kind(result) == "launch" then
      refused[#refused + 1] = { candidate = candidate, refused = format.cause(result) }
    else
      error(result, 0)
    end
  end
  if refused[1] and not timed[1] then
    errors.raise_as(
      "launch",
      "tune: every candidate was refused; the first: %s",
      refused[1].refused
    )
  elseif not timed[1] then
    errors.raise "tune: there are no candidates"
  end
  table.sort(timed, function(a, b)
    return a.median < b.median
  end)
  return timed[1].candidate, setmetatable(tables.extend(timed, refused), Results)
end

return timing
