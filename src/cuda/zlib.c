#include "cuda/zlib.h"

#include "cuda/library.h"

struct zlib zlib;

const char *zlib_open(void) {
#define ENTRY(result, function, ...) {.name = #function, .offset = offsetof(struct zlib, function)},
  static const struct entry_point entry_points[] = {ZLIB_FUNCTIONS(ENTRY){.name = NULL}};
  static struct process_library wanted = {entry_points, .functions = &zlib};
  static _Thread_local char problem[640];
  struct library library;
  if (library_open_once(&wanted, "libz.so.1", &library))
    return NULL;
  snprintf(problem, sizeof problem,
           "zlib is needed: install the package zlib1g (Debian, Ubuntu) or zlib (%s)",
           library.problem);
  return problem;
}
