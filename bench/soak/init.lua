--- Repeats every workload of the specs for SOAK_SECONDS, with checks of what it reads back, and fails
--- unless host and device memory stay flat. WORKLOADS, a Lua pattern, picks some by name.
--- To try it on the fake driver, also set FAKE_DRIVER_SHARES=1.
local GROUPS = require "bench.soak.groups"
local report = require "bench.report"
local support = require "spec.support"
local workloads = require "spec.support.workloads"

local SECONDS = tonumber(os.getenv "SOAK_SECONDS") or 120

local array_token, event_token = workloads.offer()
local rows = {
  {
    "Workloads",
    "Seconds",
    "Runs",
    "Results checked",
    "Growth on the host",
    "Growth on the device",
  },
}
local problems = {}
for number, group in ipairs(GROUPS) do
  local output = support.run("require 'bench.soak.process'", {
    SOAK_GROUP = number,
    SOAK_SECONDS = SECONDS * group.share,
    SHARED_ARRAY = array_token,
    SHARED_EVENT = event_token,
    FAKE_DRIVER_SHARES = false,
    -- Left to itself, malloc raises this threshold and then keeps tens of MiB of freed strings.
    MALLOC_MMAP_THRESHOLD_ = "65536",
    NCCL_COMM_ID = false,
  })
  local figures, problem = output:match "^([^\n]*)\n?(.*)$"
  if figures ~= "" then
    local row = { group.title }
    for figure in figures:gmatch "[^\t]+" do
      row[#row + 1] = figure
    end
    rows[#rows + 1] = row
  end
  problems[#problems + 1] = problem ~= "" and ("%s: %s"):format(group.title, problem) or nil
end
report.table(rows)
assert(not problems[1], table.concat(problems, "\n"))
