--- One run of NVRTC, with a precompiled header where that helps, and a record of the files read.
local add_stand_ins = require "cuda.compiler.nvrtc.marked_headers"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local isolation = require "cuda.compiler.isolation"
local precompiled = require "cuda.compiler.nvrtc.precompiled"
local prelude = require "cuda.compiler.nvrtc.prelude"
local tables = require "cuda.support.tables"
local toolkit = require "cuda.compiler.toolkit"
local watched = require "cuda.compiler.nvrtc.watched"

---@class cuda.NvrtcResult
---@field failure string?
---@field log string?
---@field cubin string?
---@field ptx string?
---@field ltoir string?
---@field lowered string[]
---@field paths table<string, true> the headers read from disk
---@field listed_all boolean
---@field dependencies string? nil when the result must not be cached
---@field headers_read string? in place of that, enough to compare with another compile

local nvrtc = {}

local FIRST_WITH_PRECOMPILED_HEADERS = 1208

---@param listing string a line for each header read, indented by how deeply it is included
---@param request cuda.Request
---@return table<string, true>
---@return boolean complete
local function headers_in(listing, request)
  local paths = {}
  for path in listing:gmatch " *([^\n]+)" do
    local is_in_memory = request.headers[path] or path:find "^__nv_[%w_.]+$"
    paths[path] = not is_in_memory or nil
  end
  -- The compiler reads this last, so a listing without it was cut short.
  return paths, listing:find "__nv_name_map\n$" ~= nil
end

--- NVRTC takes the byte 0xFF, a letter in Latin-1, for the end of a text in memory. Its escape
--- means the same in a comment, a string or a character.
---@param text string
---@param name string
---@return string
local function without_end_marks(text, name)
  if not text:find("\xff", 1, true) then
    return text
  end
  for _, raw in text:gmatch '%f[%w_][uUL]?8?R"([^%s()\\"]*)%((.-)%)%1"' do
    if raw:find "\xff" then
      errors.raise_as(
        "compile",
        "cannot compile %s: NVRTC cannot read the byte 0xFF in a raw string; save the text as UTF-8",
        name
      )
    end
  end
  return (text:gsub("\\?.", { ["\xff"] = "\\377", ["\\\xff"] = "\\377" }))
end

---@param request cuda.Request
---@param source string
---@param expressions string[]
---@param speed_up string? --minimal, or the flag that makes or uses a precompiled header
---@return cuda.NvrtcResult
local function compile(request, source, expressions, speed_up)
  local flags = tables.extend({}, request.flags)
  flags[#flags + 1] = speed_up
  if speed_up and speed_up:find "^%-%-%a+%-pch" then
    flags[#flags + 1] = "--diag-suppress=20283" -- with those, every #line directive is warned of
  end
  if toolkit.load(request.toolkit) >= toolkit.FIRST_WITH_OWN_CACHE then
    flags[#flags + 1] = "--no-cache"
  end
  -- NVRTC has no documented way to list headers, but its front end has one.
  local listing <close> = io.tmpfile()
  if listing then
    tables.extend(
      flags,
      { "-Xcudafe=-H", "-Xcudafe=--error_output=" .. core.system.path_of(listing) }
    )
  end
  local names, texts = tables.sorted_keys(request.headers), {}
  for i, name in ipairs(names) do
    texts[i] = without_end_marks(request.headers[name], name)
  end
  local result = core.nvrtc_compile(
    isolation.library(request.toolkit.nvrtc, request.flags),
    without_end_marks(source, request.name),
    request.name,
    flags,
    names,
    texts,
    expressions
  )
  result.paths, result.listed_all = headers_in(listing and listing:read "a" or "", request)
  return result
end

--- --minimal leaves out the declarations of textures and of the device runtime, which saves more
--- time than asking for signatures costs. Toolkit headers need them, and macros could test for them.
---@param request cuda.Request
---@return boolean
local function can_be_minimal(request)
  for name in request.source:gmatch "#%s*include%s*([^\n]*)" do
    if not name:find "^<lua_cuda/" then
      return false
    end
  end
  local flags = table.concat(request.flags, " "):gsub("%-%-pre%-include=lua_cuda/%S+", "")
  local text = request.source .. flags .. (request.headers[prelude.HEADER] or "")
  return not (text:find "CUDART" or text:find "cuda%u" or text:find "%-include[= ]%S")
end

--- Tries again for as long as a failure uncovers more headers with a byte-order mark, then records
--- what was read.
---@param result cuda.NvrtcResult
---@param request cuda.Request
---@param source string
---@param expressions string[]
---@param started number
---@return cuda.NvrtcResult
local function finish(result, request, source, expressions, started)
  local headers = tables.merge({}, request.headers)
  local paths = tables.merge(result.paths, request.prelude_paths)
  while (result.log or ""):find "\xef\xbb\xbf" and add_stand_ins(request.source, headers, paths) do
    result = compile(tables.merged(request, { headers = headers }), source, expressions)
    result.paths = tables.merge(paths, result.paths)
  end
  if result.listed_all then
    result.dependencies, result.headers_read = watched.record(request, result.paths, started)
  end
  return result
end

--- Uses a precompiled header, or makes one for the next time.
---@param request cuda.Request
---@param source string
---@param expressions string[]
---@param started number
---@return cuda.NvrtcResult? # nil when none would help, or none can be had
local function compile_precompiled(request, source, expressions, started)
  local key, header = precompiled.find(request, source)
  if not key then
    return nil
  end
  local guard, new_path
  if not header then
    guard, new_path = precompiled.workplace()
  end
  local _ <close> = guard
  local flag = header and "--use-pch=" .. core.system.path_of(header.file)
    or new_path and "--create-pch=" .. new_path
  if not flag then
    return nil
  end
  precompiled.make_room(isolation.library(request.toolkit.nvrtc, request.flags))
  local first = compile(request, source, expressions, flag)
  if precompiled.went_wrong(key, first.log or "") then
    return nil
  end
  first.log = precompiled.without_notices(first.log or "")
  tables.merge(first.paths, header and header.paths)
  local result = finish(first, request, source, expressions, started)
  if new_path and result == first and result.dependencies then
    precompiled.keep(key, new_path, result.paths, result.dependencies)
  end
  return result
end

---@param request cuda.Request
---@param source string
---@param expressions string[]
---@param started number
---@param wanted cuda.StandardNames those that the request's prelude has
---@return cuda.NvrtcResult
local function compile_whole(request, source, expressions, started, wanted)
  local result = can_be_minimal(request) and compile(request, source, expressions, "--minimal")
  -- A missing standard name would fail the full compile as well.
  if
    not result
    or result.failure and not prelude.add_missing(tables.merge({}, wanted), result.log or "")
  then
    result = compile(request, source, expressions)
  end
  return finish(result, request, source, expressions, started)
end

---@param request cuda.Request
---@param source string
---@param expressions string[]
---@return cuda.NvrtcResult
function nvrtc.run(request, source, expressions)
  local version, started = toolkit.load(request.toolkit), core.system.now()
  local wanted = prelude.tested_names(request)
  local result
  repeat
    local prepared = prelude.apply(request, wanted)
    result = version >= FIRST_WITH_PRECOMPILED_HEADERS
        and compile_precompiled(prepared, source, expressions, started)
      or compile_whole(prepared, source, expressions, started, wanted)
  until not (result.failure and prelude.add_missing(wanted, result.log or ""))
  return result
end

--- A source that lua-cuda wrote needs no prelude, and none of the toolkit's large headers.
---@param request cuda.Request
---@return cuda.NvrtcResult
function nvrtc.run_minimal(request)
  toolkit.load(request.toolkit)
  local source, started = request.positioned, core.system.now()
  return finish(compile(request, source, {}, "--minimal"), request, source, {}, started)
end

return nvrtc
