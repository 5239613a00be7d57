local cuda = require "cuda"
local support = require "spec.support"
local refuses = support.refuses

describe("#device a device's limits", function()
  it("are refused a bad name, a bad value or a capture", function()
    local device, stream = cuda.Device(), cuda.Stream()
    refuses("did you mean 'stack_size'", device.get_limit, device, "stacksize")
    refuses("at least 0", device.set_limit, device, "stack_size", -1)
    refuses("during a graph capture", stream.capture, stream, function()
      device:set_limit("stack_size", 2048)
    end)
  end)
end)

describe("#gpu a device's limits", function()
  it("give kernels a larger heap and stack, and say when it is too late", function()
    local output = support.run [=[
      local device, out = cuda.Device(), cuda.pinned_array("int32", 2)
      device:set_limit("malloc_heap_size", 128 << 20)
      device:set_limit("stack_size", 16384)
      device:set_limit("printf_fifo_size", 4 << 20)
      cuda.kernel [[
        __device__ __noinline__ int deep(int n) {
          volatile int own[32];
          own[0] = n;
          return n ? deep(n - 1) + own[0] : 0;
        }
        __global__ void use(int *out, int n) { out[0] = malloc(64 << 20) != nullptr; out[1] = deep(n); }
      ]](support.ONE, out, 60)
      print(out[1], out[2], device:get_limit "malloc_heap_size" >> 20, device:get_limit "stack_size")
      local late = { pcall(device.set_limit, device, "malloc_heap_size", 1 << 20) }
      print(device:get_limit "printf_fifo_size" >= 4 << 20, table.unpack(late))]=]
    support.contains(
      output,
      "1\t1830\t128\t16384\ntrue\tfalse",
      "a kernel that uses this memory has run"
    )
  end)
end)
