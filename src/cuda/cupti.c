#include "cuda/cupti.h"

#include "cuda/library.h"

/* CUPTI's own numbers for CUDA 12.4, and for 14.0, whose records may differ. */
enum { OLDEST_VERSION = 22, FIRST_UNKNOWN_VERSION = 140000 };

struct cupti_functions cupti;

static const struct entry_point entry_points[] = {
#define ENTRY(function, parameters)                                                                \
  {.name = "cupti" #function, .offset = offsetof(struct cupti_functions, function)},
    CUPTI_FUNCTIONS(ENTRY)
#undef ENTRY
        {0}};

static bool has_known_version(struct library *library) {
  int (*get_version)(uint32_t *) = library_symbol(library, "cuptiGetVersion");
  uint32_t version = 0;
  if (!get_version)
    return LIBRARY_FAIL(library, "%s has no cuptiGetVersion", library->path);
  return (get_version(&version) == 0 && version >= OLDEST_VERSION &&
          version < FIRST_UNKNOWN_VERSION) ||
         LIBRARY_FAIL(
             library,
             "%s has API version %u, and lua-cuda reads %d to %d, those of CUDA 12.4 to 13.x",
             library->path, version, OLDEST_VERSION, FIRST_UNKNOWN_VERSION - 1);
}

bool cupti_open(const char *path, struct library *library) {
  static struct process_library wanted = {entry_points, &cupti, .accepts = has_known_version};
  return library_open_once(&wanted, path, library);
}

const char *cupti_status_name(int status) {
  const char *name = NULL;
  return cupti.GetResultString(status, &name) == 0 && name ? name : "an unknown error";
}
