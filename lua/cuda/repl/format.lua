--- How objects print, and what `pairs` lists. Printing raises nothing but Ctrl-C.
local core = require "cuda.core"
local tables = require "cuda.support.tables"

local format = {}

-- An array longer than this shows only its edges, and reads only those.
local SHOWN_WHOLE, EDGE, MOST_VALUES = 12, 3, 216
local ECHO_SECONDS = 1

---@param list any[]
---@return string
function format.list(list)
  return "{" .. table.concat(list, ", ") .. "}"
end

---@param count integer
---@return string
function format.bytes(count)
  local units, size, unit = { "bytes", "KiB", "MiB", "GiB", "TiB" }, count, 1
  while size >= 1024 and unit < #units do
    size, unit = size / 1024, unit + 1
  end
  return (unit == 1 and "%d %s" or "%.1f %s"):format(size, units[unit])
end

---@param count integer
---@param noun string
---@return string
function format.count(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

--- An error's text without the file and line before it.
---@param problem any
---@return string
function format.cause(problem)
  return (tostring(problem):gsub("^[^\n]-:%d+: ", ""))
end

---@param value number|boolean
---@param dtype string
---@return string
function format.element(value, dtype)
  if core.dtypes[dtype].category == "unsigned" and value < 0 then
    local tens = (value >> 1) // 5
    return ("%d%d"):format(tens, value - 10 * tens)
  elseif math.type(value) ~= "float" then
    return tostring(value)
  elseif value ~= value then
    return "nan"
  end
  local text = ("%." .. core.dtypes[dtype].printed_digits .. "g"):format(value)
  return (text:gsub(",", ".")) -- a decimal comma could not be told from the commas between values
end

---@param value any
---@param depth integer
---@return string
local function plain(value, depth)
  if type(value) ~= "table" or depth > 3 then
    return type(value) == "string" and ("%q"):format(value) or tostring(value)
  end
  local items, named = {}, {}
  for key, item in pairs(value) do
    if math.type(key) == "integer" and key >= 1 and key <= #value then
      items[key] = plain(item, depth + 1)
    else
      named[#named + 1] = ("%s = %s"):format(key, plain(item, depth + 1))
    end
  end
  table.sort(named)
  local text = format.list(tables.extend(items, named))
  return depth == 1 and #text > 80 and "{\n  " .. table.concat(items, ",\n  ") .. "\n}" or text
end

local Printable = {
  __tostring = function(self)
    local ok, text = pcall(plain, self, 1)
    return ok and text or ("table: %p"):format(self)
  end,
}

--- Makes a plain table print its contents.
---@generic T: table
---@param value T
---@return T
function format.printable(value)
  return setmetatable(value, Printable)
end

---@param size integer[]
---@param noun string
---@return string
local function level(size, noun)
  if size[2] == 1 and size[3] == 1 then
    return format.count(size[1], noun)
  end
  return ("(%s) %ss"):format(table.concat(size, ", ", 1, size[3] == 1 and 2 or 3), noun)
end

--- Like pcall, but lets Ctrl-C through, or a loop that prints could not be stopped.
---@param action function
---@param ... any
---@return boolean ok
---@return any result
local function attempt(action, ...)
  local ok, result = pcall(action, ...)
  if not ok and tostring(result):find("interrupted!", 1, true) then
    error("interrupted!", 0)
  end
  return ok, result
end

--- The stand-alone interpreter echoes a result with no Lua code below it, and with no handler for
--- Ctrl-C, which would therefore end the process.
---@return boolean
local function is_echo()
  local own_source = debug.getinfo(1, "S").source
  for depth = 2, math.maxinteger do
    local frame = debug.getinfo(depth, "S")
    if not frame then
      break
    elseif frame.what ~= "C" and frame.source ~= own_source then
      return false
    end
  end
  return select(2, coroutine.running())
end

---@param array cuda.Array
---@return string
local function values_of(array)
  if is_echo() and not core.await_writers(array, ECHO_SECONDS) then
    return "the GPU is still writing it; print() waits for the values"
  end
  local shape, dtype, left = array.shape, array.dtype, MOST_VALUES
  local function part(axis, offset)
    if axis > #shape then
      left = left - 1
      return format.element(array[offset + 1], dtype)
    end
    local items, extent, index = {}, shape[axis], 0
    local cut = extent > (axis == #shape and SHOWN_WHOLE or 2 * EDGE)
    while index < extent do
      if left <= 0 or cut and index == EDGE and items[#items] ~= "..." then
        items[#items + 1] = "..."
        index = left <= 0 and extent or extent - EDGE
      else
        items[#items + 1] = part(axis + 1, offset * extent + index)
        index = index + 1
      end
    end
    return "{" .. table.concat(items, axis == #shape and ", " or ",\n" .. (" "):rep(axis)) .. "}"
  end
  return #array == 0 and "{}" or part(1, 0)
end

---@type table<string, fun(object: any): string>
local describe = {}

function describe.Device(device)
  return ("Device %d: %s, %s, %s"):format(
    device.ordinal,
    device.name,
    device.arch,
    format.bytes(device.total_memory)
  )
end

function describe.LaunchConfig(config)
  local text = ("%s x %s"):format(
    level(config.cluster or config.grid, "block"),
    level(config.block, "thread")
  )
  if config.cluster then
    text = ("%s x %s = %s"):format(
      level(config.grid, "cluster"),
      text,
      level(config.grid_blocks, "block")
    )
  end
  local notes = { text }
  notes[#notes + 1] = config.shmem_size > 0 and format.bytes(config.shmem_size) .. " shared" or nil
  notes[#notes + 1] = config.is_cooperative and "cooperative" or nil
  notes[#notes + 1] = config.programmatic_stream_serialization and "programmatic" or nil
  notes[#notes + 1] = config.cluster_scheduling_policy ~= "default"
      and config.cluster_scheduling_policy
    or nil
  return "LaunchConfig: " .. table.concat(notes, ", ")
end

function describe.Program(program)
  local built = core.program_record(program).image
  local names = built and built.kernels and table.concat(program:kernels(), ", ") or ""
  return ("Program %s: %s%s"):format(
    program.name,
    built and built.target or "to be linked",
    names ~= "" and ", with " .. names or ""
  )
end

function describe.Kernel(kernel)
  local types = {}
  for i, param in ipairs(kernel.params) do
    types[i] = param.type
  end
  return ("Kernel: %s(%s)"):format(kernel.name, table.concat(types, ", "))
end

function describe.Array(array)
  local heading = ("%s array %s[%s]"):format(
    array.kind,
    array.dtype,
    table.concat(array.shape, ", ")
  )
  local ok, values = attempt(values_of, array)
  if not ok then
    return ("%s (values unavailable: %s)"):format(heading, format.cause(values))
  end
  return heading .. (values:find "\n" and ":\n" or ": ") .. values
end

function describe.Stream(stream)
  return ("Stream %p on device %d"):format(stream.handle, stream.device.ordinal)
end

function describe.Event(event)
  return ("Event on device %d%s"):format(
    event.device.ordinal,
    event.timing and "" or ", without timing"
  )
end

function describe.Graph(graph)
  return ("Graph of %s on device %d"):format(
    format.count(graph.operations, "operation"),
    graph.device.ordinal
  )
end

function describe.Struct(struct)
  return "Struct of " .. format.count(struct.size, "byte")
end

---@param object any
---@param name string
---@return string
local function describe_by_fields(object, name)
  local fields = tables.merge({}, object)
  if fields.closed then
    return name .. " (closed)"
  end
  fields.closed = nil
  return next(fields) and name .. " " .. plain(fields, 2) or name
end

for name, class in pairs(core.classes) do
  function class.metatable.__tostring(object)
    local ok, text = attempt(describe[name] or describe_by_fields, object, name)
    return ok and text
      or ("%s (%s)"):format(name, tostring(text):find "closed" and "closed" or "unavailable")
  end
  class.metatable.__pairs = tables.field_pairs(class.fields)
end

function core.classes.Array.metatable.__pairs(array)
  return ipairs(array)
end

core.shape_metatable.__tostring = format.list
core.size_metatable.__tostring = format.list

return format
