--- Compiles the kernels of array math, each source once. Their launches are operations.
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local program = require "cuda.kernels.program"
local tables = require "cuda.support.tables"

---@class cuda.math.Parameter: cuda.Parameter
---@field name string
---@field declaration string

---@class cuda.math.Entry
---@field step string? tells the kernels of one operation apart, in a profile
---@field threads integer in a block
---@field least_blocks integer? that a multiprocessor must have registers for
---@field parameters cuda.math.Parameter[]
---@field can_fail boolean? it has a `reporter` after those
---@field body string

local kernels = {}

local MOST_BLOCKS = (1 << 31) - 1

---@type table<string, cuda.Kernel[]>
local compiled = tables.bounded(4096)

---@type table<cuda.Kernel, string>
local sources = setmetatable({}, { __mode = "k" })

--- The C++ type of an element, from lua_cuda/internal/math/elements.cuh.
---@param dtype cuda.Dtype
---@return string
function kernels.type_of(dtype)
  return ("lua::%s_t"):format(dtype)
end

--- Takes an array of any layout, and gives the kernel its first element.
---@param name string
---@param dtype cuda.Dtype
---@param writes boolean?
---@return cuda.math.Parameter
function kernels.array(name, dtype, writes)
  return {
    name = name,
    declaration = ("%s%s *%s"):format(writes and "" or "const ", kernels.type_of(dtype), name),
    type = dtype .. " array",
    kind = "pointer",
    size = 8,
    alignment = core.dtypes[dtype].size,
    dtypes = { dtype },
    writes = writes,
    has_strides = true,
  }
end

---@param name string
---@param dtype cuda.Dtype
---@return cuda.math.Parameter
function kernels.scalar(name, dtype)
  return {
    name = name,
    declaration = ("%s %s"):format(kernels.type_of(dtype), name),
    type = dtype,
    kind = "scalar",
    size = core.dtypes[dtype].size,
    alignment = 1,
    dtypes = { dtype },
  }
end

--- Adds parameters that are written as "int64 length, bool descending".
---@param parameters cuda.math.Parameter[]
---@param scalars string
---@return cuda.math.Parameter[] # a new list
function kernels.with_scalars(parameters, scalars)
  local all = tables.extend({}, parameters)
  for dtype, name in scalars:gmatch "(%w+) ([%w_]+)" do
    all[#all + 1] = kernels.scalar(name, dtype)
  end
  return all
end

--- For the numbers that a user's function reads from its upvalues.
---@param dtypes cuda.Dtype[]?
---@return cuda.math.Parameter[]
---@return string[] names
function kernels.numbers(dtypes)
  local parameters, names = {}, {}
  for i, dtype in ipairs(dtypes or {}) do
    names[i] = "number" .. i
    parameters[i] = kernels.scalar(names[i], dtype)
  end
  return parameters, names
end

--- Takes a struct as a string.
---@param name string
---@param c_type string
---@param size integer
---@return cuda.math.Parameter
function kernels.bytes(name, c_type, size)
  local declaration = ("const %s %s"):format(c_type, name)
  return {
    name = name,
    declaration = declaration,
    type = name,
    kind = "bytes",
    size = size,
    alignment = 1,
    dtypes = {},
  }
end

---@param symbol string
---@param entry cuda.math.Entry
---@return string
local function definition_of(symbol, entry)
  local declarations = tables.map(entry.parameters, function(parameter)
    return parameter.declaration
  end)
  declarations[#declarations + 1] = entry.can_fail and "lua_cuda_reporter reporter" or nil
  return ('extern "C" __global__ void __launch_bounds__(%s) %s(%s) {\n%s\n}\n'):format(
    table.concat({ entry.threads, entry.least_blocks }, ", "),
    symbol,
    table.concat(declarations, ", "),
    entry.body
  )
end

--- Gives a kernel for each entry, from one program.
---@param call cuda.math.Call
---@param header string its name in lua_cuda/internal/math
---@param definitions string C++ that the kernels need
---@param ... cuda.math.Entry
---@return cuda.Kernel ...
function kernels.compile(call, header, definitions, ...)
  local texts, records =
    { ("#include <lua_cuda/internal/math/%s>"):format(header), definitions }, {}
  for i, entry in ipairs { ... } do
    local symbol = table.concat({ "lua_cuda", call.name, entry.step or call.label }, "_")
    texts[#texts + 1] = definition_of(symbol, entry)
    records[i] = {
      name = call.name,
      symbol = symbol,
      parameters = entry.parameters,
      can_fail = entry.can_fail,
      is_operation = true,
    }
  end
  local source, arch = table.concat(texts, "\n"), call.device.arch
  local key = arch .. source
  if not compiled[key] then
    local options = { name = records[1].symbol .. ".cu", arch = arch, flags = call.flags }
    local built <close> = program.generated(source, options, records[1])
    compiled[key] = tables.map(records, function(record)
      local kernel = core.kernel(built, record)
      sources[kernel] = source
      return kernel
    end)
  end
  return table.unpack(compiled[key])
end

--- No GPU has the memory to need more blocks than a grid has, so only a broadcast can.
---@param call cuda.math.Call
---@param fields { grid: integer, block: integer, cluster: integer?, shmem_size: integer? }
---@return cuda.LaunchConfig
function kernels.config(call, fields)
  if fields.grid > MOST_BLOCKS // (fields.cluster or 1) then
    errors.raise(
      "%s: too many elements for the GPU to work on, from %s: look for a broadcast that you did not mean",
      call.name,
      table.concat(tables.map(call.shapes, format.list), " and ")
    )
  end
  return core.LaunchConfig(fields)
end

---@param kernel cuda.Kernel one from `compile`
---@return string
function kernels.source_of(kernel)
  return sources[kernel]
end

---@param call cuda.math.Call
---@return integer
function kernels.multiprocessors(call)
  return call.device.properties.multiprocessor_count
end

return kernels
