--- Runs Lua in a new process, because a GPU fault ruins the process that it happens in.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local literal = require "cuda.support.literal"

local DEFAULT_TIMEOUT = 60

local BOOTSTRAP = [[
local request = load(io.read "a", "=request", "t", {})()
package.path, package.cpath = request.path, request.cpath
require "cuda.testing.child"(request)]]

local SCHEMA =
  { timeout_seconds = check.non_negative, args = check.list(literal), interpreter = check.text }

---@return string
local function own_interpreter()
  local path = core.system.real_path "/proc/self/exe" or "this program"
  return path:find "/lua[%d.-]*$" and path
    or errors.raise_as(
      "other",
      'isolated: %s is not a stand-alone Lua: name one, as in { interpreter = "lua5.4" }',
      path
    )
end

---@return file*
local function temporary_file()
  local file, problem = io.tmpfile()
  return file or errors.raise_as("other", "isolated: cannot make a temporary file: %s", problem)
end

---@param file file*
---@return string
local function contents(file)
  file:seek "set"
  return file:read "a"
end

--- Runs Lua source in a new process with the same module paths and environment, and waits for it
--- and its GPU work. The process is killed, with any that it started, when its time is up.
---@param source string
---@param options cuda.IsolatedOptions?
---@return cuda.IsolatedResult
local function isolated(source, options)
  check.string(source, "isolated: source")
  local given = check.options(options, "isolated", SCHEMA)
  local interpreter = given.interpreter or own_interpreter()
  local timeout = given.timeout_seconds or DEFAULT_TIMEOUT
  local request = ("return { path = %q, cpath = %q, source = %q, args = { %s } }"):format(
    package.path,
    package.cpath,
    source,
    table.concat(given.args or {}, ",")
  )
  local input <close> = temporary_file()
  local output <close> = temporary_file()
  local report <close> = temporary_file()
  if not (input:write(request) and input:flush() and input:seek "set") then
    errors.raise_as("other", "isolated: cannot write to a temporary file: is the disk full?")
  end
  local ending, status, signal = core.run_process(
    "isolated",
    { interpreter, "-e", BOOTSTRAP },
    {},
    timeout,
    input,
    output,
    report
  )
  local problem, raised = nil, contents(report)
  if raised ~= "" then
    problem = raised
  elseif ending == "timeout" then
    problem = ("timed out after %g seconds"):format(timeout)
  elseif ending == "signal" then
    problem = ("killed by signal %d (%s)"):format(status, signal)
  elseif status ~= 0 then
    problem = ("exited with status %d"):format(status)
  end
  return format.printable {
    ok = not problem,
    output = contents(output),
    error = problem,
    timed_out = ending == "timeout",
  }
end

return isolated
