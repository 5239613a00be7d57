--- cuda.explain: the kernels that a fused function's latest call launched.
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local tables = require "cuda.support.tables"

--- A list with three items for each launch: its kernel's account, then a reason and a place, or false for either.
---@class cuda.fusion.Launches
---@field unlisted integer?
---@field [integer] any

local report = {}

local MOST_LAUNCHES = 1000

---@type table<function, { launches: cuda.fusion.Launches? }>
local latest_calls = setmetatable({}, { __mode = "k" })

---@param fused function
---@param latest { launches: cuda.fusion.Launches? }
function report.register(fused, latest)
  latest_calls[fused] = latest
end

---@param launches cuda.fusion.Launches
---@param account cuda.FusedKernel
---@param reason string?
---@param place string?
function report.note(launches, account, reason, place)
  local count = #launches
  if count < 3 * MOST_LAUNCHES then
    launches[count + 1], launches[count + 2], launches[count + 3] =
      account, reason or false, place or false
  else
    launches.unlisted = (launches.unlisted or 0) + 1
  end
end

---@param entry cuda.FusedKernel
---@return string
local function form_of(entry)
  if entry.form == "elementwise" then
    return "elementwise"
  end
  local holder = entry.form == "cluster"
      and ("a cluster of %d blocks of %d threads"):format(entry.cluster, entry.threads)
    or entry.form == "block" and ("a block of %d threads"):format(entry.threads)
    or format.count(entry.threads, "thread") .. " of a warp"
  return ("each row in %s, %s a thread; %s"):format(
    holder,
    format.count(entry.values, "value"),
    format.count(entry.exchanges, "exchange")
  )
end

local Report = {
  ---@param self cuda.FusionReport
  ---@return string
  __tostring = function(self)
    local lines = { format.count(#self, "kernel") }
    for i, entry in ipairs(self) do
      local times = entry.launches > 1 and (", launched %d times"):format(entry.launches) or ""
      lines[#lines + 1] = ("%d. %s"):format(i, table.concat(entry.operations, ", "))
      lines[#lines + 1] = ("   on %s%s: %s"):format(format.list(entry.shape), times, form_of(entry))
      lines[#lines + 1] = entry.reason and "   ends there because " .. entry.reason
    end
    lines[#lines + 1] = self.unlisted > 0 and ("and %d later launches"):format(self.unlisted) or nil
    return table.concat(lines, "\n")
  end,
}

---@param fused function
---@return cuda.FusionReport
function report.explain(fused)
  local latest = latest_calls[fused]
    or errors.expected("explain", "a function from cuda.fuse", fused)
  local launches = latest.launches or errors.raise "explain: the function has not been called yet"
  local entries, found = { unlisted = launches.unlisted or 0 }, {}
  for i = 1, #launches, 3 do
    local account, reason, place = table.unpack(launches, i, i + 2)
    reason = account.reason or reason and reason .. (place and ", at " .. place or "") or nil
    local key = ("%p %s %s"):format(account.kernel, format.list(account.shape), reason)
    if not found[key] then
      found[key] = tables.merge(tables.merge({ launches = 0 }, account), {
        reason = reason,
        shape = tables.extend({}, account.shape),
        operations = tables.extend({}, account.operations),
      })
      found[key].kernel, entries[#entries + 1] = nil, found[key]
    end
    found[key].launches = found[key].launches + 1
  end
  return setmetatable(entries, Report)
end

return report
