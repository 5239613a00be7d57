--- Splits an upload, a kernel and a download into parts on several streams, so that the copy
--- engines and the multiprocessors work at the same time.
local cuda = require "cuda"
local sample = require "cuda.sample"

local SOURCE = [[
__global__ void scramble(unsigned *values, int n, int rounds) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned x = values[i];
  for (int round = 0; round < rounds; round++) x = (x ^ x >> 15) * 1664525u + 1013904223u;
  values[i] = x;
}
]]

---@param x integer
---@param rounds integer
---@return integer
local function scramble_on_host(x, rounds)
  for _ = 1, rounds do
    x = ((x ~ x >> 15) * 1664525 + 1013904223) & 0xffffffff
  end
  return x
end

---@param options table
local function run(options)
  sample.device()
  local scramble, rounds = cuda.kernel(SOURCE), options.rounds
  local n = options.mebibytes * 2 ^ 20 // 4 // options.streams

  -- Work in flight is tracked for a whole array and all its views, so each stream has its own arrays.
  local parts = {}
  for i = 1, options.streams do
    parts[i] = {
      stream = cuda.Stream(),
      input = cuda.pinned_array("uint32", n):fill(i),
      work = cuda.device_array("uint32", n),
      output = cuda.pinned_array("uint32", n),
    }
  end

  local function process(part, stream)
    part.work:copy_from(part.input, stream)
    cuda.launch(
      stream,
      { grid = cuda.ceil_div(n, 256), block = 256 },
      scramble,
      part.work,
      n,
      rounds
    )
    part.output:copy_from(part.work, stream)
  end

  local function time(schedule)
    local milliseconds = cuda.bench(schedule, { runs = 5, warmup = 1 }).median
    for i, part in ipairs(parts) do
      local expected = cuda.host_array("uint32", n):fill(scramble_on_host(i, rounds))
      sample.verify(part.output:to_bytes() == expected:to_bytes(), "part %d differs", i)
      part.output:fill(0)
    end
    return milliseconds
  end

  local serial = time(function(main)
    for _, part in ipairs(parts) do
      process(part, main)
    end
  end)
  local overlapped = time(function(main)
    for _, part in ipairs(parts) do
      part.stream:wait(main)
      process(part, part.stream)
    end
    for _, part in ipairs(parts) do
      main:wait(part.stream)
    end
  end)
  print(("one stream: %8.3f ms"):format(serial))
  print(("%2d streams: %8.3f ms"):format(#parts, overlapped))
  print(("Overlap hid %.0f%% of the time."):format(100 * (1 - overlapped / serial)))
  print "Done"
end

---@type cuda.Sample
return {
  summary = "overlap copies with kernels, and measure the gain",
  options = { mebibytes = 128, streams = 8, rounds = 400 },
  run = run,
}
