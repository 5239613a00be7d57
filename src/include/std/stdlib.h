// <stdlib.h> for kernels, where malloc, free and abs are built in.
#ifndef LUA_CUDA_STD_STDLIB_H
#define LUA_CUDA_STD_STDLIB_H

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647

#endif
