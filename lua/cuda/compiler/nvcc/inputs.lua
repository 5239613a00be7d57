--- Turns a request into the files and arguments that nvcc is given.
---
--- nvcc splits its arguments at commas and hands them to a shell. So macros and paths go in files,
--- and any other flag must be made of characters that a shell leaves alone.
local errors = require "cuda.support.errors"
local files = require "cuda.support.files"
local flags = require "cuda.compiler.flags"
local origin = require "cuda.compiler.origin"
local system = require("cuda.core").system
local tables = require "cuda.support.tables"
local toolkit = require "cuda.compiler.toolkit"

local inputs = {}

--- Deep, so that `#include "../x.h"` finds nothing that others left among the temporary files.
local DEPTH = 16
local FOLDER = ("in/"):rep(DEPTH)

local SOURCE = "lua-cuda-source.cu"

---@param words string[] the user's flags
---@return string[] for_nvcc
---@return string[] for_host
---@return string[] pre_included
local function sort_flags(words)
  local for_nvcc, for_host, pre_included = {}, {}, {}
  for _, flag in ipairs(flags.parse(words)) do
    if flag.name == "-include" then
      pre_included[#pre_included + 1] = flag.value
    elseif flag.name then
      tables.extend(for_host, { flag.name, flag.value })
    else
      local special = flag.words[1]:match "[^A-Za-z0-9_ =,.:/+@%%-]"
      if special then
        errors.raise("flags: nvcc would hand the %q in %q to a shell", special, flag.words[1])
      end
      for word in flag.words[1]:gmatch "%S+" do
        for_nvcc[#for_nvcc + 1] = word
      end
    end
  end
  return for_nvcc, for_host, pre_included
end

---@param words string[]
---@return string # in the form that gcc and clang read after an @
local function response_file(words)
  local lines = {}
  for i, word in ipairs(words) do
    lines[i] = ('"%s"\n'):format((word:gsub('[\\"]', "\\%0")))
  end
  return table.concat(lines)
end

--- A relative path that starts with @ or - would be taken for something else.
---@param path string
---@return string
local function as_path(path)
  return (path == "" or path:find "^[@=-]") and "./" .. path or path
end

---@param place cuda.Workspace
---@param headers table<string, string>
local function write_headers(place, headers)
  for name, text in pairs(headers) do
    local _, climbs = ("/" .. name):gsub("/%.%.%f[/\0]", "")
    if name:find "^/" or climbs >= DEPTH then
      errors.raise(
        "headers: with nvcc, a name must be a relative path with fewer than %d '..', got %q",
        DEPTH,
        name
      )
    end
    place:write(FOLDER .. name, origin.place(text, name, 1))
  end
end

---@param options table<string, any>
---@param given string[] those of the user's flags that are for nvcc itself
---@return string[]
local function nvcc_flags(options, given)
  local words = flags.common(options)
  if options.link_time_optimization and not options.relocatable_device_code then
    words[#words + 1] = "--relocatable-device-code=true"
  end
  return tables.extend(words, given)
end

---@param place cuda.Workspace
---@param request cuda.Request
---@param source string
---@param epilogue string
---@return string[] flags for any source
---@return string[] input the arguments that name this source, its macros and its headers
function inputs.write(place, request, source, epilogue)
  local given, host_flags, pre_included = sort_flags(request.options.flags or {})
  local folder = place.path .. "/" .. FOLDER
  local host = { "-iquote", folder, "-iquote", as_path(files.parent(request.name)), "-I", folder }
  local lines, macros = { '#line 1 "define_macro"' }, request.options.define_macro or {}
  for _, name in ipairs(tables.sorted_keys(macros)) do
    if flags.configures_headers(name) then
      host[#host + 1] = ("-D%s=%s"):format(name, macros[name])
    else
      -- The comment keeps a last backslash from joining the next line.
      lines[#lines + 1] = ("#define %s %s /**/"):format(name, macros[name])
    end
  end
  for _, path in ipairs(request.options.include_path or {}) do
    tables.extend(host, { "-I", as_path(path) })
  end
  tables.extend(host, host_flags)
  tables.extend(host, { "-I", toolkit.own_headers })
  for _, path in ipairs(pre_included) do
    lines[#lines + 1] = ('#include "%s"'):format(system.real_path(path) or path)
  end
  write_headers(place, request.headers)
  place:write(FOLDER .. SOURCE, origin.place(source, request.name, 1))
  tables.extend(lines, { ('#include "%s"'):format(SOURCE), epilogue })
  return nvcc_flags(request.options, given),
    {
      "--compiler-options=@" .. place:write("host_flags", response_file(host)),
      place:write(FOLDER .. "lua-cuda-main.cu", table.concat(lines, "\n")),
    }
end

return inputs
