#include "cuda/nccl.h"

#include "cuda/library.h"

struct nccl_functions nccl;

static const struct entry_point entry_points[] = {
#define ENTRY(result, function, parameters)                                                        \
  {.name = "nccl" #function, .offset = offsetof(struct nccl_functions, function)},
    NCCL_FUNCTIONS(ENTRY)
#undef ENTRY
        {0}};

static bool is_new_enough(struct library *library) {
  int (*get_version)(int *) = library_symbol(library, "ncclGetVersion");
  int version = 0;
  if (!get_version)
    return LIBRARY_FAIL(library, "%s is not NCCL", library->path);
  if (get_version(&version) == 0 && version >= NCCL_MINIMUM_VERSION)
    return true;
  int major_unit = version < 10000 ? 1000 : 10000; /* the numbering changed with 2.9 */
  return LIBRARY_FAIL(library, "%s is version %d.%d, and 2.%d or later is needed", library->path,
                      version / major_unit, version % major_unit / 100,
                      NCCL_MINIMUM_VERSION / 100 % 100);
}

static _Atomic int open_version;

bool nccl_open(const char *path, struct library *library) {
  static struct process_library wanted = {entry_points, &nccl, .accepts = is_new_enough};
  int version = 0;
  if (!library_open_once(&wanted, path, library))
    return false;
  nccl.GetVersion(&version);
  open_version = version;
  return true;
}

int nccl_version(void) { return open_version; }

struct nccl_explanation nccl_explain(int status) {
  struct nccl_explanation explanation;
  const char *warning = nccl.GetLastError(NULL);
  snprintf(explanation.text, sizeof explanation.text, "%s%s%s", nccl.GetErrorString(status),
           *warning ? "; its last warning: " : "", warning);
  return explanation;
}
