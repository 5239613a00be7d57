/* The system's zlib, opened on first use. What we call is declared here, so building needs none of
   its headers. */
#ifndef LUA_CUDA_ZLIB_H
#define LUA_CUDA_ZLIB_H

#include <stddef.h>

/* zlib's z_stream. Its state points back to it, so it must not move. */
struct zlib_stream {
  const char *input;
  unsigned input_left;
  unsigned long input_total;
  char *output;
  unsigned output_left;
  unsigned long output_total;
  const char *message;
  void *state, *allocate, *release, *context;
  int data_type;
  unsigned long checksum, reserved;
};

enum { ZLIB_OK = 0, ZLIB_STREAM_END = 1, ZLIB_NO_PROGRESS = -5 };
enum { ZLIB_NO_FLUSH = 0, ZLIB_FINISH = 4 };

#define ZLIB_VERSION "1.2.9"
#define ZLIB_RAW_WINDOW (-15)          /* 32 KiB, with no header or trailer */
#define ZLIB_LONGEST ((size_t)1 << 30) /* for one call, which counts in 32 bits */

#define ZLIB_FUNCTIONS(X)                                                                          \
  X(unsigned long, crc32_z, unsigned long crc, const char *bytes, size_t size)                     \
  X(const char *, zError, int result)                                                              \
  X(int, inflateInit2_, struct zlib_stream *, int window, const char *version, int size)           \
  X(int, inflateReset, struct zlib_stream *)                                                       \
  X(int, inflate, struct zlib_stream *, int flush)                                                 \
  X(int, inflateEnd, struct zlib_stream *)                                                         \
  X(int, deflateInit2_, struct zlib_stream *, int level, int method, int window, int memory,       \
    int strategy, const char *version, int size)                                                   \
  X(int, deflateReset, struct zlib_stream *)                                                       \
  X(int, deflate, struct zlib_stream *, int flush)                                                 \
  X(int, deflateEnd, struct zlib_stream *)

extern struct zlib {
#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
  ZLIB_FUNCTIONS(DECLARE)
#undef DECLARE
} zlib;

/* Fills `zlib` and returns NULL, or says why it cannot, in text that lasts until the next call. */
const char *zlib_open(void);

#endif
