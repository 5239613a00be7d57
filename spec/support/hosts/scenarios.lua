-- What a host program may do to the module. Each scenario needs a process of its own:
--   build/host spec/support/hosts/scenarios.lua NAME
-- A function that is dumped runs in another Lua state, so it uses no local from outside itself.
local host = require "host"

local driver = os.getenv "LUA_CUDA_DRIVER" or ""
local open_fake = driver:find "fake_driver" and package.loadlib(driver, "luaopen_fake_driver")
local fake = open_fake and open_fake()
local scenarios = {}

local function assert_nothing_alive()
  for kind, count in pairs(fake and fake.live() or {}) do
    assert(count == 0, ("%d %s leaked"):format(count, kind))
  end
end

local function assert_raises(part, action, ...)
  local ok, message = pcall(action, ...)
  assert(not ok and message:find(part, 1, true), message)
end

local function ordinary_work(number)
  local cuda = require "cuda"
  local add = cuda.kernel "__global__ void add(int *x, int n) { x[blockIdx.x] += n; }"
  local stream = cuda.Stream()
  -- The fake driver runs no kernels.
  local step = (os.getenv "LUA_CUDA_DRIVER" or ""):find "fake_driver" and 0 or number
  for round = 1, 20 do
    local x = cuda.device_array("int32", 4):fill(round, stream)
    cuda.launch(stream, { grid = 2, cluster = 2, block = 1 }, add, x, number)
    local y = cuda.pinned_array("int32", 4):copy_from(x, stream)
    assert(y[4] == round + step, y[4])
  end
end

function scenarios.threads()
  host.run_on_threads(string.dump(ordinary_work), 8)
  assert_nothing_alive()
end

function scenarios.deleters()
  local function export(_, list)
    local cuda = require "cuda"
    local array = cuda.pinned_array("int64", 1):fill(7, cuda.Stream())
    -- Some come back while the state runs, and some while it closes.
    local threads = cuda.wrap(list, "int64", 8)
    for i = 1, #threads do
      threads[i] = require("host").delete_on_thread(cuda.device_array("int8", i):to_dlpack())
    end
    return cuda.from_dlpack(array:to_dlpack()):to_dlpack()
  end
  for _ = 1, 20 do
    local threads <close> = require("cuda").pinned_array("int64", 8)
    local tensor = host.run(string.dump(export), 0, threads.ptr)
    local data = string.unpack("j", host.peek(tensor, 40), 33)
    assert(host.peek(data, 8) == string.pack("j", 7))
    host.join(host.delete_on_thread(tensor))
    for _, thread in ipairs(threads) do
      host.join(thread)
    end
  end
  require("cuda").Device():trim()
  if fake then
    assert(fake.live().allocations == 0)
  end
end

function scenarios.cycles()
  -- Parsing the Lua layer would be most of a cycle, and all that can leak is in the core.
  local cycle = string.dump(function()
    local core = require "cuda.core"
    assert(core.device_array("int32", 1 << 12):fill(3, core.stream(0))[9] == 3)
  end)
  local function run_cycles(count)
    for number = 1, count do
      host.run(number % 100 == 1 and string.dump(ordinary_work) or cycle, number)
    end
    collectgarbage()
    return host.heap_bytes()
  end
  local warm = run_cycles(102)
  local growth = run_cycles(900) - warm
  assert(growth < 900 * 1024, ("the heap grew by %d bytes"):format(growth))
  assert_nothing_alive()
end

function scenarios.own_context()
  local context = host.use_own_context()
  local stream, memory = host.new_stream(), host.allocate(64)
  host.run(string.dump(ordinary_work), 1)
  assert(host.current_context() == context, "after a state closed")
  local cuda = require "cuda"
  local array = cuda.device_array("int32", { 1, 2 })
  assert(array[2] == 2 and host.current_context() == context, "after a read")
  assert_raises("primary context", cuda.Stream.from_handle, stream)
  assert_raises("primary context", cuda.wrap, memory, "int32", 16)
  assert(host.current_context() == context, "after an error")
  host.destroy_stream(stream)
  host.free(memory)
  host.destroy_context(context)
end

function scenarios.destroyed_stream()
  host.use_primary_context()
  local function borrow(commits, handle)
    local cuda, inner = require "cuda", require "host"
    local stream = cuda.Stream.from_handle(handle)
    local read = cuda.device_array("int8", 4):fill(5, stream)
    local unread = cuda.device_array("int8", 4)
    inner.set_bytes(unread, stream, 6, commits == 1)
    inner.destroy_stream(handle)
    assert(read[1] == 5)
    package.loaded.still_open = { stream, unread }
  end
  for commits = 0, 1 do
    host.run(string.dump(borrow), commits, host.new_stream())
    assert_nothing_alive()
  end
end

function scenarios.failing_load()
  local load_core = string.dump(function(nth)
    local open =
      assert(package.loadlib(package.searchpath("cuda.core", package.cpath), "luaopen_cuda_core"))
    local reached, ok, message = require("host").call_failing(nth, open)
    assert(ok or message:find "not enough memory", message)
    assert(open().host_array("int8", { 4 })[1] == 4)
    assert(reached, "the end")
  end)
  local nth, ok, message = 0, true, nil
  while ok do
    nth = nth + 1
    ok, message = pcall(host.run, load_core, nth)
  end
  assert(nth > 100 and message:find "the end", message)
end

function scenarios.failing_work()
  host.run(string.dump(function()
    local cuda, inner = require "cuda", require "host"
    local program = cuda.Program "__global__ void add(int *x, int n) { *x += n; }"
    local path = os.tmpname()
    local function work()
      local stream, add = cuda.Stream(), program:kernel "add"
      local x = cuda.device_array("int32", { { 1, 2 }, { 3, 4 } })
      local graph = stream:capture(function()
        add({ grid = 1, block = 1 }, x, 0)
      end)
      graph:launch(stream)
      stream:record():sync()
      inner.pusharray(x.ptr, "int32", 2, 2, true):slice(2):save_npy(path)
      local y = cuda.pinned_array(cuda.load_npy(path))
      inner.delete(y:to_dlpack())
      assert(inner.sum(y) == 7 and x:to_table()[2][1] == 3)
    end
    work()
    local nth, failures = 0, 0
    repeat
      nth = nth + 1
      local reached, ok, message = inner.call_failing(nth, work)
      -- Lua says "stack overflow" when it has no memory for a larger stack.
      local is_out_of_memory = not ok
        and (message:find "not enough memory" or message:find "stack overflow")
      assert(ok or reached and is_out_of_memory, message)
      failures = failures + (ok and 0 or 1)
    until not reached
    os.remove(path)
    assert(failures > 30, failures)
  end))
  assert_nothing_alive()
end

function scenarios.fork()
  local cuda = require "cuda"
  local kept = cuda.host_array("int32", { 1 })
  assert(host.in_child(function()
    ordinary_work(1)
  end))
  local array = cuda.pinned_array("int32", { 2 })
  assert(host.in_child(function()
    assert_raises("forked", cuda.device_array, "int32", 1)
    assert_raises("forked", array.to_table, array)
    assert(kept[1] == 1)
  end))
  assert(array[1] == 2)
  ordinary_work(2)
end

function scenarios.fork_after_polling()
  local cuda = require "cuda"
  local event = cuda.host_array("int32", 1):ready()
  assert(host.is_readable(event:pollfd(), 0))
  assert(#require("cuda.core").system.list "/proc/self/task" == 1, "a thread was started")
  assert(host.in_child(function()
    local ready = cuda.device_array("int32", 1):fill(1, cuda.Stream()):ready()
    assert(host.is_readable(ready:pollfd(), 10))
  end))
end

function scenarios.waiters()
  local COPY = 200
  local function leave_waits(copy)
    local cuda = require "cuda"
    local array, stream, events = cuda.device_array("int32", 1 << 16), cuda.Stream(), {}
    for i = 1, 50 do
      events[i] = array:fill(i, stream):ready()
      assert(require("host").duplicate(events[i]:pollfd(), copy))
      stream:record(events[i // 2 + 1])
    end
    _G.events = events
  end
  for _ = 1, 10 do
    host.run(string.dump(leave_waits), COPY)
    assert(host.is_readable(COPY, 0))
  end
  assert_nothing_alive()

  -- A child has no watcher to stop, and must not wake its parent.
  local cuda = require "cuda"
  local event = cuda.pinned_array("int32", 1):fill(1, cuda.Stream()):ready()
  local descriptor = event:pollfd()
  assert(host.in_child(function()
    assert_raises("forked", event.pollfd, event)
  end))
  assert(host.is_readable(descriptor, 10))
end

-- Each thread opens its neighbour's latest array and event, which that may be closing just then.
function scenarios.sharers()
  local base, count = os.tmpname(), 4
  local source = [[
    local cuda, number, base, count = require "cuda", ..., %q, %d
    local own, others = base .. number, base .. number %% count + 1
    for round = 1, 100 do
      local array = cuda.device_array("int32", { 1000 * number + round })
      local event = cuda.Event { shared = true }
      assert(io.open(own .. "new", "w")):write(array[1], "\n", array:share(), "\n", event:share()):close()
      assert(os.rename(own .. "new", own))
      local file <close> = io.open(others)
      local opened, problem = pcall(function()
        local value, array_token, event_token = file:read("l", "l", "l")
        _G.kept = { cuda.open_array(array_token), cuda.open_event(event_token) }
        cuda.Device():trim()
        assert(cuda.Stream():record(kept[2]):sync(60) and kept[1][1] == tonumber(value))
      end)
      assert(opened or not file or problem:find "no longer shared", problem)
      array:close()
      event:close()
      collectgarbage()
    end]]
  host.run_on_threads(source:format(base, count), count)
  for number = 1, count do
    os.remove(base .. number)
  end
  os.remove(base)
  host.run 'require("cuda").Device():trim()'
  assert_nothing_alive()
end

-- On the stand-in for NCCL. The states close with their communicators open.
function scenarios.keepers()
  local join = [[
    local cuda, core, driver = require "cuda", require "cuda.core", os.getenv "LUA_CUDA_DRIVER"
    require("cuda.collectives.library").try = function()
      return core.open_nccl(driver) > 0
    end
    local stand_in = package.loadlib(driver, "luaopen_fake_nccl")()
    local array = cuda.device_array("int32", { 7 })
    local function join(timeout)
      local id = cuda.Communicator.unique_id()
      return cuda.Communicator { rank = 1, size = 3, id = id, timeout_seconds = timeout }
    end
  ]]
  host.run_on_threads(join .. [[
    for _ = 1, 10 do
      _G.world = join()
      world:set_timeout(2)
      for _ = 1, 100 do
        assert(world:all_reduce(array)[1] == 7 and not world.failure)
        core.sleep(1e-4)
      end
    end]], 4)
  host.run(join .. [[
    for _, absence in ipairs { "at meeting", "at connection", "at work" } do
      stand_in.steer(absence)
      local ok, problem = pcall(function()
        _G.world = join(0.2)
        return world:all_reduce(array)[1]
      end)
      assert(not ok and problem:find "rank 1 of 3", problem)
    end
    stand_in.steer()]])
  assert_nothing_alive()

  local world, array = assert(load(join .. "return join(), array"))()
  world:all_reduce(array)
  assert(host.in_child(function()
    assert_raises("forked", world.all_reduce, world, array)
    assert_raises("forked", require("cuda").Communicator)
    world:close()
  end))
  world:barrier()
end

function scenarios.decimal_comma()
  assert(os.setlocale "de_DE" and tostring(1 / 2) == "0,5")
  local cuda = require "cuda"
  local options = { define_macro = { HALF = 1 / 2 }, cache = false }
  local source =
    "static_assert(HALF * 4 == 2); __global__ void set(float *x, float v) { *x = v + HALF; }"
  local x = cuda.pinned_array("float32", { 1 / 4, 3 / 2 })
  cuda.kernel(source, options)({ grid = 1, block = 1 }, x, 1 / 4)
  if fake then
    assert(fake.last_launch().arguments[2] == ("f"):pack(1 / 4))
  else
    assert(x[1] == 3 / 4, x[1])
  end
  assert(tostring(x):find "1[.,]5}", tostring(x))
  assert(cuda.info().driver.version)
  assert(os.setlocale() == "de_DE")
end

function scenarios.not_loaded()
  assert_raises('require "cuda" first', host.pushstream, nil)
end

scenarios[...]()
print "passed"
