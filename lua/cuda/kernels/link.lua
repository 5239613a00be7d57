--- cuda.link: several programs into one, through nvJitLink.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local files = require "cuda.support.files"
local image = require "cuda.compiler.image"
local isolation = require "cuda.compiler.isolation"
local program = require "cuda.kernels.program"
local request = require "cuda.compiler.request"
local tables = require "cuda.support.tables"
local toolkit = require "cuda.compiler.toolkit"

local INPUT_TYPES = { cubin = 1, ptx = 2, ltoir = 3, fatbin = 4, library = 6 }

--- Link-time optimization generates the code, so it must be told these again. Each has the value
--- that the compiler starts with, the one that fast math gives, and the one that is more exact.
local FLOAT_MODES = {
  { compiler = "fmad", linker = "-fma", default = true, fast = true, exact = false },
  { compiler = "ftz", linker = "-ftz", default = false, fast = true, exact = false },
  { compiler = "prec%-div", linker = "-prec-div", default = true, fast = false, exact = true },
  { compiler = "prec%-sqrt", linker = "-prec-sqrt", default = true, fast = false, exact = true },
}

local SCHEMA = {
  arch = request.check_arch,
  name = check.text,
  link_time_optimization = check.boolean,
  lineinfo = check.boolean,
  debug = check.boolean,
  max_register_count = check.integer(16, 255),
  flags = check.one_or_list(check.text),
}

---@param record cuda.ProgramRecord
---@return { type: integer, bytes: string, name: string }
local function input_of(record)
  local built = record.image
  if not built then
    return { type = INPUT_TYPES.ltoir, bytes = record.ltoir, name = record.name }
  elseif built.is_executable then
    errors.raise(
      "link: %s cannot be linked: compile it with relocatable_device_code or link_time_optimization",
      record.name
    )
  end
  return {
    type = INPUT_TYPES[built.format],
    bytes = built.format == "ptx" and built.bytes .. "\0" or built.bytes,
    name = record.name,
  }
end

---@param flags string[] a compile's
---@param mode table
---@return boolean
local function setting_of(flags, mode)
  local text = " " .. table.concat(flags, " ")
  local given = text:match(".* %-%-?" .. mode.compiler .. "[= ](%a+)")
  if given then
    return given == "true"
  elseif text:find " %-%-?use_fast_math" then
    return mode.fast
  end
  return mode.default
end

--- Where the programs disagree, the more exact setting serves them all.
---@param records cuda.ProgramRecord[] those compiled for link-time optimization
---@param given string[] the user's own flags, which the linker must not get twice
---@return string[]
local function float_flags(records, given)
  local flags = {}
  for _, mode in ipairs(records[1] and FLOAT_MODES or {}) do
    local value = not mode.exact
    for _, record in ipairs(records) do
      if setting_of(record.parts[1].request.flags, mode) == mode.exact then
        value = mode.exact
      end
    end
    if not table.concat(given, " "):find(mode.linker .. "=", 1, true) then
      flags[#flags + 1] = ("%s=%d"):format(mode.linker, value and 1 or 0)
    end
  end
  return flags
end

--- Code for an architecture with a letter, such as sm_90a, links for no other. Any other PTX can be
--- compiled for the device at hand.
---@param records cuda.ProgramRecord[]
---@return string
local function arch_of(records)
  local first
  for _, record in ipairs(records) do
    local arch = record.arch or ""
    local is_ptx = arch:find "^compute_" or record.image and record.image.format == "ptx"
    if arch:find "%d%a$" then
      return (arch:gsub("^compute", "sm"))
    elseif not is_ptx then
      first = first or record.arch
    end
  end
  return first or request.current_arch()
end

--- What a kernel calls to launch kernels, or for any other function of the CUDA runtime.
---@param found cuda.Toolkit
---@return { type: integer, bytes: string, name: string }
local function device_runtime(found)
  local name = "libcudadevrt.a"
  local path = files.matching(files.parent(found.nvrtc), name)[1]
    or files.matching(found.root, "cuda_runtime/lib/" .. name)[1]
  local bytes = path and files.read(path)
    or errors.raise_as(
      "other",
      "kernels that launch kernels need %s, which is not in %s: install it "
        .. "(conda: cuda-cudart-static; apt: cuda-cudart-dev; pip: nvidia-cuda-runtime)",
      name,
      files.parent(found.nvrtc)
    )
  return { type = INPUT_TYPES.library, bytes = bytes, name = name }
end

--- The device runtime brings kernels of its own, for copies and fills.
---@param entries cuda.Entry[]
---@return cuda.Entry[]
local function without_runtime_kernels(entries)
  local kept = {}
  for _, entry in ipairs(entries) do
    kept[#kept + 1] = not image.source_name(entry.symbol):find "^mem%a+_3d_device$" and entry or nil
  end
  return kept
end

---@param options table<string, any>
---@param found cuda.Toolkit
---@return string[]
local function flags_of(options, found)
  local flags = { "-arch=" .. options.arch }
  flags[#flags + 1] = options.link_time_optimization and "-lto" or nil
  flags[#flags + 1] = options.lineinfo and "-lineinfo" or nil
  flags[#flags + 1] = options.debug and "-g" or nil
  flags[#flags + 1] = options.max_register_count and "-maxrregcount=" .. options.max_register_count
  local version = 100 * found.major + (found.minor or 0)
  flags[#flags + 1] = version >= toolkit.FIRST_WITH_OWN_CACHE and "-no-cache" or nil
  return tables.extend(flags, options.flags)
end

---@param programs cuda.Program[]
---@param options table?
---@return cuda.Program
return function(programs, options)
  programs = check.list(check.object "Program")(programs, "link: programs")
  options = check.options(options, "link", SCHEMA)
  local records, inputs, parts, optimized = {}, {}, {}, {}
  for i, each in ipairs(programs) do
    records[i] = core.program_record(each)
    inputs[i] = input_of(records[i])
    tables.extend(parts, records[i].parts)
    optimized[#optimized + 1] = not records[i].image and records[i] or nil
  end
  local has_ltoir = optimized[1] ~= nil
  if not inputs[1] then
    errors.raise "link: there are no programs"
  elseif options.link_time_optimization ~= nil and options.link_time_optimization ~= has_ltoir then
    errors.raise(
      "link: link_time_optimization is %s, but %s compiled with it",
      options.link_time_optimization,
      has_ltoir and "a program was" or "no program was"
    )
  end
  options.arch = options.arch or arch_of(records)
  options.link_time_optimization = has_ltoir

  local found, name = toolkit.get(options.arch), options.name or "linked"
  local flags = tables.extend(flags_of(options, found), float_flags(optimized, options.flags or {}))
  local linker = toolkit.linker(found)
  linker = has_ltoir and isolation.library(linker, flags) or linker
  local result = core.jitlink(linker, flags, inputs)
  -- The linker's complaint is the only sign that LTO-IR calls the runtime.
  local calls_runtime = (result.errors or ""):find "'_*cuda%u"
  if calls_runtime then
    result = core.jitlink(linker, flags, tables.extend(inputs, { device_runtime(found) }))
  end
  -- Some versions report an undefined symbol and succeed all the same.
  if not result.cubin or (result.errors or ""):find "error%s*:" then
    errors.raise_as(
      "compile",
      "cannot link for %s (nvJitLink error %d):\n%s",
      options.arch,
      result.result,
      ((result.errors or ""):gsub("%s+$", ""))
    )
  end
  local built = image.cubin(result.cubin, name)
  if calls_runtime then
    built.kernels = without_runtime_kernels(built.kernels)
  end
  return program.from_record {
    name = name,
    image = built,
    parts = parts,
    arch = options.arch,
    log = (result.errors or "") .. (result.log or ""),
    cached = false,
  }
end
