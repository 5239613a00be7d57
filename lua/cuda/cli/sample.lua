--- lua-cuda sample [NAME [OPTIONS]]
local core = require "cuda.core"
local files = require "cuda.support.files"
local home = require "cuda.support.home"
local sample = require "cuda.sample"
local tables = require "cuda.support.tables"

local HELP = { ["--help"] = true, ["-h"] = true }

---@return table<string, string> modules by the sample's name
local function find_samples()
  local modules = {}
  for _, pattern in ipairs { "samples/*.lua", "samples/*/init.lua" } do
    for _, path in ipairs(files.matching(home.folder, pattern)) do
      local name = path:match ".*/samples/([^/.]*)"
      modules[name] = "cuda.samples." .. name
    end
  end
  return modules
end

---@param name string
---@param found cuda.Sample
local function describe(name, found)
  print(("%-26s%s"):format(name, found.summary))
  local options = {}
  for i, option in ipairs(tables.sorted_keys(found.options or {})) do
    local default = found.options[option]
    local value = type(default) == "table" and table.concat(default, ",") or default
    if value == "" then -- text that has no default
      options[i] = ("[--%s %s]"):format(option, option:upper())
    else
      options[i] = value and ("--%s %s"):format(option, value) or ("[--%s]"):format(option)
    end
  end
  if options[1] then
    print(("%26s%s"):format("", table.concat(options, "  ")))
  end
end

---@param arguments string[]
return function(arguments)
  local modules, name = find_samples(), table.remove(arguments, 1)
  if not name or HELP[name] then
    for _, each in ipairs(tables.sorted_keys(modules)) do
      describe(each, require(modules[each]))
    end
    print(("\nTheir sources are in %s/samples"):format(home.folder))
  elseif not modules[name] then
    error(("no sample named '%s'%s"):format(name, core.suggest(name, modules)), 0)
  elseif HELP[arguments[1]] then
    describe(name, require(modules[name]))
  else
    local found = require(modules[name])
    found.run(sample.parse_options(found, arguments))
  end
end
