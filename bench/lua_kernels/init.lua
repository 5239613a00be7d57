--- Kernels in Lua against the same kernels in C++ and in numba-cuda: on the GPU, and to launch.
local cases = require "bench.lua_kernels.cases"
local cuda = require "cuda"
local kernels = require "bench.lua_kernels.kernels"
local measure = require "bench.measure"
local peers = require "bench.peers"
local report = require "bench.report"
local support = require "spec.support"

local stream = cuda.Device().default_stream
local in_cpp = cuda.Program.from_file "bench/lua_kernels/kernels.cu"

--- NaN always differs.
---@param actual cuda.Array
---@param expected cuda.Array
---@return integer
local function count_differences(actual, expected)
  return #actual - (actual - expected):abs():le(expected:abs() * 1e-4):sum()
end

--- Runs the kernel once, on data of its own. Gives a turn, and what that first run wrote.
---@param case bench.Case
---@param kernel cuda.Kernel|cuda.LuaKernel
---@param takes_sizes boolean?
---@return fun(): number
---@return cuda.Array
local function prepare(case, kernel, takes_sizes)
  local arguments, sizes = case.make()
  table.move(sizes, 1, takes_sizes and #sizes or 0, #arguments + 1, arguments)
  local function launch()
    kernel(case.config, table.unpack(arguments))
  end
  launch()
  return function()
    return cuda.bench(launch, { runs = 5, warmup = 1 }).median / 1000
  end,
    arguments[case.result]:clone()
end

local NUMBA, logarithms = "numba-cuda, unchecked", {}

for _, case in ipairs(cases) do
  local reference, expected = prepare(case, in_cpp:kernel(case.name), true)
  local row =
    { title = case.title, unit = "ms", per = 1, rounds = 11, against = "C++", { "C++", reference } }
  for i, name in ipairs { "Lua, checked", "Lua, unchecked" } do
    local turn, result = prepare(case, cuda.kernel(kernels[case.name], { checked = i == 1 }))
    local count = cuda.scope(count_differences, result, expected)
    assert(count <= (case.may_differ or 0) * #result, case.name .. " differs from C++")
    row[#row + 1] = { name, turn }
  end
  row[#row + 1] = peers.rival(NUMBA, "numba_kernel", case.name)
  local medians = measure.row(row)
  for name, median in pairs(medians) do
    logarithms[name] = (logarithms[name] or 0) + math.log(median / medians["C++"])
  end
  support.collect()
end

local means = { title = "geometric mean" }
for i, name in ipairs { "Lua, checked", "Lua, unchecked", logarithms[NUMBA] and NUMBA } do
  means[i] = { name, ("%.2f×"):format(math.exp(logarithms[name] / #cases)) }
end
report.line(means)

-- The context and the arrays exist by then. The compiler and the translator are not yet loaded.
local FIRST_LAUNCH = [[
  local now, gpu = require("cuda.core").system.monotonic, cuda.gpu
  local x, y = cuda.device_array("float32", { 1, 2 }), cuda.device_array("float32", { 3, 4 })
  local start = now()
  cuda.kernel(require("bench.lua_kernels.kernels").saxpy)({ threads = #x }, 2.0, x, y)
  assert(y[2] == 8)
  print(now() - start)]]

measure.row {
  title = "first launch of saxpy in a process, cold cache",
  unit = "ms",
  per = 1,
  rounds = 5,
  against = "Lua, checked",
  { "Lua, checked", measure.cold(FIRST_LAUNCH, { CUDA_CACHE_DISABLE = "1" }) },
  peers.rival(NUMBA, "numba_first_launch"),
}

local LAUNCHES = 400
local config = cuda.LaunchConfig { grid = 1, block = 256 }
local x, y = cuda.device_array("float32", 256):fill(1), cuda.device_array("float32", 256)
local cpp_saxpy, lua_saxpy = in_cpp:kernel "saxpy", cuda.kernel(kernels.saxpy)

measure.row {
  title = "a later launch of saxpy",
  unit = "µs",
  per = LAUNCHES,
  rounds = 101,
  against = "C++ kernel",
  between = function()
    stream:sync()
  end,
  {
    "C++ kernel",
    measure.timed(function()
      for _ = 1, LAUNCHES do
        cpp_saxpy(config, 2.0, x, y, 256)
      end
    end),
  },
  {
    "Lua, checked",
    measure.timed(function()
      for _ = 1, LAUNCHES do
        lua_saxpy(config, 2.0, x, y)
      end
    end),
  },
  peers.rival(NUMBA, "numba_launch", LAUNCHES),
}
