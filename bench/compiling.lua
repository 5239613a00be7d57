--- Compiling, against NVRTC called with nothing added. Needs no GPU.
local core = require "cuda.core"
local cuda = require "cuda"
local measure = require "bench.measure"
local support = require "spec.support"
local toolkit = require "cuda.compiler.toolkit"

local SMALL = [[
__global__ void saxpy(float a, const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i] + EDIT;
}]]

local GROUPS = [[
#include <cooperative_groups.h>
__global__ void rank(unsigned *out) { *out = cooperative_groups::this_cluster().block_rank() + EDIT; }]]

local edits = math.random(1 << 24)

local function edited(source)
  edits = edits + 1
  return (source:gsub("EDIT", edits))
end

local found = toolkit.get()
local flags = {
  "--gpu-architecture=sm_90",
  "--std=c++17",
  toolkit.load(found) >= toolkit.FIRST_WITH_OWN_CACHE and "--no-cache" or nil,
}
for _, folder in ipairs(found.include_path) do
  flags[#flags + 1] = "--include-path=" .. folder
end

local function plain(source)
  return measure.timed(function()
    assert(core.nvrtc_compile(found.nvrtc, edited(source), "kernel.cu", flags, {}, {}, {}).cubin)
  end)
end

local function ours(source, options)
  return measure.timed(function()
    assert(cuda.kernel(edited(source), options and options() or support.SM_90).params[1])
  end)
end

measure.row {
  title = "cold compile, small kernel",
  unit = "ms",
  per = 1,
  rounds = 31,
  against = "plain NVRTC",
  { "plain NVRTC", plain(SMALL) },
  { "lua-cuda", ours(SMALL) },
}

measure.row {
  title = "compile with cooperative_groups.h",
  unit = "ms",
  per = 1,
  rounds = 3,
  against = "plain NVRTC",
  { "plain NVRTC", plain(GROUPS) },
  {
    "lua-cuda, cold",
    ours(GROUPS, function()
      return { arch = "sm_90", define_macro = { UNSEEN = edits } }
    end),
  },
  { "lua-cuda, after an edit", ours(GROUPS) },
}

local HIT = ([[
  local now = require("cuda.core").system.monotonic
  local start = now()
  local program = cuda.Program(%q, support.SM_90)
  program:kernel "rank"
  print(now() - start, program.cached)]]):format(edited(GROUPS))
support.run(HIT)

measure.row {
  title = "the same from the disk cache, in a new process",
  unit = "ms",
  per = 1,
  rounds = 11,
  {
    "lua-cuda",
    function()
      return tonumber(assert(support.run(HIT):match "^(%S+)\ttrue"))
    end,
  },
}
