-- usage: lua5.4 .ci/reference.lua >docs/reference.md
package.path = "lua/?.lua;" .. package.path
local reference = require "cuda.repl.reference"

local function code(text)
  return text == "" and "" or "`" .. text:gsub("|", "\\|") .. "`"
end

local function write_table(heading, items)
  if items[1] then
    io.write(("\n| %s | Type | |\n|---|---|---|\n"):format(heading))
  end
  for _, item in ipairs(items) do
    local name = item.name .. (item.optional and "?" or "")
    io.write(("| %s | %s | %s |\n"):format(code(name), code(item.type), item.text))
  end
end

-- "`name: type` (text)", for a sentence.
local function inline(item)
  local name = item.name == "" and "" or item.name .. (item.optional and "?: " or ": ")
  local text = item.text:gsub("^%u%l", string.lower):gsub("^A ", "a "):gsub("%.$", "")
  return ("`%s%s`%s"):format(name, item.type, text == "" and "" or " (" .. text .. ")")
end

local function sentence(verb, items)
  local parts = {}
  for i, item in ipairs(items) do
    parts[i] = inline(item)
  end
  local last = table.remove(parts)
  local others = parts[1] and table.concat(parts, ", ") .. " and " or ""
  return last and ("%s %s%s."):format(verb, others, last)
end

local function is_described(items)
  for _, item in ipairs(items) do
    if item.text ~= "" then
      return true
    end
  end
end

-- Parameters get a table only if there is something to say about one.
local function write_signature(entry)
  local sentences = {}
  if is_described(entry.params) then
    write_table("Parameter", entry.params)
  else
    sentences[1] = sentence("Takes", entry.params)
  end
  sentences[#sentences + 1] = sentence("Returns", entry.results)
  if sentences[1] then
    io.write("\n", table.concat(sentences, " "), "\n")
  end
end

local function write_entry(entry)
  local title = entry.calls[1] and "`" .. table.concat(entry.calls, "`, `") .. "`" or entry.name
  io.write("\n### ", title, "\n\n", entry.text, "\n")
  if entry.parent then
    io.write(("It is a [%s](#%s).\n"):format(entry.parent, entry.parent:lower()))
  end
  if entry.choices[1] then
    io.write("\n`", table.concat(entry.choices, "`, `"), "`\n")
  end
  write_signature(entry)
  write_table(reference.is_options(entry) and "Option" or "Field", entry.fields)
end

io.write [[
# Reference

<!-- Made from lua/cuda/meta by: lua5.4 .ci/reference.lua >docs/reference.md -->

Everything in the modules `cuda`, `cuda.luv` and `cuda.testing`. A `?` marks what may be left out or nil.
`cuda.help` prints the same text, and an editor shows it once the rock's `cuda` folder is in
lua-language-server's `workspace.library`.

]]

for _, section in ipairs(reference.sections) do
  io.write(("- [%s](#%s)\n"):format(section, (section:lower():gsub(",", ""):gsub(" ", "-"))))
end
local section
for _, entry in ipairs(reference.entries) do
  if entry.section ~= section then
    section = entry.section
    io.write("\n## ", section, "\n")
  end
  write_entry(entry)
end
