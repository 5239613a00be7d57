--- The classic first kernel: copy two vectors to the device, add them, copy the sum back.
local cuda = require "cuda"
local sample = require "cuda.sample"

local SOURCE = [[
__global__ void vector_add(const float *a, const float *b, float *sum, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sum[i] = a[i] + b[i];
}
]]

---@param options table
local function run(options)
  local device = sample.device()
  local n, random = options.length, cuda.Random(1, { kind = "host" })
  local a, b = random:uniform("float32", n), random:uniform("float32", n)

  local vector_add = cuda.kernel(SOURCE)
  local sum = cuda.device_array("float32", n)
  local config = { grid = cuda.ceil_div(n, 256), block = 256 }
  vector_add(config, cuda.device_array(a), cuda.device_array(b), sum, n)

  sample.verify_equal(a + b, cuda.host_array(sum), "the sum")
  print(("Added two vectors of %d elements on %s."):format(n, device.name))
  print "Done"
end

---@type cuda.Sample
return { summary = "add two vectors in device memory", options = { length = 50001 }, run = run }
