// Arrays and their elements, for kernels that were translated from Lua.
#ifndef LUA_CUDA_INTERNAL_ARRAYS_CUH
#define LUA_CUDA_INTERNAL_ARRAYS_CUH

#include "convert.h"

namespace lua {

// An array argument. `axes` has the extents and then, for a strided view, the strides.
template <class T, int Axes> struct view {
  T *data;
  long long length, axes[Axes];
};

template <int Size> struct unsigned_of;
template <> struct unsigned_of<1> { using type = unsigned char; };
template <> struct unsigned_of<2> { using type = unsigned short; };
template <> struct unsigned_of<4> { using type = unsigned; };
template <> struct unsigned_of<8> { using type = unsigned long long; };

// A float of 8 or 16 bits. CUDA's own types need headers that take long to compile.
template <int Size, int Precision, bool LacksInfinity> struct small_float {
  typename unsigned_of<Size>::type bits;

  __device__ operator float() const { return widen_float(bits, description()); }
  __device__ void operator=(float value) { *this = double(value); }
  __device__ void operator=(double value) { bits = narrow_float(value, description()); }

  __device__ static format description() {
    return {CATEGORY_FLOAT, Size, Precision, LacksInfinity};
  }
};

#if __CUDA_ARCH__ >= 800
using float16 = small_float<2, 11, false>;
using bfloat16 = small_float<2, 8, false>;

template <> __device__ inline float16::operator float() const {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
template <> __device__ inline void float16::operator=(float value) {
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
}
template <> __device__ inline bfloat16::operator float() const {
  float value;
  asm("mov.b32 %0, {0, %1};" : "=f"(value) : "h"(bits));
  return value;
}
template <> __device__ inline void bfloat16::operator=(float value) {
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
}
#endif

template <class To, class From> __device__ To bit_cast(From value) {
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}

// CUDA has most atomics only for unsigned words. Each gives the value that it found.
template <class T> using word = typename unsigned_of<sizeof(T)>::type;

#define LUA_ON_WORDS(name, atomic)                                                                 \
  template <class T, class... Values> __device__ T name(T *element, Values... values) {            \
    return bit_cast<T>(atomic((word<T> *)element, bit_cast<word<T>>(values)...));                  \
  }
LUA_ON_WORDS(atomic_add, atomicAdd)
LUA_ON_WORDS(atomic_and, atomicAnd)
LUA_ON_WORDS(atomic_or, atomicOr)
LUA_ON_WORDS(atomic_xor, atomicXor)
LUA_ON_WORDS(atomic_exchange, atomicExch)
LUA_ON_WORDS(atomic_compare_exchange, atomicCAS)
#undef LUA_ON_WORDS

template <class T, class Update> __device__ T atomic_update(T *element, Update update) {
  for (T seen = *(volatile T *)element;;) {
    const T found = atomic_compare_exchange(element, seen, update(seen));
    if (bit_cast<word<T>>(found) == bit_cast<word<T>>(seen))
      return found;
    seen = found;
  }
}

__device__ inline float atomic_add(float *element, float value) {
  return atomicAdd(element, value);
}
__device__ inline double atomic_add(double *element, double value) {
#if __CUDA_ARCH__ >= 600
  return atomicAdd(element, value);
#else
  return atomic_update(element, [=](double seen) { return seen + value; });
#endif
}

template <class T> constexpr bool is_float = T(0.5) != 0;

template <class T> __device__ T atomic_sub(T *element, T value) {
  if constexpr (is_float<T>)
    return atomic_add(element, -value);
  else
    return atomic_add(element, 0 - word<T>(value));
}

// On floats these are math.min and math.max, with the element first.
template <class T> __device__ T atomic_min(T *element, T value) {
  if constexpr (is_float<T>)
    return atomic_update(element, [=](T seen) { return value < seen ? value : seen; });
  else
    return atomicMin(element, value);
}

template <class T> __device__ T atomic_max(T *element, T value) {
  if constexpr (is_float<T>)
    return atomic_update(element, [=](T seen) { return value > seen ? value : seen; });
  else
    return atomicMax(element, value);
}

} // namespace lua

#endif
