#include "cuda/result.h"

#include <stddef.h>

/* Newer than the oldest headers we build with. */
enum { RESULT_CONTAINED = 226, RESULT_TENSOR_MEMORY_LEAK = 721 };

static const struct meaning {
  int result;
  bool sticky;
  const char *cause;
} meanings[] = {
    {CUDA_ERROR_OUT_OF_MEMORY, false, "not enough memory is free"},
    {CUDA_ERROR_NO_DEVICE, false,
     "no CUDA device is visible; see nvidia-smi and CUDA_VISIBLE_DEVICES"},
    {CUDA_ERROR_DEINITIALIZED, false, "the driver is shutting down with the process"},
    {CUDA_ERROR_DEVICE_UNAVAILABLE, false, "another process holds the device exclusively"},
    {CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, false,
     "libcuda and the kernel module differ in version; reboot after a driver update"},
    {CUDA_ERROR_INVALID_IMAGE, false, "the cubin or fatbin is damaged, or too new for this driver"},
    {CUDA_ERROR_NO_BINARY_FOR_GPU, false, "the program was compiled for another architecture"},
    {CUDA_ERROR_INVALID_PTX, false, "the driver could not compile the PTX"},
    {CUDA_ERROR_UNSUPPORTED_PTX_VERSION, false,
     "the PTX is newer than the driver; compile to a cubin or update the driver"},
    {CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, false,
     "the block needs more registers than a multiprocessor has"},
    {CUDA_ERROR_CONTEXT_IS_DESTROYED, false, "other code in this process reset the device"},
    {CUDA_ERROR_ILLEGAL_ADDRESS, true,
     "a kernel read or wrote outside its memory; compute-sanitizer shows where"},
    {CUDA_ERROR_LAUNCH_TIMEOUT, true, "a kernel ran past the display watchdog's limit"},
    {CUDA_ERROR_ASSERT, true, "an assert failed in a kernel; its message is on stderr"},
    {CUDA_ERROR_HARDWARE_STACK_ERROR, true, "a kernel overflowed or corrupted its stack"},
    {CUDA_ERROR_ILLEGAL_INSTRUCTION, true,
     "a kernel ran an illegal instruction, or misused a barrier or bulk copy"},
    {CUDA_ERROR_MISALIGNED_ADDRESS, true,
     "a kernel used a pointer that is not aligned for its type"},
    {CUDA_ERROR_INVALID_ADDRESS_SPACE, true, "a kernel used a pointer in the wrong address space"},
    {CUDA_ERROR_INVALID_PC, true, "a kernel jumped through a bad function pointer"},
    {CUDA_ERROR_LAUNCH_FAILED, true,
     "a kernel trapped or made a bad access; compute-sanitizer shows where"},
    {CUDA_ERROR_MPS_CLIENT_TERMINATED, true, "the MPS server ended this client"},
    {CUDA_ERROR_EXTERNAL_DEVICE, true, "a device outside CUDA reported an error"},
    {RESULT_CONTAINED, true, "the GPU contained a hardware or peer-memory error"},
    {RESULT_TENSOR_MEMORY_LEAK, true, "a kernel ended without freeing its tensor memory"},
};

static const struct meaning *find_meaning(CUresult result) {
  for (size_t i = 0; i < sizeof meanings / sizeof *meanings; i++)
    if (meanings[i].result == (int)result)
      return &meanings[i];
  return NULL;
}

const char *result_name(CUresult result) {
  if (driver_missing_function(result))
    return "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER";
  const char *name = NULL;
  cu.GetErrorName(result, &name);
  return name ? name : "CUDA_ERROR_UNKNOWN";
}

const char *result_cause(CUresult result) {
  const struct meaning *meaning = find_meaning(result);
  if (meaning)
    return meaning->cause;
  const char *text = driver_missing_function(result);
  if (!text)
    cu.GetErrorString(result, &text);
  return text ? text : "the driver gives no reason";
}

bool result_is_sticky(CUresult result) {
  const struct meaning *meaning = find_meaning(result);
  return meaning && meaning->sticky;
}
