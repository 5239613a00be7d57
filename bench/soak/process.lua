--- One process of the soak. It runs the group SOAK_GROUP for SOAK_SECONDS, and prints a line of figures
--- with tabs between them, and then what went wrong.
local GROUPS = require "bench.soak.groups"
local core = require "cuda.core"
local cuda = require "cuda"
local model = require "spec.support.model"
local support = require "spec.support"
local tables = require "cuda.support.tables"
local workloads = require "spec.support.workloads"
local now = core.system.monotonic

local SECONDS = tonumber(os.getenv "SOAK_SECONDS")
local GROUP = GROUPS[tonumber(os.getenv "SOAK_GROUP")]

local SAMPLES, QUARTER, MiB = 12, 3, 1 << 20
local MOST_HOST_GROWTH, MOST_DEVICE_GROWTH = 8 * MiB, 4 * MiB

--- Wide rows take several blocks or passes. They are rare, as the host computes the reference slowly.
local NARROW, WIDE, RUNS_PER_WIDE = 6, 5000, 32

--- How long work goes on between two readings of memory.
local STRETCH = math.min(GROUP.pause or 0.25, SECONDS / SAMPLES)

local SOURCE = [[
__global__ void count_blocks(int *count) {
  if (threadIdx.x == 0) atomicAdd(count, STEP);
}]]

local device = cuda.Device()

local function launch_and_replay(case)
  local step, cluster = 1 + case.round % 3, case:has "clusters" and 2 or 1
  local kernel = cuda.kernel(SOURCE, { define_macro = { STEP = step } })
  local config, stream = { grid = 4, cluster = cluster, block = 32 }, cuda.Stream()
  local count = cuda.device_array("int32", 1)
  local function launch_ten()
    for _ = 1, 10 do
      cuda.launch(stream, config, kernel, count)
    end
  end
  launch_ten()
  local graph = stream:capture(launch_ten)
  for _ = 1, 9 do
    graph:launch(stream)
  end
  case:expect(support.fake and 0 or 100 * 4 * cluster * step, count[1]) -- it runs no kernels
end

local function copy_large(case)
  local bytes = string.char(case.round % 256):rep((1 + case.round % 5) * MiB)
  local array = cuda.device_array("uint8", #bytes):copy_from(bytes, cuda.Stream())
  case:expect(true, array:to_bytes() == bytes)
end

local function play_model(case)
  case.checked = case.checked + model.play(case.round, 300)
end

local OWN = {
  { name = "soak.launch_and_replay", run = launch_and_replay },
  { name = "soak.copy_large", run = copy_large },
  { name = "soak.model", run = play_model },
}

local function group_of(workload)
  for _, group in ipairs(GROUPS) do
    if group.workloads[workload.name] then
      return group
    end
  end
  return GROUPS[1]
end

local turns = {}
for _, workload in ipairs(workloads.chosen(OWN)) do
  if group_of(workload) == GROUP then
    turns[#turns + 1] = { workload = workload, runs = 0, seconds = 0 }
  end
end
if not turns[1] then
  return
end

local folder <close> = support.folder()
local case = workloads.case { folder = folder.path }
local runs, failures = 0, {}

--- A workload that fails is left out from then on, so that one run tells of all the others too.
local function take(turn)
  runs, turn.runs = runs + 1, turn.runs + 1
  case.round, case.width = turn.runs, turn.runs % RUNS_PER_WIDE == 2 and WIDE or NARROW
  local start = now()
  local ok, problem = xpcall(turn.workload.run, debug.traceback, case)
  turn.seconds = turn.seconds + now() - start
  if not ok then
    turn.seconds = math.huge
    failures[#failures + 1] = ("%s, in run %d: %s"):format(turn.workload.name, turn.runs, problem)
  end
  return ok
end

--- Each workload gets the same time, however long one run of it takes.
local function next_turn()
  local first = turns[1]
  for _, turn in ipairs(turns) do
    first = turn.seconds < first.seconds and turn or first
  end
  assert(first.seconds < math.huge, table.concat(failures, "\n"))
  return first
end

--- Returns the least memory in use after a stretch, on the host and on the device. For managed memory
--- the driver takes some 128 MiB at once and returns it bit by bit.
--- So one reading can be high, but a leak would lift them all.
local function work_until(deadline)
  local least_resident, least_used = math.huge, math.huge
  repeat
    local stretch_end = now() + STRETCH
    repeat
      take(next_turn())
    until now() >= stretch_end
    support.settle()
    if GROUP.pause then
      core.sleep(GROUP.pause)
    end
    local free, total = device:memory_info()
    least_resident = math.min(least_resident, support.resident_bytes())
    least_used = math.min(least_used, total - free)
  until now() >= deadline
  return least_resident, least_used
end

-- A narrow run and a wide one compile and load everything, before the clock starts.
for _, turn in ipairs(turns) do
  if take(turn) and take(turn) then
    turn.seconds = 0
  end
end

local resident, used = {}, {}
local start = now()
for sample = 1, SAMPLES do
  resident[sample], used[sample] = work_until(now() + SECONDS / SAMPLES)
end

--- The first quarter fills pools and caches. The least of the second is compared with that of the last.
local function growth(samples)
  return math.min(table.unpack(samples, 3 * QUARTER + 1))
    - math.min(table.unpack(samples, QUARTER + 1, 2 * QUARTER))
end

local host, on_device = growth(resident), growth(used)
local lacks = table.concat(tables.sorted_keys(case.lacks), ", ")
print(
  ("%.0f"):format(now() - start),
  runs .. (lacks ~= "" and ", without " .. lacks or ""),
  case.checked,
  ("%.1f MiB"):format(host / MiB),
  ("%.1f MiB"):format(on_device / MiB)
)
if on_device > MOST_DEVICE_GROWTH or host > MOST_HOST_GROWTH and not GROUP.may_grow_on_host then
  failures[#failures + 1] = "memory did not stay flat"
end
io.write(table.concat(failures, "\n"))
