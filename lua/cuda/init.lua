--- lua-cuda: drive NVIDIA GPUs from Lua. The files in meta/ document every name.
local check = require "cuda.support.check"
local core = require "cuda.core"
local device = require "cuda.device"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local kernel_members = require "cuda.kernels.members"
local members = require "cuda.support.members"
local printing = require "cuda.repl.printing"
local streams = require "cuda.streams.constructors"

local on_demand = members.on_demand

local ANY_NUMBER = math.maxinteger

--- Has a function refuse more than `most` arguments. Those of release 0.1 that ignore them still do.
---@param name string
---@param most integer
---@param action function
---@return function
local function at_most(name, most, action)
  return function(...)
    if select("#", ...) > most then
      check.no_more(name, select(most + 1, ...))
    end
    return action(...)
  end
end

--- Adds a method to a class, which checks its object and the number of arguments after that.
---@param class string
---@param name string
---@param most integer
---@param action function
---@return cuda.Members
local function method(class, name, most, action)
  local full_name = "cuda." .. class
  local function checked(object, ...)
    if getmetatable(object) ~= full_name then
      local message = "%s: expected a %s, got %s (call methods with ':')"
      errors.raise(message, name, full_name, core.describe(object))
    elseif select("#", ...) > most then
      check.no_more(name, select(most + 1, ...))
    end
    return action(object, ...)
  end
  return { [class] = { methods = { [name] = checked } } }
end

--- A constructor that also has named variants, such as Program.from_file.
---@param name string
---@param new function
---@param variants table<string, function>
---@return table
local function constructor(name, new, variants)
  return setmetatable(variants, {
    __call = function(_, ...)
      return new(...)
    end,
    __index = errors.unknown_member("cuda." .. name, variants),
    __tostring = function()
      return ("cuda.%s: call it to make one, or see cuda.help(cuda.%s)"):format(name, name)
    end,
  })
end

local non_negative, positive = check.integer(0, math.maxinteger), check.integer(1, math.maxinteger)

---@param count integer
---@param size integer
---@return integer
local function ceil_div(count, size)
  return -(-non_negative(count, "ceil_div: n") // positive(size, "ceil_div: size"))
end

local array_operators = {}
for event in ("add sub mul div idiv mod pow band bor bxor shl shr unm bnot lt le"):gmatch "%S+" do
  array_operators["__" .. event] = on_demand("cuda.math.operators", event)
end

local random_methods = {}
for name in ("uniform normal integers"):gmatch "%S+" do
  random_methods[name] = on_demand("cuda.math.creation.random", name)
end

---@param name string
---@param most integer
---@return cuda.Members
local function collective(name, most)
  return method("Communicator", name, most, on_demand("cuda.collectives.methods", name))
end

members.install(core.classes, {
  device.members,
  kernel_members,
  printing.members,
  { Array = { metatable = array_operators } },
  { Random = { methods = random_methods } },
  method("Array", "save_npy", ANY_NUMBER, on_demand("cuda.interop.npy", "save")),
  method("Array", "save_png", 2, on_demand("cuda.pictures.png", "save")),
  method("Array", "show", 1, on_demand "cuda.pictures.show"),
  method("Array", "prefetch", 2, on_demand("cuda.arrays.managed", "prefetch")),
  method("Array", "advise", ANY_NUMBER, on_demand("cuda.arrays.managed", "advise")),
  method("Array", "advice", 0, on_demand("cuda.arrays.managed", "advice")),
  method("Array", "share", 1, on_demand("cuda.interop.sharing", "share_array")),
  method("Event", "share", 0, on_demand("cuda.interop.sharing", "share_event")),
  method("Graph", "to_dot", 1, on_demand "cuda.streams.dot"),
  method("Stream", "run", ANY_NUMBER, on_demand "cuda.streams.run"),
  collective("all_reduce", 2),
  collective("reduce", 2),
  collective("broadcast", 2),
  collective("all_gather", 2),
  collective("reduce_scatter", 2),
  collective("send", 2),
  collective("recv", 2),
  collective("group", ANY_NUMBER),
  collective("barrier", 0),
})
members.install_late(core.classes.Array, "Array", "cuda.math.methods")
core.hooks.make_copier = on_demand "cuda.arrays.copier"
core.hooks.copy_large = on_demand "cuda.math.copy"
core.hooks.read_masked = on_demand("cuda.math.indexing.masks", "read")
core.hooks.write_masked = on_demand("cuda.math.indexing.masks", "write")
core.hooks.put_off_astype = on_demand "cuda.math.fusion.cast"
core.hooks.compute_pending = on_demand "cuda.math.fusion.compute"
core.hooks.advise = on_demand("cuda.support.familiar_names", "advise")
core.shape_metatable.__tostring = format.list
core.size_metatable.__tostring = format.list
function core.complex_metatable.__tostring(value)
  return format.element(value, "complex128")
end

---@param name string
---@param most integer
---@param member string
---@return function
local function meeting(name, most, member)
  return at_most(name, most, on_demand("cuda.collectives", member))
end

local cuda = {
  _VERSION = device.VERSION,
  available = device.available,
  has = at_most("has", 1, on_demand "cuda.features"),
  info = device.info,
  error_kind = core.error_kind,
  help = on_demand "cuda.repl.help",
  device_count = device.count,
  Device = core.Device,

  LaunchConfig = core.LaunchConfig,
  ceil_div = ceil_div,
  Program = constructor("Program", on_demand("cuda.kernels.program", "new"), {
    from_file = on_demand("cuda.kernels.program", "from_file"),
  }),
  kernel = on_demand("cuda.kernels.program", "kernel"),
  gpu = require "cuda.gpu",
  link = on_demand "cuda.kernels.link",
  struct = on_demand "cuda.kernels.struct",
  launch = core.launch,
  null = core.null,
  TensorMap = on_demand "cuda.kernels.tensor_map",
  Texture = at_most("Texture", 2, on_demand "cuda.textures.texture"),
  WorkQueue = on_demand "cuda.kernels.work_queue",

  host_array = core.host_array,
  pinned_array = core.pinned_array,
  device_array = core.device_array,
  managed_array = core.managed_array,
  scope = on_demand("cuda.arrays.scope", "run"),
  keep = at_most("keep", 1, on_demand("cuda.arrays.scope", "keep")),
  set_idle_limit = core.set_idle_limit,
  wrap = core.wrap,
  from_dlpack = core.from_dlpack,
  open_array = at_most("open_array", 1, on_demand("cuda.interop.sharing", "open_array")),
  open_event = at_most("open_event", 1, on_demand("cuda.interop.sharing", "open_event")),
  load_npy = on_demand("cuda.interop.npy", "load"),
  load_npz = at_most("load_npz", 2, on_demand("cuda.interop.npz", "load")),
  save_npz = at_most("save_npz", 3, on_demand("cuda.interop.npz", "save")),
  load_safetensors = at_most("load_safetensors", 2, on_demand("cuda.interop.safetensors", "load")),
  save_safetensors = at_most("save_safetensors", 3, on_demand("cuda.interop.safetensors", "save")),

  where = on_demand("cuda.math.operators", "where"),
  map = on_demand "cuda.math.map",
  fuse = at_most("fuse", 1, on_demand "cuda.math.fusion"),
  explain = at_most("explain", 1, on_demand("cuda.math.fusion.report", "explain")),
  concat = on_demand("cuda.math.manipulation.joining", "concat"),
  stack = on_demand("cuda.math.manipulation.joining", "stack"),
  broadcast_arrays = on_demand("cuda.math.manipulation.views", "broadcast_arrays"),
  range = on_demand("cuda.math.creation", "range"),
  linspace = on_demand("cuda.math.creation", "linspace"),
  eye = on_demand("cuda.math.creation", "eye"),
  Random = on_demand("cuda.math.creation.random", "new"),

  Stream = constructor("Stream", streams.Stream, {
    from_handle = core.stream_from_handle,
    split = at_most("Stream.split", 2, streams.split),
  }),
  Event = streams.Event,
  loop_while = core.keeping_caller(
    at_most("loop_while", 3, on_demand("cuda.streams.conditions", "loop_while"))
  ),
  run_if = core.keeping_caller(
    at_most("run_if", 3, on_demand("cuda.streams.conditions", "run_if"))
  ),
  Communicator = constructor("Communicator", meeting("Communicator", 1, "new"), {
    for_devices = meeting("Communicator.for_devices", 2, "for_devices"),
    unique_id = meeting("Communicator.unique_id", 0, "unique_id"),
  }),
  bench = on_demand "cuda.tuning.bench",
  tune = on_demand "cuda.tuning.tune",
  profile = core.keeping_caller(on_demand("cuda.profiling", "run")),
  annotate = core.keeping_caller(on_demand("cuda.profiling.ranges", "annotate")),
}

return setmetatable(cuda, {
  __index = errors.unknown_member("cuda", cuda),
  __tostring = function()
    return ("lua-cuda %s: cuda.help() lists what is here"):format(device.VERSION)
  end,
})
