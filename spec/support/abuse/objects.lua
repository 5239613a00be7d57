-- A maker for each class, which gives an object that is fit for use.
local cuda = require "cuda"
local lasting = require "spec.support.workloads.lasting"

local SOURCE = [[
  struct pair { int count; float *data; };
  __device__ int counter[4];
  __global__ void k(float *, int) {}
  __global__ void wide(bool, float2, dim3, pair, const void *, unsigned long long) {}]]

-- stylua: ignore
local SHAPES = { { 4 }, { 4 }, { 4, 4 }, { 4, 4 }, { 1 }, { 0 }, {}, { 2, 1, 4 }, { 0, 4 }, { 1 << 48, 0 } }
-- stylua: ignore
local DTYPES = {
  "float32", "float32", "float32", "int64", "int64", "int8", "uint64", "bool", "float16", "float8_e4m3", "complex128",
}

local function pick(list)
  return list[math.random(#list)]
end

local function ignore_two(_, _) end

local program = lasting(function()
  return cuda.Program(SOURCE)
end)

local makers = {}

-- `kinds` are the kinds of memory to choose from.
function makers.Array(kinds)
  local made = cuda[pick(kinds) .. "_array"](pick(DTYPES), { shape = pick(SHAPES) })
  if #made > 0 and made.dtype ~= "bool" then
    made:fill(math.random(0, 2))
  end
  if #made < 4 or math.random(3) > 1 then
    return made
  end
  local wide = made:broadcast_to(2, table.unpack(made.shape))
  return pick { made[{ { -1, 1, -1 } }], made[{ { 1, -1, 2 } }], wide }
end

function makers.Communicator()
  return cuda.Communicator.for_devices(pick { { 0 }, { 0 }, { 0, 1 } })[1]
end

function makers.Device()
  return cuda.Device(pick { 0, 0, 1 })
end

function makers.Event()
  return pick { cuda.Event(), cuda.Stream():record(), cuda.Event { shared = true } }
end

function makers.Graph()
  local target = cuda.device_array("int8", 1)
  local function clear()
    target:fill(0)
  end
  return cuda.Stream():capture(function()
    if math.random(2) == 1 then
      cuda.loop_while(target, clear)
    end
    clear()
  end)
end

function makers.Kernel()
  return program():kernel(pick { "k", "wide" })
end

function makers.LaunchConfig()
  return cuda.LaunchConfig { grid = 1, cluster = pick { 1, 2, 17 }, block = pick { 1, 2000 } }
end

function makers.LuaKernel()
  return cuda.kernel(ignore_two)
end

function makers.Program()
  return cuda.Program(SOURCE)
end

function makers.Random(kinds)
  return cuda.Random(1, { kind = pick(kinds) })
end

function makers.Stream()
  return cuda.Stream { multiprocessors = math.random(4) == 1 and 8 or nil }
end

function makers.Struct()
  return cuda.struct("iP", 1, cuda.device_array("float32", 4))
end

function makers.Surface()
  return cuda.Texture("float32", { shape = 4 }):surface()
end

function makers.Texture()
  return cuda.Texture(pick { "float32", "int32" }, { shape = pick { 4, { 4, 4 } } })
end

function makers.TensorMap()
  return cuda.TensorMap(cuda.device_array("float32", 16, 16), { box = { 8, 8 } })
end

function makers.WorkQueue()
  return cuda.WorkQueue()
end

return makers
