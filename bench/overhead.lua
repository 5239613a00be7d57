--- Our own cost for a launch, on a fake driver whose launch returns at once. Not a GPU figure.
local cuda = require "cuda"
local measure = require "bench.measure"
local support = require "spec.support"

local program = cuda.Program.from_file "bench/kernels.cu"
local four, sixteen = program:kernel "four", program:kernel "sixteen"
local config = cuda.LaunchConfig { grid = 4, cluster = 2, block = 32 }
local a, b = cuda.device_array("float32", { 1 }), cuda.device_array("float32", { 0 })
local LAUNCHES = 20000

support.fake.discard_launches(true)
measure.row {
  title = "own cost of a launch (fake driver)",
  unit = "ns",
  per = LAUNCHES,
  rounds = 31,
  {
    "4 arguments",
    measure.timed(function()
      for _ = 1, LAUNCHES do
        four(config, 1, a, b, 1)
      end
    end),
  },
  {
    "4 arguments, table literal",
    measure.timed(function()
      for _ = 1, LAUNCHES do
        four({ grid = 4, cluster = 2, block = 32 }, 1, a, b, 1)
      end
    end),
  },
  {
    "4 arguments, one a new temporary",
    measure.timed(function()
      for _ = 1, LAUNCHES do
        local result <close> = cuda.device_array("float32", { shape = 256, zeroed = false })
        four(config, 1, a, result, 1)
      end
    end),
  },
  {
    "16 arguments",
    measure.timed(function()
      for _ = 1, LAUNCHES do
        sixteen(config, 1, a, b, 1, 1, a, b, 1, 1, a, b, 1, 1, a, b, 1)
      end
    end),
  },
}
