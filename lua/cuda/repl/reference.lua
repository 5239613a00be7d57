--- Reads the API's reference out of its type declarations in meta/.
---
--- There, `--# Title` starts a section and a blank line ends a declaration. Each annotation is one
--- line, with its description after ` # `.
local home = require "cuda.support.home"
local tables = require "cuda.support.tables"

local reference = {}

--- A parameter, a result or a field.
---@class cuda.reference.Item
---@field name string
---@field type string
---@field text string
---@field optional boolean?

---@class cuda.reference.Entry
---@field kind "function"|"class"|"alias"
---@field name string "cuda.link", "gpu.sync" or "Array:get" for a function; "Array" for a type
---@field section string
---@field text string
---@field calls string[] each way to call a function
---@field other_params cuda.reference.Item[] those of every way but the first
---@field params cuda.reference.Item[]
---@field results cuda.reference.Item[]
---@field fields cuda.reference.Item[]
---@field choices string[] what an alias stands for
---@field parent string?

---@param annotation string such as "last? integer # Default: the end."
---@return cuda.reference.Item
local function named_item(annotation)
  local name, mark, type, text = (annotation .. " # "):match "^([^%s?]+)(%??) (.-) # (.-) ?#? ?$"
  return { name = name, optional = mark == "?", type = type, text = text }
end

---@param annotation string such as "integer free # In bytes."
---@return cuda.reference.Item
local function result_item(annotation)
  local type, name, text = (annotation .. " # "):match "^(%S+) ?([%w_.]*) # (.-) ?#? ?$"
  return { name = name, type = type, text = text }
end

--- "f(a [, b])"
---@param name string
---@param params cuda.reference.Item[]
---@return string
local function call_text(name, params)
  local text = ""
  for i, param in ipairs(params) do
    local forms = param.optional and { "[%s]", " [, %s]" } or { "%s", ", %s" }
    text = text .. forms[math.min(i, 2)]:format(param.name)
  end
  return ("%s(%s)"):format(name, text)
end

---@param overload string such as "fun(source: string): cuda.Program"
---@return cuda.reference.Item[] params
---@return cuda.reference.Item[] results
local function read_overload(overload)
  local params, result = {}, overload:match "%): (.*)$"
  for name, mark, type in overload:gmatch "([%w_.]+)(%??): ([^,)]+)" do
    params[#params + 1] = named_item(("%s%s %s"):format(name, mark, type))
  end
  return params, { result and result_item(result) }
end

---@param block string
---@param tag string
---@param read fun(annotation: string): any
---@return any[]
local function annotations(block, tag, read)
  local found = {}
  for annotation in block:gmatch("\n%-%-%-" .. tag .. " ([^\n]*)") do
    found[#found + 1] = read(annotation)
  end
  return found
end

---@param block string
---@param section string
---@return cuda.reference.Entry?
local function read_entry(block, section)
  local function_name = block:match "\nfunction ([%w_.:]+)"
  local constructor = block:match "\n(cuda%.[%w_]+) = {}"
  local kind, type_name, rest = block:match "\n%-%-%-@(%a+) (cuda[%w_.]*)([^\n]*)"
  if not (function_name or kind == "class" or kind == "alias") then
    return nil
  end
  local name, overloads = function_name or constructor, annotations(block, "@overload", tostring)
  ---@type cuda.reference.Entry
  local entry = {
    kind = name and "function" or kind,
    name = name or type_name:gsub("^cuda%.", ""),
    section = section,
    text = table.concat(annotations(block, "", tostring), " "),
    calls = {},
    other_params = {},
    params = annotations(block, "@param", named_item),
    results = annotations(block, "@return", result_item),
    fields = annotations(block, "@field", function(annotation)
      return not annotation:find "^%[" and named_item(annotation) or nil
    end),
    choices = kind == "alias" and rest ~= "" and { rest:sub(2) }
      or annotations(block, "|", tostring),
    parent = kind == "class" and rest:match "^: cuda%.(%w+)" or nil,
  }
  if constructor then
    entry.params, entry.results = read_overload(table.remove(overloads))
  end
  if name then
    entry.calls[1] = call_text(name, entry.params)
    for i, overload in ipairs(overloads) do
      local params = read_overload(overload)
      entry.calls[i + 1] = call_text(name, params)
      tables.extend(entry.other_params, params)
    end
  end
  return entry
end

--- Every declaration, in the files' order.
---@type cuda.reference.Entry[]
reference.entries = {}

--- The titles, in the same order.
---@type string[]
reference.sections = {}

---@type table<string, cuda.reference.Entry>
reference.by_name = {}

--- The tables of functions besides `cuda` itself, each with the module that gives it.
reference.modules = { gpu = "cuda.gpu", luv = "cuda.luv", testing = "cuda.testing" }

local FILES = [[
  cuda kernels arrays managed math elementwise reductions scans sorting indexing manipulation creation libraries
  fusion textures files pictures streams tuning profiling event_loops sharing collectives gpu testing
]]

for name in FILES:gmatch "%S+" do
  local file <close> = assert(io.open(("%s/meta/%s.lua"):format(home.folder, name)))
  for block in (file:read "a" .. "\n"):gmatch "(.-)\n\n" do
    reference.sections[#reference.sections + 1] = block:match "^%-%-# (.*)"
    local entry = read_entry("\n" .. block, reference.sections[#reference.sections])
    if entry then
      reference.entries[#reference.entries + 1], reference.by_name[entry.name] = entry, entry
    end
  end
end

local OTHER_OPTIONS = { Needs = true, Sweep = true, Tolerance = true }

--- Whether a type is a table that the caller writes, rather than one that a function gives.
---@param entry cuda.reference.Entry
---@return boolean
function reference.is_options(entry)
  return entry.name:find "Options$" ~= nil or OTHER_OPTIONS[entry.name] ~= nil
end

--- A class's fields and methods, followed by those that it inherits.
---@param class cuda.reference.Entry
---@return cuda.reference.Item[] fields
---@return cuda.reference.Entry[] methods
function reference.members(class)
  local fields, methods = {}, {}
  for _, owner in ipairs { class, reference.by_name[class.parent] } do
    tables.extend(fields, owner.fields)
    for _, entry in ipairs(reference.entries) do
      methods[#methods + 1] = entry.name:match "^(%w+):" == owner.name and entry or nil
    end
  end
  return fields, methods
end

return reference
