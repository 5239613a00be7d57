-- Workloads for array math, its libraries and fusion. The host's results are the device's reference.
local cuda = require "cuda"
local operations = require "cuda.math.elementwise.operations"
local support = require "spec.support"
local tables = require "cuda.support.tables"

local workloads = {}

-- A workload that gives `compute` a new float32 matrix of each kind.
local function on_matrix(compute)
  return function(case)
    case:agree(function(kind)
      return compute(case:numbers(kind, "float32"), kind)
    end)
  end
end

-- All of these share one loop on the device, where each would cost a compile.
function workloads.every_operation(case)
  local a = case:numbers("host", "int32", 2, 2):transpose()
  local packed = a:clone()
  for _, name in ipairs(tables.sorted_keys(operations.unary)) do
    case:expect(packed[name](packed):to_bytes(), a[name](a):to_bytes())
  end
  for _, name in ipairs(tables.sorted_keys(operations.binary)) do
    case:expect(packed[name](packed, 2):to_bytes(), a[name](a, 2):to_bytes())
  end
  local inverted = ~a
  case:expect(-a - 1, inverted)
  case:expect(a, ((a | a & 1) ~ 0) << 1 >> 1)
  case:expect(a, (a ^ 1 * 2 / 2 + 1 - 1) // 1 % 10)
  case:expect(a, cuda.where(a:gt(0), a:clip(0, 10), 0))
end

local function leaky(x, y)
  return x > y and x or 0.5 * y
end

local function larger(a, b)
  return a > b and a or b
end

workloads.elementwise = on_matrix(function(a)
  local b = a + a[{ 1 }]
  return { b, a:add(b, { out = a }), cuda.map(leaky, a, b) }
end)

workloads.reductions = on_matrix(function(a)
  return { a:sum(), a:sum { axis = 1, keepdims = true }, a:argmax(2), a:reduce(larger, 0, 2) }
end)

function workloads.every_reduction(case)
  local a = case:numbers("host", "float64", 3, 2)
  for name in ("prod min max mean var std argmin any all count_nonzero cumprod"):gmatch "%S+" do
    case:expect(a[name](a, 1), a[name](a:transpose(), 2):moveaxis(1, -1))
  end
end

workloads.scans = on_matrix(function(a)
  return { a:cumsum(2), a:scan(larger, 1), a:diff { axis = 2 } }
end)

workloads.sorting = on_matrix(function(a)
  local sorted = a:sort(2)
  local places = sorted[{ 1 }]:searchsorted(a[{ 2 }], { side = "right" })
  return { sorted, a:argsort { descending = true }, places, a:topk(2) }
end)

workloads.indexing = on_matrix(function(a, kind)
  local rows = cuda[kind .. "_array"]("int64", { 4, 1, 1 })
  local taken = a:take(rows, 1)
  a:scatter_add(rows, taken, { axis = 1 })
  return {
    taken,
    a,
    a:take_along_axis(rows:reshape(3, 1), 1),
    (a:histogram(3, { range = { 0.5, 9.5 } })),
  }
end)

workloads.masks = on_matrix(function(a, kind)
  local mask, cleared = a:gt(4), a:clone()
  cleared[mask] = 0
  if support.fake and kind == "device" then
    return { cleared } -- the shapes of the others are what a kernel counts
  end
  return { cleared, a[mask], a:unique(), mask:nonzero() }
end)

workloads.manipulation = on_matrix(function(a)
  local first, second = table.unpack(a:unstack(1))
  local wide = cuda.broadcast_arrays(first:expand_dims(1), a)
  local joined = cuda.concat({ a:flip(2), cuda.stack({ first, second }, 1) }, 1)
  return {
    joined:roll(1, 2),
    wide[{ { 1, 1 } }]:squeeze(1):tile(2),
    a:repeat_each(2, 1),
    a:tril(1):triu(),
  }
end)

function workloads.creation(case)
  case:agree(function(kind)
    local options, random = { kind = kind }, cuda.Random(case.round, { kind = kind })
    return {
      cuda.range(1, case.width, 1, options),
      cuda.linspace(0, 1, case.width, options),
      cuda.eye(2, 3, options),
      random:uniform("float32", case.width),
      random:integers(1, 6, case.width),
      random:normal("float64", case.width),
    }
  end)
end

function workloads.matmul(case)
  if case:has "blas" then
    case:agree(function(kind)
      local a, bias = case:numbers(kind, "float32"), case:numbers(kind, "float32", 4)
      local sparse = a[{ {}, { 1, -1, 2 } }]
      return { a:matmul(a:transpose(), { bias = bias }), sparse:matmul(sparse:transpose()) }
    end)
  end
end

function workloads.fourier(case)
  if case:has "fft" then
    local signal = case:numbers("host", "float64", 2, 8)
    case:agree(function(kind)
      if kind == "host" then
        return { signal, signal }
      end
      local a = cuda.device_array(signal)
      return { a:rfft():irfft { length = 8 }, a:fft { axis = 1 }:ifft { axis = 1 }:real() }
    end)
  end
end

local softmax = cuda.fuse(function(x)
  local e = (x - x:max { axis = -1, keepdims = true }):exp()
  return e / e:sum { axis = -1, keepdims = true }
end)

workloads.fusion = on_matrix(function(a)
  -- The write has to wait for the work that reads `x`, and the read for its own.
  local interrupted = cuda.fuse(function(x)
    local y = x * 2 + 1
    x:fill(3)
    local z = x * 2 + 1
    return y, z[1]
  end)
  local weights = softmax(a)
  tostring(cuda.explain(softmax))
  return { weights, interrupted(a) }
end)

return workloads
