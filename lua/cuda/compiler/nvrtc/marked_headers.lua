--- NVRTC cannot read a header that starts with a byte-order mark, as Windows editors save them.
--- Such a header is given to it again from memory, where headers are found by their spelling.
local files = require "cuda.support.files"
local origin = require "cuda.compiler.origin"

local MARK = "\xef\xbb\xbf"

---@param path string
---@param spelling string
---@return boolean
local function is_spelled(path, spelling)
  return path == spelling or path:sub(-#spelling - 1) == "/" .. spelling
end

--- A header in memory has no folder, so its neighbours get their full names.
---@param path string
---@param text string
---@return string
local function relocated(path, text)
  text = text:sub(#MARK + 1):gsub('(#%s*include%s*")([^"\n]+)"', function(directive, name)
    local neighbour = files.parent(path) .. "/" .. name
    return files.read(neighbour) and directive .. neighbour .. '"'
  end)
  return origin.place(text, path, 1)
end

--- Adds stand-ins to `headers` for the marked files among `paths`.
---@param source string
---@param headers table<string, string>
---@param paths table<string, true> the headers read so far
---@return boolean added
return function(source, headers, paths)
  local texts, marked, added = { source }, {}, false
  for path in pairs(paths) do
    local text, name = files.read(path) or "", "marked" .. path:gsub("%W", "_")
    if text:sub(1, #MARK) == MARK then
      marked[path], headers[name] = name, relocated(path, text)
    end
    texts[#texts + 1] = text
  end
  for _, text in pairs(headers) do
    texts[#texts + 1] = text
  end
  for spelling in
    table.concat(next(marked) and texts or {}, "\n"):gmatch '#%s*include%s*["<]([^">\n]+)'
  do
    local meant = {}
    for path in pairs(paths) do
      meant[#meant + 1] = is_spelled(path, spelling) and path or nil
    end
    -- One spelling for two files cannot be told apart, and stays an error.
    if #meant == 1 and marked[meant[1]] and not headers[spelling] then
      headers[spelling], added = ("#include <%s>\n"):format(marked[meant[1]]), true
    end
  end
  return added
end
