--- Raising errors at the caller's line, from any depth of the module.
local core = require "cuda.core"
local home = require "cuda.support.home"

local errors = {}

core.set_module_folder(home.prefix)

---@param kind cuda.ErrorKind|"other" "other" is for an error that has no kind
---@param format string
---@param ... any
---@return any # never returns
function errors.raise_as(kind, format, ...)
  core.raise(format:format(...), kind)
end

--- Most errors are the caller's, and of the kind "argument".
---@param format string
---@param ... any
---@return any # never returns
function errors.raise(format, ...)
  core.raise(format:format(...))
end

---@param what string
---@param expected string
---@param value any
---@return any # never returns
function errors.expected(what, expected, value)
  errors.raise("%s: expected %s, got %s", what, expected, core.describe(value))
end

--- Whether the error being handled comes from a debug hook, which is how the stand-alone
--- interpreter answers Ctrl-C, and how a host stops a script.
---@return boolean
local function raised_by_hook()
  for level = 2, math.maxinteger do
    local frame = debug.getinfo(level, "fn")
    if not frame or frame.func == xpcall then
      break
    elseif frame.namewhat == "hook" then
      return true
    end
  end
  return false
end

local last_interruption

--- For a message handler: whether the error is Ctrl-C, which `attempt` may have let through.
---@param problem any
---@return boolean
function errors.is_interruption(problem)
  return raised_by_hook()
    or core.error_kind(problem) == "interrupted"
    or problem ~= nil and rawequal(problem, last_interruption)
end

---@param problem any
---@return any problem
local function note_interruption(problem)
  if errors.is_interruption(problem) then
    last_interruption = problem
  end
  return problem
end

--- Like pcall, but lets Ctrl-C through, or a loop around the call could not be stopped.
---@param action function
---@param ... any
---@return boolean ok
---@return any result
function errors.attempt(action, ...)
  local ok, result = xpcall(action, note_interruption, ...)
  if not ok and rawequal(result, last_interruption) then
    error(result, 0)
  end
  return ok, result
end

--- A metatable's `__index` that refuses every key, and says which of `names` may be meant.
---@param owner string
---@param names table<string, any>
---@return fun(self: any, key: any)
function errors.unknown_member(owner, names)
  return function(_, key)
    key = tostring(key)
    errors.raise("%s has no field '%s'%s", owner, key, core.suggest(key, names, owner))
  end
end

return errors
