// The kernels of kernels.lua in the usual C++: int indices, and no checks.
#include <lua_cuda/cluster.cuh>

constexpr int TILE = 16, BINS = 256, KEPT = 32, SOFTMAX_BLOCK = 256, SOFTMAX_CLUSTER = 8;

__global__ void saxpy(float a, const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    y[i] += a * x[i];
}

__global__ void stencil(const float *u, float *v, int rows, int columns) {
  int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
  if (i > 0 && i < rows - 1 && j > 0 && j < columns - 1) {
    int at = i * columns + j;
    v[at] = 0.2f * (u[at] + (u[at - columns] + u[at + columns] + u[at - 1] + u[at + 1]));
  }
}

__global__ void matmul(const float *a, const float *b, float *c, int rows, int depth, int columns) {
  __shared__ float of_a[TILE][TILE], of_b[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y;
  int column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
  float sum = 0;
  for (int start = 0; start < depth; start += TILE) {
    of_a[y][x] = row < rows && start + x < depth ? a[row * depth + start + x] : 0;
    of_b[y][x] = start + y < depth && column < columns ? b[(start + y) * columns + column] : 0;
    __syncthreads();
    for (int k = 0; k < TILE; k++)
      sum += of_a[y][k] * of_b[k][x];
    __syncthreads();
  }
  if (row < rows && column < columns)
    c[row * columns + column] = sum;
}

__global__ void mandelbrot(int *counts, int limit, int height, int width) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height)
    return;
  float c_re = float(x + 1) * 3 / width - 2, c_im = float(y + 1) * 3 / height - 1.5f;
  float re = 0, im = 0;
  int count = 0;
  for (; count < limit && re * re + im * im < 4; count++) {
    float next_re = re * re - im * im + c_re;
    im = 2 * re * im + c_im;
    re = next_re;
  }
  counts[y * width + x] = count;
}

__global__ void histogram(const unsigned char *bytes, int *bins, int n) {
  __shared__ int counts[BINS];
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&counts[bytes[i]], 1);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}

__global__ void softmax(const float *x, float *y, int columns) {
  constexpr int stride = SOFTMAX_BLOCK * SOFTMAX_CLUSTER;
  int row = lua_cuda::cluster_index().x;
  int first = lua_cuda::cluster_rank() * SOFTMAX_BLOCK + threadIdx.x;
  float kept[KEPT], top = -INFINITY, sum = 0;
  for (int k = 0; k < KEPT; k++) {
    int column = first + k * stride;
    kept[k] = column < columns ? x[row * columns + column] : -INFINITY;
    top = fmaxf(top, kept[k]);
  }
  top = lua_cuda::cluster_reduce(top, [](float a, float b) { return fmaxf(a, b); });
  for (int k = 0; k < KEPT; k++) {
    kept[k] = expf(kept[k] - top);
    sum += kept[k];
  }
  float scale = 1 / lua_cuda::cluster_reduce(sum, [](float a, float b) { return a + b; });
  for (int k = 0; k < KEPT; k++) {
    int column = first + k * stride;
    if (column < columns)
      y[row * columns + column] = kept[k] * scale;
  }
}
