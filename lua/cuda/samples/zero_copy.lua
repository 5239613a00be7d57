--- A kernel reads and writes pinned host memory in place, so nothing is copied.
local cuda = require "cuda"
local sample = require "cuda.sample"

local SOURCE = [[
__global__ void square(long long *values, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] *= values[i];
}
]]

---@param options table
local function run(options)
  local device = sample.device()
  local n = options.length
  local values = cuda.pinned_array(cuda.range(1, n, { kind = "host" }))

  cuda.kernel(SOURCE)({ grid = cuda.ceil_div(n, 256), block = 256 }, values, n)

  -- The first read waits for the kernel; the others are plain loads.
  for i, value in ipairs(values) do
    sample.verify(value == i * i, "element %d is %d", i, value)
  end
  print(("%s squared %d numbers where they lay, in host memory."):format(device.name, n))
  print "Done"
end

---@type cuda.Sample
return { summary = "compute on pinned memory with no copy", options = { length = 10000 }, run = run }
