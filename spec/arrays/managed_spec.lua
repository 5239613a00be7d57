-- Prefetch and advice for managed arrays.
local checked = require "spec.support.checked"
local cuda = require "cuda"
local support = require "spec.support"
local check_races = require("cuda.testing").check_races
local contains, fake, refuses = support.contains, support.fake, support.refuses

local NO_ADVICE = { read_mostly = false, preferred = false, accessed_by = {} }

-- Each row is 2 MiB, so it shares no page with another row or array.
local function managed(rows)
  return cuda.managed_array("int32", rows or 1, 1 << 19)
end

local function last_prefetch(array)
  return (select(2, array:advice()))
end

local function each_call(array, action)
  action(array.prefetch, array, "host")
  action(array.advise, array, { read_mostly = true })
  action(array.advice, array)
end

describe("prefetch and advice", function()
  it("refuse a host array, with no GPU", function()
    each_call(cuda.host_array("int8", 4), function(...)
      refuses("expected a managed array, got one in host memory", ...)
    end)
  end)

  it("check their arguments", function()
    local a = cuda.host_array("int8", 4)
    refuses('prefetch: expected a cuda.Device or "host", got nil', a.prefetch, a)
    refuses('prefetch: expected a cuda.Device or "host"', a.prefetch, a, 0)
    refuses("prefetch: expected a cuda.Stream", a.prefetch, a, "host", {})
    refuses("advise: expected a table", a.advise, a)
    refuses("did you mean 'read_mostly'", a.advise, a, { readmostly = true })
    refuses("read_mostly: expected true or false", a.advise, a, { read_mostly = 1 })
    refuses("preferred: expected a cuda.Device", a.advise, a, { preferred = true })
    refuses("accessed_by[2]: expected", a.advise, a, { accessed_by = { "host", "cpu" } })
    a:close()
    each_call(a, function(...)
      refuses("closed", ...)
    end)
  end)
end)

describe("#device advice", function()
  it("is absent at first, and each part is set and undone alone", function()
    local a, device = managed(), cuda.Device()
    assert.same({ NO_ADVICE, false }, { a:advice() })
    assert.equal(a, a:advise { read_mostly = true })
    assert.same({ read_mostly = true, preferred = false, accessed_by = {} }, a:advice())
    a:advise { preferred = device, accessed_by = { device, "host", device } }
    local all = { read_mostly = true, preferred = device, accessed_by = { "host", device } }
    assert.same(all, a:advise({}):advice())
    assert.same(all, managed():advise((a:advice())):advice())
    assert.same(all, managed():advise(a:advice()):advice())
    refuses("advise: unexpected extra argument", a.advise, a, all, device)
    a:advise { preferred = "host", accessed_by = device }
    assert.same({ read_mostly = true, preferred = "host", accessed_by = { device } }, a:advice())
    assert.same(NO_ADVICE, a:advise(NO_ADVICE):advice())
  end)

  it("covers a view from its lowest element to its highest", function()
    local a, advised = managed(5), {}
    a[{ { 4, 2, -2 } }]:advise { read_mostly = true }
    for row = 1, 5 do
      advised[row] = a[{ row, { 1 << 16, -(1 << 16) } }]:advice().read_mostly
    end
    assert.same({ false, true, true, true, false }, advised)
    assert.is_false(a:advice().read_mostly)
  end)

  it("withdraws an accessor that had only some pages", function()
    local a = managed(2)
    a[{ 1 }]:advise { accessed_by = cuda.Device() }
    assert.same({}, a:advice().accessed_by)
    a:advise { accessed_by = "host" }
    assert.same({ "host" }, a[{ 1 }]:advice().accessed_by)
  end)

  it("does nothing for an empty array or view", function()
    local a = managed()
    for _, empty in ipairs { cuda.managed_array("int8", 0), a[{ {}, { 2, 1 } }] } do
      empty:advise({ read_mostly = true }):prefetch "host"
      assert.same({ NO_ADVICE, false }, { empty:advice() })
    end
    assert.same({ NO_ADVICE, false }, { a[{ 1, { 1, 2 } }]:advice() })
  end)

  it("is refused for memory that does not move", function()
    for _, kind in ipairs { "device", "pinned" } do
      each_call(cuda[kind .. "_array"]("int8", 4), function(...)
        refuses("got one in " .. kind .. " memory", ...)
      end)
    end
  end)

  it("can only be read during a capture, which goes on", function()
    local a = managed():advise { read_mostly = true }
    local graph = cuda.Stream():capture(function()
      refuses("cannot prefetch during a graph capture", a.prefetch, a, "host")
      refuses("cannot give advice during a graph capture", a.advise, a, NO_ADVICE)
      assert.is_true(a:advice().read_mostly)
      a:fill(4)
    end)
    graph:launch()
    assert.equal(4, a[1])
  end)
end)

describe("#device a prefetch", function()
  it("sends the pages of a view, and keeps their values", function()
    local a, device, stream = managed(2), cuda.Device(), cuda.Stream()
    assert.equal(a, a:prefetch(device))
    device:sync()
    assert.same({ device, 0 }, { last_prefetch(a), a[1] })
    a[#a] = 9
    a[{ 2 }]:prefetch("host", stream)
    stream:sync()
    assert.same({ "host", false, 9 }, { last_prefetch(a[{ 2 }]), last_prefetch(a), a[#a] })
  end)

  it("can go on a confined stream", function()
    local a, stream = managed(), cuda.Stream { multiprocessors = 8 }
    a:prefetch(stream.device, stream)
    assert.same({ true, stream.device }, { stream:sync(10), last_prefetch(a) })
  end)

  it("leaves a read on the host waiting for the kernel before it", function()
    local a, stream = support.ints("managed", { 0, 0 }), cuda.Stream()
    support.slow_copy(a, support.ints("device", { 1, 2 }), stream)
    assert.same({ 1, 2 }, a:prefetch("host", stream):to_table())
  end)

  it("races with nothing", function()
    local a = managed()
    check_races(function()
      a:prefetch(cuda.Device(), cuda.Stream())
      a:fill(1, cuda.Stream())
      a:prefetch("host", cuda.Stream())
    end)
    assert.equal(1, a[1])
  end)

  it("neither raises poison nor removes it", function()
    local a, stream = checked.int(0, "managed"), cuda.Stream()
    checked.store(stream, a, checked.int(-1))
    checked.sync_raises(stream)
    checked.is_poisoned(a:prefetch("host", stream))
  end)

  it("does not cut a fused function that reads the array", function()
    local fused = cuda.fuse(function(a)
      local doubled = a * 2
      a:prefetch(cuda.Device())
      return doubled + 1
    end)
    fused(managed())
    assert.equal(1, #cuda.explain(fused))
  end)
end)

describe("#fake prefetch and advice", function()
  it("go to the current stream, wait for nothing, and keep closed memory alive", function()
    local stream = cuda.Stream()
    managed():fill(1)
    local before = support.settle()
    local a = managed():fill(1)
    local held <close> = support.hold()
    stream:run(a.prefetch, a:advise { read_mostly = true }, cuda.Device())
    assert.same({ 1, 1 }, { fake.queued(stream.handle), a[1] })
    a:close()
    cuda.Stream():close() -- which frees what it can
    assert.equal(before.allocations + 1, fake.live().allocations)
    held.release()
    assert.same(before, support.settle())
  end)

  it("name each call that fails", function()
    local a, device = managed(), cuda.Device(1)
    local function work()
      a:prefetch(device):advise { read_mostly = true, preferred = device, accessed_by = device }
      return a:advice()
    end
    local expected = work()
    for name, count in pairs { cuMemPrefetchAsync = 1, cuMemAdvise = 5, cuMemRangeGetAttribute = 4 } do
      for number = 1, count do
        fake.fail(number, support.RESULT.UNKNOWN, name)
        refuses(name .. " failed", work)
      end
    end
    assert.same(expected, work())
  end)

  it("refuse a device without concurrent access before changing anything", function()
    local output = support.run(
      [[
        local a, old = cuda.managed_array("int8", 4), cuda.Device(1)
        print(pcall(a.advise, a, { read_mostly = true, accessed_by = old }))
        print(pcall(a.prefetch, a, old))
        print(pcall(a.prefetch, a, "host", old.default_stream))
        print(a:advise({ accessed_by = {} }):advice().read_mostly)]],
      { FAKE_DRIVER_DEVICES = "90 86" }
    )
    assert.equal(3, select(2, output:gsub("device 1 lacks concurrent_managed_access", "")))
    contains(output, "access\nfalse\n")
  end)

  it("start only the devices that they name", function()
    local output = support.run [[
      local a = cuda.managed_array("int8", 4)
      for _, places in ipairs { {}, { cuda.Device(1) } } do
        a:advise { accessed_by = places }
        io.write(fake.calls "cuDevicePrimaryCtxRetain", " ")
      end]]
    assert.equal("1 2 ", output)
  end)
end)
