--- Two streams on separate parts of one GPU. Each block notes the multiprocessor that ran it.
local cuda = require "cuda"
local sample = require "cuda.sample"

--- Each block lingers, so that the others must spread over all the multiprocessors that they may use.
local SOURCE = [[
__global__ void locate(int *places) {
  if (threadIdx.x > 0) return;
  for (long long start = clock64(); clock64() - start < 100000;) {}
  int place;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(place));
  places[blockIdx.x] = place;
}
]]

---@param options table
local function run(options)
  local device = sample.device()
  local major, minor = cuda.info().driver.version:match "(%d+)%.(%d+)"
  if 100 * major + minor < 1205 then
    sample.waive "this sample needs a driver for CUDA 12.5 or later"
  end
  local locate = cuda.kernel(SOURCE)
  local streams, places = { cuda.Stream.split { options.multiprocessors, "rest" } }, {}

  for i, stream in ipairs(streams) do
    stream:run(function()
      local blocks = 2 * locate:max_active_clusters { block = 256 } -- twice what fits on this part
      places[i] = cuda.device_array("int32", blocks)
      locate({ grid = blocks, block = 256 }, places[i])
    end)
  end

  local used = {}
  for i, stream in ipairs(streams) do
    used[i] = cuda.host_array(places[i]):unique()
    local count, granted = #used[i], stream.multiprocessors
    sample.verify(count == granted, "stream %d used %d of %d multiprocessors", i, count, granted)
    print(("Stream %d ran %d blocks on %d multiprocessors."):format(i, #places[i], count))
  end
  local shared = #used[1] + #used[2] - #cuda.concat(used):unique()
  sample.verify(shared == 0, "the streams shared %d multiprocessors", shared)
  print(("They shared none of the multiprocessors of %s."):format(device.name))
  print "Done"
end

---@type cuda.Sample
return {
  summary = "give two streams separate multiprocessors",
  options = { multiprocessors = 16 },
  run = run,
}
