-- Arrays and events between real processes, each of which the spec gives its next step.
local partners = require "spec.support.partners"
local support = require "spec.support"

local OPEN, OPEN_EVENT = "a = cuda.open_array(...)", "event = cuda.open_event(...)"
local READ = 'return table.concat(a:contiguous():reshape(#a):to_table(), " ")'
local SHARE = 'a = support.ints("device", { 1, 2, 3 }); return a:share()'
local SHARE_EVENT = "event = cuda.Event { shared = true }; return event:share()"

-- Leaves a copy of 7, 8 and 9 into `a` under way, with the event after it.
local START_WRITE = [[
  stream = cuda.Stream()
  local source = support.ints("device", { 7, 8, 9 })
  support.delayed_copy()
  hold = support.hold()
  support.slow_copy(a, source, stream, 700)
  stream:record(event)]]
local END_WRITE = "hold.release(); stream:sync()"

-- Loads the module again, which gives it a runtime of its own, as another Lua state has.
local SECOND_STATE = [[
  pcall(cuda.open_array) -- which must be bound to the first runtime by then
  local registry = debug.getregistry()
  for key, value in pairs(registry) do
    if rawequal(value, package.loaded["cuda.core"]) then registry[key] = nil end
  end
  for name in pairs(package.loaded) do
    if name:find "^cuda" then package.loaded[name] = nil end
  end
  other = require "cuda"]]

describe("#device an array in two processes", function()
  it("is the same memory, from the owner's last write on", function()
    local owner <close> = partners.start()
    local user <close> = partners.start()
    local token = owner [[
      a = cuda.device_array("int32", 3)
      support.slow_copy(a, support.ints("device", { 1, 2, 3 }), nil, 100)
      return a:share()]]
    user(OPEN, token .. "\r\n")
    assert.equal("1 2 3", user(READ))
    assert.same({ "device", true }, { user "return a.kind, a.is_shared" })
    user "a[2] = 20"
    assert.equal("1 20 3", owner(READ))
    assert.equal(token, user "return a:share()")
  end)

  it("is the right one of several small ones, which the driver keeps side by side", function()
    local owner <close> = partners.start()
    local user <close> = partners.start()
    owner 'all = {}; for i = 1, 5 do all[i] = support.ints("device", { i, -i, 10 * i }) end'
    user "all = {}"
    for i = 5, 2, -1 do
      user(OPEN .. "; all[#all + 1] = a", owner("return all[...][{ { 3, 1, -2 } }]:share()", i))
      assert.equal(("%d %d"):format(10 * i, i), user(READ))
    end
    user "all[2]:close(); all[3]:close(); support.settle(); a = all[1]"
    assert.equal("50 5", user(READ))
  end)

  it("is zeroed, though its block last held another array", function()
    local owner <close> = partners.start()
    local user <close> = partners.start()
    local token = owner [[
      cuda.device_array("int32", 3 << 20):fill(5):close()
      a = cuda.device_array("int32", 3 << 20)
      return a:share()]]
    user(OPEN, token)
    assert.same({ 0, 0 }, { user "return a[1], a[#a]" })
  end)

  it("serves no other array until its user has closed it, or has ended", function()
    local owner <close> = partners.start()
    local user <close> = partners.start()
    local token = owner(SHARE)
    user(OPEN, token)
    local address = owner "local address = a.address; a:close(); support.settle(); return address"
    local IS_REUSED = [[
      cuda.Device():sync()
      kept, found = kept or {}, false
      for _ = 1, 8 do
        kept[#kept + 1] = support.ints("device", { 0, 0, 0 })
        found = found or kept[#kept].address == ...
      end
      return found]]
    assert.is_false(owner(IS_REUSED, address))
    assert.equal("1 2 3", user(READ))
    user:refuses("no longer shared", OPEN, token)
    user "a:close(); support.collect(); cuda.Device():sync()"
    assert.is_true(owner(IS_REUSED, address))

    user(OPEN, owner(SHARE))
    address = owner "local address = a.address; a:close(); return address"
    assert.is_false(owner(IS_REUSED, address))
    user:finish "abruptly"
    assert.is_true(owner(IS_REUSED, address))
  end)

  it("is one array to the user, however often it is opened and closed", function()
    local owner <close> = partners.start()
    local user <close> = partners.start()
    local twice = [[
      local first, second = cuda.open_array(...), cuda.open_array(...)
      support.slow_copy(first, support.ints("device", { 4, 5, 6 }), cuda.Stream())
      local seen = second[1]
      local hold <close> = support.hold()
      support.slow_copy(first, source, cuda.Stream(), 100)
      first:close(); second:close()
      local third = cuda.open_array(...)
      hold.release()
      return seen, third[1] ]]
    user 'source = support.ints("device", { 7, 8, 9 })'
    assert.same({ 4, 7 }, { user(twice, owner(SHARE)) })
  end)

  it("opens in two Lua states of the user, and in a second of the owner", function()
    local owner <close> = partners.start()
    local user <close> = partners.start()
    local token, event_token = owner(SHARE), owner(SHARE_EVENT)
    user(SECOND_STATE)
    user(OPEN .. "; b = other.open_array(...); b[1] = 10; b:close(); other.Device():trim()", token)
    owner(SECOND_STATE)
    owner("b = other.open_array(...); b[2] = 20; b:close(); other.Device():trim()", token)
    assert.is_true(
      owner("return other.Stream():record(other.open_event(...)):sync(9)", event_token)
    )
    owner 'a:close(); support.settle(); support.ints("device", { 0, 0, 0 })'
    assert.equal("10 20 3", user(READ))
  end)

  it("cannot be opened once its owner has ended", function()
    local owner <close> = partners.start()
    local user <close> = partners.start()
    local token, event_token = owner(SHARE), owner(SHARE_EVENT)
    owner:finish "abruptly"
    user:refuses({ "the array is no longer shared", "ended" }, OPEN, token)
    user:refuses("the event is no longer shared", OPEN_EVENT, event_token)
  end)
end)

describe("#device an event in two processes", function()
  local function connect(owner, user)
    user(OPEN, owner(SHARE))
    user(OPEN_EVENT, owner(SHARE_EVENT))
  end

  it("#alone makes the host and a stream wait for the other's work, both ways", function()
    local owner <close> = partners.start()
    local user <close> = partners.start()
    connect(owner, user)
    for _, roles in ipairs { { owner, user }, { user, owner } } do
      local writer, reader = table.unpack(roles)
      reader 'a:fill(0); copy, reading = cuda.device_array("int32", 3):fill(1), cuda.Stream()'
      writer(START_WRITE)
      assert.same({ false, false }, { reader "return event:done(), event:sync(0.01)" })
      writer:send(END_WRITE)
      local ordered = "reading:wait(event); return copy:copy_from(a, reading)[3], event:sync(10)"
      assert.same({ 9, true }, { reader(ordered) })
      assert(writer:receive())
    end
  end)

  it("does not vouch for the process's own work once the other has recorded it", function()
    local owner <close> = partners.start()
    local user <close> = partners.start()
    connect(owner, user)
    user "idle = cuda.Stream()"
    owner(START_WRITE)
    user "idle:record(event); idle:sync()"
    assert.equal(9, owner "event:sync(5); hold.release(); return a[3]")
  end)

  for _, name in ipairs { "luv", "cqueues" } do
    it("wakes " .. name .. " for each record of the other's", function()
      support.needs_module(name)
      local owner <close> = partners.start()
      local user <close> = partners.start()
      connect(owner, user)
      user('loop = require("spec.support.loops")[...]()', name)
      for _ = 1, 2 do
        user "a:fill(0)"
        owner(START_WRITE)
        user:send "loop.run(function() loop.await(event) end); return a[3]"
        owner("os.execute 'sleep 0.1'; " .. END_WRITE)
        assert.same({ true, 9 }, { user:receive() })
      end
    end)
  end

  it("lasts while the user has it, and says when its owner has ended", function()
    local owner <close> = partners.start()
    local user <close> = partners.start()
    user(OPEN_EVENT, owner(SHARE_EVENT))
    owner "event:close(); support.settle()"
    assert.is_true(user "return cuda.Stream():record(event):sync(10)")
    owner:finish "abruptly"
    for _, use in ipairs {
      "event:sync()",
      "cuda.Stream():wait(event)",
      "cuda.Stream():record(event)",
    } do
      user:refuses("the process that made the shared event has ended", use)
    end
  end)
end)

describe("#fake sharing between processes", function()
  for _, waiter in ipairs { "sync", "luv", "cqueues" } do
    it(
      ("ends a wait in %s for an owner that dies with its record queued"):format(waiter),
      function()
        local wait = "event:sync()"
        if waiter ~= "sync" then
          support.needs_module(waiter)
          wait =
            'local loop = require("spec.support.loops")[...](); loop.run(function() loop.await(event) end)'
        end
        local owner <close> = partners.start()
        local user <close> = partners.start()
        user(OPEN_EVENT, owner(SHARE_EVENT))
        owner "fake.hold(true); cuda.Stream():record(event)"
        user:send(wait, waiter)
        owner "os.execute 'sleep 0.2'"
        owner:finish "abruptly"
        support.contains(
          select(2, user:receive()),
          "the process that made the shared event has ended"
        )
      end
    )
  end

  it("leaves what is in use to the process when the owner's state closes", function()
    local owner <close> = partners.start()
    local user <close> = partners.start()
    user(OPEN, owner(SHARE))
    user(OPEN_EVENT, owner(SHARE_EVENT))
    owner:finish() -- the fake driver would abort on a free
    assert.equal("1 2 3", user(READ))
  end)

  it("finds the device by its UUID, and keeps its peers from the memory", function()
    local owner <close> = partners.start()
    local user <close> = partners.start()
    local blind <close> = partners.start { FAKE_DRIVER_DEVICES = "90" }
    local token, uuid =
      owner("cuda.Device(1):set_current();" .. SHARE), owner "return a.device.uuid"
    user(OPEN, token)
    assert.same({ 1, 3 }, { user "return a.device.ordinal, cuda.device_array(a)[3]" })
    user "cuda.Device(0):enable_access(a.device)"
    user:refuses("another process's", "a:fill(0, cuda.Stream())")
    local BORROWED = 'cuda.wrap(a:slice(2).ptr, "int32", 2):fill(0, cuda.Stream())'
    user:refuses("another process's", BORROWED)
    blind:refuses({ uuid, "CUDA_VISIBLE_DEVICES" }, OPEN, token)
  end)

  it("checks a token's size against the mapping", function()
    local owner <close> = partners.start()
    local user <close> = partners.start()
    local text = owner(SHARE):gsub(":12:0:int32:3:(.*):%x+$", ":4096:0:int32:1024:%1")
    local token = text .. ":" .. require("cuda.core").system.digest(text):sub(-12)
    user:refuses("claims 4096 bytes, and the shared memory ends after 512", OPEN, token)
    assert.equal(0, user "return support.settle().allocations")
  end)

  it("can open again after any call has failed or lacked memory, and leaks nothing", function()
    local owner <close> = partners.start()
    local user <close> = partners.start()
    local each_call = [[
      local array_token, event_token = ...
      local function use()
        local array <close> = cuda.open_array(array_token)
        local event <close> = cuda.open_event(event_token)
        assert(array[2] == 2 and event:done())
      end
      local function use_and_free()
        use()
        cuda.Device():trim()
      end
      local failing = require "spec.support.failing"
      failing.each_call("OUT_OF_MEMORY", use_and_free)
      return failing.each_call("UNKNOWN", use_and_free)]]
    assert.is_true(user(each_call, owner(SHARE), owner(SHARE_EVENT)) > 15)
  end)
end)

describe("#gpu two processes", function()
  it("share a fused result, and use it in array math, kernels and a graph", function()
    local owner <close> = partners.start()
    local user <close> = partners.start()
    local token = owner [[
      return cuda.fuse(function(x)
        a = cuda.keep(x * 2 + 1)
        return a:share()
      end)(cuda.range(1, 1000, { dtype = "int32" }))]]
    user(OPEN, token)
    assert.equal(1002000, user "return a:sum()")
    user [[
      local bump = cuda.kernel(function(x)
        local i = cuda.gpu.index()
        if i <= #x then x[i] = x[i] + 1 end
      end)
      bump({ threads = #a }, a)
      local stream = cuda.Stream()
      cuda.Device():sync()
      local graph = stream:capture(function() bump({ threads = #a }, a) end)
      a:close()
      graph:launch(stream)
      stream:sync()]]
    assert.equal(1004000, owner "return a:sum()")
  end)
end)
