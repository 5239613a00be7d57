-- Calls each function of the reference as it is declared, and then with each slip that a newcomer makes.
-- That leaves all kinds of objects behind, so it is done in a process of its own.
local cuda = require "cuda"
local reference = require "cuda.repl.reference"
local support = require "spec.support"

local slips = {}

-- These need a kernel, busted, a loop or a consumer of tensors around them.
local LEFT_OUT =
  { "^gpu%.", "^assert%.", "^testing%.it$", "^testing%.requires$", "^luv%.", "dlpack$" }

local function position_of(entry, name)
  for position, param in ipairs(entry.params) do
    if param.name == name then
      return position + (entry.name:find ":" and 1 or 0), param
    end
  end
end

local function options_of(entry)
  return position_of(entry, entry.name == "testing.meets" and "needs" or "options")
end

-- Each changes a call's arguments, and gives false if the function leaves no room for that slip.
local EDITS = {
  none = function() end,
  extra = function(arguments, entry)
    table.insert(arguments, "extra")
    return not position_of(entry, "...")
  end,
  dot = function(arguments, entry)
    return entry.name:find ":" ~= nil and table.remove(arguments, 1)
  end,
  closed = function(arguments)
    local first = arguments[1]
    return type(first) == "userdata" and pcall(function()
      first:close()
    end)
  end,
  option = function(arguments, entry, key)
    local position = options_of(entry)
    if position then
      arguments[position] = { [key] = coroutine.running() } -- no option takes a thread
    end
    return position ~= nil
  end,
}

-- Gives "" if the call works, or else the kind of its error and the message.
local function outcome(entry, folder, edit, key)
  local action, arguments = require "spec.support.slips.examples"(entry, folder)
  if EDITS[edit](arguments, entry, key) ~= false then
    local ok, problem = pcall(action, table.unpack(arguments))
    return ok and "" or ("%s: %s"):format(cuda.error_kind(problem), problem)
  end
end

local function is_tried(entry)
  for _, pattern in ipairs(LEFT_OUT) do
    if entry.name:find(pattern) then
      return false
    end
  end
  return entry.kind == "function"
end

function slips.write_outcomes(path)
  local folder <close> = support.folder()
  local file <close> = assert(io.open(path, "w"))
  local function try(entry, edit, key)
    local result = outcome(entry, folder, edit, key)
    if result then
      file:write(
        ("{ name = %q, slip = %q, key = %q, outcome = %q },\n"):format(
          entry.name,
          edit,
          key,
          result
        )
      )
    end
    return result or ""
  end
  for _, entry in ipairs(reference.entries) do
    if is_tried(entry) then
      for _, edit in ipairs { "none", "extra", "dot", "closed" } do
        try(entry, edit)
      end
      local valid = try(entry, "option", "misspelt"):match "%(valid: (.*)%)" or ""
      for key in valid:gmatch "[%w_]+" do
        try(entry, "option", key)
      end
    end
  end
end

-- A list of { name, slip, key, outcome }. The slip "option" is tried with the key "misspelt", and then
-- with a wrong value for each key that the error calls valid.
slips.outcomes = support.once(function()
  local folder <close> = support.folder()
  local path = folder.path .. "/outcomes"
  support.run(('require("spec.support.slips").write_outcomes(%q)'):format(path))
  return assert(load(("return { %s }"):format(require("cuda.support.files").read(path))))()
end)

-- The declared type of a function's options.
function slips.options_type(name)
  return select(2, options_of(reference.by_name[name])).type
end

return slips
