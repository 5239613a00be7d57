--- Six kernels as a user would write them, for arrays of any size. kernels.cu and
--- numba_kernels.py have the same six.
local gpu = require("cuda").gpu

local TILE, BINS, KEPT = 16, 256, 32

local kernels = {}

function kernels.saxpy(a, x, y)
  local i = gpu.index()
  if i <= #x then
    y[i] = y[i] + a * x[i]
  end
end

function kernels.stencil(u, v)
  local j, i = gpu.index(1), gpu.index(2)
  if i > 1 and i < u.shape[1] and j > 1 and j < u.shape[2] then
    local around = u:get(i - 1, j) + u:get(i + 1, j) + u:get(i, j - 1) + u:get(i, j + 1)
    v:set(i, j, 0.2 * (u:get(i, j) + around))
  end
end

function kernels.matmul(a, b, c)
  local of_a, of_b = gpu.shared("float32", TILE, TILE), gpu.shared("float32", TILE, TILE)
  local x, y, column, row = gpu.thread(1), gpu.thread(2), gpu.index(1), gpu.index(2)
  local rows, depth, columns = a.shape[1], a.shape[2], b.shape[2]
  local sum = 0
  for start = 0, depth - 1, TILE do
    of_a:set(y, x, row <= rows and start + x <= depth and a:get(row, start + x) or 0)
    of_b:set(y, x, start + y <= depth and column <= columns and b:get(start + y, column) or 0)
    gpu.sync()
    for k = 1, TILE do
      sum = sum + of_a:get(y, k) * of_b:get(k, x)
    end
    gpu.sync()
  end
  if row <= rows and column <= columns then
    c:set(row, column, sum)
  end
end

function kernels.mandelbrot(counts, limit)
  local x, y, height, width = gpu.index(1), gpu.index(2), counts.shape[1], counts.shape[2]
  if x > width or y > height then
    return
  end
  local c_re, c_im = gpu.float32(x) * 3 / width - 2, gpu.float32(y) * 3 / height - 1.5
  local re, im, count = 0, 0, 0
  while count < limit and re * re + im * im < 4 do
    re, im, count = re * re - im * im + c_re, 2 * re * im + c_im, count + 1
  end
  counts:set(y, x, count)
end

function kernels.histogram(bytes, bins)
  local counts, own = gpu.shared("int32", BINS), gpu.thread()
  counts[own] = 0
  gpu.sync()
  for i = gpu.index(), #bytes, gpu.grid_size() * gpu.block_size() do
    gpu.atomic_add(counts, bytes[i] + 1, 1)
  end
  gpu.sync()
  gpu.atomic_add(bins, own, counts[own])
end

local function add(a, b)
  return a + b
end

function kernels.softmax(x, y)
  local kept, row, columns = gpu.scratch("float32", KEPT), gpu.cluster(), x.shape[2]
  local first = (gpu.cluster_rank() - 1) * gpu.block_size() + gpu.thread()
  local stride, top, sum = gpu.cluster_size() * gpu.block_size(), -math.huge, 0
  for k = 1, KEPT do
    local column = first + (k - 1) * stride
    kept[k] = column <= columns and x:get(row, column) or -math.huge
    top = math.max(top, kept[k])
  end
  top = gpu.cluster_reduce(top, math.max)
  for k = 1, KEPT do
    kept[k] = math.exp(kept[k] - top)
    sum = sum + kept[k]
  end
  local scale = 1 / gpu.cluster_reduce(sum, add)
  for k = 1, KEPT do
    local column = first + (k - 1) * stride
    if column <= columns then
      y:set(row, column, kept[k] * scale)
    end
  end
end

return kernels
