#include "cuda/driver.h"

#include "cuda/library.h"
#include "cuda/result.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct driver_functions cu;
bool driver_lost_to_fork;
const char driver_fork_problem[] =
    "this process was forked after CUDA started, and a forked child cannot use the GPU: "
    "fork before the first device call, or start a new process";

static struct driver_status status;
static _Atomic int started_version;
static PFN_cuGetProcAddress_v12000 get_address;

#define REPORT(...) (snprintf(status.problem, sizeof status.problem, __VA_ARGS__), false)

static void note_fork(void) { driver_lost_to_fork = true; }

/* Each optional function has a result of its own, above all of the driver's. */
enum {
  BEFORE_MISSING = 1 << 20,
#define RESULT(name, version) MISSING_##name,
  DRIVER_OPTIONAL_FUNCTIONS(RESULT)
#undef RESULT
      AFTER_MISSING
};

#define STAND_IN(name, version)                                                                    \
  static int missing_##name(void) { return MISSING_##name; }
DRIVER_OPTIONAL_FUNCTIONS(STAND_IN)
#undef STAND_IN

#define ENTRY(name, version, stand_in)                                                             \
  {"cu" #name, offsetof(struct driver_functions, name), version, stand_in},
#define REQUIRED(name, version) ENTRY(name, version, NULL)
#define OPTIONAL(name, version) ENTRY(name, version, missing_##name)
static const struct entry_point required[] = {DRIVER_REQUIRED_FUNCTIONS(REQUIRED){0}};
static const struct entry_point optional[] = {DRIVER_OPTIONAL_FUNCTIONS(OPTIONAL){0}};

const char *driver_missing_function(CUresult result) {
  static _Thread_local char text[160];
  if ((int)result <= BEFORE_MISSING || (int)result >= AFTER_MISSING)
    return NULL;
  const struct entry_point *entry = &optional[(int)result - BEFORE_MISSING - 1];
  snprintf(text, sizeof text, "this driver has no %s, which needs one for CUDA %d.%d or later",
           entry->name, entry->version / 1000, entry->version % 1000 / 10);
  return text;
}

static bool check_version(struct library *library) {
  PFN_cuDriverGetVersion_v2020 get_version = library_symbol(library, "cuDriverGetVersion");
  if (!get_version)
    return REPORT("%s is not an NVIDIA driver: it has no cuDriverGetVersion", library->path);
  Dl_info place;
  if (dladdr((void *)get_version, &place))
    library->path = place.dli_fname;
  status.path = library->path;
  int version = 0;
  if (get_version(&version) != CUDA_SUCCESS)
    return REPORT("%s is the toolkit's stub library, not a driver (CUDA_ERROR_STUB_LIBRARY): "
                  "install the NVIDIA driver, and keep the stubs folder off LD_LIBRARY_PATH",
                  status.path);
  status.version = version;
  if (version < DRIVER_MINIMUM_VERSION)
    return REPORT("the NVIDIA driver supports CUDA %d.%d, and lua-cuda needs 12.4: "
                  "install driver 550 or later",
                  version / 1000, version % 1000 / 10);
  return true;
}

/* A missing function can be reported as success with a null pointer. */
void *driver_lookup(const char *name, int version) {
  void *function = NULL;
  get_address(name, &function, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL);
  return function;
}

static bool bind_functions(struct library *library) {
  get_address = library_symbol(library, "cuGetProcAddress_v2");
  if (!get_address)
    return REPORT("the driver %s has no cuGetProcAddress", status.path);
  library->lookup = driver_lookup;
  if (!library_bind(library, required, &cu) || !library_bind(library, optional, &cu))
    return REPORT("the driver %.450s", library->problem);
  return true;
}

static bool initialise(void) {
  pthread_atfork(NULL, NULL, note_fork);
  CUresult result = cu.Init(0);
  if (result == CUDA_SUCCESS)
    result = cu.DeviceGetCount(&status.device_count);
  if (result == CUDA_SUCCESS && status.device_count == 0)
    result = CUDA_ERROR_NO_DEVICE;
  if (result != CUDA_SUCCESS)
    return REPORT("the driver could not start: %s (%s)", result_name(result), result_cause(result));
  return true;
}

static bool open_driver(void) {
  const char *chosen = getenv("LUA_CUDA_DRIVER");
  const char *name = chosen && *chosen ? chosen : "libcuda.so.1";
  struct library library;
  if (library_open(&library, name))
    return check_version(&library) && bind_functions(&library) && initialise();
  if (name == chosen)
    return REPORT("no NVIDIA driver at LUA_CUDA_DRIVER: %.450s", library.problem);
  return REPORT("no NVIDIA driver is installed: %.450s", library.problem);
}

static void start_once(void) { started_version = open_driver() ? status.version : 0; }

int driver_started_version(void) { return started_version; }

const struct driver_status *driver_start(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_once);
  return &status;
}
