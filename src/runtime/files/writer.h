/* Writing sections of a file straight from memory, and deflating them on the way. */
#ifndef LUA_CUDA_RUNTIME_FILES_WRITER_H
#define LUA_CUDA_RUNTIME_FILES_WRITER_H

#include "cuda/zlib.h"
#include "runtime/files/packing.h"

#include <stdbool.h>
#include <stdio.h>

/* Starts as zeros, in a plain section, and must not move. */
struct file_writer {
  FILE *file;
  enum packing packing;
  unsigned long crc;
  const char *problem; /* why a function here returned false */
  struct zlib_stream deflater;
  char output[1 << 16];
};

bool writer_begin(struct file_writer *writer, enum packing packing);
bool writer_write(struct file_writer *writer, const char *bytes, size_t size);

/* Writes what the deflater holds back. What follows is plain. */
bool writer_finish(struct file_writer *writer);

void writer_close(struct file_writer *writer);

#endif
