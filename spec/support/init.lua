-- What the specs share.
local cuda = require "cuda"
local files = require "cuda.support.files"
local system = require("cuda.core").system

local support = {}

support.root = system.real_path "."
support.build = os.getenv "SPEC_BUILD" or support.root .. "/build"
support.lua = system.real_path "/proc/self/exe"
support.fake_path = support.build .. "/fake_driver.so"

if os.getenv "LUA_CUDA_DRIVER" == support.fake_path then
  support.fake = assert(package.loadlib(support.fake_path, "luaopen_fake_driver"))()
  -- It runs no array math, whose verdict would be any old memory, so only the host compares arrays.
  package.preload["cuda.testing.on_device"] = function()
    return function()
      return false
    end
  end
end

support.RESULT = { OUT_OF_MEMORY = 2, ILLEGAL_ADDRESS = 700, LAUNCH_FAILED = 719, UNKNOWN = 999 }
support.SM_90 = { arch = "sm_90" }
support.ONE = { grid = 1, block = 1 }

function support.contains(text, ...)
  for _, part in ipairs { ... } do
    require("luassert").is_truthy(
      tostring(text):find(part, 1, true),
      ("expected %q in:\n%s"):format(part, text)
    )
  end
end

-- Asserts that the call raises a string, placed outside the module, that holds `parts`.
function support.refuses(parts, action, ...)
  local assert = require "luassert"
  local ok, message = pcall(action, ...)
  assert.is_false(ok, "expected an error")
  assert.is_string(message)
  assert.is_truthy(
    message:find "^[^\n]-spec/[%w_/]+%.lua:%d+: " or message:find "^%.%.%.[%w_/]+%.lua:%d+: ",
    message
  )
  support.contains(message, table.unpack(type(parts) == "table" and parts or { parts }))
  return message
end

-- Asserts that the call, or the read of the array that it gives, raises an error that holds `cause`.
-- A kernel's failure is raised only by the read.
function support.fails(cause, action, ...)
  local ok, problem = pcall(function(...)
    return action(...)[1]
  end, ...)
  require("luassert").is_false(ok, "expected an error")
  support.contains(problem, cause)
end

function support.with_arch(options)
  options.arch = options.arch or "sm_90"
  return options
end

function support.types_of(kernel)
  local types = {}
  for i, parameter in ipairs(kernel.params) do
    types[i] = parameter.type
  end
  return table.concat(types, "; ")
end

function support.ints(kind, values)
  return cuda[kind .. "_array"]("int32", values)
end

function support.hex(bytes)
  return (bytes:gsub(".", function(byte)
    return ("%02x"):format(byte:byte())
  end))
end

-- The bytes of each argument, as the fake driver got them.
function support.launched(kernel, ...)
  kernel(support.ONE, ...)
  return table.unpack(support.fake.last_launch().arguments)
end

function support.once(make)
  local value
  return function()
    value = value or make()
    return value
  end
end

function support.skip(reason)
  require("cuda.testing.requirements").skip(reason)
end

local answers = {}

-- Skips the test unless `cuda.has` each of these.
function support.needs(...)
  for _, feature in ipairs { ... } do
    answers[feature] = answers[feature] or { cuda.has(feature) }
    local usable, reason = table.unpack(answers[feature])
    if not usable then
      support.skip(reason)
    end
  end
end

-- Gives an optional Lua module, or skips the test. Busted forgets modules after each file, and luv
-- crashes once its first copy has been collected, so that one is kept.
function support.needs_module(name)
  local found, module = pcall(require, name)
  if not found then
    support.skip(("needs the module %s for %s"):format(name, _VERSION))
  end
  debug.getregistry()[module] = true
  return module
end

-- Options for a compile with nvcc. Skips the test if there is none.
function support.nvcc(options)
  support.needs "nvcc"
  return require("cuda.support.tables").merge({ compiler = "nvcc", arch = "sm_90" }, options or {})
end

function support.collect()
  collectgarbage()
  collectgarbage()
end

-- From now on, the collector runs a whole cycle wherever it can. Returns a count of the cycles.
function support.collect_at_every_allocation()
  local cycles = 0
  local function count()
    cycles = cycles + 1
    setmetatable({}, { __gc = count })
  end
  if _VERSION == "Lua 5.4" then
    collectgarbage("incremental", 4, 1000, 40)
  else
    collectgarbage "incremental"
    collectgarbage("param", "pause", 0)
    collectgarbage("param", "stepmul", 0)
  end
  collectgarbage()
  count()
  return function()
    return cycles
  end
end

local function quote(word)
  return "'" .. tostring(word):gsub("'", "'\\''") .. "'"
end

-- A variable that is false is removed.
function support.command_line(words, environment)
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
function support.execute(words, environment, folder)
  local errors_path = os.tmpname()
  local line = ("cd %s && %s 2>%s </dev/null"):format(
    quote(folder or "."),
    support.command_line(words, environment),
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

function support.succeeds(words, environment, folder)
  local result = support.execute(words, environment, folder)
  require("luassert").equal(0, result.status, result.output)
  return result.stdout, result
end

function support.has_program(name)
  return support.execute({ "sh", "-c", 'command -v "$0"', name }).status == 0
end

local pythons = {} -- by the modules that each can import

local function python_with(modules)
  for _, program in ipairs { "/usr/bin/python3", "python3" } do
    if support.execute({ program, "-c", "import " .. modules }).status == 0 then
      return program
    end
  end
  support.skip("needs Python with " .. modules)
end

-- Runs a script of spec/support, and returns its output. Skips the test if a module is missing.
function support.python(modules, script, ...)
  pythons[modules] = pythons[modules] or python_with(modules)
  return (support.succeeds { pythons[modules], "-B", "spec/support/" .. script, ... })
end

function support.numpy(script, ...)
  return support.python("numpy", script, ...)
end

local function absolute(search_path)
  return (search_path:gsub("%f[^;\0]%./", function()
    return support.root .. "/"
  end))
end

-- What a new process needs to find this checkout, plus `extra`.
function support.environment(extra)
  local environment = { LUA_PATH = absolute(package.path), LUA_CPATH = absolute(package.cpath) }
  for name, value in pairs(extra or {}) do
    environment[name] = value
  end
  return environment
end

-- Runs Lua in a new process, with `cuda`, `support` and `fake` at hand, and returns its output.
function support.run(source, environment, folder)
  local prelude =
    'local cuda, support = require "cuda", require "spec.support"; local fake = support.fake; '
  local variables = support.environment(environment)
  variables.SPEC_BUILD = support.build
  return support.succeeds({ support.lua, "-W", "-e", prelude .. source }, variables, folder)
end

function support.cli(arguments, environment, folder)
  local words = { support.lua, support.root .. "/lua/lua-cuda.lua", table.unpack(arguments) }
  return support.execute(words, support.environment(environment), folder)
end

local Folder = {}
Folder.__index = Folder

function Folder:__close()
  support.execute { "sh", "-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', self.path }
end

function Folder:write(name, bytes)
  local path = self.path .. "/" .. name
  if not system.stat(files.parent(path)) then
    support.succeeds { "mkdir", "-p", files.parent(path) }
  end
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(bytes))
  return path
end

-- A new folder that is removed when closed.
function support.folder()
  local path = ("%s/lua-cuda-spec-%s"):format(os.getenv "TMPDIR" or "/tmp", system.unique_name())
  assert(system.make_private_folder(path))
  return setmetatable({ path = path }, Folder)
end

support.delayed_copy = support.once(function()
  return cuda.kernel [[
    __global__ void delayed_copy(void *target, const void *source, size_t size, unsigned microseconds) {
      unsigned long long start, now;
      asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
      do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now) : : "memory");
      while (now - start < 1000ull * microseconds);
      for (size_t i = threadIdx.x; i < size; i += blockDim.x) ((char *)target)[i] = ((const char *)source)[i];
    }]]
end)

-- A kernel that copies, but not before the host has had time to race it. On the fake driver it is
-- a queued copy, which runs only when something waits for it.
function support.slow_copy(target, source, stream, milliseconds)
  local kernel, config = support.delayed_copy(), { grid = 1, block = 256 }
  local delay = 1000 * (milliseconds or 20)
  if support.fake then
    support.fake.next_launch_copies(true)
  end
  local ok, problem
  if stream then
    ok, problem = pcall(cuda.launch, stream, config, kernel, target, source, source.nbytes, delay)
  else
    ok, problem = pcall(kernel, config, target, source, source.nbytes, delay)
  end
  if support.fake then
    support.fake.next_launch_copies(false)
  end
  return ok or error(problem, 0)
end

-- While the result is open, the fake driver's queued work does not finish. A real GPU's takes as
-- long as it was told to.
function support.hold()
  local fake = support.fake or { hold = function() end }
  local function release()
    fake.hold(false)
  end
  fake.hold(true)
  return setmetatable({ release = release }, { __close = release })
end

-- Frees all that is unreachable, and returns what the fake driver still has alive.
function support.settle()
  support.collect()
  cuda.Device():trim()
  return support.fake and support.fake.live()
end

function support.resident_bytes()
  return 1024 * tonumber(files.read("/proc/self/status"):match "VmRSS:%s*(%d+)")
end

return support
