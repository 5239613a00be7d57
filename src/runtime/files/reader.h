/* Reading sections of a file straight into memory, and inflating them on the way. */
#ifndef LUA_CUDA_RUNTIME_FILES_READER_H
#define LUA_CUDA_RUNTIME_FILES_READER_H

#include "cuda/zlib.h"
#include "runtime/files/packing.h"

#include <stdbool.h>
#include <stdint.h>

/* Starts as zeros but for its first two fields, and must not move. */
struct file_reader {
  int descriptor;
  uint64_t file_size;
  uint64_t position, end; /* of what is left of the section, in the file */
  enum packing packing;
  unsigned long crc;
  const char *problem; /* why a function here returned false */
  struct zlib_stream inflater;
  bool inflated_all;
  char input[1 << 16];

  /* Small reads are served from here, since a system call can cost more than their bytes. */
  uint64_t ahead_position, ahead_end;
  char ahead[1 << 17];
};

bool reader_begin(struct file_reader *reader, uint64_t position, uint64_t size,
                  enum packing packing);

/* Reads exactly `size` bytes, and never inflates more. */
bool reader_read(struct file_reader *reader, char *target, size_t size);

/* Fails if a deflated section holds more than was read. */
bool reader_finish(struct file_reader *reader);

void reader_close(struct file_reader *reader);

#endif
