#include "cuda/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define REPORT(library, ...)                                                                       \
  (snprintf((library)->problem, sizeof(library)->problem, __VA_ARGS__), false)

bool library_open(struct library *library, const char *path) {
  *library = (struct library){.handle = dlopen(path, RTLD_NOW | RTLD_LOCAL), .path = path};
  return library->handle || REPORT(library, "%s", dlerror());
}

void *library_symbol(const struct library *library, const char *name) {
  return dlsym(library->handle, name);
}

bool library_bind(struct library *library, const struct entry_point *entries, void *functions) {
  for (const struct entry_point *entry = entries; entry->name; entry++) {
    void *function = library->lookup ? library->lookup(entry->name, entry->version)
                                     : library_symbol(library, entry->name);
    if (!function)
      function = (void *)entry->stand_in;
    if (!function)
      return REPORT(library, "%s has no %s", library->path, entry->name);
    memcpy((char *)functions + entry->offset, (const void *)&function, sizeof function);
  }
  return true;
}
