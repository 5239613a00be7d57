local cuda = require "cuda"
local support = require "spec.support"
local fake, slow_copy, contains = support.fake, support.slow_copy, support.contains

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
