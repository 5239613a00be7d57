local cuda = require "cuda"
local support = require "spec.support"
local contains = support.contains

describe("printing", function()
  it("shows a launch configuration level by level", function()
    assert.equal(
      "LaunchConfig: 4 clusters x 2 blocks x 32 threads = 8 blocks",
      tostring(cuda.LaunchConfig { grid = 4, cluster = 2, block = 32 })
    )
    assert.equal(
      "LaunchConfig: (2, 3) blocks x 1 thread, 2.0 KiB shared",
      tostring(cuda.LaunchConfig { grid = { 2, 3 }, block = 1, shmem_size = 2048 })
    )
  end)

  it("shows a kernel's C signature", function()
    local kernel = cuda.kernel("__global__ void f(const float *x, int n) {}", support.SM_90)
    assert.equal("Kernel: f(const float *, int)", tostring(kernel))
    assert.equal(
      '{{size = 8, type = "const float *"}, {size = 4, type = "int"}}',
      tostring(kernel.params)
    )
    kernel:close()
    assert.equal("Kernel (closed)", tostring(kernel))
  end)

  it("shows an array's dtype, shape and edges", function()
    local a = cuda.host_array("int8", 1000000000)
    a[#a] = 7
    assert.equal("host array int8[1000000000]: {0, 0, 0, ..., 0, 0, 7}", tostring(a))
    a:close()
    assert.equal("Array (closed)", tostring(a))
    assert.equal(
      "host array float32[2, 2]:\n{{1, 0.1},\n {3, nan}}",
      tostring(cuda.host_array("float32", { { 1, 0.1 }, { 3, 0 / 0 } }))
    )
  end)

  it("shows complex numbers and 8-bit floats", function()
    local values = { { re = 0.1, im = -2 }, 3, { re = -math.huge, im = 0 / 0 } }
    local waves = cuda.host_array("complex64", values)
    assert.equal("host array complex64[3]: {0.1-2i, 3+0i, -inf+nani}", tostring(waves))
    assert.equal("0.1-2i", tostring(cuda.host_array("complex128", values)[1]))
    local small = cuda.host_array("float8_e4m3", { 0.1, 448 })
    assert.equal("host array float8_e4m3[2]: {0.1015625, 448}", tostring(small))
  end)

  for kind, tag in pairs { host = "", device = "#device " } do
    it(tag .. "shows a " .. kind .. " view, and reads only the edges of a huge one", function()
      local matrix = cuda[kind .. "_array"]("int8", { { 1, 2 }, { 3, 4 } })
      local turned, column = matrix:transpose(), matrix[{ { 2, 1, -1 }, 2 }]
      assert.equal(kind .. " array int8[2, 2]:\n{{1, 3},\n {2, 4}}", tostring(turned))
      contains(
        column:broadcast_to(1 << 60, 2):transpose(),
        "int8[2, 1152921504606846976]:\n{{4, 4, 4, ..., 4, 4, 4},\n {2, 2, 2, ..., 2, 2, 2}}"
      )
    end)
  end

  it("shows what cuda.info found", function()
    contains(cuda.info(), ('version = "%s"'):format(cuda._VERSION), "nvrtc = {path = ")
  end)

  it("lets through the error of a hook, at whichever instruction it strikes", function()
    for _, object in ipairs { cuda.host_array("int8", 2, 2), cuda.LaunchConfig(support.ONE) } do
      for count = 1, 300 do
        local stop, struck = {}, false
        local ok, problem = coroutine.resume(coroutine.create(function()
          debug.sethook(function()
            debug.sethook()
            struck = true
            error(stop)
          end, "", count)
          return tostring(object)
        end))
        assert.equal(struck, not ok and problem == stop)
      end
    end
  end)

  it("#device shows a device, a stream and an event", function()
    assert.matches("^Device 0: .+, sm_%d+, [%d.]+ GiB$", tostring(cuda.Device()))
    assert.matches("^Stream .* on device 0$", tostring(cuda.Stream()))
    assert.matches("^Event on device 0", tostring(cuda.Event()))
  end)

  it("#device shows a view of borrowed memory as closed, once its array is", function()
    local owner = cuda.device_array("int8", 4)
    local wrapped = cuda.wrap(owner.ptr, "int8", 4)
    local view = wrapped:slice(1, 2)
    wrapped:close()
    assert.equal("Array (closed)", tostring(view))
    owner:close()
  end)

  it("#fake does not raise after a fault", function()
    local output = support.run [[
      local a, stream = cuda.device_array("int32", 4), cuda.Stream()
      fake.fault(support.RESULT.ILLEGAL_ADDRESS)
      print(a, stream, cuda.Device(), cuda.Device().properties)]]
    contains(
      output,
      "device array int32[4] (values unavailable",
      "ILLEGAL_ADDRESS",
      "Stream",
      "Device"
    )
  end)
end)
