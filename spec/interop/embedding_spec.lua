local cuda = require "cuda"
local files = require "cuda.support.files"
local support = require "spec.support"
local fake, refuses = support.fake, support.refuses
local host = assert(package.loadlib(support.build .. "/host.so", "luaopen_host"))()

local HOSTS = "spec/support/hosts/"

local function passes(scenario, environment)
  local words = { support.build .. "/host", HOSTS .. "scenarios.lua", scenario }
  assert.equal("passed\n", (support.succeeds(words, support.environment(environment))))
end

describe("a host with no driver", function()
  it("is told to load the module first", function()
    passes "not_loaded"
  end)

  it("can fail each allocation of loading the module in turn", function()
    passes "failing_load"
  end)

  it("reads a host array, and has its type checked", function()
    local array = cuda.host_array("int32", { { 1, 2, 3 }, { 4, 5, 6 } })
    local description = "host int32, device -1, rank 2, last extent 3, 12 bytes"
    assert.same({ 15, description }, { host.sum(array:slice(2)) })
    refuses("argument #1: expected an int32 array, got uint32", host.sum, array:view "uint32")
    refuses("argument #1: expected a cuda.Array, got nil", host.sum)
    array:close()
    refuses("closed", host.sum, array)
  end)

  it("finds in the manual the example that the specs run", function()
    local manual = files.read "docs/embedding.md"
    support.contains(manual, files.read(HOSTS .. "frames.c"), (files.read(HOSTS .. "frames.lua")))
  end)
end)

describe("#fake a host with communicators", function()
  it("uses them on several threads, loses ranks, closes their states, and forks", function()
    passes "keepers"
  end)
end)

describe("#device a host", function()
  for _, case in ipairs {
    { "threads", "runs eight states on eight threads" },
    { "cycles", "opens and closes a thousand states with flat memory" },
    { "own_context", "keeps its own context current" },
    { "destroyed_stream", "destroys a borrowed stream before the state closes" },
    { "failing_work", "can fail each allocation of a piece of work in turn" },
    { "fork", "forks before the first device call, and is refused after it" },
    { "fork_after_polling", "forks after polling a host array's event, and the child is woken" },
    { "waiters", "closes states whose events it polls, and is woken" },
    { "sharers", "shares arrays and events among threads that close them at any time" },
    { "deleters", "calls DLPack deleters on other threads, before and after lua_close" },
  } do
    it(case[2], function()
      passes(case[1])
    end)
  end

  it("sets a locale with a decimal comma", function()
    if not (support.has_program "localedef" and files.read "/usr/share/i18n/locales/de_DE") then
      support.skip "needs the sources of the de_DE locale"
    end
    local folder <close> = support.folder()
    support.succeeds { "localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder.path .. "/de_DE" }
    passes("decimal_comma", { LOCPATH = folder.path })
    local source = [[assert(os.setlocale "de_DE")
      cuda.host_array("float32", { 1 / 4, 3 / 2 }):show()
      print(require("cuda.testing.comparison").array_equal({ 1 / 4 }, { 3 / 2 }))]]
    local output = support.run(source, { LOCPATH = folder.path })
    support.contains(output, "from 0.25 to 1.5", "[1] expected 0.25, got 1.5 (off by 1.25)")
  end)

  it("launches from coroutines that yield with work in flight", function()
    local workers, results = {}, {}
    for i = 1, 4 do
      workers[i] = coroutine.wrap(function()
        local target = cuda.device_array("int32", 1)
        support.slow_copy(target, cuda.pinned_array("int32", { i }), cuda.Stream(), 1)
        coroutine.yield()
        results[i] = host.sum(cuda.pinned_array(target))
      end)
      workers[i]()
    end
    for i = 4, 1, -1 do
      workers[i]()
    end
    assert.same({ 1, 2, 3, 4 }, results)
  end)
end)

describe("#device borrowed memory", function()
  for _, kind in ipairs { "device", "pinned", "managed" } do
    it("is known as " .. kind .. " memory, and shared with its owner", function()
      local owner = cuda[kind .. "_array"]("int32", { 1, 2, 3, 4, 5, 6 })
      local array = cuda.wrap(owner:slice(3).ptr, "int32", 2, 2)
      assert.same({ kind, 0 }, { array.kind, array.device.ordinal })
      assert.same({ { 3, 4 }, { 5, 6 } }, array:to_table())
      array:set(2, 1, 9)
      assert.equal(9, owner[5])
    end)
  end

  it("closes its views when it is closed, and not when it is collected", function()
    local owner = cuda.pinned_array("int32", { 1, 2 })
    local orphan = cuda.wrap(owner.ptr, "int32", 2):slice(2)
    local array = cuda.wrap(owner.ptr, "int32", 2)
    local view = array:slice(2)
    array:close()
    support.collect()
    refuses("borrowed memory", view.to_table, view)
    assert.same({ 2, 2 }, { orphan[1], owner[2] })
  end)

  it("stops a graph that uses it, for good, once it is closed", function()
    local owner = cuda.pinned_array("int32", 2)
    local array = cuda.wrap(owner.ptr, "int32", 2)
    local graph = cuda.Stream():capture(function()
      array:fill(7)
    end)
    graph:launch()
    assert.equal(7, array[2])
    array:close()
    for _ = 1, 2 do
      refuses("the memory was borrowed", graph.launch, graph)
    end
    owner:close()
  end)

  it("is refused unless it is CUDA memory that holds the array", function()
    host.use_primary_context()
    local memory, pageable = host.allocate(1 << 21), cuda.host_array("int32", 4)
    assert.equal(1 << 19, #cuda.wrap(memory, "int32", 1 << 19))
    refuses("the allocation ends after 2097152", cuda.wrap, memory, "int32", (1 << 19) + 1)
    refuses("not device, pinned or managed memory", cuda.wrap, pageable.ptr, "int32", 4)
    refuses("not aligned for int32", cuda.wrap, pageable:view("int8"):slice(2).ptr, "int32", 1)
    refuses("the address is null", cuda.wrap, cuda.null, "int32", 1)
    refuses("expected a light userdata", cuda.wrap, pageable.address, "int32", 1)
    refuses("negative dimension", host.pusharray, memory, "int32", -1, 1)
    refuses("did you mean 'int32'", host.pusharray, memory, "int33", 1, 1)
    assert.same({}, cuda.wrap(cuda.null, "int32", 0):to_table())
    host.free(memory)
  end)

  it("is released once, after its views and the work on them", function()
    host.use_primary_context()
    support.settle()
    local memory, before = host.allocate(16), host.releases()
    refuses("the allocation ends", host.pusharray, memory, "int32", 1 << 30, 2, true)
    local array = host.pusharray(memory, "int32", 2, 2, true)
    local view, source = array:slice(2), cuda.pinned_array("int32", { 1, 2 })
    array:close()
    support.settle()
    do
      local _ <close> = support.hold()
      support.slow_copy(view, source, nil, 200)
      view:close()
      cuda.Stream():close()
      assert.equal(before, host.releases())
    end
    support.settle()
    assert.equal(before + 1, host.releases())
    host.free(memory)
  end)
end)

describe("#device the host's own work", function()
  it("waits for a kernel before it reads", function()
    local array = cuda.pinned_array("int32", 2)
    support.slow_copy(array, cuda.pinned_array("int32", { 20, 22 }))
    assert.equal(42, (host.sum(array)))
  end)

  it("is waited for on any stream, and cheaply once committed", function()
    host.use_primary_context()
    local handle = host.new_stream()
    local borrowed = host.pushstream(handle)
    assert.equal(handle, borrowed.handle)
    for _, stream in ipairs { cuda.Stream(), borrowed, cuda.Stream.from_handle(cuda.null) } do
      for _, commits in ipairs { false, true } do
        local array = cuda.device_array("int8", 1 << 20)
        local device_waits = fake and fake.calls "cuCtxSynchronize"
        host.set_bytes(array, stream, 7, commits)
        assert.equal(7, array[#array])
        if fake and commits then
          assert.equal(device_waits, fake.calls "cuCtxSynchronize")
        end
      end
    end
    borrowed:close()
    host.destroy_stream(handle)
  end)

  it("is captured in a graph", function()
    host.use_primary_context()
    local stream, array = cuda.Stream(), cuda.device_array("int8", 4)
    local graph = stream:capture(function()
      host.set_bytes(array, stream, 7, true)
    end)
    assert.equal(0, array[1])
    graph:launch(stream)
    assert.equal(7, array[1])
  end)

  it("is refused a host array, or what is no stream", function()
    refuses("cannot use a host array", host.set_bytes, cuda.host_array("int8", 1), cuda.Stream(), 0)
    refuses("argument #2: expected a cuda.Stream", host.set_bytes, cuda.pinned_array("int8", 1), 3)
    refuses("expected a light userdata", cuda.Stream.from_handle, 0)
  end)
end)

describe("#gpu the manual's host", function()
  it("has a script run a cluster kernel on its buffer and stream", function()
    local program = support.build .. "/frames"
    if not files.read(program) then
      support.skip "needs a toolkit with libcudart and its headers"
    end
    local output = support.succeeds({ program, HOSTS .. "frames.lua" }, support.environment())
    assert.equal("frame 1: 101\nframe 2: 103\nframe 3: 206\n", output)
  end)
end)
