-- Running other programs: Lua, the command, Python and the shell.
local checkout = require "spec.support.common.checkout"
local files = require "cuda.support.files"
local skips = require "spec.support.common.skips"
local tables = require "cuda.support.tables"

local processes = {}

local function quote(word)
  return "'" .. tostring(word):gsub("'", "'\\''") .. "'"
end

-- A variable that is false is removed.
function processes.command_line(words, environment)
  local removed, rest = { "env" }, {}
  for name, value in pairs(environment or {}) do
    table.insert(value and rest or removed, value and quote(name .. "=" .. value) or "-u " .. name)
  end
  for _, word in ipairs(words) do
    rest[#rest + 1] = quote(word)
  end
  return table.concat(removed, " ") .. " " .. table.concat(rest, " ")
end

-- Returns { status, stdout, stderr, output }.
function processes.execute(words, environment, folder)
  local errors_path = os.tmpname()
  local line = ("cd %s && %s 2>%s </dev/null"):format(
    quote(folder or "."),
    processes.command_line(words, environment),
    quote(errors_path)
  )
  local pipe = assert(io.popen(line))
  local stdout = pipe:read "a"
  local _, how, status = pipe:close()
  local stderr = files.read(errors_path)
  os.remove(errors_path)
  return {
    status = how == "exit" and status or 128 + status,
    stdout = stdout,
    stderr = stderr,
    output = stdout .. stderr,
  }
end

function processes.succeeds(words, environment, folder)
  local result = processes.execute(words, environment, folder)
  require("luassert").equal(0, result.status, result.output)
  return result.stdout, result
end

function processes.has_program(name)
  return processes.execute({ "sh", "-c", 'command -v "$0"', name }).status == 0
end

local pythons = {} -- by the modules that each can import

local function python_with(modules)
  for _, program in ipairs { "/usr/bin/python3", "python3" } do
    if processes.execute({ program, "-c", "import " .. modules }).status == 0 then
      return program
    end
  end
  skips.skip("needs Python with " .. modules)
end

-- Runs a script of spec/support, and returns its output. Skips the test if a module is missing.
function processes.python(modules, script, ...)
  pythons[modules] = pythons[modules] or python_with(modules)
  return (processes.succeeds { pythons[modules], "-B", "spec/support/" .. script, ... })
end

function processes.numpy(script, ...)
  return processes.python("numpy", script, ...)
end

local function absolute(search_path)
  return (search_path:gsub("%f[^;\0]%./", function()
    return checkout.root .. "/"
  end))
end

-- What a new process needs to find this checkout, plus `extra`.
function processes.environment(extra)
  local paths = { LUA_PATH = absolute(package.path), LUA_CPATH = absolute(package.cpath) }
  return tables.merge(paths, extra)
end

-- Runs Lua in a new process, with `cuda`, `support` and `fake` at hand, and returns its output.
function processes.run(source, environment, folder)
  local prelude =
    'local cuda, support = require "cuda", require "spec.support"; local fake = support.fake; '
  local variables = processes.environment(environment)
  variables.SPEC_BUILD = checkout.build
  return processes.succeeds({ checkout.lua, "-W", "-e", prelude .. source }, variables, folder)
end

function processes.cli(arguments, environment, folder)
  local words = { checkout.lua, checkout.root .. "/lua/lua-cuda.lua", table.unpack(arguments) }
  return processes.execute(words, processes.environment(environment), folder)
end

return processes
