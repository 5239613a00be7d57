--- The layouts of a kernel's parameters. Each costs a compile, so none is asked for until it is needed.
local core = require "cuda.core"
local dwarf = require "cuda.kernels.layout.dwarf"
local errors = require "cuda.support.errors"
local followup = require "cuda.compiler.followup"
local mangled = require "cuda.kernels.mangled"
local mdspan = require "cuda.kernels.layout.mdspan"
local signature = require "cuda.kernels.signature"
local start_in = require("cuda.kernels.layout.entry").start_in
local types = require "cuda.kernels.layout.types"

local layout = {}

local DEBUG_QUESTION = { text = "", needs_debug_info = true, read = dwarf.sections }

---@type table<cuda.Part, table<string, cuda.DebugEntry>>
local functions_by_part = setmetatable({}, { __mode = "k" })

--- The symbol of a static kernel, or of one in an unnamed namespace, differs between compiles. So
--- each function is also listed under its declaration.
---@param part cuda.Part
---@param symbol string
---@return cuda.DebugEntry?
---@return string? problem
local function find_function(part, symbol)
  if not functions_by_part[part] then
    local sections, problem = followup.ask(part, DEBUG_QUESTION)
    if not sections then
      return nil, problem
    end
    local functions = {}
    for own_symbol, described in pairs(dwarf.functions(sections)) do
      functions[own_symbol], functions[mangled.declaration(own_symbol) or own_symbol] =
        described, described
    end
    functions_by_part[part] = functions
  end
  local functions = functions_by_part[part]
  return functions[symbol] or functions[mangled.declaration(symbol)]
end

--- Linked programs may each have a static kernel of one name, so the one with the symbol comes first.
---@param kernel cuda.KernelRecord
---@return cuda.Part[]
local function likely_parts(kernel)
  local parts = assert(kernel.program).parts
  for _, part in ipairs(parts) do
    if start_in(part.unit, kernel.symbol) then
      return { part }
    end
  end
  return parts
end

---@param entry cuda.DebugEntry a function's
---@return cuda.DebugEntry[]
local function parameters_of(entry)
  local parameters = {}
  for _, child in ipairs(entry) do
    parameters[#parameters + 1] = child.tag == "parameter" and child or nil
  end
  return parameters
end

local STAND_IN = 'extern "C" __global__ void __lua_cuda_stand_in(%s __value, char *__out) {\n'
  .. "  *__out = reinterpret_cast<const char &>(__value);\n}\n"

--- Describes a parameter through a kernel of our own, for those that the compiler leaves out:
--- nvcc skips some that are unused, and older NVRTCs all those of a kernel that a macro made.
---@param part cuda.Part
---@param type_name string
---@return cuda.DebugEntry?
local function stand_in_parameter(part, type_name)
  local question =
    { text = STAND_IN:format(type_name), needs_debug_info = true, read = dwarf.sections }
  local ok, sections = errors.attempt(followup.ask, part, question)
  local entry = ok and sections and dwarf.functions(sections).__lua_cuda_stand_in
  return entry and parameters_of(entry)[1] or nil
end

---@param kernel cuda.KernelRecord
---@param part cuda.Part
---@param entry cuda.DebugEntry
---@param position integer
---@return cuda.Layout?
local function parameter_layout(kernel, part, entry, position)
  local parameters, wanted = parameters_of(entry), kernel.parameters[position]
  ---@type cuda.DebugEntry?
  local described = parameters[position]
  if #parameters ~= #kernel.parameters then
    described = stand_in_parameter(part, wanted.type)
  end
  local found = described and types.layout(described.type)
  return found and found.size == wanted.size and found or nil
end

--- The members of a kernel's parameter.
---@param kernel cuda.KernelRecord
---@param position integer
---@return cuda.Layout?
---@return string? problem
function layout.find(kernel, position)
  local parts, problem = likely_parts(kernel), nil
  if not parts[1] then
    return nil, kernel.program.name .. " has no source"
  end
  for _, part in ipairs(parts) do
    local entry, why = find_function(part, kernel.symbol)
    local found = entry and parameter_layout(kernel, part, entry, position)
    if found and found.members then
      return found
    end
    problem = problem or why
  end
  return nil, problem or "the compiler does not describe it"
end

local MEMBER_QUESTION = "template <class __T> __device__ __T __lua_cuda_copy(const __T &);\n"
  .. "__global__ void __lua_cuda_member(decltype(__lua_cuda_copy((*(%s *)0)%s))) {}\n"

---@param ptx string
---@return { symbol: string }
local function read_member_symbol(ptx)
  return { symbol = ptx:match "_Z%d+__lua_cuda_member[%w_]+" }
end

--- A member's type without aliases, from the symbol of a kernel that takes it.
---@param kernel cuda.KernelRecord
---@param position integer
---@param path string
---@return string?
local function member_type(kernel, position, path)
  local text = MEMBER_QUESTION:format(kernel.parameters[position].type, path)
  for _, part in ipairs(likely_parts(kernel)) do
    local ok, answer =
      errors.attempt(followup.ask, part, { text = text, read = read_member_symbol })
    if ok and answer and answer.symbol then
      return (core.demangle(answer.symbol) or ""):match "%((.*)%)$"
    end
  end
end

--- What a launch converts a table by, or an array for an mdspan.
---@param kernel cuda.KernelRecord
---@param position integer
---@return cuda.Layout
function layout.of_parameter(kernel, position)
  local parameter = kernel.parameters[position]
  local found, problem = layout.find(kernel, position)
  if found and parameter.kind == "mdspan" then
    found, problem = mdspan.layout(assert(signature.mdspan_arguments(parameter.type)), found)
  elseif found then
    mdspan.convert_members(found, "", function(path)
      return member_type(kernel, position, path)
    end)
  end
  return found
    or errors.raise(
      "%s: argument %d (%s): its layout is not known, as %s; give cuda.struct(...) or a string of %d bytes",
      kernel.name,
      position,
      parameter.type,
      problem,
      parameter.size
    )
end

return layout
