-- For a function of the reference, a call with every argument that it declares, which the fake driver can
-- run. Each argument is made from its declared type, unless CHOSEN has one.
local cuda = require "cuda"
local ranks = require "spec.support.ranks"
local support = require "spec.support"
local testing = require "cuda.testing"

require "spec.support.fake_libraries"
require "spec.support.profiling"

local SOURCE = "__device__ int total; __global__ void idle() {}"

local function nothing() end

local function work()
  cuda.device_array("int8", 1)
end

local function matrix(kind, dtype)
  return cuda[(kind or "host") .. "_array"](dtype or "float32", { { 1, 2 }, { 2, 1 } })
end

local function program(options)
  return cuda.Program(SOURCE, options)
end

-- stylua: ignore
local OBJECTS = {
  Array = matrix,
  Communicator = function() return ranks.one_of(0, 2) end,
  Device = cuda.Device,
  Event = function() return cuda.Stream():record(cuda.Event { shared = true }) end,
  Graph = function() return cuda.Stream():capture(work) end,
  Kernel = function() return program():kernel() end,
  LuaKernel = function() return cuda.kernel(nothing) end,
  Operand = matrix,
  Profile = function() return cuda.profile(nothing) end,
  Program = program,
  Random = function() return cuda.Random(1, { kind = "host" }) end,
  Resource = matrix,
  Stream = cuda.Stream,
  Texture = function() return cuda.Texture(matrix()) end,
}

-- By a parameter's name, or else by the first alternative of its type.
local VALUES = {
  combine = math.max,
  integer = 1,
  number = 1,
  ["function"] = nothing,
  ["cuda.Dtype"] = "float32",
  ["cuda.LaunchConfig"] = { grid = 1, cluster = 1, block = 1 },
  ["cuda.Limit"] = "stack_size",
  ["cuda.MemoryPlace"] = "host",
}

-- For some names, their arguments by name. `self` is a method's object, and the list is for `...`.
-- stylua: ignore
local CHOSEN = {
  ["cuda.has"] = function() return { name = "gpu" } end,
  ["cuda.error_kind cuda.help"] = function() return { message = "", subject = "close" } end,
  ["cuda.Device"] = function() return { ordinal = 0 } end,
  ["cuda.LaunchConfig"] = function() return { options = support.ONE } end,
  ["cuda.Program cuda.kernel Program:kernel"] = function() return { source = SOURCE, name = "idle", types = {} } end,
  ["cuda.Program.from_file"] = function(folder) return { path = folder:write("idle.cu", SOURCE) } end,
  ["Program:variable Program:sizeof"] = function() return { name = "total", type = "int" } end,
  ["cuda.link"] = function() return { programs = { program { relocatable_device_code = true } } } end,
  ["cuda.struct"] = function() return { format = "i", 1 } end,
  ["cuda.TensorMap"] = function() return { array = cuda.device_array("int32", 4), options = { box = 4 } } end,
  ["cuda.device_array cuda.pinned_array cuda.managed_array cuda.host_array"] = function() return { 2 } end,
  ["testing.guarded Random:uniform Random:normal Random:integers"] = function() return { 2 } end,
  ["Array:get Array:reshape Array:broadcast_to"] = function() return { 2, 2 } end,
  ["Array:set"] = function() return { 1, 1, 1 } end,
  ["Array:permute"] = function() return { 2, 1 } end,
  ["Array:imag"] = function() return { self = matrix("host", "complex64") } end,
  ["Array:fill Array:copy_from Array:share"] = function() return { self = matrix "device" } end,
  ["Array:fft Array:ifft Array:rfft Array:irfft"] = function() return { self = matrix "device" } end,
  ["Array:prefetch Array:advise Array:advice"] = function() return { self = matrix "managed" } end,
  ["Array:searchsorted Array:squeeze"] = function() return { self = cuda.host_array("int8", 1) } end,
  ["Array:take Array:take_along_axis"] = function() return { indices = matrix("host", "int32") } end,
  ["Array:scatter_add"] = function() return { indices = matrix("host", "int32"), values = 1 } end,
  ["cuda.map cuda.broadcast_arrays"] = function() return { compute = math.abs, matrix() } end,
  ["cuda.concat cuda.stack"] = function() return { arrays = { matrix() } } end,
  ["cuda.fuse"] = function() return { work = nothing } end,
  ["cuda.Stream.from_handle"] = function() return { handle = cuda.Device().default_stream.handle } end,
  ["cuda.Stream.split"] = function() return { counts = { 8 } } end,
  ["Graph:update"] = function() return { work = work } end,
  ["cuda.loop_while cuda.run_if"] = function() return { condition = cuda.device_array("bool", 1), captured = true } end,
  ["cuda.tune"] = function() return { candidates = { 1 } } end,
  ["cuda.annotate"] = function() return { name = "range" } end,
  ["cuda.Communicator.for_devices"] = function() return { devices = { 0 } } end,
  ["cuda.load_safetensors"] = function(folder) return { path = folder:write("empty", string.pack("<s8", "{}")) } end,
  ["testing.random"] = function() return { options = { shape = 1 } } end,
  ["testing.isolated"] = function() return { source = "" } end,
  ["cuda.explain"] = function()
    local fused = cuda.fuse(nothing)
    fused()
    return { fused = fused }
  end,
  ["cuda.load_npy"] = function(folder)
    matrix():save_npy(folder.path .. "/file")
    return {}
  end,
  ["cuda.load_npz"] = function(folder)
    cuda.save_npz(folder.path .. "/file", {})
    return {}
  end,
  ["cuda.wrap cuda.open_array"] = function()
    local owner = matrix "device"
    return { owner = owner, ptr = owner.ptr, token = owner:share(), 4 }
  end,
  ["cuda.open_event"] = function()
    local owner = OBJECTS.Event()
    return { owner = owner, token = owner:share() }
  end,
}

local function chosen_for(name, folder)
  for names, choose in pairs(CHOSEN) do
    if (" " .. names .. " "):find(" " .. name .. " ", 1, true) then
      return choose(folder)
    end
  end
  if name:find "bitwise" then
    return { self = matrix("host", "int32"), other = 1 }
  end
  return name:find "^Communicator:" and { array = matrix "device" } or {}
end

local function value_for(param, folder)
  local type = param.type:match "^[^|]*"
  if param.name == "options" or param.name == "needs" or type:find "^table<" then
    return {}
  elseif param.name == "path" then
    return folder.path .. "/file"
  end
  local make = OBJECTS[type:match "^cuda%.(%w+)$"]
  return VALUES[param.name] or type:find "^fun%(" and nothing or VALUES[type] or make and make()
end

local function find(name)
  local value = { cuda = cuda, testing = testing }
  for part in name:gmatch "[^.]+" do
    value = value[part]
  end
  return value
end

local function in_capture(action)
  return function(...)
    local arguments = table.pack(...)
    cuda.Stream():capture(function()
      action(table.unpack(arguments, 1, arguments.n))
    end)
  end
end

-- Gives the function and its arguments, which start with a method's object.
return function(entry, folder)
  local chosen = chosen_for(entry.name, folder)
  local class, method = entry.name:match "^(%w+):(.*)"
  local arguments = { class and (chosen.self or OBJECTS[class]()), owner = chosen.owner }
  for _, param in ipairs(entry.params) do
    if param.name == "..." then
      table.move(chosen, 1, #chosen, #arguments + 1, arguments)
    else
      arguments[#arguments + 1] = chosen[param.name]
        or value_for(param, folder)
        or error(("%s needs an example of %s"):format(entry.name, param.name))
    end
  end
  local action = class and arguments[1][method] or find(entry.name)
  return chosen.captured and in_capture(action) or action, arguments
end
