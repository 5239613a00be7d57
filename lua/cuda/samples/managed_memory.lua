--- Managed arrays move to the GPU before a kernel needs them, and back before the host does.
local cuda = require "cuda"
local sample = require "cuda.sample"

local SOURCE = [=[
__global__ void look_up(int *values, const int *table, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] = table[values[i]];
}
]=]

local TABLE_LENGTH = 1 << 16

---@param options table
local function run(options)
  local device = sample.device()
  if not device.properties.concurrent_managed_access then
    sample.waive("%s lacks concurrent_managed_access", device.name)
  end
  local n, random = options.length, cuda.Random(1, { kind = "host" })
  local indices = random:integers(0, TABLE_LENGTH - 1, n, { dtype = "int32" })
  local values = cuda.managed_array(indices)
  local entries = cuda.managed_array(random:integers(0, 1000000, TABLE_LENGTH, { dtype = "int32" }))

  -- Both sides read the table, so each keeps a copy. The values go there and back.
  entries:advise { read_mostly = true }
  local stream <close> = cuda.Stream()
  stream:run(function()
    entries:prefetch(device)
    values:prefetch(device)
    cuda.kernel(SOURCE)({ threads = n, block = 256 }, values, entries, n)
    values:prefetch "host"
  end)
  stream:sync()

  sample.verify(entries:advice().read_mostly, "the table is not marked as read_mostly")
  local _, place = values:advice()
  sample.verify(place == "host", "the values were last sent to %s", place)
  sample.verify_equal(cuda.host_array(entries):take(indices, { base = 0 }), values, "the values")
  print(("%s looked up %d values, which went there and back ahead of use."):format(device.name, n))
  print "Done"
end

---@type cuda.Sample
return {
  summary = "prefetch managed memory, and advise on its use",
  options = { length = 1000000 },
  run = run,
}
