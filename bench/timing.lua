--- How true cuda.bench and cuda.tune are, beside a plain pair of events and one bench after another.
local cuda = require "cuda"
local measure = require "bench.measure"
local now = require("cuda.core").system.monotonic
local report = require "bench.report"
local support = require "spec.support"
local tables = require "cuda.support.tables"

local main, side = cuda.Device().default_stream, cuda.Stream()

local function by_bench(work, options)
  return function()
    return cuda.bench(work, options).median / 1000
  end
end

local function by_events(work)
  return function()
    local start = main:record()
    work()
    local seconds = (main:record() - start) / 1000
    cuda.Device():sync()
    return seconds
  end
end

local function spinner(stream, microseconds)
  return function()
    cuda.launch(stream, support.ONE, support.delayed_copy(), cuda.null, cuda.null, 0, microseconds)
  end
end

local function row(title, ...)
  measure.row { title = title, unit = "µs", per = 1, rounds = 5, against = (...)[1], ... }
end

row(
  "a kernel of 1 ms",
  { "bench, on the timed stream", by_bench(spinner(main, 1000)) },
  { "bench, on another", by_bench(spinner(side, 1000)) },
  { "two events, on another", by_events(spinner(side, 1000)) }
)

local empty = cuda.kernel "__global__ void empty() {}"
local function after_lua(seconds)
  return function()
    local start = now()
    repeat
    until now() - start >= seconds
    empty(support.ONE)
  end
end
row(
  "an empty kernel",
  { "bench", by_bench(after_lua(0)) },
  { "bench, after 200 µs of Lua", by_bench(after_lua(200e-6)) },
  { "two events, after 200 µs of Lua", by_events(after_lua(200e-6)) }
)

local scale = cuda.kernel [[
  __global__ void scale(float4 *y, const float4 *x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 v = x[i];
    y[i] = make_float4(2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w);
  }
]]
local random = cuda.Random(1)
local x, y = random:normal("float32", 2 << 20), cuda.device_array("float32", 2 << 20)
local function scaler(share)
  return function()
    scale({ threads = #x // 4 // share, block = 256 }, y, x)
  end
end
row(
  "a kernel that reads 8 MiB and writes 8 MiB",
  { "bench", by_bench(scaler(1)) },
  { "bench, flush_l2", by_bench(scaler(1), { flush_l2 = true }) }
)

local best, results = cuda.tune {
  space = { share = { 1, 64 } },
  setup = function(c)
    y:fill(0 / 0)
    return scaler(c.share)
  end,
  verify = function()
    return y[#y] == 2 * x[#x]
  end,
}
assert(best.share == 1 and results[2].refused, "a 64th of the work won")
report.figure("`tune` of all the work against a 64th", "`verify` refuses the 64th")

--- How much slower the slowest candidate seems than the fastest.
local function spread(timings)
  local medians = tables.map(timings, function(timing)
    return timing.median
  end)
  local share = math.max(table.unpack(medians)) / math.min(table.unpack(medians)) - 1
  return ("%.1f%%"):format(100 * share)
end

-- Products of random numbers draw enough power for the card to throttle.
local a = random:normal("float32", 4096, 4096):astype "bfloat16"
local sixty = cuda.range(1, 60):to_table()
for _, products in ipairs { 1, 8 } do
  local function multiply()
    for _ = 1, products do
      local _ <close> = a:matmul(a)
    end
  end
  os.execute "sleep 1" -- each way starts on a card that has cooled
  local _, tuned = cuda.tune(sixty, multiply)
  os.execute "sleep 1"
  local one_by_one = tables.map(sixty, function()
    return cuda.bench(multiply)
  end)
  report.line {
    title = ("the gap between 60 identical candidates of %d × `matmul`"):format(products),
    { "tune", spread(tuned) },
    { "one bench after another", spread(one_by_one) },
  }
end
