local cuda = require "cuda"
local support = require "spec.support"
local fake, refuses, slow_copy, contains =
  support.fake, support.refuses, support.slow_copy, support.contains

local MiB = 1 << 20

describe("#device memory with work in flight", function()
  local DROPS = {
    closed = function(holder)
      holder[1]:close()
    end,
    collected = function(holder)
      holder[1] = nil
      support.collect()
    end,
  }

  for how, drop in pairs(DROPS) do
    for _, kind in ipairs { "pinned", "device", "managed" } do
      local new = cuda[kind .. "_array"]

      it(("is not handed out again when a %s source is %s"):format(kind, how), function()
        local holder, stream = { new("int32", { 7 }) }, cuda.Stream()
        local by_kernel, by_copy = cuda.pinned_array("int32", 1), cuda.device_array("int32", 1)
        slow_copy(by_kernel, holder[1], stream, 100)
        by_copy:copy_from(holder[1], stream)
        drop(holder)
        for _ = 1, 4 do
          new("int32", { -1 })
        end
        assert.same({ 7, 7 }, { by_kernel[1], by_copy[1] })
      end)

      it(("is not handed out again when a %s target is %s"):format(kind, how), function()
        local holder, stream = { new("int32", 1) }, cuda.Stream()
        slow_copy(holder[1], cuda.pinned_array("int32", { 7 }), stream, 100)
        drop(holder)
        local successor = new("int32", { 1 })
        stream:sync()
        assert.equal(1, successor[1])
      end)
    end
  end

  it("waits for the slowest of several streams, even closed ones", function()
    local source, results = cuda.device_array("int32", { 7 }), {}
    for i = 1, 3 do
      local stream <close> = cuda.Stream()
      results[i] = cuda.pinned_array("int32", 1)
      slow_copy(results[i], source, stream, 30 * i)
    end
    source:close()
    assert.equal(7, results[1][1])
    cuda.device_array("int32", { -1 })
    assert.same({ 7, 7 }, { results[3][1], results[2][1] })
  end)

  it("is reused once the work is done", function()
    support.settle()
    local array = cuda.device_array("uint8", 3000)
    local address = array:fill(1, cuda.Device().default_stream).address
    array:close()
    cuda.Device():sync()
    assert.equal(address, cuda.device_array("uint8", 3000).address)
  end)

  it("is waited for when the state closes", function()
    local _, result = support.run [[
      local source, target = cuda.pinned_array("int32", { 1 }), cuda.device_array("int32", 1)
      local stream = cuda.Stream()
      stream:capture(function() support.slow_copy(target, source, nil, 100) end):launch(stream)
      support.slow_copy(cuda.managed_array("int32", 1), source, nil, 100)
      stream:capture(function() target:fill(1); os.exit(0, true) end)]]
    assert.equal("", result.output)
  end)
end)

describe("#fake closing", function()
  it("the state frees everything, and later finalizers get an error", function()
    local script = [[
      local fake = package.loadlib(os.getenv "LUA_CUDA_DRIVER", "luaopen_fake_driver")()
      local cuda, array
      last = setmetatable({}, { __gc = function()
        local live = fake.live()
        print(live.allocations + live.streams + live.events + live.graphs + live.modules, fake.queued())
        print(pcall(cuda.host_array, "int8", 1))
        print(pcall(array.fill, array, 1))
      end })
      cuda = require "cuda"
      array = cuda.pinned_array("int32", 1)
      local kernel = cuda.kernel "__global__ void k(int *) {}"
      graph = cuda.Stream():capture(function() kernel({ grid = 1, block = 1 }, array) end)
      graph:launch()
      -- Lua never finalizes what a finalizer makes during the close.
      late = setmetatable({}, { __gc = function()
        kernel({ grid = 1, block = 1 }, cuda.device_array("int32", 1))
        cuda.Stream():record()
      end })]]
    contains(
      support.succeeds({ support.lua, "-W", "-e", script }, support.environment()),
      "0\t0\n",
      "state is closing",
      "cuda.Array is closed"
    )
  end)

  it("and collecting never call the driver", function()
    local objects = {
      cuda.pinned_array("int8", 1),
      cuda.device_array("int8", 1),
      cuda.managed_array("int8", 1),
      cuda.Stream(),
      cuda.Event(),
    }
    slow_copy(objects[3], objects[1], objects[4])
    local calls = fake.calls()
    objects[1]:close()
    table.move({}, 1, #objects, 1, objects)
    support.collect()
    assert.equal(calls, fake.calls())
  end)

  it("leaves the frees that block until the GPU is idle", function()
    local before, busy = support.settle(), cuda.pinned_array("int8", 1)
    local blocked = fake.blocking_frees()
    slow_copy(busy, busy)
    do
      local _ <close> = support.hold()
      cuda.managed_array("int8", 1):close()
      cuda.Stream():close()
      cuda.device_array("int8", 1):close()
    end
    cuda.Device():sync()
    assert.same(
      { blocked, before.allocations + 2 },
      { fake.blocking_frees(), fake.live().allocations }
    )
  end)
end)

describe("#fake the pools", function()
  local function limited_to(bytes)
    local old = fake.set_capacity(support.settle().bytes + bytes)
    return setmetatable({}, {
      __close = function()
        fake.set_capacity(old)
      end,
    })
  end

  it("serve a warm allocation with no driver call", function()
    for _, new in ipairs { cuda.pinned_array, cuda.device_array } do
      new("uint8", 4096):close()
      local calls = fake.calls()
      new("uint8", 4000):close()
      assert.equal(calls, fake.calls())
    end
  end)

  it("keep at most 1 GiB idle, and nothing after trim", function()
    local before, arrays = support.settle().bytes, {}
    for i = 1, 6 do
      arrays[i] = cuda.device_array("uint8", 512 * MiB)
    end
    for _, array in ipairs(arrays) do
      array:close()
    end
    cuda.Device():sync()
    assert.equal(1024 * MiB, fake.live().bytes - before)
    assert.equal(before, support.settle().bytes)
  end)

  it("keep a host that runs ahead from taking the whole device", function()
    local before, peak, source = support.settle().bytes, 0, cuda.pinned_array("uint8", 1)
    for _ = 1, 40 do
      local array <close> = cuda.device_array("uint8", 256 * MiB)
      support.delayed_copy()(support.ONE, array, source, 0, 0)
      peak = math.max(peak, fake.live().bytes - before)
    end
    assert.is_true(peak < 2048 * MiB, peak)
  end)

  it("can be turned off, for exact sizes", function()
    assert.equal("100\t0\n", (support.run(
      [[
      local array = cuda.device_array("uint8", 100)
      local bytes = fake.live().bytes
      array:close()
      cuda.Device():sync()
      print(bytes, fake.live().bytes)]],
      { LUA_CUDA_POOLS = "off" }
    )))
  end)

  for _, mode in ipairs { "incremental", "generational" } do
    it("tell the " .. mode .. " collector of large arrays", function()
      local peak = support.run(([[
        collectgarbage %q
        local ring, peak = {}, 0
        for i = 1, 300 do
          ring[i %% 4] = cuda.device_array("uint8", 64 << 20)
          peak = math.max(peak, fake.live().bytes)
        end
        print(peak >> 20)]]):format(mode))
      assert.is_true(tonumber(peak) <= 1280, peak)
    end)
  end

  it("collect, trim and try again before running out", function()
    local _ <close> = limited_to(100 * MiB)
    collectgarbage "stop"
    finally(function()
      collectgarbage "restart"
    end)
    for size = 60, 99, 3 do
      assert.equal(size * MiB, #cuda.device_array("uint8", size * MiB))
    end
    assert.is_false(collectgarbage "isrunning")
    refuses(
      { "cannot allocate 209715200 bytes", "CUDA_ERROR_OUT_OF_MEMORY", "are free" },
      cuda.device_array,
      "uint8",
      200 * MiB
    )
    assert.equal(0, cuda.device_array("uint8", 1)[1])
  end)

  it("are trimmed for a copy's own buffers, and for a program", function()
    local array = cuda.device_array("uint8", 4 * MiB):fill(7)
    local kernel <close> = cuda.kernel "__global__ void after_trim() {}"
    for _, copy in ipairs {
      function()
        return array:to_bytes():byte(-1)
      end,
      function()
        return array:slice(2):copy_from(array:slice(1, -2))[1]
      end,
    } do
      local _ <close> = limited_to(8 * MiB)
      cuda.device_array("uint8", 8 * MiB):close()
      assert.equal(7, copy())
    end
    fake.fail(1, support.RESULT.OUT_OF_MEMORY, "cuModuleLoadDataEx")
    kernel(support.ONE)
    assert.same({ 0, "_Z10after_trimv" }, { fake.fail(0), fake.last_launch().symbol })
  end)

  it("refuse managed memory without concurrent access", function()
    contains(
      support.run('print(pcall(cuda.managed_array, "int8", 1))', { FAKE_DRIVER_DEVICES = "80" }),
      "concurrent_managed_access"
    )
  end)
end)

describe("#gpu memory", function()
  it("holds out through a loop that drops more than the card has", function()
    local device, least_free = cuda.Device(), math.huge
    support.settle()
    local free = device:memory_info()
    for i = 1, 2 * device.total_memory // (1024 * MiB) do
      cuda.device_array("uint8", 1024 * MiB):fill(i % 256, device.default_stream)
      least_free = math.min(least_free, (device:memory_info()))
    end
    assert.is_true(free - least_free < 8192 * MiB, free - least_free)
  end)

  it("stays flat through a million launches and a hundred thousand allocations", function()
    local kernel, config =
      cuda.kernel "__global__ void touch(int *) {}",
      cuda.LaunchConfig { grid = 1, cluster = 2, block = 1 }
    local function churn(rounds)
      for i = 1, rounds do
        local array = (i % 2 == 0 and cuda.device_array or cuda.pinned_array)("int32", 1 + i % 500)
        for _ = 1, 10 do
          kernel(config, array)
        end
      end
      support.settle()
      return support.resident_bytes(), (cuda.Device():memory_info())
    end
    local host, free = churn(30000)
    local host_after, free_after = churn(100000)
    assert.is_true(host_after - host < 16 * MiB, host_after - host)
    assert.is_true(free - free_after < 16 * MiB, free - free_after)
  end)
end)

-- Looking into a table's metatable lets the collector run, in the middle of the call.
describe("#fake a finalizer that runs while a configuration is read", function()
  local PRELUDE = [[
    local program, metatable = cuda.Program "__global__ void k(int n) {}", {}
    local function config()
      local made = setmetatable({}, metatable)
      made.grid, made.block = 1, 32 -- growing it brings the collector's next step closer
      return made
    end
    collectgarbage "incremental"
  ]]

  it("may close the kernel", function()
    local output = support.run(PRELUDE .. [[
      for _, use in ipairs {
        function(kernel, config) kernel(config, 1) end,
        function(kernel, config) cuda.launch(cuda.Device().default_stream, config, kernel, 1) end,
        function(kernel, config) kernel:max_active_blocks(config) end,
      } do
        for _ = 1, 40 do
          local own = cuda.Program "__global__ void k(int n) {}"
          local kernel = own:kernel "k"
          own:close()
          use(kernel, config())
          setmetatable({}, { __gc = function() kernel:close(); cuda.Device():trim() end })
          local ok, problem
          repeat ok, problem = pcall(use, kernel, config()) until not ok
          assert(problem:find "this cuda.Kernel is closed", problem)
        end
        io.write "refused "
      end]])
    assert.equal(("refused "):rep(3), output)
  end)

  it("may move Lua's stack", function()
    local output = support.run(PRELUDE .. [[
      local kernel, sum = program:kernel "k", 0
      local function deepen(depth) return depth > 0 and deepen(depth - 1) + 1 or 0 end
      for _ = 1, 10 do
        setmetatable({}, { __gc = function() deepen(20000) end })
        for i = 1, 20000 do
          kernel(config(), i)
        end
        sum = sum + ("i4"):unpack(fake.last_launch().arguments[1])
      end
      io.write(sum)]])
    assert.equal("200000", output)
  end)
end)

describe("#device a fault", function()
  it("is reported by every device call, and by no finalizer", function()
    local output, result = support.run [[
      local array, stream, quiet = cuda.pinned_array("int32", 1), cuda.Stream(), cuda.pinned_array("int32", { 5 })
      local kernel = cuda.kernel "__global__ void stray(int *p) { p[1ll << 40] = 1; }"
      kept = { cuda.managed_array("int8", 1), stream:record(), stream:capture(function() array:fill(1) end) }
      kernel(support.ONE, array)
      if fake then fake.fault(support.RESULT.ILLEGAL_ADDRESS) end
      for _, action in ipairs {
        function() return array[1] end, function() return array:to_table() end, function() stream:sync() end,
        function() kernel(support.ONE, quiet) end, function() cuda.device_array("int8", 1) end, cuda.Event,
      } do
        local _, message = pcall(action)
        assert(message:find "CUDA_ERROR_ILLEGAL_ADDRESS.*must restart", message)
      end
      array:close()
      kernel, stream = nil, nil
      support.collect()
      print(quiet[1], cuda.host_array("int8", { 6 })[1])]]
    assert.same({ "5\t6\n", "" }, { output, result.stderr })
  end)
end)
