-- What the targets for compiled files share.
local cuda = require "cuda"
local support = require "spec.support"

local programs = { CAUSES = { "input%.%a+:? %l", "the parameter types of .* are not known" } }

-- It has something for each reader of PTX and of a cubin's attributes.
local SOURCE = [[
  #include <lua_cuda/tensor_map.cuh>
  __device__ int bias[2] = {10, 0};
  template <class T> __global__ void __launch_bounds__(32) clear(T *x, short n) { x[n] = bias[0]; }
  template __global__ void clear(int *, short);
  struct Picture { cudaTextureObject_t texture; float *out; };
  namespace space { __global__ void sample(Picture p) { *p.out = tex2D<float>(p.texture, 0, 0); } }
  __global__ void fetch(const __grid_constant__ CUtensorMap map) {
    __shared__ lua_cuda::bulk_barrier landed;
    lua_cuda::bulk_load(&landed, map, landed, 0);
  }]]

function programs.compiled()
  return cuda.Program(SOURCE, support.SM_90)
end

-- Reads all that a file tells without a GPU.
function programs.inspect(_, path)
  local program <close> = cuda.Program.from_file(path)
  for _, name in ipairs(not path:find "fatbin$" and program:kernels() or {}) do
    local kernel <close> = program:kernel(name)
    assert(tostring(kernel.params))
    assert(program.ptx or tostring(kernel:resources()))
  end
end

return programs
