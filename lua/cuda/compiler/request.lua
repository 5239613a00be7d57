--- Turns a source and the user's options into a request, with exactly the flags that NVRTC is given.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local files = require "cuda.support.files"
local flags = require "cuda.compiler.flags"
local format = require "cuda.support.format"
local tables = require "cuda.support.tables"
local toolkit = require "cuda.compiler.toolkit"

---@class cuda.Request
---@field compiler "nvrtc"|"nvcc"
---@field options table<string, any> the user's, checked; `generated` marks a source that lua-cuda wrote
---@field toolkit cuda.Toolkit
---@field source string
---@field name string
---@field named boolean the user chose the name
---@field arch string
---@field flags string[] as NVRTC spells them
---@field headers table<string, string>
---@field expressions string[]
---@field user_folders string[] where the user's own headers may be
---@field cache boolean
---@field prelude_paths table<string, true>? the headers that NVRTC's prelude takes lines from
---@field positioned string the source as it is compiled, with any directive from positions.lua
---@field names_of_paths table<string, string>? the user's name for each file that stands for one of the texts

local request = {}

---@type cuda.Check
function request.check_arch(value, what)
  local arch = check.text(value, what):gsub("^%d", "sm_%0")
  if not (arch:find "^sm_%d%d%d?[af]?$" or arch:find "^compute_%d%d%d?[af]?$") then
    errors.expected(what, 'an architecture such as "sm_90"', value)
  end
  return arch
end

--- Text for a flag or a name expression, where a line break would start something else.
---@type cuda.Check
local function check_line(value, what)
  if check.text(value, what):find "[\r\n]" then
    errors.raise("%s: the text must be one line", what)
  end
  return value
end

---@type cuda.Check
local function check_macro_value(value, what)
  if type(value) == "boolean" then
    return value and "1" or "0"
  elseif math.type(value) == "integer" and value == math.mininteger then
    return "(-9223372036854775807-1)" -- its digits alone fit no signed type
  elseif math.type(value) == "integer" then
    return tostring(value)
  elseif math.type(value) == "float" and math.abs(value) < math.huge then
    return format.decimal("%.17g", value)
  elseif type(value) ~= "string" then
    errors.expected(what, "a string, a finite number or a boolean", value)
  end
  return check_line(value, what)
end

--- A source or header as an editor saved it, made fit for NVRTC.
---@type cuda.Check
function request.check_source(value, what)
  local zero = check.string(value, what):find("\0", 1, true)
  if zero and (value:find "^\xff\xfe" or value:find "^\xfe\xff") then
    errors.raise("%s: the text is UTF-16; save it as UTF-8", what)
  elseif zero then
    local _, breaks = value:sub(1, zero):gsub("\n", "")
    errors.raise(
      "%s: there is a NUL byte on line %d, where the compiler would stop reading",
      what,
      breaks + 1
    )
  end
  return (value:gsub("^\xef\xbb\xbf", ""):gsub("\r\n?", "\n"))
end

local SCHEMA = {
  compiler = check.choice { nvrtc = "nvrtc", nvcc = "nvcc" },
  arch = request.check_arch,
  std = check.choice {
    ["c++11"] = "c++14", -- signature.cuh needs variable templates
    ["c++14"] = "c++14",
    ["c++17"] = "c++17",
    ["c++20"] = "c++20",
    ["c++23"] = "c++23",
  },
  name = check_line,
  include_path = check.one_or_list(check_line),
  headers = check.map(request.check_source),
  define_macro = check.map(check_macro_value),
  name_expressions = check.one_or_list(check_line),
  max_register_count = check.integer(16, 255),
  use_fast_math = check.boolean,
  lineinfo = check.boolean,
  debug = check.boolean,
  relocatable_device_code = check.boolean,
  link_time_optimization = check.boolean,
  cache = check.boolean,
  flags = check.one_or_list(check_line),
}

---@param options any
---@param what string
---@return table<string, any>
function request.check_options(options, what)
  return check.options(options, what, SCHEMA)
end

---@return string
function request.current_arch()
  local count, problem = core.driver()
  if count == 0 then
    errors.raise_as(
      "other",
      '%s; to compile without a GPU, give an arch such as { arch = "sm_90" }',
      problem
    )
  end
  return core.Device().arch
end

---@param source string checked
---@param options table<string, any> checked
---@return cuda.Request
function request.new(source, options)
  local arch = options.arch or request.current_arch()
  local found = toolkit.get(arch)
  local words = {
    "--gpu-architecture=" .. arch,
    "--device-as-default-execution-space", -- headers such as cuda.h declare host functions
  }
  if not options.generated then
    table.insert(words, 2, "--pre-include=" .. toolkit.SIGNATURE_HEADER)
  end
  if options.link_time_optimization then
    words[#words + 1] = "--dlink-time-opt"
  end
  tables.extend(words, flags.common(options))
  local name = options.name or "kernel.cu"
  local user_folders = { files.parent(name) }
  for _, flag in ipairs(flags.parse(words)) do
    if flag.name == "-I" then
      user_folders[#user_folders + 1] = flag.value
    end
  end
  -- Our standard headers come first, as Debian's toolkit shares a folder with the host's.
  local own = { toolkit.own_headers, toolkit.own_headers .. "/std" }
  for _, folder in ipairs(tables.extend(own, found.include_path)) do
    words[#words + 1] = "--include-path=" .. folder
  end
  local asked = {
    compiler = options.compiler or "nvrtc",
    options = options,
    toolkit = found,
    source = source,
    positioned = source,
    name = name,
    named = options.name ~= nil,
    arch = arch,
    flags = words,
    headers = options.headers or {},
    expressions = options.name_expressions or {},
    user_folders = user_folders,
    cache = options.cache ~= false,
  }
  -- Other code refers to no line, so moving its source in a Lua file need not compile it again.
  if options.lineinfo or options.debug or source:find "%f[%w_]assert%s*%(" then
    require("cuda.compiler.positions").apply(asked)
  end
  return asked
end

return request
