/* Random numbers from Philox4x32-10, of Salmon, Moraes, Dror and Shaw. Each block of 128 bits is a
   function of the seed and its own number, so no result depends on who computes it. It is both C
   and CUDA C++, so the host and the GPU agree. */
#ifndef LUA_CUDA_INTERNAL_PHILOX_H
#define LUA_CUDA_INTERNAL_PHILOX_H

#include "convert.h"

#ifdef __CUDACC__
#define HIGH_PRODUCT(a, b) __umul64hi(a, b)
#define FAST_SIN(angle) __sinf(angle)
#define FAST_COS(angle) __cosf(angle)
#else
#include <math.h>
#define HIGH_PRODUCT(a, b) ((unsigned long long)((__uint128_t)(a) * (b) >> 64))
#define FAST_SIN(angle) sinf(angle)
#define FAST_COS(angle) cosf(angle)
#endif

#define FULL_TURN 6.283185307179586

struct random_block {
  unsigned words[4];
};

CONVERT_INLINE struct random_block philox(unsigned long long seed, unsigned long long number) {
  unsigned a = (unsigned)number, b = (unsigned)(number >> 32), c = 0, d = 0;
  unsigned low_key = (unsigned)seed, high_key = (unsigned)(seed >> 32);
  for (int round = 0; round < 10; round++, low_key += 0x9e3779b9, high_key += 0xbb67ae85) {
    const unsigned long long first = 0xd2511f53ULL * a, second = 0xcd9e8d57ULL * c;
    a = (unsigned)(second >> 32) ^ b ^ low_key;
    b = (unsigned)second;
    c = (unsigned)(first >> 32) ^ d ^ high_key;
    d = (unsigned)first;
  }
  const struct random_block block = {{a, b, c, d}};
  return block;
}

CONVERT_INLINE unsigned long long half_of_block(struct random_block block, int half) {
  return (unsigned long long)block.words[half ? 3 : 1] << 32 | block.words[half ? 2 : 0];
}

/* A block gives four floats. One has only the bits that its dtype holds, so none rounds up to 1. */
CONVERT_INLINE float uniform_float(struct random_block block, int place, int precision) {
  return (float)(block.words[place] >> (32 - precision)) * (1.0F / (float)(1 << precision));
}

/* A block gives two doubles. */
CONVERT_INLINE double uniform_double(struct random_block block, int place) {
  return (double)(half_of_block(block, place) >> 11) * 0x1p-53;
}

/* By the method of Box and Muller. The GPU's fast sine is accurate within half a turn of 0. */
CONVERT_INLINE float normal_float(struct random_block block, int place) {
  const float radius = sqrtf(-2 * logf(((float)block.words[place & 2] + 0.5F) * 0x1p-32F));
  const float angle = (float)(int)block.words[place | 1] * (float)(FULL_TURN * 0x1p-32);
  return radius * (place % 2 ? FAST_SIN(angle) : FAST_COS(angle));
}

CONVERT_INLINE double normal_double(struct random_block block, int place) {
  const double radius = sqrt(-2 * log(1 - uniform_double(block, 0)));
  const double angle = FULL_TURN * uniform_double(block, 1);
  return radius * (place ? sin(angle) : cos(angle));
}

/* A block gives one integer. All its bits are scaled to the range, so the chances of any two differ
   by at most one part in 2^64. */
CONVERT_INLINE unsigned long long uniform_integer(struct random_block block, unsigned long long low,
                                                  unsigned long long high) {
  const unsigned long long choices = high - low + 1, upper = half_of_block(block, 1);
  if (choices == 0) /* which stands for 2^64 */
    return low + upper;
  const unsigned long long middle = upper * choices;
  const bool carries = middle + HIGH_PRODUCT(half_of_block(block, 0), choices) < middle;
  return low + HIGH_PRODUCT(upper, choices) + carries;
}

#endif
