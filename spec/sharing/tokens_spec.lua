-- What can be shared, and what a token must be. One process plays both parts.
local checked = require "spec.support.checked"
local cuda = require "cuda"
local failing = require "spec.support.failing"
local support = require "spec.support"
local system = require("cuda.core").system
local fake, ints, refuses = support.fake, support.device_ints, support.refuses

local WORDS = { format = 2, uuid = 4, handle = 6, size = 7, offset = 8, dtype = 9, shape = 10 }
WORDS.strides = 11

-- The token with other words, and a checksum that fits them.
local function rewritten(token, changes)
  local words = {}
  for word in token:gmatch "([^:]*):" do
    words[#words + 1] = word
  end
  for name, word in pairs(changes) do
    words[WORDS[name]] = word
  end
  local text = table.concat(words, ":")
  return text .. ":" .. system.digest(text):sub(-12)
end

describe("sharing without a GPU", function()
  it("refuses a host array, and what is no token", function()
    local array = cuda.host_array("int8", 1)
    refuses({ "this is a host array", "cuda.device_array(a)" }, array.share, array)
    assert.is_false(array.is_shared)
    refuses("open_array: expected a string, got nil", cuda.open_array)
    refuses("expected a token from array:share()", cuda.open_array, "")
    refuses("expected a token from event:share()", cuda.open_event, "\0\xff")
  end)
end)

describe("#device a token", function()
  it("is one short word that a shell leaves alone, and is the same each time", function()
    local array, event = cuda.device_array("float32", 3, 4), cuda.Event { shared = true }
    for _, subject in ipairs { array, event } do
      local token = subject:share()
      assert.matches("^[%w:,_-]+$", token)
      assert.is_true(#token < 256 and subject.is_shared, token)
      assert.equal(token, subject:share())
    end
  end)

  it("opens in the owner's own state, as a view", function()
    local array = ints { 1, 2, 3 }
    local token = array:share()
    local opened = cuda.open_array(token)
    support.slow_copy(array, ints { 4, 5, 6 })
    assert.same({ 4, 5, 6 }, opened:to_table())
    array:close()
    assert.equal(6, cuda.open_array(token)[3])
  end)

  it("keeps the dtype and layout of any view", function()
    local grid = cuda.device_array("int32", { { 1, 2, 3 }, { 4, 5, 6 } })
    for _, view in ipairs {
      grid:transpose(),
      grid[{ { -1, 1, -1 }, { 3, 1, -2 } }],
      grid[{ 2 }]:broadcast_to(2, 3),
      grid:view "uint16",
      grid[{ 2 }]:slice(4, 3),
      cuda.device_array("complex64", { shape = {} }),
      cuda.device_array("bool", 0, 5),
    } do
      local opened = cuda.open_array(view:share())
      assert.same(
        { view.dtype, view.shape, view.is_read_only, view:to_table() },
        { opened.dtype, opened.shape, opened.is_read_only, opened:to_table() }
      )
    end
  end)

  it("can be read-only, also when it is passed on", function()
    local array = ints { 1 }
    local opened = cuda.open_array(array:share { read_only = true })
    refuses("read-only", opened.fill, opened, 2)
    assert.is_true(cuda.open_array(opened:share { read_only = false }).is_read_only)
    assert.is_false(array.is_read_only)
    refuses("did you mean 'read_only'", array.share, array, { readonly = true })
  end)

  it("is opened with no options, and an event's is made with none", function()
    local array, event, options = ints { 1 }, cuda.Event { shared = true }, { read_only = true }
    refuses("open_array: unexpected extra argument", cuda.open_array, array:share(), options)
    refuses("open_event: unexpected extra argument", cuda.open_event, event:share(), options)
    refuses("share: unexpected extra argument", event.share, event, options)
  end)

  it("may have space around it, and nothing else", function()
    local array = ints { 7 }
    local token = array:share()
    for _, form in ipairs { "%s\n", "%s\r\n", " \t%s " } do
      assert.equal(7, cuda.open_array(form:format(token))[1])
    end
    refuses("added to", cuda.open_array, token .. "\n" .. token)
  end)

  it("is refused if it is cut or changed anywhere", function()
    local array = ints { 7 }
    local token = array:share()
    for at = 1, #token do
      local other = token:sub(at, at) == "0" and "1" or "0"
      refuses("token", cuda.open_array, token:sub(1, at - 1))
      refuses("token", cuda.open_array, token:sub(1, at - 1) .. other .. token:sub(at + 1))
    end
  end)

  it("is refused if it reaches outside the memory, whatever its checksum", function()
    local array = ints { 1, 2, 3, 4 }
    local token = array:share()
    assert.equal(4, cuda.open_array(rewritten(token, { shape = 2, strides = 3 }))[2])
    for _, case in ipairs {
      { "does not fit the 16 bytes", { shape = 5 } },
      { "does not fit", { offset = 4 } },
      { "does not fit", { offset = 1, shape = 1 } },
      { "does not fit", { strides = -1 } },
      { "does not fit", { dtype = "int64" } },
      { "does not fit", { strides = math.maxinteger } },
      { "does not fit", { shape = 2, strides = math.mininteger } },
      { "offset: expected an integer from 0 to 16", { offset = 20, shape = 0 } },
      { "overflows", { shape = math.maxinteger, strides = 0 } },
      { "expected an integer", { shape = ("9"):rep(30) } },
      { "expected an integer", { strides = "--" } },
      { "2 extents and 1 strides", { shape = "2,2" } },
      { "dimensions", { shape = ("1,"):rep(100) } },
      { "does not describe the array", { size = 4096, shape = 1024 } },
      { "dtype", { dtype = "int33" } },
      { "handle has 1 bytes", { handle = "00" } },
      { "malformed", { size = "" } },
      { "another version", { format = 2 } },
      { "device 00-11, which this process cannot see", { uuid = "00-11" } },
    } do
      refuses(case[1], cuda.open_array, rewritten(token, case[2]))
    end
  end)

  it("is for an array or for an event", function()
    local array, event = ints { 1 }, cuda.Event { shared = true }
    refuses("use cuda.open_array", cuda.open_event, array:share())
    refuses("use cuda.open_event", cuda.open_array, event:share())
  end)

  it("dies with what it names, though the memory serves a new shared array", function()
    local array, event = ints { 1 }, cuda.Event { shared = true }
    local array_token, event_token = array:share(), event:share()
    array:close()
    event:close()
    support.settle()
    local successor = ints { 2 }
    assert.not_equal(array_token, successor:share())
    refuses("the array is no longer shared", cuda.open_array, array_token)
    refuses("the event is no longer shared", cuda.open_event, event_token)
    refuses("closed", array.share, array)
    refuses("closed", event.share, event)
  end)

  it("gives an array that a scope closes", function()
    local array, opened = ints { 1 }, nil
    cuda.scope(function()
      opened = cuda.open_array(array:share())
    end)
    assert.same({ true, false }, { opened.closed, array.closed })
  end)
end)

describe("#device share", function()
  it("refuses memory that is not on the device, or not the module's own", function()
    for _, kind in ipairs { "pinned", "managed" } do
      local array = support.ints(kind, { 1 })
      refuses(("this is a %s array"):format(kind), array.share, array)
    end
    local array = ints { 1 }
    local program = cuda.Program "__device__ int counter[2]; __global__ void k() { counter[0]++; }"
    for _, borrowed in ipairs {
      cuda.wrap(array.ptr, "int32", 1),
      cuda.from_dlpack(array:to_dlpack()),
      program:variable "counter",
    } do
      refuses({ "borrowed", "a:clone()" }, borrowed.share, borrowed)
    end
  end)

  it("raises a failed check that the array's contents come from", function()
    local target = checked.int()
    checked.store(nil, target, checked.int(-1))
    refuses(checked.POISONED, target.share, target)
    assert.is_false(target.is_shared)
  end)

  it("is refused in a capture, as are opening and shared events", function()
    local array, event, stream = ints { 1 }, cuda.Event { shared = true }, cuda.Stream()
    local array_token, event_token = array:share(), event:share()
    stream:capture(function()
      refuses("share an array during a graph capture", array.share, array)
      refuses("graph capture", cuda.open_array, array_token)
      refuses("graph capture", cuda.open_event, event_token)
      refuses("graph capture", cuda.Event, { shared = true })
      refuses("use a shared event during a graph capture", stream.record, stream, event)
      refuses("use a shared event during a graph capture", stream.wait, stream, event)
      refuses("use a shared event during a graph capture", event.done, event)
    end)
  end)
end)

describe("#fake share", function()
  it("leaves the memory to the pool when nobody has opened it", function()
    local array = cuda.device_array("int8", 12345)
    local address = array.address
    array:share()
    array:close()
    assert.equal(address, cuda.device_array("int8", 12345).address)
  end)

  it("can be tried again after any call has failed, and leaks nothing", function()
    local function share_both()
      local array <close> = cuda.device_array("int8", 4)
      local event <close> = cuda.Event { shared = true }
      local stream <close> = cuda.Stream()
      array:share()
      stream:record(event)
      stream:wait(cuda.open_event(event:share()))
      event:sync()
    end
    assert.is_true(failing.each_call("UNKNOWN", share_both) > 20)
  end)

  it("makes room and tries again when memory is lacking", function()
    local array = ints { 3 }
    fake.fail(1, support.RESULT.OUT_OF_MEMORY, "cuIpcGetMemHandle")
    assert.equal(3, cuda.open_array(array:share())[1])
    assert.equal(0, fake.fail(0))
  end)
end)
