#include "runtime/kernels/program.h"

#include "runtime/reclaim.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Measured on an H100, for an empty kernel. */
#define MODULE_WEIGHT ((size_t)18 << 10)

/* The variable of assume_one_block, in cluster.cuh. */
#define ONE_BLOCK_MARK "_ZZN8lua_cuda16assume_one_blockEvE20__lua_cuda_one_block"

static bool destroy_program(struct resource *resource) {
  struct program *program = (struct program *)resource;
  for (struct module *module; (module = program->modules);) {
    if (!GIVE_BACK(module->device, ModuleUnload, module->handle))
      return false;
    program->modules = module->next;
    tdestroy(module->functions, free);
    free(module);
  }
  resource_free(resource);
  return true;
}

static const struct resource_kind program_kind = {.destroy = destroy_program};

struct program *program_new(struct runtime *runtime, const char *image, size_t size,
                            const char *target) {
  reclaim_finished(runtime);
  /* PTX needs the zero byte after it. */
  struct program *program = resource_new(runtime, &program_kind, sizeof *program + size + 1);
  if (!program)
    return NULL;
  memcpy(program->image, image, size);
  resource_set_weight(&program->resource, size + HANDLE_WEIGHT);
  snprintf(program->target, sizeof program->target, "%s", target);
  program->may_be_compressed = size >= 4 && memcmp(image, "\x50\xed\x55\xba", 4) == 0;
  program->may_print = program->may_be_compressed || memmem(image, size, "vprintf", 7);
  program->mentions_one_block = memmem(image, size, ONE_BLOCK_MARK, strlen(ONE_BLOCK_MARK));
  return program;
}

static void explain_load_failure(struct program *program, struct device *device, const char *log) {
  int version = driver_start()->version;
  runtime_prefix_error(
      device->runtime,
      "cannot load %s on device %d (sm_%d%d, driver for CUDA %d.%d): ", program->target,
      device->ordinal, device->major, device->minor, version / 1000, version % 1000 / 10);
  if (*log)
    runtime_append_error(device->runtime, "\n%s", log);
}

static bool load_image(struct program *program, struct device *device, CUmodule *handle) {
  char log[1024] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)(sizeof log - 1)};
  if (CALL(device, ModuleLoadDataEx, handle, program->image, 2, options, values))
    return true;
  if (!device_lost(device))
    explain_load_failure(program, device, log);
  return false;
}

/* A module's variables can be far larger than its image, and only this shows what they took. */
static size_t free_bytes_of(struct device *device) {
  size_t free_bytes = 0, total_bytes = 0;
  return device_memory_info(device, &free_bytes, &total_bytes) ? free_bytes : 0;
}

/* Only the driver knows which of a fatbin's members it chose. */
static bool assumes_one_block(const struct program *program, const struct module *module) {
  CUdeviceptr address = 0;
  size_t size = 0;
  if (!program->may_be_compressed)
    return program->mentions_one_block;
  return CALL(module->device, ModuleGetGlobal, &address, &size, module->handle, ONE_BLOCK_MARK);
}

static struct module *load_module(struct program *program, struct device *device) {
  for (struct module *module = program->modules; module; module = module->next)
    if (module->device == device)
      return module;
  reclaim_before_blocking(device->runtime);
  struct module *module = runtime_calloc(device->runtime, 1, sizeof *module);
  if (!module)
    return NULL;
  size_t free_before = free_bytes_of(device);
  if (!load_image(program, device, &module->handle)) {
    free(module);
    return NULL;
  }
  module->device = device;
  module->assumes_one_block = device->major >= 9 && assumes_one_block(program, module);
  module->next = program->modules;
  program->modules = module;
  program->resource.destroy_blocks = true;
  size_t free_after = free_bytes_of(device);
  size_t taken = free_before > free_after ? free_before - free_after : 0;
  resource_set_weight(&program->resource, program->resource.weight + MODULE_WEIGHT + taken);
  return module;
}

bool function_attribute(struct function *function, int attribute, int *value) {
  return CALL(function->device, FuncGetAttribute, value, attribute, function->handle);
}

static bool read_limits(struct function *function) {
  int dynamic_shared = 0, needs_cluster = 0, cluster[3] = {0, 0, 0};
  if (!function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                          &function->max_threads) ||
      !function_attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                          &function->static_shared) ||
      !function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                          &dynamic_shared))
    return false;
  function->dynamic_shared_limit = (uint32_t)dynamic_shared;
  if (function->device->major < 9)
    return true;
  for (int axis = 0; axis < 3; axis++) {
    if (!function_attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis,
                            &cluster[axis]))
      return false;
    function->own_cluster[axis] = (uint32_t)cluster[axis];
  }
  if (!function_attribute(function, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET, &needs_cluster))
    return false;
  function->needs_cluster = needs_cluster;
  return true;
}

static int compare_symbols(const void *a, const void *b) {
  return strcmp(((const struct function *)a)->symbol, ((const struct function *)b)->symbol);
}

struct function *program_function(struct program *program, struct device *device,
                                  const char *symbol) {
  struct module *module = load_module(program, device);
  if (!module)
    return NULL;
  struct function **known =
      tfind(&(struct function){.symbol = symbol}, &module->functions, compare_symbols);
  if (known)
    return *known;
  size_t symbol_size = strlen(symbol) + 1;
  struct function *function = runtime_calloc(device->runtime, 1, sizeof *function + symbol_size);
  if (!function)
    return NULL;
  function->device = device;
  function->symbol = memcpy(function + 1, symbol, symbol_size);
  function->may_print = program->may_print;
  function->one_block_target = module->assumes_one_block ? program->target : NULL;
  if (CALL(device, ModuleGetFunction, &function->handle, module->handle, symbol) &&
      read_limits(function) &&
      (tsearch(function, &module->functions, compare_symbols) ||
       FAIL_AS(device->runtime, ERROR_OUT_OF_MEMORY, "not enough host memory")))
    return function;
  free(function);
  return NULL;
}

bool function_parameter_size(struct function *function, size_t index, size_t *size) {
  size_t offset = 0;
  if (CALL(function->device, FuncGetParamInfo, function->handle, index, &offset, size))
    return true;
  *size = 0;
  return function->device->runtime->result == CUDA_ERROR_INVALID_VALUE;
}

struct allocation *program_variable(struct program *program, struct device *device,
                                    const char *symbol) {
  struct module *module = load_module(program, device);
  CUdeviceptr address = 0;
  size_t size = 0;
  if (!module || !CALL(device, ModuleGetGlobal, &address, &size, module->handle, symbol))
    return NULL;
  struct allocation *variable =
      allocation_borrow(device->runtime, MEMORY_DEVICE, device, (void *)address, size);
  if (variable) {
    variable->resource.tracker = &program->resource;
    resource_retain(&program->resource);
  }
  return variable;
}

bool program_symbols(struct program *program, struct device *device, const char **symbols,
                     unsigned capacity, unsigned *count) {
  struct module *module = load_module(program, device);
  if (!module || !CALL(device, ModuleGetFunctionCount, count, module->handle))
    return false;
  if (capacity == 0)
    return true;
  CUfunction *handles = runtime_calloc(device->runtime, *count, sizeof(CUfunction));
  bool named = handles && CALL(device, ModuleEnumerateFunctions, handles, *count, module->handle);
  for (unsigned i = 0; named && i < *count && i < capacity; i++)
    named = CALL(device, FuncGetName, &symbols[i], handles[i]);
  free(handles);
  return named;
}
