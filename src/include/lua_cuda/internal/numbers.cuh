// Lua's arithmetic, where C++ has none like it. For kernels that were translated from Lua.
#ifndef LUA_CUDA_INTERNAL_NUMBERS_CUH
#define LUA_CUDA_INTERNAL_NUMBERS_CUH

// These warn of dividing by 0 and of constants that change in a cast. Generated code does so only
// where it means to, or on a path that never runs.
#pragma nv_diag_suppress 39, 68, 69, 179

namespace lua {

using integer = long long;
using bits = unsigned long long;

constexpr integer largest = 0x7fffffffffffffff, smallest = -largest - 1;
constexpr double past_largest = 9223372036854775808.0;

// The divisor is never 0. One of -1 is set apart, as the smallest integer would overflow.
template <class T> __device__ T floor_divide(T a, T b) {
  return b == -1 ? T(0 - bits(a)) : a / b - ((a ^ b) < 0 && a % b != 0);
}
template <class T> __device__ T remainder(T a, T b) { return b == -1 ? 0 : a % b; }

template <class T> __device__ T with_sign_of(T divisor, T rest) {
  return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}
template <class T> __device__ T modulo(T a, T b) { return with_sign_of(b, remainder(a, b)); }

__device__ inline float floor_divide(float a, float b) { return floor(a / b); }
__device__ inline double floor_divide(double a, double b) { return floor(a / b); }
__device__ inline float modulo(float a, float b) { return with_sign_of(b, fmod(a, b)); }
__device__ inline double modulo(double a, double b) { return with_sign_of(b, fmod(a, b)); }

__device__ inline integer absolute(integer a) { return a < 0 ? 0 - bits(a) : a; }

// A negative count shifts the other way, and zeros come in from either side.
__device__ inline integer shift_left(integer a, integer count) {
  if (count <= -64 || count >= 64)
    return 0;
  return count < 0 ? bits(a) >> -count : bits(a) << count;
}
__device__ inline integer shift_right(integer a, integer count) {
  return shift_left(a, 0 - bits(count));
}

template <class T> __device__ bool is_whole(T x) {
  return x >= T(-past_largest) && x < T(past_largest) && floor(x) == x;
}

template <class T> __device__ bool is_unsigned(T x) {
  return x >= 0 && x < T(2 * past_largest) && floor(x) == x;
}

// Has the sign of a - b, or is NaN. Converting the integer first could make unequal numbers equal.
__device__ inline double difference(integer a, double b) {
  if (double(a) != b)
    return double(a) - b;
  return b >= past_largest ? -1 : double(a - integer(b));
}
__device__ inline double difference(double a, integer b) { return -difference(b, a); }

template <class T> __device__ T scale(T x, integer exponent) { return ldexp(x, int(exponent)); }

template <class T> __device__ T significand_of(T x) {
  int exponent;
  return frexp(x, &exponent);
}

template <class T> __device__ integer exponent_of(T x) {
  int exponent = 0;
  frexp(x, &exponent);
  return isfinite(x) ? exponent : 0;
}

template <class T> __device__ T log_in_base(T x, T base) {
  return base == 2 ? log2(x) : base == 10 ? log10(x) : log(x) / log(base);
}

// The last value that an integer loop may take, when its limit is a float. NaN counts as too small.
__device__ inline integer loop_limit(double limit, integer step) {
  if (limit >= past_largest)
    return largest;
  return limit >= -past_largest ? integer(step < 0 ? ceil(limit) : floor(limit)) : smallest;
}

__device__ inline bool loop_starts(integer first, double limit, integer step) {
  if (step > 0)
    return limit >= -past_largest && first <= loop_limit(limit, step);
  return !(limit >= past_largest) && first >= loop_limit(limit, step);
}

// The counter has not passed the limit, so the distance between them fits an unsigned number.
__device__ inline bool loop_continues(integer counter, integer limit, integer step) {
  return step > 0 ? bits(limit) - bits(counter) >= bits(step)
                  : bits(counter) - bits(limit) >= 0 - bits(step);
}

// Lua prints 1.0 where printf gives 1. From `exponential` on, the text has an exponent anyway.
__device__ inline const char *float_mark(double x, double exponential) {
  const double size = fabs(x), whole = rint(size);
  if (whole >= exponential || whole == 0)
    return size == 0 ? ".0" : "";
  double last_digit = 10 / exponential;
  for (double power = 10; power <= size; power *= 10)
    last_digit *= 10;
  return fabs(size - whole) < (size < 1 ? last_digit / 20 : last_digit / 2) ? ".0" : "";
}

} // namespace lua

#endif
