--- Our own cost for a launch, on a fake driver whose launch returns at once, and for work on arrays
--- that calls no driver. Not GPU figures.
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

local VIEWS = 20000
local matrix, block = cuda.device_array("float32", 64, 64), { { 2, -2 }, { 1, -1, 2 } }

measure.row {
  title = "make a view, and collect it",
  unit = "ns",
  per = VIEWS,
  rounds = 31,
  {
    "`a:transpose()`",
    measure.timed(function()
      for _ = 1, VIEWS do
        matrix:transpose()
      end
    end),
  },
  {
    "`a[{ 2 }]`",
    measure.timed(function()
      for _ = 1, VIEWS do
        local _ = matrix[{ 2 }]
      end
    end),
  },
  {
    "two ranges, table kept",
    measure.timed(function()
      for _ = 1, VIEWS do
        local _ = matrix[block]
      end
    end),
  },
  {
    "two ranges, table literal",
    measure.timed(function()
      for _ = 1, VIEWS do
        local _ = matrix[{ { 2, -2 }, { 1, -1, 2 } }]
      end
    end),
  },
}
