-- The part of lua_cuda.h that the binding of a library uses.
local cuda = require "cuda"
local support = require "spec.support"
local refuses, slow_copy = support.refuses, support.slow_copy
local host = assert(package.loadlib(support.build .. "/host.so", "luaopen_host"))()

local function cell(value)
  return cuda.device_array("int32", { value })
end

-- Each is copy(target, source, stream, milliseconds), and is slow if it can be.
local COPIES = {
  ["an operation"] = host.copy_operation,
  ["a launch"] = slow_copy,
  ["copy_from"] = function(target, source, stream)
    target:copy_from(source, stream)
  end,
}

-- The two copies, as { target, source } among cells that hold 1, 2 and 3, and what the cells hold
-- if the first copy runs first.
local HAZARDS = {
  ["read after write"] = { { 2, 1 }, { 3, 2 }, { 1, 1, 1 } },
  ["write after read"] = { { 2, 1 }, { 1, 3 }, { 3, 1, 3 } },
  ["write after write"] = { { 2, 1 }, { 2, 3 }, { 1, 3, 3 } },
}

local function in_graph(origin, side, work)
  local graph = origin:capture(function()
    side:wait(origin)
    work()
  end)
  graph:launch()
end

-- Each runs `work`, which uses the two streams and has neither wait for the other.
local SETTINGS = {
  ["on two streams"] = function(_, second, work)
    work()
    second:sync()
  end,
  ["in a graph, from its origin to a joined stream"] = in_graph,
  ["in a graph, from a joined stream to its origin"] = function(first, second, work)
    in_graph(second, first, work)
  end,
}

local function check_hazards(run, earlier, later)
  host.use_primary_context()
  for name, hazard in pairs(HAZARDS) do
    local cells, first, second = { cell(1), cell(2), cell(3) }, cuda.Stream(), cuda.Stream()
    run(first, second, function()
      earlier(cells[hazard[1][1]], cells[hazard[1][2]], first, 20)
      later(cells[hazard[2][1]], cells[hazard[2][2]], second, 0)
    end)
    assert.same(hazard[3], { cells[1][1], cells[2][1], cells[3][1] }, name)
  end
end

for setting, run in pairs(SETTINGS) do
  describe("#device " .. setting .. ",", function()
    for name, copy in pairs(COPIES) do
      it("an operation waits for " .. name, function()
        check_hazards(run, copy, host.copy_operation)
      end)

      if copy ~= host.copy_operation then
        it(name .. " waits for an operation", function()
          check_hazards(run, host.copy_operation, copy)
        end)
      end
    end

    it("a fill waits for an operation that reads or writes", function()
      host.use_primary_context()
      for filled, expected in ipairs { { 9, 1 }, { 1, 9 } } do
        local cells, first, second = { cell(1), cell(2) }, cuda.Stream(), cuda.Stream()
        run(first, second, function()
          host.copy_operation(cells[2], cells[1], first, 20)
          cells[filled]:fill(9, second)
        end)
        assert.same(expected, { cells[1][1], cells[2][1] })
      end
    end)
  end)
end

describe("#device a slow launch on another stream", function()
  -- Runs `work` while a launch copies `source` to `target`, and asserts that it did not wait.
  local function overtakes(work)
    host.use_primary_context()
    local source, target, other, slow, quick =
      cell(1), cell(2), cell(3), cuda.Stream(), cuda.Stream()
    slow_copy(target, source, slow, 0) -- the first launch loads the kernel, and that waits
    host.copy_operation(target, source, quick)
    cuda.Device():sync()
    slow_copy(target, source, slow, 500)
    work(other, source, target, quick)
    quick:sync()
    assert.is_false(slow:done())
    slow:sync()
  end

  it("does not hold up a launch, even on the same array", function()
    overtakes(function(other, _, target, stream)
      slow_copy(other, target, stream, 0)
    end)
  end)

  it("does not hold up an operation that only reads what it reads", function()
    overtakes(function(other, source, _, stream)
      host.copy_operation(other, source, stream)
    end)
  end)
end)

describe("#device lua_cuda_checkview", function()
  it("gives the strides in elements", function()
    local view = cuda.device_array("float64", 4, 3, 2):slice(2, 3)
    assert.same({ view.ptr, { 2, 3, 2 }, { 6, 2, 1 } }, { host.view(view, cuda.Stream()) })
  end)

  it("takes a strided view, which lua_cuda_checkarray refuses", function()
    local matrix, stream = cuda.device_array("complex64", 4, 3), cuda.Stream()
    local view = matrix[{ { -1, 1, -2 } }]:transpose()
    assert.same({ matrix[{ 4 }].ptr, { 3, 2 }, { 1, -6 } }, { host.view(view, stream) })
    refuses({ "not contiguous", "a:contiguous()" }, host.set_bytes, view, stream, 0)
  end)

  it("reads a read-only array, which neither check lets the host write", function()
    local one, stream = cell(7), cuda.Stream()
    local repeated, alone = one:broadcast_to(3), one:broadcast_to(1)
    assert.same({ one.ptr, { 3 }, { 0 } }, { host.view(repeated, stream) })
    refuses("argument #1: the array is read-only", host.copy_operation, alone, cell(1))
    refuses("read-only", host.set_bytes, alone, stream, 0)
    assert.equal(7, one[1])
  end)

  it("orders an operation on a borrowed stream", function()
    host.use_primary_context()
    local handle, cells = host.new_stream(), { cell(1), cell(2), cell(3), cell(4) }
    local borrowed, last = host.pushstream(handle), cuda.Stream()
    slow_copy(cells[2], cells[1], cuda.Stream())
    host.copy_operation(cells[3], cells[2], borrowed, 20)
    host.destroy_stream(handle)
    slow_copy(cells[4], cells[3], last, 0)
    assert.equal(1, cells[4][1])
    borrowed:close()
  end)

  it("refuses another dtype, a host array and a closed array", function()
    local closed = cell(1)
    closed:close()
    local floats = cuda.device_array("float32", 1)
    refuses("argument #2: expected an int32 array", host.copy_operation, cell(1), floats)
    refuses("host array", host.copy_operation, cell(1), cuda.host_array("int32", 1))
    refuses("closed", host.copy_operation, closed, cell(1))
  end)
end)

describe("#device lua_cuda_newarray", function()
  for _, kind in ipairs { "host", "pinned", "device", "managed" } do
    it("makes a " .. kind .. " array, zeroed if asked", function()
      cuda[kind .. "_array"]("int16", 2, 3):fill(-1):close()
      local zeroed = host.new_array(kind, "int16", { 2, 3 }, true)
      assert.same({ kind, "int16" }, { zeroed.kind, zeroed.dtype })
      assert.same({ { 0, 0, 0 }, { 0, 0, 0 } }, zeroed:to_table())
      assert.same({ 4, 4 }, host.new_array(kind, "int16", { 2 }, false):fill(4):to_table())
    end)
  end

  it("refuses a wrong kind, dtype or shape", function()
    refuses("devise", host.new_array, "devise", "int32", { 1 })
    refuses("did you mean 'int32'", host.new_array, "device", "int33", { 1 })
    refuses("negative", host.new_array, "device", "int32", { -1 })
    refuses("overflows", host.new_array, "device", "int32", { 1 << 40, 1 << 40 })
  end)
end)

describe("#device lua_cuda_pushcurrentstream", function()
  it("gives the default stream, then the one that runs, then the one that captures", function()
    local running, capturing = cuda.Stream(), cuda.Stream()
    local seen = { host.current_stream().handle }
    running:run(function()
      seen[2] = host.current_stream().handle
      capturing:capture(function()
        seen[3] = host.current_stream().handle
      end)
      seen[4] = host.current_stream().handle
    end)
    seen[5] = host.current_stream().handle
    local default = cuda.Device().default_stream.handle
    assert.same({ default, running.handle, capturing.handle, running.handle, default }, seen)
  end)
end)

describe("lua_cuda_enter", function()
  it("#device makes the stream's context current until lua_cuda_leave", function()
    host.use_primary_context()
    local primary, stream = host.current_context(), cuda.Stream()
    host.on_thread(function()
      local own = host.use_own_context()
      assert.same({ primary, own }, { host.context_inside(stream), host.current_context() })
      host.destroy_context(own)
    end)
  end)

  it("#fake enters another device's context, and leaves a thread with none as it was", function()
    cuda.Device(1):set_current()
    local stream = cuda.Stream()
    cuda.Device(0):set_current()
    host.on_thread(function()
      host.use_primary_context(1)
      local primary = host.current_context()
      host.use_no_context()
      assert.same({ primary, cuda.null }, { host.context_inside(stream), host.current_context() })
    end)
  end)
end)
