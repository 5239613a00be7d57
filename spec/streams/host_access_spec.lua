-- How reads, writes and transfers on the host are ordered against work on streams.
local cuda = require "cuda"
local support = require "spec.support"
local fake, ints, slow_copy = support.fake, support.ints, support.slow_copy

describe("#device host access", function()
  for _, kind in ipairs { "pinned", "device", "managed" } do
    it("waits for a kernel that writes a " .. kind .. " array, however it reads", function()
      for _, read in ipairs {
        function(a)
          return a[1]
        end,
        function(a)
          return a:get(1)
        end,
        function(a)
          return a:to_table()[1]
        end,
        function(a)
          return (("i4"):unpack(a:to_bytes()))
        end,
        function(a)
          return a:view("uint32")[1]
        end,
        function(a)
          return cuda.host_array(a)[1]
        end,
        function(a)
          return cuda.pinned_array(a)[1]
        end,
        function(a)
          return cuda.device_array(a)[1]
        end,
      } do
        local target = ints(kind, 1)
        slow_copy(target, ints("pinned", { 7 }), cuda.Stream(), 5)
        assert.equal(7, read(target))
      end
    end)

    it("waits for a kernel that reads a " .. kind .. " array, however it writes", function()
      for _, write in ipairs {
        function(a)
          a[1] = 9
        end,
        function(a)
          a:fill(9)
        end,
        function(a)
          a:copy_from { 9 }
        end,
        function(a)
          a:copy_from(ints("pinned", { 9 }))
        end,
        function(a)
          a:copy_from(ints("device", { 9 }))
        end,
      } do
        local source, target = ints(kind, { 7 }), ints("pinned", 1)
        slow_copy(target, source, cuda.Stream(), 5)
        write(source)
        assert.same({ 7, 9 }, { target[1], source[1] })
      end
    end)
  end

  it("waits for every stream with work on the allocation", function()
    local target, expected = ints("pinned", 5), { 1, 2, 3, 4, 5 }
    for i = 1, 5 do
      slow_copy(target:slice(i, i), ints("pinned", { i }), cuda.Stream(), 30 - 5 * i)
    end
    assert.same(expected, target:to_table())
  end)

  it("still waits for many readers after a read has passed them by", function()
    local source, streams, results = ints("pinned", { 7 }), {}, {}
    for i = 1, 10 do
      streams[i % 5], results[i] = streams[i % 5] or cuda.Stream(), ints("pinned", 1)
      slow_copy(results[i], source, streams[i % 5])
    end
    streams[1]:sync()
    source[1] = source[1] + 1
    for _, result in ipairs(results) do
      assert.equal(7, result[1])
    end
  end)

  it("does not wait for readers, or for other streams", function()
    local busy, source, other = cuda.Stream(), ints("pinned", { 7 }), ints("device", { 8 })
    assert.equal(8, other[1])
    slow_copy(ints("pinned", 1), source, busy, 300)
    assert.same({ 7, 8 }, { source[1], other[1] })
    local _ <close> = support.hold()
    assert.is_false(busy:done())
  end)

  it("does not wait through an unsynchronized view", function()
    local flag = ints("pinned", 1)
    slow_copy(flag, ints("pinned", { 1 }), nil, 200)
    assert.equal(0, flag:unsynchronized():slice(1)[1])
    assert.equal(1, flag[1])
  end)

  it(
    "waits for copies and fills on a stream, which take a table, string or host array at once",
    function()
      local stream, host, array = cuda.Stream(), ints("host", { 1, 2 }), ints("device", 2)
      local seen = { ints("pinned", 2), ints("pinned", 2), ints("pinned", 2) }
      slow_copy(array, ints("pinned", 2), stream)
      seen[1]:copy_from(array:copy_from(host, stream), stream)
      host:fill(0)
      seen[2]:copy_from(array:copy_from({ 3, 4 }, stream), stream)
      seen[3]:copy_from(array:fill(5, stream), stream)
      assert.same(
        { { 1, 2 }, { 3, 4 }, { 5, 5 } },
        { seen[1]:to_table(), seen[2]:to_table(), seen[3]:to_table() }
      )
      assert.same({ 6, 6 }, host:copy_from(array:fill(6, stream), stream):to_table())
      assert.same(
        { 1 << 40, 1 << 40, 1 << 40 },
        cuda.pinned_array("int64", 3):fill(1 << 40, stream):to_table()
      )
    end
  )
end)

describe("#device a transfer", function()
  it("with a stream does not wait for it, even from pinned to pinned memory", function()
    local count, value = (5 << 19) + 1, 1 << 40 -- more than one piece of the relay
    local stream, busy = cuda.Stream(), ints("pinned", 1)
    local large, copy = cuda.pinned_array("int64", count), cuda.pinned_array("int64", count)
    local function transfer(last)
      large:fill(value, stream):slice(-1):copy_from({ last }, stream)
      copy:copy_from(large, stream)
    end
    transfer(1) -- fills the pools, as the driver may wait when it allocates
    stream:sync()
    value = value + 1
    slow_copy(busy, busy, stream, 500)
    do
      local _ <close> = support.hold()
      transfer(2)
      assert.is_false(stream:done())
    end
    assert.is_true(copy:to_bytes() == ("i8"):pack(value):rep(count - 1) .. ("i8"):pack(2))
  end)

  it("without a stream is complete for every stream when it returns", function()
    for _, source in ipairs { 7, { 7 }, ints("pinned", { 7 }), ints("device", { 7 }) } do
      local array, seen = ints("device", { 1 }), ints("pinned", 1)
      array[source == 7 and "fill" or "copy_from"](array, source)
      assert.equal(7, seen:copy_from(array, cuda.Stream())[1])
    end
  end)
end)

describe("#fake an element of pinned memory", function()
  it("costs no driver call when nothing is pending", function()
    local array = ints("pinned", 1)
    slow_copy(array, ints("pinned", { 4 }))
    assert.equal(4, array[1])
    local calls = fake.calls()
    array[1] = array[1] + 1
    assert.same({ 5, calls }, { array[1], fake.calls() })
  end)
end)
