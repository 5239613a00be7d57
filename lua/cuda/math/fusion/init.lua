--- cuda.fuse. While a fused function runs, its operations go on a tape and give pending arrays. When
--- values are needed, the work behind them is merged into kernels:
---
---   steps.lua      describes an operation, once for each signature, for the core to record
---   cost.lua       weighs it, so that a kernel's compile stays short
---   compute.lua    finds the kernels for the work that the core asks for, and launches them
---   partition.lua  decides which steps share a kernel
---   terms.lua      puts one kernel's steps on its axes
---   flat_kernel.lua, or row_kernel.lua with the other row_ files, writes it
---
--- cast.lua and reduction.lua plan those operations for steps.lua, division.lua rewrites a row
--- kernel's quotients, and report.lua is cuda.explain.
local check = require "cuda.support.check"
local core = require "cuda.core"
local report = require "cuda.math.fusion.report"
local scope = require "cuda.arrays.scope"
local tape = require "cuda.math.fusion.tape"

---@param work function
---@return function
return function(work)
  check.callable(work, "fuse")
  local latest = {}
  local function fused(...)
    local enclosing = core.tape()
    local opened <close> = not enclosing and tape.open() or nil
    latest.launches = opened or tape.by_number[enclosing]
    return scope.run(work, ...)
  end
  report.register(fused, latest)
  return fused
end
