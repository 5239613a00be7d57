// A value of any type as 32-bit words, which is all that one thread can hand to another.
#ifndef LUA_CUDA_INTERNAL_MATH_WORDS_CUH
#define LUA_CUDA_INTERNAL_MATH_WORDS_CUH

#include "elements.cuh"

namespace lua {

template <class T> struct alignas(alignof(T) > 4 ? alignof(T) : 4) in_words {
  static constexpr int count = (sizeof(T) + 3) / 4;
  unsigned words[count];

  LUA_INLINE static in_words of(T value) {
    in_words split{};
    memcpy(split.words, &value, sizeof value);
    return split;
  }
  LUA_INLINE T value() const {
    T whole;
    memcpy(&whole, words, sizeof whole);
    return whole;
  }
};

template <class T, class Shuffle> LUA_INLINE T shuffle_words(T value, Shuffle shuffle) {
  auto split = in_words<T>::of(value);
#pragma unroll
  for (unsigned &word : split.words)
    word = shuffle(word);
  return split.value();
}

} // namespace lua

#endif
