-- Short, correct uses of everything that the module offers. The abuse test interferes with them, each
-- of their calls to the driver is made to fail, and the soak repeats them. So a new feature needs only
-- a workload, and spec/abuse/reach_spec.lua fails until it has one.
local cases = require "spec.support.workloads.cases"
local support = require "spec.support"
local tables = require "cuda.support.tables"

if support.fake then
  require "spec.support.fake_libraries"
  require "spec.support.fake_nccl"
  require "spec.support.profiling"
end

local workloads = {}

-- A list of { name, run }, where `run` takes a case: see cases.lua.
workloads.all = {}
for _, area in ipairs { "interop", "arrays", "kernels", "math", "streams", "tools" } do
  local named = require("spec.support.workloads." .. area)
  for _, name in ipairs(tables.sorted_keys(named)) do
    table.insert(workloads.all, { name = area .. "." .. name, run = named[name] })
  end
end

-- Those whose names match the pattern in the variable WORKLOADS, which is all by default. `more` adds some.
function workloads.chosen(more)
  local chosen = {}
  for _, workload in ipairs(tables.extended(workloads.all, more or {})) do
    chosen[#chosen + 1] = workload.name:find(os.getenv "WORKLOADS" or "") and workload or nil
  end
  return chosen
end

workloads.case, workloads.offer = cases.new, cases.offer

-- Whether an error is at a line of spec/support. A slip in the module's own Lua is placed in the
-- module, or nowhere.
function workloads.is_placed(problem)
  return type(problem) == "string" and problem:find "^[^:\n]*spec/support/[%w_/]+%.lua:%d+: " ~= nil
end

return workloads
