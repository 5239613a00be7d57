--- The reference as plain text for a terminal.
local reference = require "cuda.repl.reference"
local tables = require "cuda.support.tables"

local pages = {}

local WIDTH = 80

---@param text string
---@param first string the start of the first line
---@param indent string the start of the others
---@return string
local function wrap(text, first, indent)
  local lines, line, gap = {}, first, ""
  for word in text:gsub("`", ""):gmatch "%S+" do
    if gap ~= "" and #line + #gap + #word > WIDTH then
      lines[#lines + 1], line, gap = line, indent, ""
    end
    line, gap = line .. gap .. word, " "
  end
  lines[#lines + 1] = line
  return table.concat(lines, "\n")
end

---@param lines string[]
---@param title string
---@param items cuda.reference.Item[]
local function add_items(lines, title, items)
  lines[#lines + 1] = items[1] and "\n" .. title or nil
  for _, item in ipairs(items) do
    local label = item.name == "" and item.type or ("%s (%s)"):format(item.name, item.type)
    lines[#lines + 1] = wrap(label .. (item.text == "" and "" or ": " .. item.text), "  ", "      ")
  end
end

--- A function comes with the options that it takes, as looking those up is the usual reason to ask.
---@param lines string[]
---@param entry cuda.reference.Entry
local function add_options(lines, entry)
  local shown = {}
  for _, param in ipairs(tables.extended(entry.params, entry.other_params)) do
    for name in param.type:gmatch "cuda%.(%w+)" do
      local class = reference.by_name[name]
      if class and reference.is_options(class) and not shown[class] then
        add_items(lines, "Keys of cuda." .. name, class.fields)
        shown[class] = true
      end
    end
  end
end

---@param call string
---@param entry cuda.reference.Entry
---@return string # the call with the first sentence of its text
local function summary(call, entry)
  return wrap(call .. ": " .. (entry.text:match "^(.-%.) " or entry.text), "  ", "      ")
end

---@param section string
---@return cuda.reference.Entry[]
local function functions_in(section)
  local found = {}
  for _, entry in ipairs(reference.entries) do
    found[#found + 1] = entry.section == section and entry.kind == "function" and entry or nil
  end
  return found
end

---@param section string
---@return string
local function function_names(section)
  local names = tables.map(functions_in(section), function(entry)
    return entry.name
  end)
  return wrap(table.concat(names, ", "), "  ", "  ")
end

---@param entry cuda.reference.Entry
---@return string
function pages.of_entry(entry)
  local title = entry.name == "cuda" and "cuda" or "cuda." .. entry.name
  local lines = { entry.calls[1] and table.concat(entry.calls, "\n") or title }
  lines[2] = wrap(entry.text, "  ", "  ")
  lines[3] = entry.choices[1] and wrap(table.concat(entry.choices, " | "), "  ", "  ")
  add_items(lines, "Parameters", entry.params)
  add_options(lines, entry)
  add_items(lines, "Returns", entry.results)
  if entry.kind == "class" then
    local fields, methods = reference.members(entry)
    add_items(lines, "Fields", fields)
    lines[#lines + 1] = methods[1] and "\nMethods" or nil
    for _, method in ipairs(methods) do
      lines[#lines + 1] = summary(method.calls[1]:match ":(.*)", method)
    end
  end
  if reference.modules[entry.name] then
    lines[#lines + 1] = "\nFunctions\n" .. function_names(entry.section)
  end
  if entry.name == "testing" then
    lines[#lines + 1] = "\nAssertions\n" .. function_names "Assertions"
  end
  return table.concat(lines, "\n")
end

---@param name string such as "Array.shape"
---@param field cuda.reference.Item
---@return string
function pages.of_field(name, field)
  return ("%s (%s)\n%s"):format(name, field.type, wrap(field.text, "  ", "  "))
end

---@param section string
---@return string
function pages.of_section(section)
  local lines = { section }
  for i, entry in ipairs(functions_in(section)) do
    lines[i + 1] = summary(entry.calls[1], entry)
  end
  return table.concat(lines, "\n")
end

---@param version string
---@return string
function pages.overview(version)
  local lines = { "lua-cuda " .. version .. "\n" }
  for _, section in ipairs(reference.sections) do
    lines[#lines + 1] = section .. "\n" .. function_names(section)
  end
  lines[#lines + 1] = '\nFor more: cuda.help(cuda.kernel), cuda.help(an_object), cuda.help "slice",'
  lines[#lines + 1] = 'or a heading, as in cuda.help "Reductions"'
  return table.concat(lines, "\n")
end

return pages
