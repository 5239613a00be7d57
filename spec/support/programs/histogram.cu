// A whole program: containers, algorithms and streams on the host, around three kernels.
#include <algorithm>
#include <cstdint>
#include <iostream>
#include <numeric>
#include <vector>

enum class Mode : std::uint8_t { count, weigh };

constexpr int BINS = 4;
__constant__ int weights[BINS] = {1, 10, 100, 1000};
static __device__ unsigned launches;

static __global__ void clear(unsigned *bins) { bins[threadIdx.x] = 0; }

namespace {
__global__ void tally(const std::uint8_t *values, std::size_t size, unsigned *bins, Mode mode) {
  for (std::size_t i = threadIdx.x; i < size; i += blockDim.x) {
    int bin = values[i] % BINS;
    atomicAdd(&bins[bin], mode == Mode::weigh ? weights[bin] : 1);
  }
  if (threadIdx.x == 0)
    launches++;
}
} // namespace

extern "C" __global__ void total(const unsigned *bins, std::uint64_t *sum) {
  *sum = 0;
  for (int bin = 0; bin < BINS; bin++)
    *sum += bins[bin];
}

int main() {
  std::vector<std::uint8_t> values(100);
  std::iota(values.begin(), values.end(), 0);
  std::uint8_t *shared;
  unsigned *bins;
  cudaMallocManaged(&shared, values.size());
  cudaMallocManaged(&bins, BINS * sizeof *bins);
  std::copy(values.begin(), values.end(), shared);
  clear<<<1, BINS>>>(bins);
  tally<<<1, 32>>>(shared, values.size(), bins, Mode::count);
  cudaDeviceSynchronize();
  std::cout << *std::max_element(bins, bins + BINS) << '\n';
}
