/* memcpy on several threads: one core cannot keep more than a few GB/s of misses in flight. */
#ifndef LUA_CUDA_BULK_COPY_H
#define LUA_CUDA_BULK_COPY_H

#include <stddef.h>

/* The threads take no signals, and have ended when it returns. Small copies use none. */
void bulk_copy(char *target, const char *source, size_t size);

#endif
