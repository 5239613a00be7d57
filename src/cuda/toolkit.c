#include "cuda/toolkit.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

const struct entry_point nvrtc_entry_points[] = {
#define ENTRY(function)                                                                            \
  {.name = "nvrtc" #function, .offset = offsetof(struct nvrtc_functions, function)},
    NVRTC_FUNCTIONS(ENTRY)
#undef ENTRY
        {0}};

const struct entry_point jitlink_entry_points[] = {
#define ENTRY(function, parameters)                                                                \
  {.name = "nvJitLink" #function, .offset = offsetof(struct jitlink_functions, function)},
    JITLINK_FUNCTIONS(ENTRY)
#undef ENTRY
        {0}};

/* The libraries belong to the process, where several Lua states may be compiling. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void toolkit_reserve_heap(const struct library *nvrtc, size_t size) {
  /* Declared here because nvrtc.h has them only from CUDA 12.8. */
  nvrtcResult (*get_size)(size_t *) = library_symbol(nvrtc, "nvrtcGetPCHHeapSize");
  nvrtcResult (*set_size)(size_t) = library_symbol(nvrtc, "nvrtcSetPCHHeapSize");
  size_t current = 0;
  pthread_mutex_lock(&lock);
  if (get_size && set_size && get_size(&current) == NVRTC_SUCCESS && current < size)
    set_size(size);
  pthread_mutex_unlock(&lock);
}

struct copy {
  struct copy *next;
  char path[32];
  char names[]; /* the original's path, then the purpose, each with its NUL */
};

/* Returns a file in memory, or -1. */
static int copy_to_memory(const char *path) {
  int original = open(path, O_RDONLY | O_CLOEXEC);
  if (original < 0)
    return -1;
  int file = memfd_create("lua-cuda", MFD_CLOEXEC);
  ssize_t sent = file < 0 ? -1 : 1;
  while (sent > 0 || (file >= 0 && sent < 0 && errno == EINTR))
    sent = sendfile(file, original, NULL, 1 << 30);
  int cause = errno;
  close(original);
  if (sent < 0 && file >= 0)
    close(file);
  errno = cause;
  return sent < 0 ? -1 : file;
}

static struct copy *new_copy(const char *path, const char *purpose) {
  size_t path_size = strlen(path) + 1, purpose_size = strlen(purpose) + 1;
  struct copy *copy = malloc(sizeof *copy + path_size + purpose_size);
  int file = copy ? copy_to_memory(path) : -1;
  if (file < 0) {
    free(copy);
    return NULL;
  }
  /* The file stays open: the loader knows a library by its path, so that must not be reused. */
  snprintf(copy->path, sizeof copy->path, "/proc/self/fd/%d", file);
  memcpy(copy->names, path, path_size);
  memcpy(copy->names + path_size, purpose, purpose_size);
  return copy;
}

static bool is_copy_for(const struct copy *copy, const char *path, const char *purpose) {
  return strcmp(copy->names, path) == 0 && strcmp(copy->names + strlen(path) + 1, purpose) == 0;
}

const char *toolkit_copy(const char *path, const char *purpose) {
  static struct copy *copies;
  pthread_mutex_lock(&lock);
  struct copy *copy = copies;
  while (copy && !is_copy_for(copy, path, purpose))
    copy = copy->next;
  if (!copy) {
    copy = new_copy(path, purpose);
    if (copy) {
      copy->next = copies;
      copies = copy;
    }
  }
  pthread_mutex_unlock(&lock);
  return copy ? copy->path : NULL;
}
