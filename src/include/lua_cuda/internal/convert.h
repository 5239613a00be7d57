/* Converts elements between dtypes. It is both C and CUDA C++, so the host and the GPU agree. */
#ifndef LUA_CUDA_INTERNAL_CONVERT_H
#define LUA_CUDA_INTERNAL_CONVERT_H

#ifdef __CUDACC__
#define CONVERT_INLINE static __device__ __forceinline__
#define LOAD(type, element) (*(const type *)(element))
#define STORE(type, element, value) (*(type *)(element) = (type)(value))
#define BITS_OF(value) ((unsigned long long)__double_as_longlong(value))
#define FROM_BITS(bits) __longlong_as_double((long long)(bits))
#else
#include <stdbool.h>
#include <string.h>
#define CONVERT_INLINE static inline __attribute__((always_inline))
#define LOAD(type, element) (*(type *)memcpy(&(type){0}, element, sizeof(type)))
#define STORE(type, element, value) memcpy(element, &(type){(type)(value)}, sizeof(type))
#define BITS_OF(value) LOAD(unsigned long long, &(double){value})
#define FROM_BITS(bits) LOAD(double, &(unsigned long long){bits})
#endif

/* In order of what they can hold. */
enum dtype_category {
  CATEGORY_BOOL,
  CATEGORY_SIGNED,
  CATEGORY_UNSIGNED,
  CATEGORY_FLOAT,
  CATEGORY_COMPLEX
};

/* All that a conversion needs to know about a dtype. */
struct format {
  unsigned char category, size;
  unsigned char precision;      /* bits in a float's significand */
  unsigned char lacks_infinity; /* its largest exponent holds numbers too, and one NaN */
};

/* An element of any dtype, exactly: an integer or a boolean in `whole`, others in `re` and `im`. */
struct value {
  long long whole;
  double re, im;
};

CONVERT_INLINE double power_of_two(int exponent) {
  return FROM_BITS((unsigned long long)(exponent + 1023) << 52);
}

/* Rounds to a float of 8 or 16 bits in one step, to nearest even: going through float would round
   twice. What is too large becomes infinity, or NaN in a format without one. */
CONVERT_INLINE unsigned narrow_float(double value, struct format format) {
  int width = 8 * format.size, fraction_bits = format.precision - 1;
  unsigned long long bits = BITS_OF(value);
  unsigned sign = (unsigned)(bits >> 63) << (width - 1), all_ones = (1u << (width - 1)) - 1;
  unsigned overflow = format.lacks_infinity ? all_ones : all_ones >> fraction_bits << fraction_bits;
  if (value != value)
    return sign | overflow | 1u << (fraction_bits - 1);
  int bias = (1 << (width - 2 - fraction_bits)) - 1;
  int exponent = (int)(bits >> 52 & 0x7ff) - 1023 + bias;
  int shift = 52 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
  if (shift > 53)
    return sign;
  unsigned long long significand = (bits & ((1ull << 52) - 1)) | 1ull << 52;
  unsigned long long magnitude =
      (significand + (1ull << (shift - 1)) - 1 + (significand >> shift & 1)) >> shift;
  if (exponent > 1)
    magnitude += (unsigned long long)(exponent - 1) << fraction_bits;
  return sign | (magnitude < overflow ? (unsigned)magnitude : overflow);
}

CONVERT_INLINE double widen_float(unsigned bits, struct format format) {
  int width = 8 * format.size, fraction_bits = format.precision - 1;
  unsigned all_ones = (1u << (width - 1)) - 1, magnitude = bits & all_ones;
  unsigned exponent = magnitude >> fraction_bits, fraction = bits & ((1u << fraction_bits) - 1);
  int bias = (1 << (width - 2 - fraction_bits)) - 1;
  unsigned long long wide = (unsigned long long)fraction << (52 - fraction_bits);
  if (format.lacks_infinity ? magnitude == all_ones : exponent == all_ones >> fraction_bits)
    wide |= 0x7ffull << 52;
  else if (exponent == 0)
    wide = BITS_OF(fraction * power_of_two(1 - bias - fraction_bits));
  else
    wide |= (unsigned long long)((int)exponent - bias + 1023) << 52;
  return FROM_BITS(wide | (unsigned long long)(bits >> (width - 1)) << 63);
}

/* `size` is the format's, or half that of a complex one. */
CONVERT_INLINE double load_real(const char *element, int size, struct format format) {
  if (size == 8)
    return LOAD(double, element);
  if (size == 4)
    return LOAD(float, element);
  return widen_float(size == 2 ? LOAD(unsigned short, element) : LOAD(unsigned char, element),
                     format);
}

CONVERT_INLINE void store_bits(char *element, int size, unsigned long long bits) {
  if (size == 8)
    STORE(unsigned long long, element, bits);
  else if (size == 4)
    STORE(unsigned, element, bits);
  else if (size == 2)
    STORE(unsigned short, element, bits);
  else
    STORE(unsigned char, element, bits);
}

CONVERT_INLINE void store_real(char *element, int size, struct format format, double value) {
  if (size == 8)
    STORE(double, element, value);
  else if (size == 4)
    STORE(float, element, value);
  else
    store_bits(element, size, narrow_float(value, format));
}

CONVERT_INLINE long long load_whole(const char *element, struct format format) {
  bool is_signed = format.category == CATEGORY_SIGNED;
  if (format.size == 8)
    return LOAD(long long, element);
  if (format.size == 4)
    return is_signed ? (long long)LOAD(int, element) : (long long)LOAD(unsigned, element);
  if (format.size == 2)
    return is_signed ? LOAD(short, element) : LOAD(unsigned short, element);
  if (format.category == CATEGORY_BOOL)
    return LOAD(unsigned char, element) != 0;
  return is_signed ? LOAD(signed char, element) : LOAD(unsigned char, element);
}

CONVERT_INLINE struct value load_value(const char *element, struct format format) {
  struct value value = {0, 0, 0};
  int half = format.size / 2;
  if (format.category == CATEGORY_COMPLEX) {
    value.re = load_real(element, half, format);
    value.im = load_real(element + half, half, format);
  } else if (format.category == CATEGORY_FLOAT) {
    value.re = load_real(element, format.size, format);
  } else {
    value.whole = load_whole(element, format);
  }
  return value;
}

/* Truncates and saturates, with NaN as 0. */
CONVERT_INLINE unsigned long long whole_from_real(double value, struct format to) {
  bool is_signed = to.category == CATEGORY_SIGNED;
  int bits = 8 * to.size - is_signed;
  unsigned long long most = ~0ull >> (64 - bits);
  if (value >= power_of_two(bits))
    return most;
  if (value >= 0)
    return (unsigned long long)value;
  if (!is_signed || value != value)
    return 0;
  return value <= -power_of_two(bits) ? ~most : (unsigned long long)(long long)value;
}

/* For a float narrower than double, the bits that a double would round away are kept as one odd
   bit, so that only the last rounding counts. */
CONVERT_INLINE double real_from_whole(long long whole, bool is_signed, struct format to) {
  bool negative = is_signed && whole < 0;
  unsigned long long magnitude = negative ? -(unsigned long long)whole : (unsigned long long)whole;
  if (to.precision < 53 && magnitude >> 53 && magnitude & 0x7ff)
    magnitude = (magnitude & ~0x7ffull) | 0x800;
  return negative ? -(double)magnitude : (double)magnitude;
}

/* Integers wrap. Only a complex or boolean target looks at an imaginary part. */
CONVERT_INLINE void store_value(char *element, struct format to, struct value value, int from) {
  bool is_whole = from < CATEGORY_FLOAT;
  if (to.category == CATEGORY_BOOL) {
    store_bits(element, 1, is_whole ? value.whole != 0 : value.re != 0 || value.im != 0);
  } else if (to.category < CATEGORY_FLOAT) {
    store_bits(element, to.size,
               is_whole ? (unsigned long long)value.whole : whole_from_real(value.re, to));
  } else {
    int size = to.category == CATEGORY_COMPLEX ? to.size / 2 : to.size;
    store_real(element, size, to,
               is_whole ? real_from_whole(value.whole, from == CATEGORY_SIGNED, to) : value.re);
    if (to.category == CATEGORY_COMPLEX)
      store_real(element + size, size, to, value.im);
  }
}

#endif
