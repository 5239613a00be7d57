--- Fused functions against torch.compile: a long chain, a first call, and a small later one.
local compare = require "bench.math.compare"
local cuda = require "cuda"
local measure = require "bench.measure"
local peers = require "bench.peers"
local row_functions = require "bench.math.row_functions"

local device = cuda.Device()

local chain = cuda.fuse(function(a)
  return ((((a * 2 + 1):abs():sqrt() - 0.5) * a):tanh() + a):maximum(0) * 3
end)
local CHAIN_IN_PYTHON = "((((a*2+1).abs().sqrt()-0.5)*a).tanh()+a).clamp(min=0)*3"

compare {
  title = "a fused chain of ten operations",
  shapes = "268435456",
  moved = 2,
  work = chain,
  peers = {
    { "torch.compile", "torch_compiled", CHAIN_IN_PYTHON },
    { "PyTorch eager", "torch_math", CHAIN_IN_PYTHON },
  },
}

local FIRST_CALL = [[
  local now, x = require("cuda.core").system.monotonic, cuda.device_array("float32", 4, %d)
  assert(x[1] == 0)
  local start = now()
  assert(cuda.fuse(require("bench.math.row_functions")[1].work)(x)[1] > 0)
  print(now() - start)]]

for _, columns in ipairs { 4096, 131072 } do
  measure.row {
    title = ("first fused softmax of %d columns, cold cache"):format(columns),
    unit = "ms",
    per = 1,
    rounds = 3,
    against = "lua-cuda, in a new process",
    { "lua-cuda, in a new process", measure.cold(FIRST_CALL:format(columns)) },
    peers.rival("torch.compile, once it has compiled others", "torch_first_softmax", columns),
  }
end

local CALLS, x, softmax = 5000, cuda.device_array("float32", 16, 256), row_functions[1].work

local function calling(work)
  return measure.timed(function()
    for _ = 1, CALLS do
      work(x)
    end
    device:sync()
  end)
end

measure.row {
  title = "softmax of 16 × 256, left to the collector",
  unit = "µs",
  per = CALLS,
  rounds = 7,
  against = "lua-cuda, fused",
  { "lua-cuda, fused", calling(cuda.fuse(softmax)) },
  { "lua-cuda, not fused", calling(softmax) },
  peers.rival("torch.compile", "torch_compiled", "float32", "16x256", "a.softmax(-1)", CALLS),
}
