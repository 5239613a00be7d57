--- What the samples share: their options, waiving, and checking.
local core = require "cuda.core"
local cuda = require "cuda"
local tables = require "cuda.support.tables"

---@class cuda.Sample
---@field summary string
---@field options table<string, integer|integer[]|string|false>? each `--name` with its default
---@field simulator_defaults table<string, any>? smaller ones, for when `--simulate` is given
---@field run fun(options: table)

local sample = {}

--- Raised as a table, so that a sample's own verdict is told from a fault.
---@param status integer
---@param format string
---@param ... any
local function stop(status, format, ...)
  error({ status = status, message = format:format(...) }, 0)
end

--- Ends the sample with exit status 2: this machine cannot run it.
---@param format string
---@param ... any
function sample.waive(format, ...)
  stop(2, "waived: " .. format, ...)
end

---@param holds any
---@param format string
---@param ... any
function sample.verify(holds, format, ...)
  if not holds then
    stop(1, "wrong result: " .. format, ...)
  end
end

--- Ends the sample, naming the elements that differ, unless the shapes and the values are the same.
---@param expected cuda.Array|table
---@param actual cuda.Array
---@param what string
function sample.verify_equal(expected, actual, what)
  local fault = require("cuda.testing.comparison").array_equal(expected, actual)
  sample.verify(not fault, "%s: %s", what, fault)
end

---@param capability integer[]? the least compute capability that will do
---@return cuda.Device
function sample.device(capability)
  local available, reason = cuda.available()
  if not available then
    sample.waive("%s", reason)
  end
  local device = cuda.Device()
  if capability and device.compute_capability < capability then
    sample.waive(
      "this sample needs compute capability %d.%d, and %s has %s",
      capability[1],
      capability[2],
      device.name,
      device.compute_capability
    )
  end
  return device
end

--- Where a kernel in Lua is to run, as in "on NVIDIA H100". Only `--simulate` picks the simulator.
---@param options table
---@param capability integer[]? the least compute capability that will do
---@return string
function sample.place(options, capability)
  if options.simulate then
    return "in the simulator, not on a GPU"
  end
  local available, reason = cuda.available()
  if not available then
    sample.waive("%s\nAdd --simulate to run this sample in the simulator.", reason)
  end
  return "on " .. sample.device(capability).name
end

--- Waives unless there is a toolkit, with `header` if one is named.
---@param header string?
function sample.toolkit(header)
  local toolkit = require "cuda.compiler.toolkit"
  local found, problem = toolkit.find()
  if not found then
    sample.waive("%s%s", header and ("no %s, as there is "):format(header) or "", problem)
  elseif header and not toolkit.has_header(found, header) then
    local hints = require "cuda.compiler.diagnostics.hints"
    sample.waive("%s", hints.missing_toolkit_header(header, found))
  end
end

--- Reads `--size`, in which one number means a square.
---@param options table
---@return integer width
---@return integer height
function sample.picture_size(options)
  local width, height, surplus = table.unpack(options.size)
  if surplus then
    stop(1, "--size takes a width and a height, got %d numbers", #options.size)
  end
  return width, height or width
end

--- Shows a result, and saves it too if `--output` names a file.
---@param array cuda.Array
---@param options table
---@param style cuda.PngOptions?
function sample.picture(array, options, style)
  array:show(style --[[@as cuda.ShowOptions]])
  if options.output ~= "" then
    array:save_png(options.output, style)
    print("Wrote " .. options.output)
  end
end

---@param name string
---@param words string[]
---@param default integer|integer[]|string|false
---@return integer|integer[]|string|true
local function parse_value(name, words, default)
  local text, numbers = table.concat(words, " "), {}
  if type(default) == "string" and #words == 1 then
    return text
  elseif default == false then
    if words[1] then
      stop(1, "--%s takes no value, got '%s'", name, text)
    end
    return true
  end
  for word in (text:gsub("%s*[,x%s]%s*", ",") .. ","):gmatch "([^,]*)," do
    numbers[#numbers + 1] = word:find "^%d+$" and math.tointeger(tonumber(word)) or 0
  end
  local is_list = type(default) == "table"
  if
    type(default) == "string"
    or math.min(table.unpack(numbers)) < 1
    or #numbers > (is_list and 3 or 1)
  then
    local wanted = {
      table = "one to three positive integers, as in 4 or 4,2",
      number = "a positive integer",
      string = "one value",
    }
    stop(1, "--%s takes %s, got '%s'", name, wanted[type(default)], text)
  end
  return is_list and numbers or numbers[1]
end

---@param found cuda.Sample
---@param arguments string[]
---@return table<string, any>
function sample.parse_options(found, arguments)
  local defaults, given, words = tables.merge({}, found.options), {}, nil
  for _, argument in ipairs(arguments) do
    local name, value = argument:match "^%-%-([^=]*)=?(.*)$"
    if name and defaults[name] == nil then
      stop(1, "unknown option --%s%s", name, core.suggest(name, defaults))
    elseif name then
      words = { value ~= "" and value or nil }
      given[name] = words
    elseif words then
      words[#words + 1] = argument
    else
      stop(1, "unexpected argument '%s'", argument)
    end
  end
  local options = {}
  for name, default in pairs(tables.merge(defaults, given.simulate and found.simulator_defaults)) do
    options[name] = given[name] and parse_value(name, given[name], default) or default
  end
  return options
end

return sample
