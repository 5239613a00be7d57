#include "cuda/math_libraries.h"

#include "cuda/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

struct blas_functions cublas;
struct fft_functions cufft;

static const struct entry_point blas_entry_points[] = {
#define ENTRY(function, parameters)                                                                \
  {.name = "cublasLt" #function, .offset = offsetof(struct blas_functions, function)},
    BLAS_FUNCTIONS(ENTRY)
#undef ENTRY
        {0}};

static const struct entry_point fft_entry_points[] = {
#define ENTRY(function, parameters)                                                                \
  {.name = "cufft" #function, .offset = offsetof(struct fft_functions, function)},
    FFT_FUNCTIONS(ENTRY)
#undef ENTRY
        {0}};

bool math_library_open(enum math_library which, const char *path, struct library *library) {
  static struct process_library wanted[] = {
      [LIBRARY_BLAS] = {blas_entry_points, .functions = &cublas},
      [LIBRARY_FFT] = {fft_entry_points, .functions = &cufft}};
  return library_open_once(&wanted[which], path, library);
}

bool math_libraries_share_driver(void) {
  const char *path = driver_start()->path;
  void *theirs = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  return path && theirs && theirs == dlopen(path, RTLD_NOW | RTLD_NOLOAD);
}

/* Like its context, a handle is never destroyed, which would wait for the whole device. */
int blas_handle(int ordinal, void **handle) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* several Lua states may be asking */
  static void **handles;
  pthread_mutex_lock(&lock);
  if (!handles)
    handles = (void **)calloc((size_t)driver_start()->device_count, sizeof *handles);
  int status = handles ? 0 : BLAS_ALLOC_FAILED;
  if (handles && !handles[ordinal]) {
    void *made = NULL;
    status = cublas.Create(&made);
    handles[ordinal] = status == 0 ? made : NULL;
  }
  *handle = handles ? handles[ordinal] : NULL;
  pthread_mutex_unlock(&lock);
  return status;
}

enum { STATUS_COUNT = 20 };

static const char *const status_names[][STATUS_COUNT] = {
    [LIBRARY_BLAS] = {[1] = "CUBLAS_STATUS_NOT_INITIALIZED",
                      [3] = "CUBLAS_STATUS_ALLOC_FAILED",
                      [7] = "CUBLAS_STATUS_INVALID_VALUE",
                      [8] = "CUBLAS_STATUS_ARCH_MISMATCH",
                      [13] = "CUBLAS_STATUS_EXECUTION_FAILED",
                      [14] = "CUBLAS_STATUS_INTERNAL_ERROR",
                      [15] = "CUBLAS_STATUS_NOT_SUPPORTED"},
    [LIBRARY_FFT] = {[2] = "CUFFT_ALLOC_FAILED",
                     [4] = "CUFFT_INVALID_VALUE",
                     [5] = "CUFFT_INTERNAL_ERROR",
                     [6] = "CUFFT_EXEC_FAILED",
                     [7] = "CUFFT_SETUP_FAILED",
                     [8] = "CUFFT_INVALID_SIZE",
                     [16] = "CUFFT_NOT_SUPPORTED",
                     [17] = "CUFFT_MISSING_DEPENDENCY",
                     [18] = "CUFFT_NVRTC_FAILURE",
                     [19] = "CUFFT_NVJITLINK_FAILURE"},
};

const char *math_library_status_name(enum math_library which, int status) {
  const char *name = status >= 0 && status < STATUS_COUNT ? status_names[which][status] : NULL;
  return name ? name : "an unknown error";
}
