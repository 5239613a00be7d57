--- One kernel template, several instances: each is checked against its own signature.
local cuda = require "cuda"
local sample = require "cuda.sample"

local SOURCE = [[
#include <stdint.h>

template <typename T, int POWER> __global__ void raise(T *values, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  T result = 1;
  for (int k = 0; k < POWER; k++) result *= values[i];
  values[i] = result;
}
]]

local INSTANCES = {
  { name = "raise<float, 2>", dtype = "float32", expected = { 1, 4, 9, 16 } },
  { name = "raise<double, 3>", dtype = "float64", expected = { 1, 8, 27, 64 } },
  { name = "raise<int64_t, 9>", dtype = "int64", expected = { 1, 512, 19683, 262144 } },
}

local function run()
  sample.device()
  local names = {}
  for i, instance in ipairs(INSTANCES) do
    names[i] = instance.name
  end
  local program = cuda.Program(SOURCE, { name_expressions = names })

  for _, instance in ipairs(INSTANCES) do
    local kernel = program:kernel(instance.name)
    local values = cuda.device_array(instance.dtype, { 1, 2, 3, 4 })
    kernel({ grid = 1, block = 32 }, values, #values)
    sample.verify_equal(instance.expected, values, instance.name)
    print(("%s\n  %s"):format(kernel, values))
  end
  print "Done"
end

---@type cuda.Sample
return { summary = "instantiate a kernel template for several types", run = run }
