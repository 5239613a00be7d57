--- The cluster samples' kernels, timed on the GPU by events.
local cuda = require "cuda"
local gemm = require "cuda.samples.cluster_gemm"
local measure = require "bench.measure"
local peers = require "bench.peers"
local report = require "bench.report"
local softmax = require "cuda.samples.cluster_softmax"
local support = require "spec.support"
local work_stealing = require "cuda.samples.work_stealing"

local function on_gpu(work)
  return function()
    return cuda.bench(work, { runs = 5, warmup = 1 }).median / 1000
  end
end

local program = softmax.compile()
for _, columns in ipairs { 32768, 65536, 100003, 131072, 262144 } do
  local rows = softmax.options.elements // columns
  local tuned = softmax.prepare(program, rows, columns)
  measure.row {
    title = ("softmax, %d columns"):format(columns),
    unit = "GB/s",
    per = 8 * rows * columns,
    rounds = 7,
    against = "a copy",
    { "a copy", on_gpu(tuned.copy) },
    { "lua-cuda", on_gpu(tuned.run) },
    peers.rival("torch.compile", "torch_compiled_softmax", rows, columns),
    peers.rival("PyTorch eager", "torch_softmax", rows, columns),
  }
  support.collect()
end

local size = work_stealing.options.size
local schedules = work_stealing.schedules(size[1], size[2], work_stealing.options.iterations)
local row =
  { title = "Mandelbrot tiles", unit = "ms", per = 1, rounds = 7, against = "work stealing" }
for i, schedule in ipairs(schedules) do
  row[i] = { schedule.name, on_gpu(schedule.draw) }
end
measure.row(row)
for _, schedule in ipairs(schedules) do
  assert(schedule.image:to_bytes() == schedules[1].image:to_bytes(), "the images differ")
end

if cuda.Device().arch ~= "sm_90" or not cuda.has "blas" then
  report.text "The matrix product was not measured: it needs compute capability 9.0 and cuBLAS."
  return
end

local SIDE = 4096
local problem = gemm.problem(SIDE, SIDE, SIDE)
local results, narrow = gemm.tune(problem, gemm.options.runs), {}
for _, result in ipairs(results) do
  narrow[#narrow + 1] = result.candidate.tile_n == 128 and result or nil
end

local function compare_finalists(title, candidates)
  row = { title = title, unit = "TFLOP/s", per = 2 * SIDE ^ 3, rounds = 51, against = "cuBLAS" }
  for i, finalist in ipairs(gemm.finalists(problem, candidates)) do
    local is_peer = finalist.name == row.against
    local name = is_peer and finalist.name or "lua-cuda, " .. finalist.name
    row[i] = { name, on_gpu(finalist.run), is_peer = is_peer }
  end
  measure.row(row)
end

compare_finalists("bfloat16 matrix product, 4096³", results)
compare_finalists("that product, held to tiles of 128 × 128", narrow)
