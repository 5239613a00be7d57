--- Two processes work on the same device memory. This one makes rows of numbers, and a worker
--- squares each row once an event says that it is there. Only tokens and row numbers are sent.
local core = require "cuda.core"
local cuda = require "cuda"
local sample = require "cuda.sample"

local WORKER = [[
package.path, package.cpath = io.read("l", "l")
local cuda = require "cuda"
local rows <close> = cuda.open_array(io.read())
local squares <close> = cuda.open_array(io.read())
local filled <close> = cuda.open_event(io.read())

local stream = rows.device.default_stream
for round in io.lines(nil, "n") do
  stream:wait(filled) -- on the GPU: the owner may not have finished the row yet
  squares[{ round }] = rows[{ round }] * rows[{ round }]
end
stream:sync()
]]

---@param word string
---@return string
local function for_shell(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

---@return file* input the worker's
local function start_worker()
  local lua = assert(core.system.real_path "/proc/self/exe")
  local worker = assert(io.popen(("exec %s -e %s"):format(for_shell(lua), for_shell(WORKER)), "w"))
  worker:setvbuf "line"
  worker:write(package.path, "\n", package.cpath, "\n")
  return worker
end

---@param options table
local function run(options)
  local device = sample.device()
  sample.toolkit()
  local n, rounds = options.length, options.rounds
  local rows <close> = cuda.device_array("int64", rounds, n)
  local squares <close> = cuda.device_array("int64", rounds, n)
  local filled <close> = cuda.Event { shared = true }
  local tokens = { rows:share { read_only = true }, squares:share(), filled:share() }

  local worker <close> = start_worker()
  worker:write(table.concat(tokens, "\n"), "\n")
  for round = 1, rounds do
    rows[{ round }] = cuda.range(1, n) + round
    device.default_stream:record(filled)
    worker:write(round, "\n") -- only after the record, as a wait is for the latest one so far
  end
  local succeeded, ending, status = worker:close()
  sample.verify(succeeded, "the worker ended with %s %s", ending, status)

  local on_host = { kind = "host" }
  local numbers = cuda.range(1, n, on_host) + cuda.range(1, rounds, on_host):expand_dims(2)
  sample.verify_equal(numbers:square(), squares, "the squares")
  print(("A second process squared %d rows of %d numbers on %s."):format(rounds, n, device.name))
  print "Done"
end

---@type cuda.Sample
return {
  summary = "share arrays and an event with another process",
  options = { length = 100000, rounds = 4 },
  run = run,
}
