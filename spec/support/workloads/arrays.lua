-- Workloads for memory: arrays, views, scopes, managed advice and textures.
local cuda = require "cuda"
local lasting = require "spec.support.workloads.lasting"
local support = require "spec.support"

local arrays = {}

function arrays.elements(case)
  local a <close> = cuda.pinned_array("int32", { { 1, 2 }, { 3, case.round } })
  a:set(1, 2, 7)
  a[1] = a:get(2, 1)
  local b = cuda.device_array("int32", { shape = #a, zeroed = false }):copy_from(a:to_bytes())
  case:expect({ 3, 7, 3, case.round }, b)
  case:expect(7, b:slice(2, 3):view("uint32"):to_table()[1])
  case:expect(7, a:unsynchronized():reshape(4)[2])
  for _, dtype in ipairs { "int8", "int16", "int32", "int64" } do
    case:expect({ -2, -2, -2 }, cuda.device_array(dtype, 3):fill(-2))
  end
  case:expect(true, #tostring(b) > 0)
end

function arrays.views(case)
  local host = case:numbers("host", "int32")
  local device = cuda.device_array(host)
  local function rearranged(a)
    a[{ {}, 1 }] = a[{ { -1, 1, -1 }, 2 }]
    a[{ 2, { 1, 3 } }] = { 4, 5, 6 }
    a[{ 3, { 2, -1 } }] = a[{ 3, { 1, -2 } }]
    local part = a:transpose(1, 2)[{ { 1, -1, 2 } }]:permute(2, 1):astype "float16"
    return part[{ 1 }]:broadcast_to(2, part.shape[2]):contiguous(), part:clone(), a
  end
  local expected = { rearranged(host) }
  for i, actual in ipairs { rearranged(device) } do
    case:expect(expected[i], actual)
  end
  local complex = cuda.device_array("complex64", { { re = 1, im = case.round % 9 }, 3 })
  case:expect({ 1, 3 }, complex:real())
  case:expect({ case.round % 9, 0 }, complex:imag())
end

function arrays.scopes(case)
  local source, kept, dropped = case:numbers("pinned", "float32"), nil, nil
  local returned = cuda.scope(function()
    dropped = cuda.device_array(source)
    kept = cuda.keep(dropped:clone())
    return { cuda.scope(cuda.device_array, kept) }
  end)
  case:expect(true, dropped.closed)
  case:expect(source, kept)
  case:expect(source, returned[1])
end

function arrays.managed(case)
  local device, stream = cuda.Device(), cuda.Stream()
  local expected = case:numbers("host", "float32", 64)
  local a <close> = cuda.managed_array(expected)
  a:advise { read_mostly = true, preferred = "host", accessed_by = { device } }
  case:expect(true, a:advice().read_mostly)
  a:advise { read_mostly = false, preferred = false, accessed_by = {} }
  a:prefetch(device, stream):prefetch("host", stream)
  stream:sync()
  case:expect(expected, a)
end

local sample = lasting(function()
  return cuda.kernel [[
    #include <lua_cuda/texture.cuh>
    __global__ void sample(lua_cuda::texture<float, 2> from, lua_cuda::surface<float, 2> to) {
      const int x = threadIdx.x, y = threadIdx.y;
      to.write(from.sample(x + 0.5f, y + 0.5f), x, y);
    }]]
end)

function arrays.textures(case)
  local texels = case:numbers("host", "float32", 4, 6)
  local from <close> = cuda.Texture(texels, { address = "border", border = 1 })
  local to <close> = cuda.Texture("float32", { shape = { 4, 6 }, filter = "linear" })
  case:expect(texels, from:to_array())
  from:copy_from(cuda.device_array(texels:transpose()):transpose(), cuda.Stream())
  case:expect(texels, from:copy_to(cuda.pinned_array("float32", 4, 6)))
  sample()({ grid = 1, block = { 6, 4 } }, from, to:surface())
  case:agree(function(kind)
    return { kind == "host" and texels or to:to_array() }
  end)
end

function arrays.devices(case)
  local first, last = cuda.Device(0), cuda.Device(cuda.device_count() - 1)
  first:set_current()
  local stack_size = first:get_limit "stack_size"
  if support.fake then -- a real driver would allocate every thread's stack anew
    first:set_limit("stack_size", stack_size)
  end
  cuda.set_idle_limit(1 << 30)
  local free, total = first:memory_info()
  case:expect(true, free <= total and cuda.available() and cuda.has "gpu")
  case:expect(first.name, cuda.info().devices[1].name)
  if first ~= last and first:can_access(last) then
    first:enable_access(last)
    local far = last.default_stream:run(cuda.device_array, "int32", { case.round })
    case:expect({ case.round }, cuda.device_array("int32", 1):copy_from(far, first.default_stream))
    last:sync()
  end
  first:trim()
end

return arrays
