-- What happens to work that is put off, when other things meet its arrays.
local cuda = require "cuda"
local support = require "spec.support"
local host = assert(package.loadlib(support.build .. "/host.so", "luaopen_host"))()
local ints, refuses = support.ints, support.refuses

local function nothing() end

local copy = support.once(function()
  return cuda.kernel "__global__ void copy(int *to, const int *from) { *to = *from; }"
end)

-- Calls `meet` with an input and a pending result. Gives how many kernels had run by then, and the result.
local function meeting(meet, kind)
  local fused, count
  fused = cuda.fuse(function(x)
    local y = x + 1
    meet(x, y)
    count = #cuda.explain(fused)
    return y
  end)
  local result = fused(ints(kind or "device", { 1, 2, 3, 4 }))
  return count, result
end

-- stylua: ignore
local READS = {
  ["an element"] = function(_, y) return y[1] end,
  ["a table"] = function(_, y) return y:to_table() end,
  ["a view's bytes"] = function(_, y) return y:slice(2):to_bytes() end,
  ["printing"] = function(_, y) return tostring(y) end,
  ["a launch"] = function(_, y) copy()(support.ONE, ints("device", 1), y) end,
  ["a copy"] = function(_, y) ints("pinned", 4):copy_from(y) end,
  ["an address"] = function(_, y) return y.ptr end,
  ["a struct"] = function(_, y) return cuda.struct("P", y) end,
  ["a tensor map"] = function(_, y) return cuda.TensorMap(y, { box = { 4 } }) end,
  ["DLPack"] = function(_, y) cuda.from_dlpack(y:to_dlpack()):close() end,
  ["a C host"] = function(_, y) host.copy_operation(ints("device", 4), y) end,
  ["a capture"] = function() cuda.Stream():capture(nothing) end,
  ["another stream"] = function(_, y) cuda.Stream():run(y.add, y, 1) end,
}

-- stylua: ignore
local WRITES = {
  ["an element"] = function(x) x[1] = 9 end,
  ["a fill of a view"] = function(x) x:slice(2):fill(9) end,
  ["an assignment"] = function(x) x[{ { 1, -1, 2 } }] = 9 end,
  ["out"] = function(x) x:add(9, { out = x }) end,
  ["a launch"] = function(x) copy()(support.ONE, x, ints("device", 1)) end,
  ["an address"] = function(x) return x.ptr end,
  ["a C host"] = function(x) host.set_bytes(x, cuda.Stream(), 0, true) end,
  ["DLPack"] = function(x) cuda.from_dlpack(x:to_dlpack()):fill(9):close() end,
}

local function check_meeting(count, meet, kind)
  local counted, result = meeting(meet, kind)
  assert.equal(count, counted)
  if not support.fake then
    assert.same({ 2, 3, 4, 5 }, result:to_table())
  end
end

describe("#device pending work", function()
  for name, read in pairs(READS) do
    it("runs before its result goes to " .. name, function()
      check_meeting(1, read)
    end)
  end

  for name, write in pairs(WRITES) do
    it("runs before its input is written through " .. name, function()
      check_meeting(1, write)
      check_meeting(1, write, "pinned")
    end)
  end

  it("waits on while its input is read or closed, and its result is only described", function()
    check_meeting(0, function(x, y)
      copy()(support.ONE, ints("device", 1), x)
      assert.same({ 1, "int32", 4, "device" }, { x[1], y.dtype, #y:reshape(2, 2), y.kind })
      x:close()
    end)
  end)

  it("runs before a graph, or borrowed memory, writes to its input", function()
    local x = ints("device", { 1 })
    local alias = cuda.wrap(x.ptr, "int32", 1)
    local graph = cuda.Stream():capture(function()
      x:fill(7)
    end)
    -- stylua: ignore
    for _, case in ipairs {
      { x, function() graph:launch() end },
      { x, function() alias:fill(7) end },
      { alias, function() x:fill(7) end },
      { alias, function() alias:close() end },
    } do
      local fused = cuda.fuse(function(input, write)
        local y = input + 1
        write()
        return y
      end)
      fused(table.unpack(case))
      support.contains(cuda.explain(fused)[1].reason, "an input may be written")
    end
  end)

  it("runs before its input is written, though that has moved to another block", function()
    local busy = ints("device", 1 << 10)
    support.slow_copy(busy, ints("device", 1 << 10), cuda.Stream())
    busy:close()
    local x = cuda.device_array("int32", { shape = 1 << 10, zeroed = false }) -- in that busy block
    local fused = cuda.fuse(function()
      local y = x + 1
      x[1] = 9
      return y
    end)
    fused()
    support.contains(cuda.explain(fused)[1].reason, "an input may be written")
  end)

  it("raises a mistake at its own line", function()
    local fused = cuda.fuse(function(x, other)
      return (x + other):abs()
    end)
    refuses({ "pending_spec.lua:", "add", "300" }, fused, cuda.device_array("int8", 2), 300)
    refuses("do not broadcast", fused, ints("device", 2), ints("device", 3))
  end)

  it("runs for a view that outlives its array, and for what is kept after an error", function()
    local x, kept = ints("device", { 1, 2, 3, 4 }), nil
    local view = cuda.fuse(function()
      return (x + 1):slice(3)
    end)()
    refuses(
      "on purpose",
      cuda.fuse(function()
        kept = cuda.keep(x + 1)
        error "on purpose"
      end)
    )
    local values = { view[1], kept[1] }
    assert.same(support.fake and values or { 4, 2 }, values)
    assert.same({ 2, 4 }, { #view, #kept })
  end)

  it("is only that of its own coroutine", function()
    local x = ints("device", { 1, 2, 3, 4 })
    local fused = cuda.fuse(function()
      return coroutine.yield(x + 1) + 1
    end)
    local resume = coroutine.wrap(fused)
    local pending = resume()
    assert.equal(0, #cuda.explain(fused))
    local result = resume(pending + 1)
    assert.equal(2, #cuda.explain(fused))
    assert.is_true(support.fake ~= nil or result[4] == 7)
  end)
end)

describe("#fake a fused function", function()
  it("holds no memory once it has returned, or been abandoned", function()
    local before = support.settle().bytes
    local fused = cuda.fuse(function(x)
      local y = x + 1
      local _, _ = y[1], coroutine.isyieldable() and coroutine.yield()
      return y + 1
    end)
    collectgarbage "stop"
    finally(function()
      collectgarbage "restart"
    end)
    cuda.scope(function()
      fused(ints("device", 1 << 20))
    end)
    cuda.Device():trim()
    assert.equal(before, support.fake.live().bytes)
    coroutine.wrap(fused)(ints("device", 1 << 20))
    assert.equal(before, support.settle().bytes)
  end)

  it("keeps few arrays in a long loop", function()
    local before, peak = support.settle().bytes, 0
    cuda.fuse(function(x, y)
      for _ = 1, 2500 do
        x = x * 0.5 + y
        peak = math.max(peak, support.fake.live().bytes - before)
      end
      y:fill(0)
      peak = math.max(peak, support.fake.live().bytes - before)
      return x
    end)(cuda.device_array("float32", 1 << 24), cuda.device_array("float32", 1 << 24))
    assert.is_true(peak < 20 * (64 << 20), peak >> 26)
  end)

  it("computes a kept array when it is read, if its kernel failed at first", function()
    local x, kept = ints("device", 4), nil
    local fused = cuda.fuse(function()
      kept = cuda.keep(x + 1)
    end)
    fused()
    support.fake.fail(1, support.RESULT.UNKNOWN, "cuLaunchKernelEx")
    refuses("CUDA_ERROR_UNKNOWN", fused)
    assert.equal(16, #kept:to_bytes())
    assert.equal(4, x:fill(4)[1])
  end)
end)
