-- usage: lua run.lua TARGET SEED FOLDER
-- Feeds damaged inputs to one parser. Each must be accepted, or refused in the module's own words,
-- within the caps on time and memory. Prints each kind of fault, and then the counts.
--
-- A file of targets/ returns a list of cases, each with:
--   bytes    a valid input
--   rounds   how many inputs to make of it
--   try      a function of an input and of a file's path that holds it, which raises to refuse it
--   causes   patterns, one of which each refusal must match; without them, none may be refused
--   seal     a function that adds what would otherwise stop the damage early, such as a checksum
--   reaches  a function that says whether an input would get to our code at all
-- and perhaps the fields that mutate.lua reads, the file's `extension`, and a cap in `seconds`.
local files = require "cuda.support.files"
local mutate = require "spec.support.fuzzing.mutate"

local MOST_SECONDS, MOST_BYTES = 2, 256 << 20
local INSTRUCTIONS_BETWEEN_CHECKS = 100000

local target, seed, folder = arg[1], math.tointeger(arg[2]), arg[3]

-- Of address space, so that it counts C's allocations too, and those that were never touched.
-- Some sandboxes report only the present size.
local function peak_bytes()
  local status = files.read "/proc/self/status"
  return 1024 * (status:match "VmPeak:%s*(%d+)" or status:match "VmSize:%s*(%d+)")
end

-- Like pcall, but stops Lua code at the caps, and checks afterwards what C code took.
local function call_capped(seconds, action, ...)
  local deadline, ceiling, excess = os.clock() + seconds, peak_bytes() + MOST_BYTES, nil
  local function check(is_over_memory)
    excess = is_over_memory and "too much memory" or os.clock() > deadline and "too much time"
    return excess
  end
  debug.sethook(function()
    assert(not check(1024 * collectgarbage "count" > MOST_BYTES))
  end, "", INSTRUCTIONS_BETWEEN_CHECKS)
  local ok, problem = pcall(action, ...)
  debug.sethook()
  return ok, problem, excess or check(peak_bytes() > ceiling)
end

-- The module places its own errors at its caller's line, and Lua places one where it happens.
local function is_refusal(case, problem)
  local is_ours = type(problem) == "string" and problem:find "^[^:]*spec/[%w_/]+%.lua:%d+: "
  for _, cause in ipairs(is_ours and case.causes or {}) do
    if problem:find(cause) then
      return true
    end
  end
  return false
end

-- After a crash or a hang, the folder still has the input that caused it.
local function prepare(case, bytes)
  local path = ("%s/input.%s"):format(folder, case.extension or "bin")
  bytes = case.seal and case.seal(bytes) or bytes
  os.remove(path) -- some file systems flush a file that is overwritten
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(bytes))
  return bytes, path
end

local counts, is_known = { accepted = 0, refused = 0, faults = 0 }, {}

local function feed(case, bytes, path)
  local ok, problem, excess = call_capped(case.seconds or MOST_SECONDS, case.try, bytes, path)
  local fault = excess or not ok and not is_refusal(case, problem) and tostring(problem):sub(1, 300)
  local outcome = fault and "faults" or ok and "accepted" or "refused"
  counts[outcome] = counts[outcome] + 1
  local kind = fault and (fault:match "^.-:%d+: %S* ?%a*" or fault)
  if kind and not is_known[kind] then
    is_known[kind] = true
    local kept = path:gsub("input(%.%w+)$", "fault-" .. counts.faults .. "%1")
    os.rename(path, kept)
    print(("%s: %q"):format(kept, fault))
  end
end

io.stdout:setvbuf "line"
for number, case in ipairs(require("spec.support.fuzzing.targets." .. target)) do
  case.try(prepare(case, case.bytes)) -- with no caps, as it may load or compile something
  for round = 1, case.rounds do
    math.randomseed(seed, number << 32 | round)
    local bytes
    repeat
      bytes = mutate(case)
    until not case.reaches or case.reaches(bytes)
    feed(case, prepare(case, bytes))
  end
end
print(("accepted %d, refused %d, faults %d"):format(counts.accepted, counts.refused, counts.faults))
