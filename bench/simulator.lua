--- The simulator, which needs no GPU and says nothing about one.
local cuda = require "cuda"
local kernels = require "bench.lua_kernels.kernels"
local measure = require "bench.measure"

local THREADS = 100000
local saxpy = cuda.kernel(kernels.saxpy)
local x, y = cuda.host_array("float32", THREADS):fill(1), cuda.host_array("float32", THREADS)

measure.row {
  title = "simulate 100,000 threads of saxpy",
  unit = "s",
  per = 1,
  rounds = 3,
  between = function()
    assert(y[THREADS] == 2)
    y:fill(0)
  end,
  {
    "lua-cuda",
    measure.timed(function()
      saxpy:simulate({ threads = THREADS }, 2.0, x, y)
    end),
  },
}
