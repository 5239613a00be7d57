-- Making, borrowing and freeing streams that are confined to some multiprocessors.
local checked = require "spec.support.checked"
local cuda = require "cuda"
local host = require "host"
local support = require "spec.support"
local tables = require "cuda.support.tables"
local contains, fake, refuses = support.contains, support.fake, support.refuses

local function counts_of(...)
  return tables.map({ ... }, function(stream)
    return stream.multiprocessors
  end)
end

local function all_multiprocessors()
  return cuda.Device().properties.multiprocessor_count
end

describe("a count of multiprocessors", function()
  it("is checked before any device is asked", function()
    for _, count in ipairs { 0, -8, 8.5, "8", "rest", true } do
      refuses(
        "Stream: multiprocessors: expected an integer",
        cuda.Stream,
        { multiprocessors = count }
      )
    end
    local split = cuda.Stream.split
    refuses("Stream.split: counts: expected a list", split, 16)
    refuses("counts[2]: expected an integer", split, { 8, "all" })
    refuses("at least one count", split, {})
    refuses('"rest" must come last, and it is number 1 of 2', split, { "rest", 8 })
    refuses("unknown option 'multiprocessors'", split, { 8 }, { multiprocessors = 8 })
  end)
end)

describe("#device a confined stream", function()
  it("has exactly the multiprocessors that it asked for, and says so", function()
    for _, count in ipairs { 8, 16, 40 } do
      local stream <close> = cuda.Stream { multiprocessors = count, priority = -1 }
      assert.equal(count, stream.multiprocessors)
      assert.equal(cuda.Device(), stream.device)
      contains(stream, (" on %d multiprocessors of device 0"):format(count))
    end
  end)

  it("is an ordinary one if it asks for all", function()
    local all = all_multiprocessors()
    local streams =
      { cuda.Stream(), cuda.Stream { multiprocessors = all }, cuda.Stream.split { "rest" } }
    assert.same({ all, all, all }, counts_of(table.unpack(streams)))
    contains(streams[2], " on device 0")
  end)

  it("shares out the whole device with its siblings", function()
    local all = all_multiprocessors()
    assert.same({ 8, 24, all - 32 }, counts_of(cuda.Stream.split { 8, 24, "rest" }))
    assert.same({ 16, 8 }, counts_of(cuda.Stream.split({ 16, 8 }, { priority = -2 })))
  end)

  it("cannot be made during a capture, which goes on", function()
    local x = support.ints("device", { 0 })
    local graph = cuda.Stream():capture(function()
      refuses("cannot make a confined stream during a graph capture", cuda.Stream.split, { 8 })
      x:fill(2)
    end)
    graph:launch()
    assert.equal(2, x[1])
  end)

  it("is never rounded", function()
    refuses(
      { "cannot have exactly 20 multiprocessors: ask for 16 or 24", "groups of 8" },
      cuda.Stream,
      { multiprocessors = 20 }
    )
    refuses("exactly 1 multiprocessor: ask for 8,", cuda.Stream.split, { 8, 1 })
    refuses("are too many", cuda.Stream, { multiprocessors = math.maxinteger })
  end)

  it("orders its work with other streams', and times it", function()
    local first, second = cuda.Stream.split { 8, 8 }
    local plain, source = cuda.Stream(), support.ints("device", { 1, 2, 3 })
    local a, b, c =
      source:clone():fill(0), source:clone():fill(0), support.ints("pinned", { 0, 0, 0 })
    local start = first:record()
    support.slow_copy(a, source, first)
    second:wait(first)
    b:copy_from(a, second)
    local finish = second:record()
    plain:wait(finish)
    c:copy_from(b, plain)
    assert.same({ 1, 2, 3 }, c:to_table())
    assert.is_true(finish - start > 0)
  end)

  it("raises a failed check", function()
    local stream <close> = cuda.Stream { multiprocessors = 8 }
    checked.store(stream, checked.int(), checked.int(-1))
    checked.sync_raises(stream)
  end)

  it("leaves its events and graphs usable once it is freed", function()
    local stream, x = cuda.Stream { multiprocessors = 24 }, support.ints("device", { 0 })
    local five = support.ints("device", { 5 })
    local graph = stream:capture(function()
      support.slow_copy(x, five, nil, 1)
    end)
    local event = stream:record()
    stream:close()
    refuses("closed", counts_of, stream)
    support.settle()
    graph:launch()
    assert.same({ true, 5 }, { event:sync(10), x[1] })
  end)

  it("is still confined when it is borrowed", function()
    local stream <close> = cuda.Stream { multiprocessors = 16 }
    for _, borrow in ipairs { cuda.Stream.from_handle, host.pushstream } do
      local borrowed <close> = borrow(stream.handle)
      assert.equal(16, borrowed.multiprocessors)
      assert.equal(7, support.ints("device", { 0 }):fill(7, borrowed)[1])
    end
  end)

  it("can be borrowed by a Lua state that did not make it", function()
    local stream <close> = cuda.Stream { multiprocessors = 16 }
    local function borrow(count, handle)
      local other = require "cuda"
      local borrowed = other.Stream.from_handle(handle)
      assert(borrowed.multiprocessors == count, borrowed.multiprocessors)
      assert(other.device_array("int32", 1):fill(7, borrowed)[1] == 7)
    end
    host.run(string.dump(borrow), 16, stream.handle)
    assert.equal(3, support.ints("device", { 0 }):fill(3, stream)[1])
  end)
end)

describe("#fake a confined stream", function()
  local function problem_of(source, environment)
    return (support.run(("print(select(2, pcall(%s)))"):format(source), environment))
  end

  it("says how many multiprocessors are left", function()
    refuses(
      "Stream: 128 multiprocessors are too many: at most 120 can be had, as device 0 gives out "
        .. "multiprocessors in 15 groups of 8",
      cuda.Stream,
      { multiprocessors = 128 }
    )
    refuses("at most 56 can be had after the first 64", cuda.Stream.split, { 64, 64 })
    refuses("none is left after the first 120", cuda.Stream.split, { 120, "rest" })
    assert.same({ 112, 20 }, counts_of(cuda.Stream.split { 112, "rest" }))
  end)

  it("follows the groups of the current device", function()
    local output = support.run(
      [[
        cuda.Device(1):set_current()
        local a, b = cuda.Stream.split { 4, "rest" }
        print(a.multiprocessors, b.multiprocessors, a.device.ordinal)
        print(select(2, pcall(cuda.Stream.split, { 128, 4, "rest" })))
        cuda.Device(0):set_current()
        print(cuda.Stream.from_handle(a.handle).device.ordinal)]],
      { FAKE_DRIVER_DEVICES = "90 86" }
    )
    contains(output, "4\t128\t1\n", "none is left after the first 132", "of 4\n1\n")
  end)

  it("shares one green context with all streams of its part", function()
    cuda.Stream.split { 48, "rest" }
    local before, made = support.settle(), fake.calls "cuGreenCtxCreate"
    for priority = -3, 0 do
      cuda.Stream { multiprocessors = 48, priority = priority }
      cuda.Stream.split { 48 }
      cuda.Stream.split { 48, "rest" }
    end
    assert.same(before, support.settle())
    assert.equal(made, fake.calls "cuGreenCtxCreate")
  end)

  it("has its green context destroyed with the Lua state, after its work", function()
    local function leave_work()
      local other = require "cuda"
      for _, stream in ipairs { other.Stream.split { 8, 8, "rest" } } do
        other.device_array("int32", 1):fill(1, stream)
      end
    end
    local before, destroyed = support.settle(), fake.calls "cuGreenCtxDestroy"
    host.run(string.dump(leave_work))
    assert.equal(destroyed + 3, fake.calls "cuGreenCtxDestroy")
    assert.same(before, fake.live())
  end)

  it("survives the failure of each call to the driver in turn", function()
    local function fail_call(number)
      local other, control = require "cuda", require("spec.support").fake
      other.Stream():sync()
      control.fail(number)
      local made, problem = pcall(other.Stream.split, { 8, "rest" })
      local was_reached = control.fail(0) == 0
      assert(made or problem:find "CUDA_ERROR_UNKNOWN", problem)
      assert(select(2, other.Stream.split { 8, "rest" }).multiprocessors == 124)
      assert(was_reached, "no call is left")
    end
    local function green_contexts()
      return fake.calls "cuGreenCtxCreate" - fake.calls "cuGreenCtxDestroy"
    end
    local before, green_before, number, passed, problem =
      support.settle(), green_contexts(), 0, true, nil
    while passed do
      number = number + 1
      passed, problem = pcall(host.run, string.dump(fail_call), number)
    end
    contains(problem, "no call is left")
    assert.is_true(number > 13)
    assert.same(before, fake.live())
    assert.equal(green_before + 2, green_contexts()) -- the two calls to create one that failed
  end)

  it("is tried again when memory has run out", function()
    fake.fail(1, support.RESULT.OUT_OF_MEMORY, "cuGreenCtxCreate")
    assert.equal(104, cuda.Stream({ multiprocessors = 104 }).multiprocessors)
    assert.equal(0, fake.fail(0))
  end)

  it("names the version that an old driver lacks", function()
    local MAKE = "cuda.Stream, { multiprocessors = 16 }"
    contains(
      problem_of(MAKE, { FAKE_DRIVER_VERSION = "12040" }),
      "needs a driver for CUDA 12.5 or later, and this one is for CUDA 12.4"
    )
    for name, version in pairs { cuGreenCtxStreamCreate = "12.5", cuGreenCtxCreate = "12.4" } do
      contains(problem_of(MAKE, { FAKE_DRIVER_LACKS = name }), name, "CUDA " .. version)
    end
  end)

  it("is borrowed from a driver that does not tell its context or its device", function()
    contains(
      problem_of(
        "cuda.Stream.from_handle, cuda.Stream({ multiprocessors = 16 }).handle",
        { FAKE_DRIVER_VERSION = "12050", FAKE_DRIVER_LACKS = "cuStreamGetDevice" }
      ),
      "on 16 multiprocessors"
    )
  end)
end)
