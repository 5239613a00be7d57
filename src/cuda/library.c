#include "cuda/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

bool library_open(struct library *library, const char *path) {
  *library = (struct library){.handle = dlopen(path, RTLD_NOW | RTLD_LOCAL), .path = path};
  return library->handle || LIBRARY_FAIL(library, "%s", dlerror());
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
      return LIBRARY_FAIL(library, "%s has no %s", library->path, entry->name);
    memcpy((char *)functions + entry->offset, (const void *)&function, sizeof function);
  }
  return true;
}

bool library_open_once(struct process_library *wanted, const char *path, struct library *library) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  if (!wanted->is_open)
    wanted->is_open = library_open(library, path) &&
                      (!wanted->accepts || wanted->accepts(library)) &&
                      library_bind(library, wanted->entries, wanted->functions);
  bool is_open = wanted->is_open;
  pthread_mutex_unlock(&lock);
  return is_open;
}
