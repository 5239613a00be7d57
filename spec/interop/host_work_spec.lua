-- Lua's work beside a host's: on its streams, on its threads, and during its captures.
local cuda = require "cuda"
local support = require "spec.support"
local slow_copy = support.slow_copy
local host = assert(package.loadlib(support.build .. "/host.so", "luaopen_host"))()

-- Calls `check(stream)` with a stream of the host's or of Lua's.
local function with_stream(borrowed, check)
  host.use_primary_context()
  support.settle()
  local handle = host.new_stream()
  do
    local stream <close> = borrowed and host.pushstream(handle) or cuda.Stream()
    check(stream)
    stream:sync()
  end
  host.destroy_stream(handle)
end

for owner, borrowed in pairs { ["Lua's"] = false, ["its own"] = true } do
  for ending, commits in pairs { commits = true, ["does not commit"] = false } do
    local name = "#device a host that reads a scalar between announcing work on %s stream and "
      .. "enqueuing it, and %s,"
    describe(name:format(owner, ending), function()
      local function written_by_host(kind, stream)
        local out, alpha = cuda[kind .. "_array"]("int32", { 1, 1 }), cuda.pinned_array("int32", 1)
        local seven = cuda.pinned_array("int32", { 7 })
        slow_copy(alpha, seven, stream, 5)
        if not commits then -- no event follows this work, so the wait for it takes another way
          host.set_to_scalar(alpha, seven, stream, false)
        end
        host.set_to_scalar(out, alpha, stream, commits)
        return out
      end

      it("is waited for by a read", function()
        for _, kind in ipairs { "device", "pinned" } do
          with_stream(borrowed, function(stream)
            assert.same({ 7, 7 }, written_by_host(kind, stream):to_table(), kind)
          end)
        end
      end)

      it("overwrites no other array once its own is closed", function()
        for _, kind in ipairs { "device", "pinned" } do
          with_stream(borrowed, function(stream)
            written_by_host(kind, stream):close()
            local other = cuda[kind .. "_array"]("int32", { 5, 5 })
            assert.same({ 5, 5 }, other:to_table(), kind)
            stream:sync()
            assert.same({ 5, 5 }, other:to_table(), kind)
          end)
        end
      end)
    end)
  end
end

describe("#device a borrowed per-thread stream", function()
  local function call(action)
    action()
  end

  for route, threads in pairs {
    ["to another thread"] = { call, host.on_thread },
    ["back from a thread that has ended"] = { host.on_thread, call },
  } do
    it("is waited for on both threads when the state moves " .. route, function()
      for _, read_first in ipairs { 1, 2 } do
        host.use_primary_context()
        local stream <close> = host.pushstream(host.PER_THREAD_STREAM)
        local targets = { cuda.pinned_array("int32", 1), cuda.pinned_array("int32", 1) }
        local sources = { cuda.pinned_array("int32", { 1 }), cuda.pinned_array("int32", { 2 }) }
        threads[1](function()
          slow_copy(targets[1], sources[1], stream, 100)
        end)
        threads[2](function()
          slow_copy(targets[2], sources[2], stream, 10)
          assert.equal(read_first, targets[read_first][1])
          assert.same({ 1, 2 }, { targets[1][1], targets[2][1] })
        end)
      end
    end)
  end

  it("is waited for when its queue passes a checkpoint just as the state moves", function()
    local SLOTS, CHECKPOINTS = 127, 7 -- as in queue_limit.h
    host.use_primary_context()
    local stream <close> = host.pushstream(host.PER_THREAD_STREAM)
    local target, source = cuda.pinned_array("int32", 1), cuda.pinned_array("int32", { 1 })
    local other = cuda.device_array("int64", { shape = 999, zeroed = false })
    local function take_slots(count)
      for _ = 1, count do
        other:fill(0, stream)
      end
    end
    take_slots(SLOTS - 3)
    slow_copy(target, source, stream, 100)
    host.on_thread(function()
      other:fill(1, stream) -- takes a slot for each doubling
      take_slots(SLOTS * CHECKPOINTS + 20)
      assert.equal(1, target[1])
    end)
  end)
end)

describe("#device while another thread captures in global mode,", function()
  local CAPTURE_INVALIDATED = 901

  -- Gives "ok" or the action's error, and the result of ending the capture.
  local function beside_capture(action)
    host.use_primary_context()
    local handle, memory = host.new_stream(), host.allocate(16)
    host.begin_global_capture(handle, memory)
    local ok, problem = pcall(host.on_thread, action)
    local result = host.end_capture(handle)
    host.destroy_stream(handle)
    host.free(memory)
    return ok and "ok" or problem, result
  end

  it("an allocation by the host itself ruins the capture", function()
    local problem, result = beside_capture(function()
      host.use_primary_context()
      host.allocate(16)
    end)
    support.contains(problem, "failed with 900")
    assert.equal(CAPTURE_INVALIDATED, result)
  end)

  it("nothing that Lua does harms the capture, or changes its own thread's mode", function()
    local arrays, stream, kernel, event = {}, nil, nil, nil
    local function allocates(kind)
      return function()
        arrays[kind] = cuda[kind .. "_array"]("int32", 1 << 18)
      end
    end
    local steps = {
      { "device", allocates "device" },
      { "pinned", allocates "pinned" },
      { "managed", allocates "managed" },
      {
        "load and launch",
        function()
          stream = cuda.Stream()
          kernel = cuda.kernel "__global__ void beside_capture(int *) {}"
          cuda.launch(stream, support.ONE, kernel, arrays.device)
        end,
      },
      {
        "poll",
        function()
          slow_copy(arrays.device:slice(1, 1), arrays.pinned:fill(7):slice(1, 1), stream)
          event = stream:record()
          stream:done()
          event:done()
        end,
      },
      {
        "wait",
        function()
          assert(event:sync() and stream:sync())
          cuda.Device():sync()
        end,
      },
      {
        "read",
        function()
          assert.same({ 7, 0 }, { arrays.device[1], arrays.managed[1] })
          assert.equal(7, arrays.device:to_table()[1])
        end,
      },
      {
        "trim",
        function()
          arrays, stream, kernel, event = nil, nil, nil, nil
          support.settle()
        end,
      },
    }
    support.settle()
    local expected, outcomes = {}, {}
    for i, step in ipairs(steps) do
      expected[i] = step[1] .. ": ok, 0"
      outcomes[i] = ("%s: %s, %d"):format(
        step[1],
        beside_capture(function()
          step[2]()
          assert.equal("global", host.exchange_capture_mode "global")
        end)
      )
    end
    assert.equal(table.concat(expected, "\n"), table.concat(outcomes, "\n"))
  end)
end)

describe("#device a thread's capture mode", function()
  it("is the host's own after a call, and after an error", function()
    host.use_primary_context()
    for _, mode in ipairs { "global", "thread_local", "relaxed" } do
      host.on_thread(function()
        host.exchange_capture_mode(mode)
        local array = cuda.device_array("int32", { 1 })
        assert.same({ 1, mode }, { array[1], host.exchange_capture_mode(mode) })
        support.refuses("the allocation ends", cuda.wrap, array.ptr, "int32", 1 << 40)
        assert.equal(mode, host.exchange_capture_mode(mode))
      end)
    end
  end)
end)
