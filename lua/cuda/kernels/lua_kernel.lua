--- Kernels written in Lua: what happens between the user's call and the translator or the simulator.
--- A launch of a variant that is already compiled stays in src/binding/lua_kernels.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local members = require "cuda.support.members"
local names = require "cuda.profiling.names"
local program = require "cuda.kernels.program"
local request = require "cuda.compiler.request"
local snapshot = require "cuda.translator.snapshot"

---@class cuda.LuaKernelRecord
---@field name string
---@field symbol string
---@field parameter_count integer
---@field parameter_names string[]
---@field snapshot cuda.Snapshot
---@field options cuda.LuaKernelOptions checked
---@field accepted table<string, true> the keys of the variants that the simulator may run
---@field make_kernel function a launch calls this for each new variant

local lua_kernel = {}

local translate = members.on_demand("cuda.translator", "translate")
local specialize = members.on_demand("cuda.translator", "specialize")
local run_simulator = members.on_demand("cuda.simulator", "run")

local SCHEMA = {
  checked = check.boolean,
  name = check.text,
  arch = request.check_arch,
  use_fast_math = check.boolean,
  fma = check.boolean,
  lineinfo = check.boolean,
  cache = check.boolean,
}

---@param record cuda.LuaKernelRecord
---@param variant cuda.Variant with only what the call decides
---@return cuda.Variant
local function complete(record, variant)
  variant.checked, variant.symbol = record.options.checked ~= false, record.symbol
  return variant
end

--- Adds what a launch checks, and what its errors say: a table's field has the table's position.
---@param parameters cuda.Parameter[]
---@param arguments cuda.ArgumentType[]
local function describe_parameters(parameters, arguments)
  local at = 0
  for position, argument in ipairs(arguments) do
    for _, item in ipairs(argument.fields or { argument }) do
      at = at + 1
      parameters[at].position, parameters[at].is_small = position, item.is_small
    end
  end
end

---@param record cuda.LuaKernelRecord
---@param variant cuda.Variant
---@param arch string?
---@return cuda.Program
local function compile(record, variant, arch)
  local translation, options = translate(record.snapshot, complete(record, variant)), record.options
  describe_parameters(translation.parameters, variant.arguments)
  return program.generated(translation.source, {
    name = record.symbol .. ".cu",
    arch = arch,
    use_fast_math = options.use_fast_math,
    lineinfo = options.lineinfo ~= false,
    cache = options.cache,
    flags = options.fma ~= nil and { "--fmad=" .. tostring(options.fma) } or nil,
  }, {
    name = record.name,
    symbol = record.symbol,
    parameters = translation.parameters,
    own_block = variant.block,
    assumed_cluster = variant.cluster,
    has_small_grid = variant.has_small_grid,
    shared_bytes = translation.shared_bytes,
    can_fail = translation.can_fail,
  })
end

---@param record cuda.LuaKernelRecord
---@param variant cuda.Variant
---@param ordinal integer
---@return cuda.Kernel
local function make_kernel(record, variant, ordinal)
  local compiled <close> =
    compile(record, variant, record.options.arch or core.Device(ordinal).arch)
  return compiled:kernel()
end

--- The letters and digits of a text, with _ between them.
---@param text string
---@return string
local function as_identifier(text)
  return (text:gsub("[^A-Za-z0-9]+", "_"):gsub("^_", ""):gsub("_$", ""))
end

--- Such as "blur_lua_12". A function that has no file is named as in "stdin_1" or "chunk_1".
---@param info debuginfo
---@return string
local function default_name(info)
  local place = as_identifier(info.source:match "^[@=].-([^/]*)$" or "")
  if not place:find "^%a" then
    place = as_identifier("chunk_" .. place)
  end
  return ("%s_%d"):format(place, info.linedefined)
end

---@param main function
---@param options any
---@param extra any
---@return cuda.LuaKernel
function lua_kernel.new(main, options, extra)
  if type(options) == "string" or extra ~= nil then
    errors.raise 'kernel: a function takes only options after it, such as { name = "blur" }'
  end
  options = check.options(options, "kernel", SCHEMA)
  local info, taken = debug.getinfo(main, "Su"), snapshot.take(main)
  local prototype = taken.prototypes[taken.main]
  if not prototype then
    errors.raise "kernel: a C function, or one of lua-cuda's, cannot be a kernel: call it from a Lua function"
  elseif not prototype.source then
    errors.raise "kernel: the function was stripped of its debug information, which a kernel needs"
  elseif info.isvararg then
    errors.raise "kernel: a kernel cannot take '...': name each parameter"
  end
  local name, parameter_names = options.name or default_name(info), {}
  for i = 1, prototype.parameter_count do
    parameter_names[i] = prototype.locals[i].name
  end
  -- The prefix keeps a name such as "sin" or "int" apart from those of C++.
  local symbol = as_identifier("kernel_" .. name:sub(1, 100))
  names.of_lua_kernels[symbol] = name
  return core.lua_kernel {
    name = name,
    symbol = symbol,
    parameter_count = prototype.parameter_count,
    parameter_names = parameter_names,
    snapshot = taken,
    options = options,
    accepted = {},
    make_kernel = make_kernel,
  }
end

---@param self cuda.LuaKernel
---@param ... any the configuration and the arguments
---@return cuda.Program
function lua_kernel.compile(self, ...)
  local record = core.lua_kernel_record(self)
  return compile(record, (core.lua_kernel_call(self, ...)), record.options.arch)
end

--- The arguments as they were when checked: each table is a copy.
---@param arguments cuda.ArgumentType[]
---@param spread any[]
---@return any[]
local function gather(arguments, spread)
  local gathered, at = {}, 1
  for position, argument in ipairs(arguments) do
    if argument.fields then
      gathered[position] = {}
      for _, field in ipairs(argument.fields) do
        gathered[position][field.key], at = spread[at], at + 1
      end
    else
      gathered[position], at = spread[at], at + 1
    end
  end
  return gathered
end

---@param record cuda.LuaKernelRecord
---@param grid integer[]
---@param variant cuda.Variant
---@param key string
---@param ... any the arguments, spread out
local function simulate(record, grid, variant, key, ...)
  complete(record, variant)
  if not record.accepted[key] then
    specialize(record.snapshot, variant) -- so that what a launch would refuse is refused here
    record.accepted[key] = true
  end
  if math.min(table.unpack(grid)) > 0 then
    local launch = { grid = grid, cluster = variant.cluster, block = variant.block }
    run_simulator(record.snapshot, launch, table.unpack(gather(variant.arguments, { ... })))
  end
end

---@param self cuda.LuaKernel
---@param config any
---@param ... any
function lua_kernel.simulate(self, config, ...)
  local record = core.lua_kernel_record(self)
  config = core.LaunchConfig(config)
  simulate(record, config.grid, core.lua_kernel_call(self, config, ...))
end

return lua_kernel
