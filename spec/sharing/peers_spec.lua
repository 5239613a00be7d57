-- Peer access. It cannot be disabled, so each test that enables it has a process of its own.
local cuda = require "cuda"
local support = require "spec.support"
local refuses = support.refuses

local PRELUDE = [[
  local assert, checked = require "luassert", require "spec.support.checked"
  local near, far = cuda.Device(0), cuda.Device(1)
  local function on_far(...) return far.default_stream:run(...) end
  local function far_ints(values) return on_far(support.ints, "device", values) end
  local function refuses(part, ...)
    local ok, problem = pcall(...)
    assert.is_false(ok)
    support.contains(problem, part)
  end
]]

local function run(source)
  support.run(PRELUDE .. source, { FAKE_DRIVER_DEVICES = "90 90 86" })
end

local function run_enabled(source)
  run("near:enable_access(far)\n" .. source)
end

describe("#device a device", function()
  it("can access itself, and takes only a device as the other", function()
    local device = cuda.Device()
    assert.is_true(device:can_access(device))
    device:enable_access(device)
    refuses("can_access: expected a cuda.Device, got", device.can_access, device, 0)
    refuses("enable_access: expected a cuda.Device", device.enable_access, device)
  end)
end)

describe("#fake peer access", function()
  it("is asked about with no context, and refused where it is impossible", function()
    run [[
      local odd = cuda.Device(2)
      assert.same({ true, false }, { near:can_access(far), near:can_access(odd) })
      assert.equal(0, fake.calls "cuDevicePrimaryCtxRetain")
      refuses("device 0 cannot access the memory of device 2", near.enable_access, near, odd)
      local array = odd.default_stream:run(checked.int)
      assert.matches("copy_from$", (select(2, pcall(array.fill, array, 1, cuda.Stream()))))]]
  end)

  it("is named by the error, and goes one way", function()
    run [[
      local here, there = checked.int(1), far_ints { 2 }
      local advice = "cuda.Device(0):enable_access(cuda.Device(1))"
      refuses(advice, support.slow_copy, here, there)
      assert(load("local cuda = ...; " .. advice))(cuda)
      support.slow_copy(here, there)
      assert.same({ 2, 0 }, { here[1], fake.last_launch().device })
      refuses("cuda.Device(1):enable_access(cuda.Device(0))", on_far, support.slow_copy, there, here)]]
  end)

  it("may be enabled already, and can be tried again after a failure", function()
    run [[
      local there, stream = far_ints { 2 }, cuda.Stream()
      stream:capture(function() refuses("graph capture", near.enable_access, near, far) end)
      for _, call in ipairs { "cuDeviceCanAccessPeer", "cuCtxEnablePeerAccess" } do
        fake.fail(1, support.RESULT.UNKNOWN, call)
        refuses(call .. " failed", near.enable_access, near, far)
        refuses("enable_access", there.fill, there, 1, stream)
      end
      fake.fail(1, 704, "cuCtxEnablePeerAccess") -- CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED
      near:enable_access(far)
      near:enable_access(far)
      assert.equal(2, fake.calls "cuCtxEnablePeerAccess")]]
  end)

  it("lets kernels in Lua, fills and graphs use the other's arrays", function()
    run_enabled [[
      local there, stream = far_ints { 1, 2 }, cuda.Stream()
      cuda.kernel(function(x) x[1] = 0 end)(support.ONE, there)
      assert.equal(0, fake.last_launch().device)
      near:sync()
      assert.same({ 1, 5 }, { there[1], there:slice(2):fill(5, stream)[1] })
      local new = on_far(cuda.device_array, "int32", 2)
      stream:capture(function() new:slice(2):fill(6) end):launch(stream)
      assert.same({ 0, 6 }, new:to_table())]]
  end)

  it("waits for a new array's set-up, and keeps a closed one's block from early reuse", function()
    run_enabled [[
      local here = support.ints("device", { 9, 9 })
      local old = far_ints { 3, 4 }
      on_far(support.slow_copy, old, far_ints { 5, 6 })
      old:close()
      support.slow_copy(here, on_far(cuda.device_array, "int32", 2))
      assert.same({ 0, 0 }, here:to_table())

      local source = far_ints { 7, 8 }
      support.slow_copy(here, source)
      source:close()
      on_far(function() cuda.device_array("int32", 2):fill(-1, far.default_stream):to_table() end)
      support.settle()
      assert.same({ 7, 8 }, here:to_table())]]
  end)

  it(
    "orders a launch after the other device's operations, and finds races with the rest",
    function()
      run_enabled [[
      local here, there, source = checked.int(), far_ints { 1 }, far_ints { 2 }
      on_far(function() there[{}] = source end)
      support.slow_copy(here, there)
      assert.equal(2, here[1])
      require("cuda.testing").check_races(function()
        there:fill(3, far.default_stream)
        refuses("a race between streams", support.slow_copy, here, there)
      end)]]
    end
  )

  it("poisons the other's array with a failed check", function()
    run_enabled [[
      local there = far_ints { 1 }
      checked.store(nil, there, checked.int(-1))
      refuses(checked.POISONED, there.get, there, 1)]]
  end)

  it("copies views straight across, in a capture too", function()
    run_enabled [[
      local here, there, stream = support.ints("device", { 0, 0 }), far_ints { 1, 2 }, cuda.Stream()
      local BACKWARDS = { { -1, 1, -1 } }
      here[{}] = there[BACKWARDS]
      assert.same({ { 2, 1 }, 0 }, { here:to_table(), fake.last_launch().device })
      stream:capture(function()
        there[BACKWARDS] = there
        here[BACKWARDS] = there
      end):launch(stream)
      assert.same({ { 1, 2 }, { 2, 1 } }, { here:to_table(), there:to_table() })]]
  end)

  it("covers borrowed memory, unless it is virtually mapped", function()
    run [[
      local host = require "host"
      host.use_primary_context()
      far:enable_access(near)
      local plain, mapped = cuda.wrap(host.allocate(4), "int32", 1), cuda.wrap(host.map "x", "int32", 1)
      assert.equal(4, plain:fill(4, far.default_stream)[1])
      refuses("virtually mapped", mapped.fill, mapped, 4, far.default_stream)]]
  end)
end)
