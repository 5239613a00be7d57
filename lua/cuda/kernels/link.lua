--- cuda.link: several programs into one, through nvJitLink.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local image = require "cuda.compiler.image"
local program = require "cuda.kernels.program"
local request = require "cuda.compiler.request"
local tables = require "cuda.support.tables"
local toolkit = require "cuda.compiler.toolkit"

local INPUT_TYPES = { cubin = 1, ptx = 2, ltoir = 3, fatbin = 4 }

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
  local inputs, parts, arch, has_ltoir = {}, {}, nil, false
  for i, each in ipairs(programs) do
    local record = core.program_record(each)
    inputs[i] = input_of(record)
    tables.extend(parts, record.parts)
    has_ltoir = has_ltoir or not record.image
    arch = arch
      or record.arch
        and record.arch:find "^sm_"
        and not (record.image and record.image.format == "ptx")
        and record.arch
  end
  if not inputs[1] then
    errors.raise "link: there are no programs"
  elseif options.link_time_optimization ~= nil and options.link_time_optimization ~= has_ltoir then
    errors.raise(
      "link: link_time_optimization is %s, but %s compiled with it",
      options.link_time_optimization,
      has_ltoir and "a program was" or "no program was"
    )
  end
  options.arch = options.arch or arch or request.current_arch()
  options.link_time_optimization = has_ltoir

  local found, name = toolkit.get(), options.name or "linked"
  local result = core.jitlink(toolkit.linker(found), flags_of(options, found), inputs)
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
  return program.from_record {
    name = name,
    image = image.cubin(result.cubin, name),
    parts = parts,
    arch = options.arch,
    log = (result.errors or "") .. (result.log or ""),
    cached = false,
  }
end
