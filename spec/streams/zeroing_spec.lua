-- No stream, and no read, sees what a new array's memory held before.
local cuda = require "cuda"
local support = require "spec.support"
local fake, ints, refuses = support.fake, support.ints, support.refuses
local slow_copy = support.slow_copy

describe("#device a new array", function()
  local function recycled(count)
    ints("device", count):fill(-1):close()
    return ints("device", count)
  end

  it("is zero on whichever stream uses it first", function()
    local count = 1 << 20
    local array, seen = recycled(count), { ints("pinned", 1), ints("pinned", 1) }
    for _, last in ipairs(seen) do
      last:fill(5):copy_from(array:slice(count), cuda.Stream())
    end
    assert.same({ 0, 0 }, { seen[2][1], seen[1][1] })
  end)

  it("is not zeroed after its first write", function()
    local array = recycled(1 << 20)
    array:slice(-1):fill(3, cuda.Stream())
    assert.same({ 0, 3 }, { array[1], array[1 << 20] })
  end)

  it("never shows a freed one's bytes while a write to all of it is still queued", function()
    for _, write in ipairs {
      function(array, stream)
        array:fill(0, stream)
      end,
      function(array, stream)
        array:copy_from({ 0 }, stream)
      end,
      function(array, stream)
        array:copy_from(ints("pinned", 1), stream)
      end,
    } do
      local stream, busy, seen = cuda.Stream(), ints("pinned", 1), ints("pinned", { 1 })
      support.settle()
      ints("device", { 12345 }):close()
      local flag = ints("device", 1)
      slow_copy(busy, busy, stream, 300)
      write(flag, stream)
      assert.same({ 0, 0 }, { flag:unsynchronized()[1], seen:copy_from(flag, cuda.Stream())[1] })
      local _ <close> = support.hold()
      assert.is_false(stream:done())
    end
  end)

  it("keeps its zeros when copied onto itself", function()
    local array = recycled(4)
    assert.same({ 0, 0, 0, 0 }, array:copy_from(array):to_table())
  end)

  it("is zero behind its raw address", function()
    local array, seen = recycled(4), ints("pinned", { 1, 1, 1, 1 })
    if fake then
      fake.next_launch_copies(true)
    end
    support.delayed_copy()({ grid = 1, block = 32 }, seen, array.ptr, 16, 0)
    assert.same({ 0, 0, 0, 0 }, seen:to_table())
    array:close()
  end)
end)

describe("#fake a new array", function()
  it("is still zeroed when the write that would have replaced that fails", function()
    support.settle() -- so that the memory is new, and poisoned
    local array, seen = ints("device", 2), ints("pinned", { 1, 1 })
    fake.fail(1, support.RESULT.UNKNOWN, "cuMemsetD32Async")
    refuses("CUDA_ERROR_UNKNOWN", array.fill, array, 0x01020304)
    slow_copy(seen, array)
    assert.same({ 0, 0 }, seen:to_table())
  end)
end)
