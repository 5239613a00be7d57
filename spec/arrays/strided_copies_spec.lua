-- Where and when assignments, clones and casts run, and what memory they need.
local cuda = require "cuda"
local support = require "spec.support"
local fake, refuses, slow_copy = support.fake, support.refuses, support.slow_copy

local BACKWARDS, MEBIBYTE = { { -1, 1, -1 } }, 1 << 20

local function pair(first, second, kind)
  return cuda[(kind or "device") .. "_array"]("int32", { first, second })
end

-- Loading a kernel waits for all running work, which would hide a race.
local function load_kernels()
  slow_copy(pair(0, 0), pair(0, 0), nil, 0)
  pair(0, 0)[BACKWARDS]:to_table()
end

-- Each reads { 1, 2 } from `source` by an operation, and gives the result and what it should hold.
local READERS = {
  clone = function(source)
    return source:clone(), { 1, 2 }
  end,
  contiguous = function(source)
    return source[BACKWARDS]:contiguous(), { 2, 1 }
  end,
  astype = function(source)
    return source:astype "int64", { 1, 2 }
  end,
  ["a strided assignment"] = function(source, spare)
    spare[BACKWARDS] = source
    return spare, { 2, 1 }
  end,
  ["an overlapping assignment"] = function(source)
    source[{}] = source[BACKWARDS]
    return source, { 2, 1 }
  end,
}

local VALUES = {
  ["a number"] = function()
    return 7
  end,
  ["a table"] = function()
    return { 7 }
  end,
  ["a host array"] = function()
    return cuda.host_array("int8", { 7 })
  end,
  ["a device array"] = function()
    return cuda.device_array("int8", { 7 })
  end,
}

for _, kind in ipairs { "device", "pinned", "managed" } do
  describe("#device on a " .. kind .. " array,", function()
    for name, read in pairs(READERS) do
      it(name .. " waits for a launch on another stream", function()
        load_kernels()
        local source, spare = pair(0, 0, kind), pair(0, 0, kind)
        slow_copy(source, pair(1, 2), cuda.Stream())
        local result, expected = cuda.Stream():run(read, source, spare)
        assert.same(expected, result:to_table())
      end)
    end

    for name, make in pairs(VALUES) do
      it("assigning " .. name .. " comes between launches on other streams", function()
        load_kernels()
        local target, seen, value = pair(0, 0, kind), pair(0, 0), make()
        slow_copy(target, pair(1, 2), cuda.Stream())
        target[{ { 2 } }] = value
        slow_copy(seen, target, cuda.Stream(), 0)
        assert.same({ 1, 7 }, seen:to_table())
      end)
    end

    it("host access to a view waits for the work on it", function()
      load_kernels()
      local array, seen = pair(0, 0, kind), pair(0, 0)
      slow_copy(array, pair(1, 2), cuda.Stream())
      assert.same({ 2, 1 }, array[BACKWARDS]:to_table())
      slow_copy(seen, array, cuda.Stream())
      array[BACKWARDS]:copy_from { 3, 4 }
      assert.same({ { 1, 2 }, { 4, 3 } }, { seen:to_table(), array:to_table() })
    end)
  end)
end

describe("#fake an operation", function()
  it("goes to the current stream, and does not wait", function()
    local stream = cuda.Stream()
    for name, read in pairs(READERS) do
      local source, spare = pair(1, 2), pair(0, 0)
      local result, expected = stream:run(read, source, spare)
      assert.is_true(fake.queued(stream.handle) > 0, name)
      assert.same(expected, result:to_table())
    end
  end)

  it("stays on its array's device", function()
    local far = cuda.Device(1).default_stream:run(pair, 1, 2)
    local cast = far[BACKWARDS]:astype "int8"
    assert.same(
      { 1, 1, { 2, 1 } },
      { cast.device.ordinal, fake.last_launch().device, cast:to_table() }
    )
  end)

  it("gathers on the device that has the source", function()
    local far = cuda.Device(1).default_stream:run(pair, 1, 2)
    for _, kind in ipairs { "device", "pinned" } do
      local near = pair(0, 0, kind)
      near[{}] = far[BACKWARDS]
      assert.same({ 2, 1 }, near:to_table())
      assert.same(
        { 1, 2 },
        near[BACKWARDS]:copy_from(far[BACKWARDS], cuda.Stream())[BACKWARDS]:to_table()
      )
    end
    local view = far:view("int8")[{ { 1, -1, 2 } }]
    refuses("the array is on device 1", view.fill, view, 0, cuda.Stream())
  end)

  it("is refused in a capture if it needs a temporary on another device", function()
    local far, stream = cuda.Device(1).default_stream:run(pair, 1, 2), cuda.Stream()
    for _, sides in ipairs { { far, far }, { pair(0, 0), far }, { far, pair(0, 0) } } do
      refuses(
        "the array is on device 1, and the stream on device 0",
        stream.capture,
        stream,
        function()
          sides[1][{ { 1, 2 } }] = sides[2][BACKWARDS]
          sides[1][BACKWARDS] = sides[2]
        end
      )
    end
  end)

  it("runs on cards of different architectures", function()
    local script = [[
      for ordinal = 0, 1 do
        cuda.Device(ordinal):set_current()
        io.write(cuda.device_array("int8", { 3 }):astype("int32")[1])
      end]]
    assert.equal("33", (support.run(script, { FAKE_DRIVER_DEVICES = "90 80" })))
  end)
end)

describe("#device a capture", function()
  it("replays assignments, casts and the temporaries of overlaps", function()
    local grid = cuda.device_array("int32", { { 1, 2 }, { 3, 4 } })
    local cast
    local graph = cuda.Stream():capture(function()
      grid[{}] = grid:transpose()
      grid[{ {}, 2 }] = grid[{ {}, 1 }]
      grid[{ 1, 1 }] = 9
      cast = grid[BACKWARDS]:astype "float32"
    end)
    assert.same({ { 1, 2 }, { 3, 4 } }, grid:to_table())
    graph:launch()
    assert.same({ { 2, 2 }, { 9, 1 } }, cast:to_table())
    graph:launch()
    assert.same({ { 1, 1 }, { 9, 9 } }, cast:to_table())
  end)

  it("may be the first to need the kernel", function()
    local output = support.run [[
      local a = cuda.device_array("int8", { 1, 2, 3 })
      local graph = cuda.Stream():capture(function() a[{ { 1, 3, 2 } }] = 7 end)
      graph:launch()
      io.write(table.concat(a:to_table(), " "))]]
    assert.equal("7 2 7", output)
  end)

  it("refuses what it could not replay", function()
    local device, pinned, host = pair(1, 2), pair(1, 2, "pinned"), pair(1, 2, "host")
    cuda.Stream():capture(function()
      for _, value in ipairs { { 3, 4 }, host[BACKWARDS] } do
        refuses("during a graph capture", function()
          device[BACKWARDS] = value
        end)
      end
      refuses("during a graph capture", function()
        host[{}] = device[BACKWARDS]
      end)
      refuses("during a graph capture", device.to_table, device[BACKWARDS])
      refuses("allocate a pinned or managed array", pinned.clone, pinned)
    end)
    assert.same({ { 1, 2 }, { 1, 2 } }, { device:to_table(), host:to_table() })
  end)
end)

-- Shifts of more than the 16 MiB that move at a time, in rows of `width` of which one column moves.
local function check_long_shifts(new, width)
  local count = 2 * MEBIBYTE + 1000
  local values = new("int64", count, width)
  local marks =
    { 1, 2, 999, 1000, 1001, 2 * MEBIBYTE - 1, 2 * MEBIBYTE, 2 * MEBIBYTE + 1, count - 1 }
  local column = values[{ {}, 1 }]
  for _, at in ipairs(marks) do
    column[at] = at
  end
  column:slice(2):copy_from(column:slice(1, -2))
  for _, at in ipairs(marks) do
    assert.equal(at, column[at + 1])
  end
  column[{ { -2, 1, -1 } }] = column[{ { -1, 2, -1 } }]
  for _, at in ipairs(marks) do
    assert.equal(at, column[at])
  end
end

describe("a long overlapping shift", function()
  for _, kind in ipairs { "host", "device" } do
    it((kind == "host" and "" or "#device ") .. "is right on a " .. kind .. " array", function()
      cuda.scope(check_long_shifts, cuda[kind .. "_array"], 1)
      cuda.scope(check_long_shifts, cuda[kind .. "_array"], 2)
    end)
  end

  it("#fake needs no second array, as a reversal does", function()
    local output = support.run [[
      local a = cuda.device_array("complex128", 3 << 19, 2)
      a[1] = 5
      fake.set_capacity(fake.live().bytes + (17 << 20))
      a:slice(2):copy_from(a:slice(1, -2))
      a[{ { 2 }, 2 }] = a[{ { 1, -2 }, 1 }]
      local _, problem = pcall(function() a[{}] = a[{ { -1, 1, -1 } }] end)
      print(a:get(3, 2).re, cuda.error_kind(problem))]]
    assert.equal("5.0\tout_of_memory\n", output)
  end)
end)

describe("#fake a copy through a temporary", function()
  it("is done once, or refused, whichever call runs out of memory", function()
    for _, shift in ipairs { { 1, 3, 2 }, { 3, 1, -2 } } do
      local failing_call = 0
      repeat
        failing_call = failing_call + 1
        local a, view = cuda.device_array("int8", { 1, 2, 3, 4, 5 }), { { 3, 5, 2 } }
        support.settle()
        fake.fail(failing_call, support.RESULT.OUT_OF_MEMORY)
        local ok, problem = pcall(function()
          a[view] = a[{ shift }]
        end)
        local reached = fake.fail(0) == 0
        local done = { 1, 2, shift[1], 4, shift[2] }
        assert.same(ok and done or { 1, 2, 3, 4, 5 }, a:to_table(), problem)
      until not reached
      assert.is_true(failing_call > 3)
    end
  end)

  it("frees it", function()
    local a, host = cuda.device_array("int8", 64, 64), cuda.host_array("int16", 64, 64)
    local function work()
      a[{}] = a:transpose()
      a[{ {}, 1 }] = host[{ 1 }]
      host:transpose()[{}] = a[BACKWARDS]
      return support.settle()
    end
    assert.same(work(), work())
  end)
end)

describe("#fake a finalizer", function()
  it("may close an array while the kernel is compiled", function()
    for _, victim in ipairs { "target", "source" } do
      local output = support.run(([[
        local target, source = cuda.device_array("int32", 2), cuda.device_array("int8", 2)
        local compile = require "cuda.arrays.copier"
        require("cuda.core").hooks.make_copier = function()
          setmetatable({}, { __gc = function() %s:close(); cuda.Device():trim() end })
          support.collect()
          return compile()
        end
        print(pcall(function() target[{}] = source end))]]):format(victim))
      support.contains(output, "this cuda.Array is closed")
    end
  end)

  it("may copy a view while the state is closing", function()
    local output = support.run [[
      local holder = {}
      holder.array = cuda.device_array("int8", { 1, 2, 3 })[{ { 1, 3, 2 } }]
      LAST = setmetatable(holder, { __gc = function()
        cuda.Device():trim()
        io.write(table.concat(holder.array:to_table(), " "))
      end })
      holder.array:to_table()]]
    assert.equal("1 3", output)
  end)
end)
