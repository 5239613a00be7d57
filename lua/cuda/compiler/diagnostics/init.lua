--- Makes the compiler's log point at the user's own lines, and explains why a compile failed.
local errors = require "cuda.support.errors"
local hints = require "cuda.compiler.diagnostics.hints"
local messages = require "cuda.compiler.diagnostics.messages"
local origin = require "cuda.compiler.origin"
local probe = require "cuda.compiler.probe"
local toolkit = require "cuda.compiler.toolkit"

local diagnostics = {}

--- Each search for one line of a source reads the Lua files on the stack, and a log can be very long.
local MOST_SEARCHES = 50

--- Drops the messages about what we added to the source; a blank line ends each message.
---@param log string
---@return string
local function without_our_messages(log)
  local kept = {}
  for message in (log .. "\n\n"):gmatch "(.-)\n\n" do
    -- libcu++ defines some standard macros too, to the same values in other words.
    local names_ours = message:find(probe.MARK, 1, true)
      or message:find(toolkit.own_headers .. "/std/", 1, true)
        and message:find "redefinition of macro"
    local is_ours = names_ours and not message:find ": error"
    if
      message:find "%S"
      and not is_ours
      and not message:find "^Remark: The warnings can be suppressed"
    then
      kept[#kept + 1] = message
    end
  end
  return table.concat(kept, "\n\n")
end

---@param source string
---@param number integer
---@return string
local function line_of(source, number)
  for line in source:gmatch "[^\n]*" do
    number = number - 1
    if number == 0 then
      return line
    end
  end
  return ""
end

--- Messages use the names that the user gave, and not those of the copies that tools read.
---@param request cuda.Request
---@param log string?
---@return string
local function with_given_names(request, log)
  log = log or ""
  for path, name in pairs(request.names_of_paths or {}) do
    log = log:gsub(path:gsub("%p", "%%%0"), { [path] = name })
  end
  return log
end

--- The log, with `kernel.cu(3)` turned into `script.lua:42` where the source stands in a Lua file.
---@param request cuda.Request
---@param log string?
---@return string
function diagnostics.present(request, log)
  log = without_our_messages(with_given_names(request, log))
  if request.named or log == "" then
    return log
  end
  local searches, path, first = 0, origin.find(request.source)
  log = log:gsub("%f[^%s\0]" .. request.name:gsub("%p", "%%%0") .. "%((%d+)%)", function(digits)
    local number = math.tointeger(digits) or 0
    if path then
      return ("%s:%d"):format(path, first + number - 1)
    elseif searches == MOST_SEARCHES then
      return nil
    end
    searches = searches + 1
    -- A source that was pieced together can still have this line in one piece.
    local holder, line = origin.find(line_of(request.source, number), true)
    return holder and ("%s:%d"):format(holder, line)
  end)
  return (log:gsub("%.lua%((%d+)%)", ".lua:%1"))
end

---@param request cuda.Request
---@param failure string
---@param log string?
---@return any # never returns
function diagnostics.raise(request, failure, log)
  local advice =
    table.concat(hints.for_failure(request, failure, with_given_names(request, log)), "\n")
  return errors.raise_as(
    "compile",
    "cannot compile %s (%s)%s\n%s",
    request.named and request.name or "the CUDA source",
    failure,
    advice ~= "" and ": " .. advice or ":",
    messages.shorten(diagnostics.present(request, log))
  )
end

return diagnostics
