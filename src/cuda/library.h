/* Opens a shared library at run time, for good, and finds its entry points. */
#ifndef LUA_CUDA_LIBRARY_H
#define LUA_CUDA_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

struct entry_point {
  const char *name; /* NULL ends a list */
  size_t offset;    /* of its pointer, in the library's struct of functions */
  int version;      /* for a library that has several entry points under one name */

  /* Makes the entry point optional. It is called in place of a missing one, ignores the arguments
     and returns a result that says what is missing, so callers need no check of their own. */
  int (*stand_in)(void);
};

struct library {
  void *handle;
  const char *path;
  void *(*lookup)(const char *name, int version); /* NULL finds entry points by symbol */
  char problem[512];                              /* why a function here returned false */
};

/* `path` must last as long as `library`. */
bool library_open(struct library *library, const char *path);

/* NULL when the library has no such symbol. */
void *library_symbol(const struct library *library, const char *name);

/* Fills the struct `functions`. Fails when an entry point that is not optional is missing. */
bool library_bind(struct library *library, const struct entry_point *entries, void *functions);

/* A library of which the process opens one copy, for all of its Lua states. */
struct process_library {
  const struct entry_point *entries;
  void *functions;
  bool (*accepts)(struct library *library); /* optional: checks a copy before it is bound */
  bool is_open;
};

/* Opens and binds the copy at `path`, unless one is open. `library` gets the problem, if any. */
bool library_open_once(struct process_library *wanted, const char *path, struct library *library);

/* Sets the library's problem, as printf would, and gives false. */
#define LIBRARY_FAIL(library, ...)                                                                 \
  (snprintf((library)->problem, sizeof(library)->problem, __VA_ARGS__), false)

#endif
