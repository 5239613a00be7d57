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

local collectives = {}
for name in
  ("all_reduce broadcast reduce all_gather reduce_scatter send recv group barrier"):gmatch "%S+"
do
  collectives[name] = on_demand("cuda.collectives.methods", name)
end

members.install(core.classes, {
  device.members,
  kernel_members,
  printing.members,
  { Array = { methods = { save_npy = on_demand("cuda.interop.npy", "save") } } },
  { Array = { methods = { save_png = on_demand("cuda.pictures.png", "save") } } },
  { Array = { methods = { show = on_demand "cuda.pictures.show" } } },
  { Array = { methods = { prefetch = on_demand("cuda.arrays.managed", "prefetch") } } },
  { Array = { methods = { advise = on_demand("cuda.arrays.managed", "advise") } } },
  { Array = { methods = { advice = on_demand("cuda.arrays.managed", "advice") } } },
  { Array = { methods = { share = on_demand("cuda.interop.sharing", "share_array") } } },
  { Event = { methods = { share = on_demand("cuda.interop.sharing", "share_event") } } },
  { Array = { metatable = array_operators } },
  { Communicator = { methods = collectives } },
  { Random = { methods = random_methods } },
  { Graph = { methods = { to_dot = on_demand "cuda.streams.dot" } } },
  { Stream = { methods = { run = on_demand "cuda.streams.run" } } },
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

local cuda = {
  _VERSION = device.VERSION,
  available = device.available,
  has = on_demand "cuda.features",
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
  Texture = on_demand "cuda.textures.texture",
  WorkQueue = on_demand "cuda.kernels.work_queue",

  host_array = core.host_array,
  pinned_array = core.pinned_array,
  device_array = core.device_array,
  managed_array = core.managed_array,
  scope = on_demand("cuda.arrays.scope", "run"),
  keep = on_demand("cuda.arrays.scope", "keep"),
  set_idle_limit = core.set_idle_limit,
  wrap = core.wrap,
  from_dlpack = core.from_dlpack,
  open_array = on_demand("cuda.interop.sharing", "open_array"),
  open_event = on_demand("cuda.interop.sharing", "open_event"),
  load_npy = on_demand("cuda.interop.npy", "load"),
  load_npz = on_demand("cuda.interop.npz", "load"),
  save_npz = on_demand("cuda.interop.npz", "save"),
  load_safetensors = on_demand("cuda.interop.safetensors", "load"),
  save_safetensors = on_demand("cuda.interop.safetensors", "save"),

  where = on_demand("cuda.math.operators", "where"),
  map = on_demand "cuda.math.map",
  fuse = on_demand "cuda.math.fusion",
  explain = on_demand("cuda.math.fusion.report", "explain"),
  concat = on_demand("cuda.math.manipulation.joining", "concat"),
  stack = on_demand("cuda.math.manipulation.joining", "stack"),
  broadcast_arrays = on_demand("cuda.math.manipulation.views", "broadcast_arrays"),
  range = on_demand("cuda.math.creation", "range"),
  linspace = on_demand("cuda.math.creation", "linspace"),
  eye = on_demand("cuda.math.creation", "eye"),
  Random = on_demand("cuda.math.creation.random", "new"),

  Stream = constructor("Stream", streams.Stream, {
    from_handle = core.stream_from_handle,
    split = streams.split,
  }),
  Event = streams.Event,
  loop_while = core.keeping_caller(on_demand("cuda.streams.conditions", "loop_while")),
  run_if = core.keeping_caller(on_demand("cuda.streams.conditions", "run_if")),
  Communicator = constructor("Communicator", on_demand("cuda.collectives", "new"), {
    for_devices = on_demand("cuda.collectives", "for_devices"),
    unique_id = on_demand("cuda.collectives", "unique_id"),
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
