// Elements as array math sees them: a type for each dtype, conversions, and wide loads and stores.
#ifndef LUA_CUDA_INTERNAL_MATH_ELEMENTS_CUH
#define LUA_CUDA_INTERNAL_MATH_ELEMENTS_CUH

#include "../arrays.cuh"
#include "../numbers.cuh"
#include "../report.h"

// Generated code has labels and variables that it may never use.
#pragma nv_diag_suppress 177, 550

#define LUA_INLINE __device__ __forceinline__

namespace lua {

// Any byte but 0 is true, which C++ does not promise of a bool.
struct bool_t {
  unsigned char byte;
};

template <class T> struct alignas(2 * sizeof(T)) complex { T re, im; };

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long long;
using float8_e4m3_t = small_float<1, 4, true>;
using float8_e5m2_t = small_float<1, 3, false>;
using float16_t = small_float<2, 11, false>;
using bfloat16_t = small_float<2, 8, false>;
using float32_t = float;
using float64_t = double;
using complex64_t = complex<float>;
using complex128_t = complex<double>;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T> constexpr bool is_complex = false;
template <class T> constexpr bool is_complex<complex<T>> = true;
template <class T> constexpr bool is_small_float = false;
template <int S, int P, bool L> constexpr bool is_small_float<small_float<S, P, L>> = true;

// An element as arithmetic takes it. Nothing is lost.
template <class T> LUA_INLINE T widen(T element) { return element; }
template <int S, int P, bool L> LUA_INLINE float widen(small_float<S, P, L> element) {
  return element;
}
LUA_INLINE bool widen(bool_t element) { return element.byte != 0; }

template <class T> using value = decltype(widen(T()));

// Converts as astype does. Where C++ has the same rule as convert.h, its own conversion is faster.
template <class To, class From> LUA_INLINE To as(From from) {
  if constexpr (is_same<To, From>) {
    return from;
  } else if constexpr (!is_same<From, value<From>>) {
    return as<To>(widen(from));
  } else if constexpr (is_same<To, bool_t>) {
    return {as<bool>(from)};
  } else if constexpr (is_complex<From> && is_complex<To>) {
    return {decltype(To::re)(from.re), decltype(To::re)(from.im)};
  } else if constexpr (is_complex<From>) {
    return from.re != 0 || from.im != 0;
  } else if constexpr (is_complex<To>) {
    return {decltype(To::re)(from), 0};
  } else if constexpr (is_small_float<To>) {
    To to;
    if constexpr (is_same<From, float> || sizeof(From) <= 2)
      to = float(from);
    else if constexpr (is_same<From, double>)
      to = from;
    else
      to = real_from_whole(from, From(-1) < From(1), To::description());
    return to;
  } else if constexpr (is_float<To> || is_same<From, bool> || !is_float<From>) {
    return To(from); // To may be bool
  } else {
    return To(whole_from_real(
        from, {To(-1) < To(1) ? CATEGORY_SIGNED : CATEGORY_UNSIGNED, sizeof(To), 0, 0}));
  }
}

template <class To, class From> LUA_INLINE void assign(To &to, From from) { to = as<To>(from); }

// The larger and the smaller of two floats, or NaN if either is. Newer cards take one instruction.
#if __CUDA_ARCH__ >= 800
LUA_INLINE float fold_max(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
LUA_INLINE float fold_min(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#else
LUA_INLINE float fold_max(float a, float b) { return a > b || a != a ? a : b; }
LUA_INLINE float fold_min(float a, float b) { return a < b || a != a ? a : b; }
#endif

// Neighbouring elements, which one instruction moves if they are aligned to their whole size.
template <class T, int Count> struct pack {
  T items[Count];
  LUA_INLINE T &operator[](int i) { return items[i]; }
};

template <> struct unsigned_of<16> { using type = uint4; };

template <int Count, class T> LUA_INLINE pack<T, Count> load_pack(const T *first) {
  return bit_cast<pack<T, Count>>(*(const word<pack<T, Count>> *)first);
}

template <int Count, class T> LUA_INLINE void store_pack(T *first, pack<T, Count> elements) {
  *(word<pack<T, Count>> *)first = bit_cast<word<pack<T, Count>>>(elements);
}

// What a function that was translated from Lua knows of its thread. When a check fails, the
// function reports it and returns, so the thread still comes to every barrier.
struct caller {
  lua_cuda_reporter reporter;
  bool has_failed; // later calls are skipped, as one might never end on what the failure left

  LUA_INLINE void report(const char *text, long long a = 0, long long b = 0) {
    lua_cuda_report_failure(reporter, text, a, b);
  }
  LUA_INLINE void quit() { has_failed = true; }
  LUA_INLINE void finish() {}
};

} // namespace lua

#endif
