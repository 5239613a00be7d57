--- The options of the functions that make arrays from nothing.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"

local options = {}

local CONSTRUCTORS = {
  host = core.host_array,
  pinned = core.pinned_array,
  device = core.device_array,
  managed = core.managed_array,
}

options.check_kind = check.name(CONSTRUCTORS, "kind")

---@param kind cuda.MemoryKind? by default the device
---@param dtype cuda.Dtype
---@param shape integer|integer[]
---@param zeroed boolean
---@return cuda.Array
function options.new_array(kind, dtype, shape, zeroed)
  if kind ~= "host" then
    local _, problem, driver_version = core.driver()
    if not driver_version then
      errors.raise_as("other", '%s (the option { kind = "host" } needs no GPU)', problem)
    end
  end
  return CONSTRUCTORS[kind or "device"](dtype, { shape = shape, zeroed = zeroed })
end

--- Takes the options off the end of a call's arguments.
---@param name string
---@param schema table<string, cuda.Check>
---@param most integer of arguments before the options
---@param ... any
---@return table<string, any> options
---@return any ... the other arguments
function options.split(name, schema, most, ...)
  local count, given = select("#", ...), nil
  while count > 0 and select(count, ...) == nil do
    count = count - 1
  end
  if count > 0 and type((select(count, ...))) == "table" then
    given, count = select(count, ...), count - 1
  end
  if count > most then
    check.no_more(name, select(most + 2, ...))
    errors.expected(name, "a table of options", (select(most + 1, ...)))
  end
  return check.options(given, name, schema), table.unpack({ ... }, 1, count)
end

return options
