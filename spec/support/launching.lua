-- Kernels that count their threads, so that a spec can tell whether a launch ran.
local cuda = require "cuda"
local support = require "spec.support"

local launching = {}

local program = support.once(function()
  return cuda.Program [[
    #include <cuda_fp16.h>
    #include <cuda_bf16.h>
    enum class Level : signed char { low = -1 };
    __device__ unsigned threads_run;
    __device__ void note_run() { atomicAdd(&threads_run, 1); }
    __global__ void saxpy(float a, const float *x, float *y, int n) {
      note_run();
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] += a * x[i];
    }
    __global__ void scalars(double *out, bool b, signed char i8, unsigned char u8, short i16, unsigned short u16,
                            int i32, unsigned u32, long long i64, size_t u64, Level level,
                            __half h, __nv_bfloat16 bf, float f, double d) {
      note_run();
      double all[] = {(double)b, (double)i8, (double)u8, (double)i16, (double)u16, (double)i32, (double)u32,
                      (double)i64,
                      (double)u64, (double)(int)level, __half2float(h), __bfloat162float(bf), f, d};
      for (int i = 0; i < 14; i++) out[i] = all[i];
    }
    __global__ void vectors(double *out, float2 f, int4 i, uchar3 u, dim3 d, double2 w, __half2 h) {
      note_run();
      double all[] = {f.y, (double)i.w, (double)u.z, (double)d.x, (double)d.z, w.y, __high2float(h)};
      for (int k = 0; k < 7; k++) out[k] = all[k];
    }
    struct Pair { int a, b; };
    __global__ void pointers(void *any, const Pair *pairs, float4 *wide, char *text, float **rows) { note_run(); }
    __global__ void __launch_bounds__(128) bounded() { note_run(); }
    __global__ void where(unsigned *out) {
      note_run();
      unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
      dim3 count = __clusterGridDimInClusters(), size = __clusterDim();
      unsigned all[] = {gridDim.x, gridDim.y, gridDim.z, count.x, count.y, count.z, size.x, size.y, size.z};
      for (int i = 0; i < 9; i++) out[9 * block + i] = all[i];
    }]]
end)

function launching.kernel(name)
  return program():kernel(name)
end

function launching.floats(count)
  return cuda.pinned_array("float32", count)
end

-- A figure that every launch raises.
function launching.work_done()
  if support.fake then
    return support.fake.calls "cuLaunchKernelEx"
  end
  cuda.Device():sync()
  local threads_run <close> = program():variable "threads_run"
  return threads_run[1]
end

-- Asserts that a launch is refused, runs nothing, and leaves its stream sound.
function launching.refused(parts, name, ...)
  local assert, before = require "luassert", launching.work_done()
  support.refuses(parts, launching.kernel(name), ...)
  assert.equal(before, launching.work_done())
  assert.is_true(cuda.Device().default_stream:sync())
end

return launching
