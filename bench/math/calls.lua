--- What array math costs on the host: a small call, a first call, and garbage in a long loop.
local cuda = require "cuda"
local measure = require "bench.measure"
local peers = require "bench.peers"
local report = require "bench.report"
local support = require "spec.support"

local device = cuda.Device()

local function small_calls()
  local calls, a, b, sum =
    20000, cuda.device_array("float32", 256), cuda.device_array("float32", 256), nil
  local add = cuda.kernel [[
    __global__ void add(float *c, const float *a, const float *b) {
      c[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
    }]]
  local config, c = cuda.LaunchConfig { grid = 1, block = 256 }, cuda.device_array("float32", 256)
  measure.row {
    title = "a + b on 256 elements, left to the collector",
    unit = "µs",
    per = calls,
    rounds = 7,
    against = "lua-cuda",
    {
      "lua-cuda",
      measure.timed(function()
        for _ = 1, calls do
          sum = a + b
        end
        device:sync()
      end),
    },
    {
      "a bare launch",
      measure.timed(function()
        for _ = 1, calls do
          add(config, c, a, b)
        end
        device:sync()
      end),
    },
    peers.rival("PyTorch", "torch_math", "float32", "256,256", "a+b", calls),
    peers.rival("CuPy", "cupy_math", "float32", "256,256", "a+b", calls),
  }
  assert(sum[256] == 0)
end

local FIRST_CALLS = [[
  local now, times = require("cuda.core").system.monotonic, {}
  for i, dtype in ipairs { "float32", "int16" } do
    local a = cuda.device_array(dtype, { 1, 2 })
    local start = now()
    assert((a + a)[2] == 4)
    times[i] = now() - start
  end
  print(times[%d])]]

local function first_calls()
  measure.row {
    title = "first a + b of a new kind, cold cache",
    unit = "ms",
    per = 1,
    rounds = 3,
    { "the first compile of its process", measure.cold(FIRST_CALLS:format(1)) },
    { "a later kind", measure.cold(FIRST_CALLS:format(2)) },
  }
end

local function long_loop(title, steps)
  local length = 1 << 26
  local x, y, spare =
    cuda.device_array("float32", length), cuda.device_array("float32", length):fill(1), nil
  local function step(from)
    return from * 0.5 + y
  end
  local peaks = {}
  local function rival(name, advance)
    return {
      name,
      function()
        support.settle()
        local free = device:memory_info()
        local least_free = free
        local seconds = measure.timed(function()
          for _ = 1, steps do
            advance()
            least_free = math.min(least_free, (device:memory_info()))
          end
          device:sync()
        end)()
        peaks[name] = 2 + (free - least_free) / x.nbytes
        return seconds
      end,
    }
  end
  measure.row {
    title = title,
    unit = "µs",
    per = steps,
    rounds = 1,
    against = "with out",
    rival("with out", function()
      spare = spare or x:clone()
      x:multiply(0.5, { out = spare }):add(y, { out = x })
    end),
    rival("nothing closed", function()
      x = step(x)
    end),
    rival("in cuda.scope", function()
      local old <close> = x
      x = cuda.scope(step, old)
    end),
  }
  assert(x[length] == 2)
  local line = { title = "its peak of memory" }
  for i, name in ipairs { "nothing closed", "in cuda.scope" } do
    line[i] = { name, ("%.0f arrays"):format(peaks[name]) }
  end
  report.line(line)
end

small_calls()
first_calls()
long_loop("x = x * 0.5 + y on 256 MiB, 1,000 times", 1000)
local heap = {}
while collectgarbage "count" < 200e3 do
  heap[#heap + 1] = { #heap, #heap }
end
long_loop("the same, with a 200 MB Lua heap of small tables", 1000)
local mode = collectgarbage "incremental"
long_loop("the same 30 times, with that heap and the incremental collector", 30)
collectgarbage(mode)
assert(heap[1], "the heap must last until here")
