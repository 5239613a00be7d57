--- Programs: from source or from a file, with their kernels and variables.
local catalog = require "cuda.kernels.catalog"
local check = require "cuda.support.check"
local compiler = require "cuda.compiler"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local files = require "cuda.support.files"
local image = require "cuda.compiler.image"
local kernel = require "cuda.kernels.kernel"
local members = require "cuda.support.members"
local probed = require "cuda.kernels.probed"
local request = require "cuda.compiler.request"
local signature = require "cuda.kernels.signature"
local tables = require "cuda.support.tables"

local program = {}

local present_log = members.on_demand("cuda.compiler.diagnostics", "present")

---@param record cuda.ProgramRecord
---@return cuda.Program
function program.from_record(record)
  local built = record.image
  return core.program(built and built.bytes or "", built and built.target or "", record)
end

---@param source string checked
---@param options table<string, any> checked
---@return cuda.Program
local function compile(source, options)
  local asked = request.new(source, options)
  local unit, cached = compiler.compile(asked)
  return program.from_record {
    name = asked.name,
    image = compiler.image_of(unit, asked.name),
    source = source,
    parts = options.generated and {} or { { request = asked, unit = unit } },
    ptx = unit.ptx,
    ltoir = unit.ltoir,
    arch = asked.arch,
    log = (unit.log or ""):find "%S" and present_log(asked, unit.log) or "",
    cached = cached,
  }
end

--- A source that lua-cuda wrote. It comes with its kernel's signature, so nothing asks the compiler.
---@param source string
---@param options table<string, any> checked
---@param kernel_record cuda.KernelRecord
---@return cuda.Program
function program.generated(source, options, kernel_record)
  local compiled = compile(source, tables.merge({ generated = true }, options))
  core.program_record(compiled).generated = kernel_record
  return compiled
end

---@param source any
---@param what string
---@return string
local function check_source(source, what)
  source = request.check_source(source, what)
  if source:find "^[^\n;{#]*%.%a+$" and core.system.stat(source) then
    errors.raise(
      "%s: expected CUDA source, got the path %q: use cuda.Program.from_file",
      what,
      source
    )
  end
  return source
end

---@param source string
---@param options table?
---@return cuda.Program
function program.new(source, options)
  return compile(check_source(source, "Program"), request.check_options(options, "Program"))
end

---@param path string
---@param options table?
---@return cuda.Program
function program.from_file(path, options)
  local format = (check.text(path, "from_file"):match "%.(%w+)$" or ""):lower()
  options = request.check_options(options, "from_file")
  local is_source = format == "cu" or format == "cuh"
  if not (is_source or format == "ptx" or format == "cubin" or format == "fatbin") then
    errors.raise("from_file: %s must end in .cu, .ptx, .cubin or .fatbin", path)
  end
  local bytes, problem = files.read(path)
  if not bytes then
    return errors.raise_as("other", "from_file: cannot read %s", problem)
  elseif is_source then
    if options.name then
      options.include_path = tables.extend({ files.parent(path) }, options.include_path)
    end
    options.name = options.name or path
    return compile(request.check_source(bytes, path), options)
  end
  local built = image[format](format == "ptx" and request.check_source(bytes, path) or bytes, path)
  return program.from_record {
    name = options.name or path,
    image = built,
    parts = {},
    ptx = format == "ptx" and built.bytes or nil,
    arch = built.arch,
    log = "",
    cached = false,
  }
end

local new_lua_kernel = members.on_demand("cuda.kernels.lua_kernel", "new")

--- Compiles a source and gives one kernel of it, or makes a kernel of a function.
---@param source string|function
---@param name (string|table)?
---@param options table?
---@return cuda.Kernel|cuda.LuaKernel
function program.kernel(source, name, options)
  if type(source) == "function" then
    return new_lua_kernel(source, name, options)
  elseif type(source) ~= "string" then
    errors.expected("kernel", "a string of CUDA C++ or a Lua function", source)
  end
  if type(name) == "table" and options == nil then
    name, options = nil, name
  end
  source, options = check_source(source, "kernel"), request.check_options(options, "kernel")
  local wanted = name ~= nil and check.text(name, "kernel: name") or nil
  if wanted and wanted:find "[<(]" then
    wanted = wanted:gsub("%s+", " ")
    options.name_expressions = tables.extend({ wanted }, options.name_expressions)
  end
  local compiled <close> = compile(source, options)
  return kernel.new(compiled, wanted)
end

---@param self cuda.Program
---@param name string
---@return cuda.Array
function program.variable(self, name)
  local record = core.program_record(self)
  local listing = catalog.variable(self, check.text(name, "variable"))
  local address = (probed.parameters(record, listing) or {})[1]
  local bytes <close> = core.variable(self, listing.symbol)
  if not address then
    return bytes:view "uint8"
  end
  local dtype, shape = signature.variable(address, bytes.nbytes)
  local flat <close> = bytes:view(dtype)
  return flat:reshape(shape)
end

return program
