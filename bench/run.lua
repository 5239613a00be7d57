--- Runs the benchmarks, or those named, and prints the results as Markdown. A whole run on a GPU
--- also writes them into the manual.
local PARTS = require "bench.parts"
local chart = require "bench.chart"
local core = require "cuda.core"
local cuda = require "cuda"
local files = require "cuda.support.files"
local page = require "bench.page"
local peers = require "bench.peers"
local report = require "bench.report"
local support = require "spec.support"

local PAGE, CHART = "docs/performance.md", "docs/fusion.svg"

local has_gpu, reason = cuda.available()
local sections = {}

---@param name string
---@param text string
local function publish(name, text)
  sections[name] = text
  print(("## %s\n\n%s\n"):format(name, text))
  io.flush()
end

---@return string
local function machine()
  local info, processors = cuda.info(), assert(files.read "/proc/cpuinfo")
  return ("%s; %d cores of %s; driver for CUDA %s; NVRTC %s; %s; %s."):format(
    has_gpu and cuda.Device().name or "No GPU",
    select(2, processors:gsub("processor%s*:", "")),
    processors:match "model name%s*: ([^\n]+)" or "an unnamed processor",
    info.driver and info.driver.version or "none",
    info.nvrtc.version,
    _VERSION,
    peers.ask "versions" or "no peers"
  )
end

--- "math" names all of its parts.
---@param word string
---@param part bench.Part
---@return boolean
local function names(word, part)
  return word == part.name or word == part.name:match "[^.]+"
end

---@return bench.Part[]
local function chosen_parts()
  local chosen, known = {}, {}
  for _, part in ipairs(PARTS) do
    local is_chosen = not arg[1]
    for _, word in ipairs(arg) do
      is_chosen = is_chosen or names(word, part)
    end
    chosen[#chosen + 1] = is_chosen and part or nil
    known[part.name], known[part.name:match "[^.]+"] = true, true
  end
  for _, word in ipairs(arg) do
    assert(known[word], ("there is no part '%s'%s"):format(word, core.suggest(word, known)))
  end
  return chosen
end

---@param part bench.Part
local function run(part)
  if not (has_gpu or part.needs_no_gpu) then
    report.text("Not measured: " .. reason)
  elseif part.environment then
    local source = "require 'bench.%s'; io.write(require('bench.report').take())"
    report.text((support.run(source:format(part.name), part.environment)))
  else
    require("bench." .. part.name)
    support.collect()
  end
end

local parts, all_ran = chosen_parts(), true
publish("machine", machine())
for _, part in ipairs(parts) do
  local ran, problem = xpcall(run, debug.traceback, part)
  if not ran then -- the other parts may still be worth their minutes
    all_ran = false
    report.text(("FAILED: %s"):format(problem))
  end
  publish(part.name, report.take())
end
publish("losses", report.losses())

if all_ran and has_gpu and not arg[1] and not os.getenv "BENCH_ROWS" then
  page.save(PAGE, page.fill(assert(files.read(PAGE)), sections))
  page.save(CHART, chart(sections["math.rows"]))
  print(("Wrote %s and %s."):format(PAGE, CHART))
end
os.exit(all_ran, true)
