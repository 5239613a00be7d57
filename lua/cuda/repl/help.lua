--- cuda.help, which finds the part of the reference that a name or a value stands for.
local core = require "cuda.core"
local cuda = require "cuda"
local errors = require "cuda.support.errors"
local pages = require "cuda.repl.pages"
local reference = require "cuda.repl.reference"
local tables = require "cuda.support.tables"

---@param name string such as "cuda.Array:slice"
---@return string # such as "Array.slice"
local function key_of(name)
  return (name:gsub("^cuda%.", ""):gsub(":", "."))
end

--- The pages under each name that one might ask by: "Array.slice" and "slice".
---@type table<string, string[]>
local index = {}

---@type table<string, string[]>
local by_last_part = {}

---@param name string
---@param text string
---@param inherited boolean? leaves the last part to the class that declares it
local function file_under(name, text, inherited)
  local key = key_of(name)
  local last = not inherited and key:match "%.([%w_]+)$"
  index[key] = tables.extend(index[key] or {}, { text })
  if last then
    by_last_part[last] = tables.extend(by_last_part[last] or {}, { text })
  end
end

for _, entry in ipairs(reference.entries) do
  file_under(entry.name, pages.of_entry(entry))
  for i, field in ipairs((reference.members(entry))) do
    local name = entry.name .. "." .. field.name
    file_under(name, pages.of_field(name, field), i > #entry.fields)
  end
  local parent = reference.by_name[entry.parent]
  for _, method in ipairs(parent and select(2, reference.members(parent)) or {}) do
    file_under(entry.name .. method.name:match ":.*", pages.of_entry(method), true)
  end
end

for _, section in ipairs(reference.sections) do
  file_under(section, pages.of_section(section))
end

-- These come last, so that "range" gives cuda.range before the options of that name.
for last, texts in pairs(by_last_part) do
  index[last] = tables.extend(index[last] or {}, texts)
end

--- In "a:sum", as the docs write it, `a` stands for any object.
---@param name string
---@return string
local function text_for_name(name)
  local key = key_of(name)
  local found = index[key] or by_last_part[name:match "^%l+:([%w_]+)$"]
  if not found then
    errors.raise("help: nothing is named '%s'%s", name, core.suggest(key, index, "cuda"))
  end
  return table.concat(found, "\n\n")
end

--- The module's members, and those of the other modules that the program has loaded.
---@return table<string, any>
local function named_values()
  local values = tables.merge({}, cuda)
  for name, module in pairs(reference.modules) do
    values[name] = package.loaded[module]
  end
  return values
end

---@param value any
---@return string? name
local function name_of(value)
  for name, member in pairs(named_values()) do
    if rawequal(member, value) then
      return name
    end
    for variant, each in pairs(type(member) == "table" and member or {}) do
      if rawequal(each, value) then
        return name .. "." .. variant
      end
    end
  end
  for class_name, class in pairs(core.classes) do
    for name, method in pairs(class.methods) do
      if rawequal(method, value) then
        return class_name .. "." .. name
      end
    end
  end
end

--- Whether a table has every field that a type requires, and no name that the type lacks.
---@param result table
---@param entry cuda.reference.Entry
---@return boolean
local function has_fields_of(result, entry)
  local declared, requires_some = {}, false
  for _, field in ipairs(entry.fields) do
    if not field.optional and rawget(result, field.name) == nil then
      return false
    end
    declared[field.name], requires_some = true, requires_some or not field.optional
  end
  for key in next, result do
    if type(key) == "string" and not declared[key] then
      return false
    end
  end
  return requires_some
end

--- Results such as a Timing are plain tables, which only their fields tell apart.
---@param value any
---@return cuda.reference.Entry?
local function type_of_result(value)
  for _, entry in ipairs(type(value) == "table" and reference.entries or {}) do
    local is_plain = not (core.classes[entry.name] or reference.is_options(entry))
    if is_plain and has_fields_of(value, entry) then
      return entry
    end
  end
end

---@param value any
---@return string
local function text_for_value(value)
  local name = name_of(value)
  if name then
    local entry = reference.by_name["cuda." .. name] or reference.by_name[name]
    return entry and pages.of_entry(entry) or index[name][1]
  end
  local entry = reference.by_name[core.class_of(value)]
    or type_of_result(value)
    or errors.expected("help", "a function or an object of this module, or a name", value)
  return pages.of_entry(entry)
end

---@param subject any
return function(subject)
  if subject == nil or rawequal(subject, cuda) then
    print(pages.overview(cuda._VERSION))
  elseif type(subject) == "string" then
    print(text_for_name(subject))
  else
    print(text_for_value(subject))
  end
end
