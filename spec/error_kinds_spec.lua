local cuda = require "cuda"
local support = require "spec.support"
local SM_90 = support.SM_90

-- However the error is caught.
local function assert_kind(kind, action, ...)
  local arguments = table.pack(...)
  local function call()
    action(table.unpack(arguments, 1, arguments.n))
  end
  for _, outcome in ipairs {
    { pcall(call) },
    { xpcall(call, debug.traceback) },
    { pcall(function()
      coroutine.wrap(call)()
    end) },
  } do
    assert.is_false(outcome[1])
    assert.is_string(outcome[2])
    assert.equal(kind, cuda.error_kind(outcome[2]), outcome[2])
  end
end

describe("cuda.error_kind", function()
  it("knows a bad argument, whether C or Lua found it", function()
    assert_kind("argument", cuda.host_array, "float33", 1)
    assert_kind("argument", cuda.ceil_div, 1, 0)
    assert_kind("argument", cuda.kernel, "__global__ void f() {}", "g", SM_90)
  end)

  it("knows a failure to compile or to link", function()
    assert_kind("compile", cuda.Program, "__global__ void f() { oops; }", SM_90)
    local caller = cuda.Program(
      "extern __device__ void absent(); __global__ void f() { absent(); }",
      { arch = "sm_90", relocatable_device_code = true }
    )
    assert_kind("compile", cuda.link, { caller })
  end)

  it("#device knows a launch that passes a limit", function()
    local kernel = cuda.kernel "__global__ void f() {}"
    assert_kind("launch", kernel, { grid = 1, block = 2048 })
    assert_kind("launch", kernel, { grid = 1, block = 1, cluster = 32 })
    assert_kind("launch", cuda.tune, { 2048 }, function(block)
      kernel { grid = 1, block = block }
    end)
  end)

  it("#device knows that memory is out", function()
    assert_kind("out_of_memory", cuda.device_array, "int8", 1 << 44)
  end)

  it("#fake knows a lost device", function()
    local output = support.run [[
      local a = cuda.device_array("int32", 4)
      fake.fault(support.RESULT.ILLEGAL_ADDRESS)
      print(cuda.error_kind(select(2, pcall(a.to_table, a))))
      print(cuda.error_kind(select(2, xpcall(a.to_table, debug.traceback, a))))
      print(cuda.error_kind(select(2, pcall(coroutine.wrap(a.to_table), a))))]]
    assert.equal(("device_lost\n"):rep(3), output)
  end)

  -- In a coroutine, because the interpreter raises its own error as soon as the main one goes on.
  it("#fake knows a wait that Ctrl-C ended", function()
    local output = support.run [[
      local kernel = cuda.kernel "__global__ void f() {}"
      kernel(support.ONE)
      local _ <close> = support.hold()
      kernel(support.ONE)
      pcall(coroutine.wrap(function()
        local stream = cuda.Device().default_stream
        os.execute "(sleep 0.5; kill -INT $PPID) &"
        print(cuda.error_kind(select(2, xpcall(stream.sync, debug.traceback, stream, 30))))
      end))]]
    assert.equal("interrupted\n", output)
  end)

  it("gives none for a file that is missing, damaged or cannot be written", function()
    local folder <close> = support.folder()
    local array = cuda.host_array("int8", 1)
    assert_kind(nil, cuda.load_npy, folder.path .. "/absent.npy")
    assert_kind(nil, cuda.load_npy, folder:write("text.npy", "some words"))
    assert_kind(nil, array.save_npy, array, folder.path .. "/absent/a.npy")
    assert_kind(nil, cuda.Program.from_file, folder.path .. "/absent.cu")
    assert_kind(nil, cuda.Program.from_file, folder:write("text.cubin", ("words "):rep(20)))
  end)

  it("gives none for a missing toolkit or driver", function()
    local folder <close> = support.folder()
    local output = support.run(
      [[
      for _, options in ipairs { support.SM_90, {} } do
        local ok, problem = pcall(cuda.Program, "", options)
        print(ok, cuda.error_kind(problem))
      end]],
      { CUDA_PATH = folder.path, LUA_CUDA_DRIVER = "/nowhere/libcuda.so.1" }
    )
    assert.equal(("false\tnil\n"):rep(2), output)
  end)

  it("gives none for a user's own errors, or for what is no string", function()
    assert_kind(nil, error, "out of memory in my own launch")
    for _, value in ipairs { {}, 7, false, print, "" } do
      assert.is_nil(cuda.error_kind(value))
    end
    assert.is_nil(cuda.error_kind(nil))
  end)

  it("remembers the last 2,048 distinct messages", function()
    for round = 1, 3 do
      local _, first = pcall(cuda.has, ("first of round %d"):format(round))
      for i = 2, 2048 do
        pcall(cuda.ceil_div, -(10000 * round + i), 1)
      end
      assert.equal("argument", cuda.error_kind(first))
    end
  end)
end)

describe("#device a user's error in a capture", function()
  it("passes unchanged, whatever it says", function()
    local stream <close> = cuda.Stream()
    local ok, problem = pcall(stream.capture, stream, function()
      error("my attempt to yield a result failed", 0)
    end)
    assert.same({ false, "my attempt to yield a result failed" }, { ok, problem })
    assert.is_nil(cuda.error_kind(problem))
  end)
end)
