/* The entry points of the toolkit's compiler and linker. */
#ifndef LUA_CUDA_TOOLKIT_H
#define LUA_CUDA_TOOLKIT_H

#include "cuda/library.h"

#include <nvrtc.h>
#include <stdint.h>

#define NVRTC_FUNCTIONS(X)                                                                         \
  X(Version)                                                                                       \
  X(GetErrorString)                                                                                \
  X(GetNumSupportedArchs)                                                                          \
  X(GetSupportedArchs)                                                                             \
  X(CreateProgram)                                                                                 \
  X(DestroyProgram)                                                                                \
  X(AddNameExpression)                                                                             \
  X(CompileProgram)                                                                                \
  X(GetLoweredName)                                                                                \
  X(GetProgramLogSize)                                                                             \
  X(GetProgramLog)                                                                                 \
  X(GetPTXSize)                                                                                    \
  X(GetPTX)                                                                                        \
  X(GetCUBINSize)                                                                                  \
  X(GetCUBIN)                                                                                      \
  X(GetLTOIRSize)                                                                                  \
  X(GetLTOIR)

struct nvrtc_functions {
#define DECLARE(name) __typeof__(nvrtc##name) *name;
  NVRTC_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* Declared here because nvJitLink.h is a package of its own, which building must not need. */
#define JITLINK_FUNCTIONS(X)                                                                       \
  X(Create, (void **linker, uint32_t count, const char **options))                                 \
  X(Destroy, (void **linker))                                                                      \
  X(AddData, (void *linker, int type, const void *data, size_t size, const char *name))            \
  X(Complete, (void *linker))                                                                      \
  X(GetLinkedCubinSize, (void *linker, size_t *size))                                              \
  X(GetLinkedCubin, (void *linker, void *cubin))                                                   \
  X(GetErrorLogSize, (void *linker, size_t *size))                                                 \
  X(GetErrorLog, (void *linker, void *log))                                                        \
  X(GetInfoLogSize, (void *linker, size_t *size))                                                  \
  X(GetInfoLog, (void *linker, void *log))

struct jitlink_functions {
#define DECLARE(name, parameters) int(*name) parameters;
  JITLINK_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* For library_bind, with the structs above. */
extern const struct entry_point nvrtc_entry_points[], jitlink_entry_points[];

/* Grows NVRTC's heap for precompiled headers, if it has one and that is smaller. */
void toolkit_reserve_heap(const struct library *nvrtc, size_t size);

/* The path of a copy of the library, which the loader takes for another and gives its own global
   variables. There is one for each `purpose`, which lasts for good. A failure sets errno. */
const char *toolkit_copy(const char *path, const char *purpose);

#endif
