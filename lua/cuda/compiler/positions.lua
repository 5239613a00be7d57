--- Makes a compile's line numbers lead to files that exist.
---
--- A cubin holds only paths and line numbers, and a profiler or a debugger opens those paths. So a text
--- that stands in no file is copied to the cache's folder, and a #line directive names the copy.
--- A program that uses __FILE__ gets no copies, as they would change what it computes.
local cache = require "cuda.compiler.cache"
local dependencies = require "cuda.compiler.dependencies"
local files = require "cuda.support.files"
local origin = require "cuda.compiler.origin"
local system = require("cuda.core").system

local positions = {}

--- The file of that name, if it is what the text was read from.
---@param name string
---@param text string
---@return string? path
local function own_file(name, text)
  local status = system.stat(name)
  local saved = status and status.type == "file" and files.read(name)
  local is_same = saved and saved:gsub("^\xef\xbb\xbf", ""):gsub("\r\n?", "\n") == text
  return is_same and system.real_path(name) or nil
end

--- A file that holds the text. Its path is absolute, as the compiler would put the working folder
--- before any other, and the cache's key does not cover that.
---@param request cuda.Request
---@param name string
---@param text string
---@return string? path
local function file_for(request, name, text)
  local path = own_file(name, text) or request.cache and cache.keep_source(name, text .. "\n")
  if path and not path:find '[%c"]' then
    request.names_of_paths[path] = name
    return path
  end
end

--- The translator names a Lua line for each statement. Where that function came from no file, the
--- statement's own line in the generated text takes its place.
---@param source string
---@param copy string the path of a file that holds it
---@return string
local function redirect_missing_files(source, copy)
  local lines, has_file = {}, true
  for line in source:gmatch "[^\n]*" do
    local path = line:match '^#line %d+ "(.*)"$'
    if path then
      local status = path:find "^/" and system.stat(path)
      has_file = status and status.type == "file" or false
    end
    local is_missing = not has_file and line:find "^#line "
    lines[#lines + 1] = is_missing and origin.directive(copy, #lines + 2) or line
  end
  return table.concat(lines, "\n")
end

---@param request cuda.Request
---@return string?
local function in_lua_file(request)
  local path, line = origin.find(request.source)
  if path and line and not path:find "%c" then
    return origin.place(request.source, system.real_path(path) or path, line)
  end
end

---@param request cuda.Request
---@return string?
local function in_other_file(request)
  local source = request.source
  local path = file_for(request, request.name, source)
  if path then
    return origin.place(
      request.options.generated and redirect_missing_files(source, path) or source,
      path,
      1
    )
  end
end

--- A directive changes __FILE__ too, and NVRTC lets nothing redefine that.
---@param request cuda.Request
---@return boolean
local function uses_file_macro(request)
  return table.concat(dependencies.texts_of(request), "\n"):find("__FILE__", 1, true) ~= nil
end

--- Sets the request's `positioned`, and gives its headers their directives too.
---@param request cuda.Request
function positions.apply(request)
  local is_for_tools = (request.options.lineinfo or request.options.debug)
    and not uses_file_macro(request)
  request.names_of_paths = {}
  request.positioned = not request.named and in_lua_file(request)
    or is_for_tools and in_other_file(request)
    or request.source
  if is_for_tools then
    local headers = {}
    for name, text in pairs(request.headers) do
      local path = file_for(request, name, text)
      headers[name] = path and origin.place(text, path, 1) or text
    end
    request.headers = headers
  end
end

return positions
