--- Compiles a kernel once, and links it with a function that is chosen at run time.
local cuda = require "cuda"
local sample = require "cuda.sample"

local KERNEL = [[
extern __device__ int transform(int x);

__global__ void apply(int *values) { values[threadIdx.x] = transform(values[threadIdx.x]); }
]]

local FUNCTIONS = {
  { source = "__device__ int transform(int x) { return x * x; }", expected = { 1, 4, 9 } },
  { source = "__device__ int transform(int x) { return -x; }", expected = { -1, -2, -3 } },
}

local function run()
  sample.device()
  -- With link-time optimization, the function is inlined as if it had been in the same source.
  for _, mode in ipairs { "relocatable_device_code", "link_time_optimization" } do
    local kernel = cuda.Program(KERNEL, { [mode] = true })
    for _, transform in ipairs(FUNCTIONS) do
      local linked = cuda.link { kernel, cuda.Program(transform.source, { [mode] = true }) }
      local values = cuda.pinned_array("int32", { 1, 2, 3 })
      linked:kernel "apply"({ grid = 1, block = #values }, values)
      sample.verify_equal(transform.expected, values, "with " .. mode)
      print(("%-24s%s"):format(mode, values))
    end
  end
  print "Done"
end

---@type cuda.Sample
return { summary = "link a kernel with a function from another program", run = run }
