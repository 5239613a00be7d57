--- Kernels in Lua against the same kernels in C++ and in numba-cuda: on the GPU, and to launch.
local cases = require "bench.lua_kernels.cases"
local cuda = require "cuda"
local kernels = require "bench.lua_kernels.kernels"
local measure = require "bench.measure"
local peers = require "bench.peers"
local support = require "spec.support"

local gpu, stream = cuda.gpu, cuda.Device().default_stream
local in_cpp = cuda.Program.from_file "bench/lua_kernels/kernels.cu"

local count_differences = cuda.kernel(function(a, b, count)
  local i = gpu.index()
  if i <= #a and (a[i] ~= a[i] or math.abs(a[i] - b[i]) > 1e-4 * math.abs(b[i])) then
    gpu.atomic_add(count, 1, 1)
  end
end)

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
    local count = cuda.device_array("int32", 1)
    count_differences({ threads = #result }, result, expected, count)
    assert(count[1] <= (case.may_differ or 0) * #result, case.name .. " differs from C++")
    row[#row + 1] = { name, turn }
  end
  row[#row + 1] = peers.rival(NUMBA, "numba_kernel", case.name)
  local medians = measure.row(row)
  for name, median in pairs(medians) do
    logarithms[name] = (logarithms[name] or 0) + math.log(median / medians["C++"])
  end
  support.collect()
end

for i, name in ipairs { "Lua, checked", "Lua, unchecked", logarithms[NUMBA] and NUMBA } do
  local title = i == 1 and "geometric mean of the six, against C++" or ""
  print(("| %s | %s |  |  | %.3f |"):format(title, name, math.exp(logarithms[name] / #cases)))
end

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
