"""The kernels of kernels.lua in numba-cuda, which checks no index by default, and their data.

Constants are typed as float32, as its documentation advises. It has no clusters, so its softmax
gives each row to one block, and reads the row twice.
"""
import math
from time import perf_counter as now

import numpy as np
from numba import cuda, float32, int32

np.row_stack = np.vstack  # numba-cuda 0.30 needs this alias, which NumPy 2.5 removed

TILE, BINS, SOFTMAX_BLOCK, ALL_LANES = 16, 256, 1024, 0xFFFFFFFF


@cuda.jit
def saxpy(a, x, y):
    i = cuda.grid(1)
    if i < x.size:
        y[i] += a * x[i]


@cuda.jit
def stencil(u, v):
    j, i = cuda.grid(2)
    if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1:
        around = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]
        v[i, j] = float32(0.2) * (u[i, j] + around)


@cuda.jit
def matmul(a, b, c):
    of_a, of_b = cuda.shared.array((TILE, TILE), float32), cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    column, row = cuda.grid(2)
    rows, depth, columns = a.shape[0], a.shape[1], b.shape[1]
    total = float32(0)
    for start in range(0, depth, TILE):
        of_a[y, x] = a[row, start + x] if row < rows and start + x < depth else float32(0)
        of_b[y, x] = b[start + y, column] if start + y < depth and column < columns else float32(0)
        cuda.syncthreads()
        for k in range(TILE):
            total += of_a[y, k] * of_b[k, x]
        cuda.syncthreads()
    if row < rows and column < columns:
        c[row, column] = total


@cuda.jit
def mandelbrot(counts, limit):
    x, y = cuda.grid(2)
    height, width = counts.shape
    if x >= width or y >= height:
        return
    c_re = float32(x + 1) * float32(3) / float32(width) - float32(2)
    c_im = float32(y + 1) * float32(3) / float32(height) - float32(1.5)
    re, im, count = float32(0), float32(0), 0
    while count < limit and re * re + im * im < float32(4):
        re, im, count = re * re - im * im + c_re, float32(2) * re * im + c_im, count + 1
    counts[y, x] = count


@cuda.jit
def histogram(data, bins):
    counts, own = cuda.shared.array(BINS, int32), cuda.threadIdx.x
    counts[own] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), data.size, cuda.gridsize(1)):
        cuda.atomic.add(counts, data[i], 1)
    cuda.syncthreads()
    cuda.atomic.add(bins, own, counts[own])


@cuda.jit(device=True)
def merge_lanes(top, total):
    for distance in (16, 8, 4, 2, 1):
        other_top = cuda.shfl_xor_sync(ALL_LANES, top, distance)
        other_total = cuda.shfl_xor_sync(ALL_LANES, total, distance)
        higher = max(top, other_top)
        total = total * math.exp(top - higher) + other_total * math.exp(other_top - higher)
        top = higher
    return top, total


@cuda.jit
def softmax(x, y):
    tops, totals = cuda.shared.array(32, float32), cuda.shared.array(32, float32)
    row, own = cuda.blockIdx.x, cuda.threadIdx.x
    top, total = float32(-3e38), float32(0)
    for column in range(own, x.shape[1], SOFTMAX_BLOCK):
        higher = max(top, x[row, column])
        total = total * math.exp(top - higher) + math.exp(x[row, column] - higher)
        top = higher
    tops[own // 32], totals[own // 32] = merge_lanes(top, total)
    cuda.syncthreads()
    top, total = merge_lanes(tops[own % 32], totals[own % 32])
    scale = float32(1) / total
    for column in range(own, x.shape[1], SOFTMAX_BLOCK):
        y[row, column] = math.exp(x[row, column] - top) * scale


def case(name):
    """The kernel with its grid, its arguments, and a test of what one launch wrote."""
    import cupy as cp

    def scattered(top, dtype, *shape):
        return cp.random.randint(0, top, shape, cp.int32).astype(dtype)

    if name == "saxpy":
        x, y = scattered(8, "f", 1 << 26), cp.zeros(1 << 26, "f")
        return saxpy[x.size // 256, 256], (np.float32(2), x, y), lambda: (y == 2 * x).all()
    if name == "stencil":
        u, v = scattered(8, "f", 8192, 8192), cp.zeros((8192, 8192), "f")
        inner = 0.2 * (u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        return stencil[(256, 1024), (32, 8)], (u, v), lambda: cp.allclose(v[1:-1, 1:-1], inner)
    if name == "matmul":
        a, b, c = (scattered(8, "f", 2048, 2048) for _ in range(3))
        return matmul[(128, 128), (TILE, TILE)], (a, b, c), lambda: (c == a @ b).all()
    if name == "mandelbrot":
        counts = cp.zeros((4096, 4096), cp.int32)
        launch = mandelbrot[(128, 512), (32, 8)]
        # The set has an area of about 1.51, in a view of 9.
        return launch, (counts, 256), lambda: abs(9 * (counts == 256).mean() - 1.51) < 0.05
    if name == "histogram":
        data, bins = scattered(256, cp.uint8, 1 << 28), cp.zeros(BINS, cp.int32)
        return histogram[1056, BINS], (data, bins), lambda: (bins == cp.bincount(data)).all()
    x, y = scattered(16, "f", 1024, 65536), cp.zeros((1024, 65536), "f")
    expected = cp.exp(x) / cp.exp(x).sum(1, keepdims=True)
    return softmax[1024, SOFTMAX_BLOCK], (x, y), lambda: cp.allclose(y, expected, 1e-4, 0)


if __name__ == "__main__":
    x, y = cuda.to_device(np.float32([1, 2])), cuda.to_device(np.float32([3, 4]))
    start = now()
    saxpy[1, 256](np.float32(2), x, y)
    assert y[1] == 8
    print(now() - start)
