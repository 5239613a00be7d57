--- A bfloat16 matrix product on Hopper's tensor cores, fed by bulk loads that clusters share.
--- The kernel is in gemm.cu. This file tunes it, checks it and races it against cuBLAS.
local cuda = require "cuda"
local files = require "cuda.support.files"
local home = require "cuda.support.home"
local sample = require "cuda.sample"

local FOLDER = home.folder .. "/samples/cluster_gemm"
local TILE_M, TILE_K, THREADS = 128, 64, 9 * 32
local MOST_SHARED_BYTES, LONGEST_SIDE = 227 * 1024, 1 << 30

--- A block makes tiles of 128 x tile_n, in a cluster of cluster_m x cluster_n blocks.
---@alias cluster_gemm.Choice { tile_n: integer, stages: integer, cluster_m: integer, cluster_n: integer }

--- c[m][n] should become `expected`, which is a[m][k] times the transpose of b[n][k].
---@class cluster_gemm.Problem
---@field m integer
---@field n integer
---@field k integer
---@field a cuda.Array
---@field b cuda.Array
---@field c cuda.Array
---@field expected cuda.Array

local gemm = {}

--- The size of the kernel's `Shared`: each stage with its two barriers, and 16 patches.
---@param choice cluster_gemm.Choice
---@return integer
local function shared_bytes(choice)
  return choice.stages * (2 * (TILE_M + choice.tile_n) * TILE_K + 16) + 16 * 2048
end

---@param choice cluster_gemm.Choice
---@return cuda.Kernel
function gemm.compile(choice)
  return cuda.kernel(assert(files.read(FOLDER .. "/gemm.cu")), "gemm", {
    name = "gemm.cu",
    arch = "sm_90a",
    include_path = FOLDER,
    define_macro = {
      TILE_M = TILE_M,
      TILE_N = choice.tile_n,
      TILE_K = TILE_K,
      STAGES = choice.stages,
      CLUSTER_M = choice.cluster_m,
      CLUSTER_N = choice.cluster_n,
      SHARED_BYTES = shared_bytes(choice),
    },
  })
end

--- A tensor map needs rows of a multiple of 16 bytes, and the kernel counts in `int`.
---@param m integer
---@param n integer
---@param k integer
local function check_size(m, n, k)
  local size = ("m = %d, n = %d, k = %d"):format(m, n, k)
  if n % 8 ~= 0 or k % 8 ~= 0 then
    error(("n and k must be multiples of 8, for rows of whole 16 bytes: got %s"):format(size), 0)
  elseif math.max(m, n, k) > LONGEST_SIDE then
    error(("m, n and k can be at most %d: got %s"):format(LONGEST_SIDE, size), 0)
  end
end

---@param m integer
---@param n integer
---@param k integer
---@return cluster_gemm.Problem
function gemm.problem(m, n, k)
  local random = cuda.Random(1)
  local a = random:normal("float32", m, k):astype "bfloat16"
  local b = random:normal("float32", n, k):astype "bfloat16"
  local c, expected = cuda.device_array("bfloat16", m, n), a:matmul(b:transpose())
  return { m = m, n = n, k = k, a = a, b = b, c = c, expected = expected }
end

--- Gives a function that launches the kernel. Until it is called, c holds NaN.
---@param problem cluster_gemm.Problem
---@param choice cluster_gemm.Choice
---@return function
function gemm.prepare(problem, choice)
  local kernel, m, n, k = gemm.compile(choice), problem.m, problem.n, problem.k
  -- A box is what one bulk copy moves: a block's share of a tile, or a warp's patch of c.
  local a =
    cuda.TensorMap(problem.a, { box = { TILE_M // choice.cluster_n, TILE_K }, swizzle = 128 })
  local b = cuda.TensorMap(
    problem.b,
    { box = { choice.tile_n // choice.cluster_m, TILE_K }, swizzle = 128 }
  )
  local c = cuda.TensorMap(problem.c, { box = { 16, 64 }, swizzle = 128 })

  -- Only as many clusters start as can run at once, and each takes many tiles.
  local blocks = choice.cluster_m * choice.cluster_n
  local launch = { grid = 1, cluster = blocks, block = THREADS, shmem_size = shared_bytes(choice) }
  local tiles = cuda.ceil_div(m, choice.cluster_m * TILE_M)
    * cuda.ceil_div(n, choice.cluster_n * choice.tile_n)
  launch.grid = math.min(tiles, kernel:max_active_clusters(launch))
  launch.cluster = blocks > 1 and blocks or nil
  local config = cuda.LaunchConfig(launch)

  problem.c:fill(0 / 0)
  return function()
    kernel(config, a, b, c, m, n, k)
  end
end

--- How many elements of c differ from `matmul`'s by more than rounding can explain: one step of
--- bfloat16, and a little for the order of the sum. A NaN is always wrong.
---@param problem cluster_gemm.Problem
---@return integer
function gemm.count_wrong(problem)
  return cuda.scope(function()
    local expected = problem.expected:astype "float32"
    local allowed = expected:abs() / 128 + math.sqrt(problem.k) / 1000
    return #expected - (problem.c - expected):abs():le(allowed):sum()
  end)
end

---@param choice cluster_gemm.Choice
---@return boolean
local function fits(choice)
  return shared_bytes(choice) <= MOST_SHARED_BYTES
end

--- Times every choice, and fails if any of them is wrong.
---@param problem cluster_gemm.Problem
---@param runs integer
---@return cuda.TuneResult[]
function gemm.tune(problem, runs)
  local _, results = cuda.tune {
    space = { tile_n = { 128, 256 }, stages = { 4, 6 }, cluster_m = { 1, 2 }, cluster_n = { 1, 2 } },
    where = fits,
    setup = function(choice)
      return gemm.prepare(problem, choice)
    end,
    verify = function()
      local wrong = gemm.count_wrong(problem)
      assert(wrong == 0, ("%d of %d elements differ from matmul's"):format(wrong, #problem.c))
    end,
    flops = 2.0 * problem.m * problem.n * problem.k,
    runs = runs,
  }
  -- Refused choices come last.
  sample.verify(not results[#results].refused, "a choice was refused:\n%s", results)
  return results
end

--- The fastest choice with clusters, the fastest without, and cuBLAS.
---@param problem cluster_gemm.Problem
---@param results cuda.TuneResult[]
---@return { name: string, run: function }[]
function gemm.finalists(problem, results)
  local function fastest(has_clusters)
    for _, result in ipairs(results) do
      local choice = result.candidate
      if (choice.cluster_m * choice.cluster_n > 1) == has_clusters then
        return gemm.prepare(problem, choice)
      end
    end
  end
  local transposed = problem.b:transpose()
  local function cublas()
    problem.a:matmul(transposed, { out = problem.c })
  end
  return {
    { name = "with clusters", run = fastest(true) },
    { name = "without clusters", run = fastest(false) },
    { name = "cuBLAS", run = cublas },
  }
end

local function require_hopper()
  local device = sample.device()
  if device.arch ~= "sm_90" then
    sample.waive(
      "wgmma exists only in compute capability 9.0, and %s has %s",
      device.name,
      device.compute_capability
    )
  end
  sample.toolkit "cuda_bf16.h"
  local has_blas, reason = cuda.has "blas"
  if not has_blas then
    sample.waive("the result is checked against cuBLAS: %s", reason)
  end
end

---@param options table
function gemm.run(options)
  local m, n, k = options.m, options.n, options.k
  check_size(m, n, k)
  require_hopper()
  local problem = gemm.problem(m, n, k)
  local results = gemm.tune(problem, options.runs)
  print(("%d x %d x %d on %s. Each choice agrees with matmul:"):format(m, n, k, cuda.Device().name))
  print(results)

  -- A winner is partly lucky, and the card slows as it heats. So these are timed afresh, in turns.
  local finalists, times = gemm.finalists(problem, results), {}
  local _, final = cuda.tune(finalists, function(finalist)
    finalist.run()
  end, { flops = 2.0 * m * n * k, runs = 10 * options.runs })
  print "\nThe best of each kind, in turns:"
  for _, result in ipairs(final) do
    times[result.candidate.name] = result.median
    print(
      ("%9.4f ms  %-18s%4.0f TFLOP/s, noise %.1f%%"):format(
        result.median,
        result.candidate.name,
        result.flop_per_s / 1e12,
        100 * result.noise
      )
    )
  end
  local with, without = times["with clusters"], times["without clusters"]
  print(("speed against cuBLAS: %.1f%%"):format(100 * times.cuBLAS / math.min(with, without)))
  print(("gain from clusters and multicast: %+.1f%%"):format(100 * (without / with - 1)))
  print "Done"
end

gemm.summary = "a bfloat16 matrix product with wgmma and multicast, against cuBLAS"
gemm.options = { m = 4096, n = 4096, k = 4096, runs = 30 }

return gemm
