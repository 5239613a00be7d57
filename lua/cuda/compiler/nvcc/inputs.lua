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

--- A relative path that starts with @ or - would be taken for something else.
---@param path string
---@return string
local function as_path(path)
  return (path == "" or path:find "^[@=-]") and "./" .. path or path
end

---@param word string
---@return string[] # its parts between spaces
local function shell_safe_words(word)
  local special, parts = word:match "[^A-Za-z0-9_ =,.:/+@%%-]", {}
  if special then
    errors.raise("flags: nvcc would hand the %q in %q to a shell", special, word)
  end
  for part in word:gmatch "%S+" do
    parts[#parts + 1] = part
  end
  return parts
end

---@param options table<string, any>
---@return string[] for_nvcc
---@return string[] for_host
---@return string[] directives to come before the source
local function sort_flags(options)
  local for_nvcc, for_host, macros, includes = {}, {}, {}, {}
  if options.link_time_optimization and not options.relocatable_device_code then
    for_nvcc[1] = "--relocatable-device-code=true"
  end
  for _, flag in ipairs(flags.parse(flags.common(options))) do
    local directive = flags.directive(flag)
    if directive then
      macros[#macros + 1] = directive
    elseif flag.name == "-include" then
      includes[#includes + 1] = ('#include "%s"'):format(system.real_path(flag.value) or flag.value)
    elseif flag.name then
      tables.extend(
        for_host,
        { flag.name, flag.name == "-I" and as_path(flag.value) or flag.value }
      )
    else
      tables.extend(for_nvcc, shell_safe_words(flag.words[1]))
    end
  end
  return for_nvcc, for_host, tables.extend(macros, includes)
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

---@param place cuda.Workspace
---@param request cuda.Request
---@param epilogue string
---@return string[] flags for any source
---@return string[] input the arguments that name this source, its macros and its headers
function inputs.write(place, request, epilogue)
  local nvcc_flags, host_flags, directives = sort_flags(request.options)
  local folder = place.path .. "/" .. FOLDER
  local host = { "-iquote", folder, "-iquote", as_path(files.parent(request.name)), "-I", folder }
  tables.extend(host, host_flags)
  tables.extend(host, { "-I", toolkit.own_headers })
  write_headers(place, request.headers)
  place:write(FOLDER .. SOURCE, origin.place(request.positioned, request.name, 1))
  local lines = tables.extend({ '#line 1 "define_macro"' }, directives)
  tables.extend(lines, { ('#include "%s"'):format(SOURCE), epilogue })
  return nvcc_flags,
    {
      "--compiler-options=@" .. place:write("host_flags", response_file(host)),
      place:write(FOLDER .. "lua-cuda-main.cu", table.concat(lines, "\n")),
    }
end

return inputs
