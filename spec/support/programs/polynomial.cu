// A whole program: templates that the host code instantiates, with a header beside it.
#include <cstdio>
#include <memory>

#include "polynomial.h"

namespace math {
template <class T, int DEGREE> __global__ void evaluate(Polynomial<T, DEGREE> p, T *x) {
  x[threadIdx.x] = p(x[threadIdx.x]);
}
} // namespace math

template <class T> struct Wider;
template <> struct Wider<float> {
  using type = double;
};

template <class T> static __global__ void widen(const T *x, typename Wider<T>::type *wide) {
  wide[threadIdx.x] = x[threadIdx.x];
}

template <class T> std::shared_ptr<T> managed(int count) {
  T *data = nullptr;
  cudaMallocManaged(&data, count * sizeof(T));
  return {data, cudaFree};
}

int main() {
  auto x = managed<float>(1);
  auto wide = managed<double>(1);
  *x = 2;
  math::evaluate<<<1, 1>>>(Polynomial<float, 2>{{1, 2, 3}}, x.get());
  widen<<<1, 1>>>(x.get(), wide.get());
  cudaDeviceSynchronize();
  std::printf("%g\n", *wide);
}
