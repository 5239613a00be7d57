--- Softmax over rows too long for one block. A cluster holds a whole row in registers, so each
--- value is read once and written once, with a single exchange of maximum and sum in between.
local cuda = require "cuda"
local sample = require "cuda.sample"

local SOURCE = [[
#include <float.h>
#include <math.h>
#include <lua_cuda/cluster.cuh>
using namespace lua_cuda;

// The sum of exp(x - peak) over some values. The peak stays finite, so -inf adds 0 and not NaN.
struct Mass {
  float peak, sum;
};

__device__ Mass merge(Mass a, Mass b) {
  const float peak = fmaxf(a.peak, b.peak);
  return {peak, a.sum * __expf(a.peak - peak) + b.sum * __expf(b.peak - peak)};
}

__device__ float largest(float4 v, float peak) { return fmaxf(fmaxf(fmaxf(v.x, v.y), fmaxf(v.z, v.w)), peak); }
__device__ float total(float4 v) { return (v.x + v.y) + (v.z + v.w); }
__device__ float4 scaled(float4 v, float by) { return {v.x * by, v.y * by, v.z * by, v.w * by}; }
__device__ float4 exp_from(float4 v, float peak) {
  return {__expf(v.x - peak), __expf(v.y - peak), __expf(v.z - peak), __expf(v.w - peak)};
}

__device__ Mass including(Mass mass, float4 v) {
  const float peak = largest(v, mass.peak);
  return {peak, mass.sum * __expf(mass.peak - peak) + total(exp_from(v, peak))};
}

// Rows are cut into groups of four at 16-byte boundaries, so only the two end groups are partial.
__device__ float4 load(const float *row, int at, int columns) {
  if (at >= 0 && at + 4 <= columns) return __ldcs((const float4 *)(row + at));
  auto one = [&](int i) { return unsigned(i) < unsigned(columns) ? row[i] : -INFINITY; };
  return {one(at), one(at + 1), one(at + 2), one(at + 3)};
}

__device__ void store(float *row, int at, int columns, float4 v, bool aligned) {
  if (aligned && at >= 0 && at + 4 <= columns) return __stcs((float4 *)(row + at), v);
  auto one = [&](int i, float value) { if (unsigned(i) < unsigned(columns)) row[i] = value; };
  one(at, v.x), one(at + 1, v.y), one(at + 2, v.z), one(at + 3, v.w);
}

// A cluster for each row. A thread holds HELD groups in registers; what is left is read twice.
template <int THREADS, int HELD, int BLOCKS_PER_SM>
__global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM) softmax(const float *in, float *out, int columns) {
  in += size_t(cluster_index().x) * columns, out += size_t(cluster_index().x) * columns;
  constexpr int step = 4 * THREADS;
  const int skew = size_t(in) / 4 % 4, stride = cluster_size() * step;
  const int start = cluster_rank() * HELD * step - skew, first = start + 4 * threadIdx.x;
  const int rest = HELD * stride + cluster_rank() * step + 4 * threadIdx.x - skew;
  const bool aligned = size_t(out) / 4 % 4 == skew;
  const bool is_inside = aligned && start >= 0 && start + HELD * step <= columns;
  float4 held[HELD];

  Mass mass = {-FLT_MAX, 0};
  for (int at = rest; at < columns; at += stride) mass = including(mass, load(in, at, columns));

  if (is_inside) {
#pragma unroll
    for (int g = 0; g < HELD; g++) held[g] = __ldcs((const float4 *)(in + first + g * step));
  } else {
#pragma unroll
    for (int g = 0; g < HELD; g++) held[g] = load(in, first + g * step, columns);
  }
  float peak = -FLT_MAX, sum = 0;
#pragma unroll
  for (int g = 0; g < HELD; g++) peak = largest(held[g], peak);
#pragma unroll
  for (int g = 0; g < HELD; g++) sum += total(held[g] = exp_from(held[g], peak));

  mass = cluster_reduce(merge(mass, {peak, sum}), [](Mass a, Mass b) { return merge(a, b); });

  const float inverse = __fdividef(1, mass.sum), scale = __expf(peak - mass.peak) * inverse;
  if (is_inside) {
#pragma unroll
    for (int g = 0; g < HELD; g++) __stcs((float4 *)(out + first + g * step), scaled(held[g], scale));
  } else {
#pragma unroll
    for (int g = 0; g < HELD; g++) store(out, first + g * step, columns, scaled(held[g], scale), aligned);
  }
  for (int at = rest; at < columns; at += stride)
    store(out, at, columns, scaled(exp_from(load(in, at, columns), mass.peak), inverse), aligned);
}
]]

--- The template's arguments: THREADS, HELD and BLOCKS_PER_SM.
local SHAPES = {
  { 128, 2, 12 },
  { 256, 8, 4 },
  { 512, 8, 2 },
  { 128, 16, 5 },
  { 256, 16, 2 },
  { 320, 16, 2 },
  { 512, 16, 1 },
}

local LARGEST_CLUSTER, MOST_COLUMNS, TOLERANCE = 16, (1 << 31) - (1 << 20), 1e-5

local ROWS = { axis = -1, keepdims = true }

local softmax = {}

--- Values from -8 to 8, moved far up or down in some rows, with -inf here and there.
---@param rows integer
---@param columns integer
---@return cuda.Array
local function random_rows(rows, columns)
  local values = cuda.Random(1):uniform("float32", rows, columns)
  cuda.map(function(value, row)
    return 16 * value - 8 + 5000 * (row % 3 - 1)
  end, values, cuda.range(0, rows - 1):expand_dims(2), { out = values })
  values[{ {}, { 2, -1, 61 } }] = -math.huge
  return values
end

--- The largest relative error, against a plain softmax in float64. It works in place, as the arrays
--- take gigabytes.
---@param input cuda.Array
---@param output cuda.Array
---@return number
local function worst_error(input, output)
  local exact <close> = input:astype "float64"
  local in_place = { out = exact }
  exact:subtract(exact:max(ROWS), in_place):exp(in_place)
  exact:divide(exact:sum(ROWS), in_place)
  local relative = cuda.map(function(found, wanted)
    return math.abs(found - wanted) / (wanted + 1e-30)
  end, output, exact, in_place)
  return relative:max() --[[@as number]]
end

---@param shape integer[]
---@return string
local function instance(shape)
  return ("softmax<%d, %d, %d>"):format(table.unpack(shape))
end

---@return cuda.Program
function softmax.compile()
  local names = {}
  for i, shape in ipairs(SHAPES) do
    names[i] = instance(shape)
  end
  return cuda.Program(SOURCE, { name_expressions = names })
end

--- For each shape of block, the smallest cluster that holds a row, or else the largest there is.
---@param program cuda.Program
---@param rows integer
---@param columns integer
---@return { kernel: cuda.Kernel, config: cuda.LaunchConfig }[]
function softmax.candidates(program, rows, columns)
  if columns > MOST_COLUMNS then
    error(("a row can have at most %d columns"):format(MOST_COLUMNS), 0)
  end
  local candidates, span = {}, columns % 4 == 0 and columns or columns + 3
  for _, shape in ipairs(SHAPES) do
    local blocks = math.min(cuda.ceil_div(span, 4 * shape[1] * shape[2]), LARGEST_CLUSTER)
    for _, policy in ipairs { "spread", blocks > 1 and "load_balancing" or nil } do
      candidates[#candidates + 1] = {
        kernel = program:kernel(instance(shape)),
        config = cuda.LaunchConfig {
          grid = rows,
          cluster = blocks,
          block = shape[1],
          cluster_scheduling_policy = policy,
        },
      }
    end
  end
  return candidates
end

--- Tunes the kernel for random rows, and checks the winner.
---@param program cuda.Program
---@param rows integer
---@param columns integer
---@return { best: table, results: table, error: number, run: function, copy: function }
function softmax.prepare(program, rows, columns)
  local candidates = softmax.candidates(program, rows, columns)
  local input, output = random_rows(rows, columns), cuda.device_array("float32", rows, columns)
  local function launch(candidate)
    candidate.kernel(candidate.config, input, output, columns)
  end
  local best, results = cuda.tune(candidates, launch, { runs = 5, warmup = 1 })

  output:fill(0 / 0)
  launch(best)
  local worst = worst_error(input, output)
  sample.verify(worst < TOLERANCE, "an element is off by %g of its value", worst)
  return {
    best = best,
    results = results,
    error = worst,
    run = function()
      launch(best)
    end,
    copy = function(stream)
      output:copy_from(input, stream)
    end,
  }
end

---@param options table
function softmax.run(options)
  sample.device { 9, 0 }
  local columns = options.columns
  local rows = math.max(1, options.elements // columns)
  local tuned = softmax.prepare(softmax.compile(), rows, columns)
  local function bandwidth(work)
    return 2 * 4 * rows * columns / cuda.bench(work).median / 1e6
  end
  local ours, copy = bandwidth(tuned.run), bandwidth(tuned.copy)
  print(
    ("%d rows of %d columns; the best of %d candidates is"):format(rows, columns, #tuned.results)
  )
  print(("  %s\n  %s"):format(tuned.best.kernel.name, tuned.best.config))
  print(("largest relative error against float64: %.1e"):format(tuned.error))
  print(("softmax %.0f GB/s, device copy %.0f GB/s: %.0f%%"):format(ours, copy, 100 * ours / copy))
  print "Done"
end

softmax.summary = "softmax of long rows at nearly the speed of a copy"
softmax.options = { columns = 131072, elements = 1 << 28 }

return softmax
