--- Repeats every workload of the specs for SOAK_SECONDS, with checks of what it reads back, and fails
--- unless host and device memory stay flat. WORKLOADS, a Lua pattern, picks some by name.
--- To try it on the fake driver, also set FAKE_DRIVER_SHARES=1.
local report = require "bench.report"
local support = require "spec.support"
local workloads = require "spec.support.workloads"

local SECONDS = tonumber(os.getenv "SOAK_SECONDS") or 120

--- CUPTI stays attached to a process and sees all its later calls, so profiles have one of their own.
local PROFILES_SHARE = 1 / 12

local array_token, event_token = workloads.offer()

---@param part "profiles"|"others"
---@param share number of the time
local function soak(part, share)
  local output = support.run("require 'bench.soak.process'", {
    SOAK_PART = part,
    SOAK_SECONDS = SECONDS * share,
    SHARED_ARRAY = array_token,
    SHARED_EVENT = event_token,
    FAKE_DRIVER_SHARES = false,
    -- Left to itself, malloc raises this threshold and then keeps tens of MiB of freed strings.
    MALLOC_MMAP_THRESHOLD_ = "65536",
    NCCL_COMM_ID = false,
  })
  report.text((output:gsub("%s+$", "")))
end

soak("others", 1 - PROFILES_SHARE)
soak("profiles", PROFILES_SHARE)
