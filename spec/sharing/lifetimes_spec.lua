-- Sharing with Lua states that close, with threads and with forks.
local partners = require "spec.support.partners"
local support = require "spec.support"

local OPEN = "a, event = cuda.open_array((...)), cuda.open_event(select(2, ...))"
local SHARE = [[
  a, event = support.ints("device", { 1, 2, 3 }), cuda.Event { shared = true }
  return a:share(), event:share()]]
local CLOSE = "a:close(); event:close(); support.settle()"

describe("#fake an owner's Lua state that closes", function()
  local LIVE = "local live = support.settle(); return live.allocations, live.events"

  local function check_after(last_step)
    local owner <close> = partners.start()
    local user <close> = partners.start()
    local allocations, events = owner("cuda.Device():sync();" .. LIVE)
    local tokens
    do
      local _ <close> = owner:inner_state()
      tokens = { owner(SHARE) }
      user(OPEN, table.unpack(tokens))
      owner(last_step)
    end
    assert.same({ allocations + 1, events + 1 }, { owner(LIVE) })
    assert.same({ 3, true }, { user "return a[3], cuda.Stream():record(event):sync(10)" })
    user:refuses("no longer shared", OPEN, table.unpack(tokens))
    user(CLOSE)
    assert.same({ allocations, events }, { owner(LIVE) })
  end

  it("leaves what is in use, for another of its process to free afterwards", function()
    check_after "return"
  end)

  it("does so too with an array that Lua never finalizes", function()
    check_after "support.last = setmetatable({}, { __gc = function() a:slice(1) end })"
  end)
end)

describe("#device a process", function()
  it("does not hold the owner's memory after it has failed to open it", function()
    local owner <close> = partners.start()
    local user <close> = partners.start()
    local late <close> = partners.start()
    local tokens = { owner(SHARE) }
    user(OPEN, table.unpack(tokens))
    local address = owner "local address = a.address; a:close(); return address"
    late:refuses("no longer shared", OPEN, table.unpack(tokens))
    user(CLOSE)
    assert.equal(
      address,
      owner 'cuda.Device():sync(); return cuda.device_array("int32", 3).address'
    )
  end)
end)

describe("#fake a forked child", function()
  it("does not keep its parent's tokens alive", function()
    local parent <close> = partners.start()
    local user <close> = partners.start()
    local folder <close> = support.folder()
    local pipe = folder.path .. "/pipe"
    support.succeeds { "mkfifo", pipe }
    local tokens = { parent(SHARE) }
    parent:send(
      [[
      local pipe = ...
      require("host").in_child(function()
        local function parent() return io.open("/proc/self/stat"):read("a"):match "%) . (%d+)" end
        local first = parent()
        os.execute("kill -KILL " .. first)
        repeat until parent() ~= first
        io.write("reply true\n"):flush()
        io.open(pipe):read "a"
        os.exit(true)
      end)]],
      pipe
    )
    assert(parent:receive())
    local holder <close> = assert(io.open(pipe, "w"))
    user:refuses("no longer shared", OPEN, table.unpack(tokens))
    holder:close()
    pcall(parent.finish, parent) -- it was killed
  end)
end)
