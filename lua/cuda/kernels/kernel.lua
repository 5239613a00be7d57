--- Makes a Kernel from a program's listing.
local catalog = require "cuda.kernels.catalog"
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local mangled = require "cuda.kernels.mangled"
local members = require "cuda.support.members"
local probed = require "cuda.kernels.probed"
local signature = require "cuda.kernels.signature"

---@class cuda.KernelRecord
---@field name string
---@field symbol string
---@field parameters cuda.Parameter[]
---@field own_block integer[]?
---@field grid_counts_clusters boolean?
---@field assumed_cluster integer[]? the only one that a kernel in Lua can launch with
---@field has_small_grid boolean? as in cuda.Variant
---@field shared_bytes integer? the dynamic shared memory that it always has
---@field can_fail boolean? after `parameters` comes a lua_cuda_reporter, which the launch fills in
---@field is_operation boolean? its launches order themselves against other streams
---@field program cuda.ProgramRecord? nil only for the kernels of array math
---@field handle_uses cuda.HandleUse[]? what its code does with textures and surfaces
---@field layout_of function? a launch that takes structs calls these two
---@field check_packed function?

local kernel = {}

local MOST_PARAMETER_BYTES = 32764
local SHARED_NAME = "; if another function has the same name, pick the kernel with a cast, "
  .. 'as in cuda.kernel(source, "(void (*)(float *))%s")'

---@param program cuda.Program
---@param listing cuda.Listing
---@return integer[]
local function compiled_sizes(program, listing)
  local entry = assert(listing.entry)
  if not entry.parameter_sizes then
    local sizes = {}
    repeat
      local size = core.parameter_size(program, listing.symbol, #sizes + 1)
      sizes[#sizes + 1] = size > 0 and size or nil
    until size == 0
    entry.parameter_sizes = sizes
  end
  for position, size in pairs(entry.parameter_sizes) do
    local follows_gap = position > 1 and not entry.parameter_sizes[position - 1]
    if follows_gap or not (size >= 1 and size <= MOST_PARAMETER_BYTES) then
      local message = "%s is damaged: parameter %d of %s has no possible place or size"
      errors.raise_as("other", message, program.name, position, listing.name)
    end
  end
  return entry.parameter_sizes
end

---@param listing cuda.Listing
---@param sizes integer[]
---@param types string[]
---@return cuda.Parameter[]
local function declared_parameters(listing, sizes, types)
  local count, parameters = #sizes, {}
  if #types ~= count then
    errors.raise(
      "%s: %d parameters are declared, and the compiled kernel has %d",
      listing.name,
      #types,
      count
    )
  end
  for position, text in ipairs(types) do
    local size = sizes[position]
    local declared = signature.declare(text, size)
    parameters[position] = declared
    if declared.size ~= size then
      errors.raise(
        "%s: parameter %d is declared as %s, of %d bytes, and the compiled kernel's has %d",
        listing.name,
        position,
        declared.type,
        declared.size,
        size
      )
    end
  end
  return parameters
end

---@param program cuda.Program
---@param listing cuda.Listing
---@param types any
---@return cuda.Parameter[]?
local function parameters_of(program, listing, types)
  if types ~= nil then
    types = check.list(check.text)(types, "kernel: types")
    return declared_parameters(listing, compiled_sizes(program, listing), types)
  end
  return probed.parameters(core.program_record(program), listing)
    or mangled.parameters(listing.symbol, compiled_sizes(program, listing))
end

local layout_of = members.on_demand("cuda.kernels.layout", "of_parameter")
local check_packed = members.on_demand("cuda.kernels.layout.packed", "check")
local note_map_problems = members.on_demand("cuda.kernels.layout.entry", "note_map_problems")
local find_handle_uses = members.on_demand("cuda.textures.handle_uses")

local TENSOR_MAP_SIZE = 128

---@param program cuda.Program
---@param name any
---@param types any
---@return cuda.Kernel
function kernel.new(program, name, types)
  local compiled = core.program_record(program)
  name = name ~= nil and check.text(name, "kernel: name") or nil
  local listing, generated = catalog.kernel(program, name), compiled.generated
  if generated and types ~= nil then
    errors.raise("%s: the parameter types of a kernel in Lua cannot be declared", generated.name)
  elseif generated then
    generated.program = compiled
    return core.kernel(program, generated)
  end
  local parameters = parameters_of(program, listing, types)
    or errors.raise(
      "the parameter types of %s are not known: declare them, "
        .. 'as in program:kernel(%q, { "float", "const float *", "int" })%s',
      listing.name,
      name or listing.name,
      compiled.parts[1] and SHARED_NAME:format(listing.name) or ""
    )
  local record = {
    name = listing.name,
    symbol = listing.symbol,
    parameters = parameters,
    own_block = listing.entry.own_block,
    grid_counts_clusters = listing.entry.grid_counts_clusters,
    program = compiled,
    layout_of = layout_of,
    check_packed = check_packed,
  }
  local may_take_maps, may_take_handles = false, false
  for _, parameter in ipairs(parameters) do
    may_take_maps = may_take_maps or parameter.size >= TENSOR_MAP_SIZE
    may_take_handles = may_take_handles or parameter.texture ~= nil or parameter.kind == "struct"
  end
  if may_take_handles then
    record.handle_uses = find_handle_uses(record)
  end
  if may_take_maps then
    note_map_problems(record)
  end
  return core.kernel(program, record)
end

return kernel
