// <sys/types.h> for kernels, which cannot use the host's.
#ifndef LUA_CUDA_STD_SYS_TYPES_H
#define LUA_CUDA_STD_SYS_TYPES_H

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef unsigned char u_char;
typedef unsigned short u_short;
typedef unsigned int u_int;
typedef unsigned long u_long;
typedef long ssize_t;
typedef long off_t;

// These must agree with <stdint.h>.
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef signed long long int64_t;
typedef unsigned char u_int8_t;
typedef unsigned short u_int16_t;
typedef unsigned int u_int32_t;
typedef unsigned long long u_int64_t;

#endif
