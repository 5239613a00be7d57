--- What every operation of array math shares: where it runs, its `out`, and its plans.
---
--- A planner looks at a call's arguments, refuses what is wrong, compiles what it needs and returns
--- a plan: a function that does the work. That plan then serves every call with the same signature
--- (see core.operation), so a steady loop only looks it up, allocates and launches.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local promotion = require "cuda.math.promotion"
local tables = require "cuda.support.tables"

--- It gets the call's arguments, and must not keep those that it was planned for. Of an operand that
--- is no array, only the type is fixed.
---@alias cuda.math.Plan fun(...: any): ...: any

---@class cuda.math.Definition
---@field name string
---@field operands integer how many leading arguments are arrays or run-time values
---@field arguments integer how many there can be in all, but for options after an axis
---@field plan fun(call: cuda.math.Call, ...: any): cuda.math.Plan

--- A call that is being planned.
---@class cuda.math.Call
---@field name string
---@field kind "host"|"device" where the work runs, and so the kind of its results
---@field device cuda.Device? for the kind "device"
---@field required_device cuda.Device? that of the device arrays so far
---@field shapes integer[][] of the arrays so far
---@field is_fusing boolean a fused function is making it, on the current device
---@field flags string[]? for the compiler
---@field label string? follows the name in its kernel's symbol, for profilers
---@field out cuda.Array? set by `options`
---@field options_position integer?
---@field writes_out boolean? set by a planner whose plan fills `out` itself
---@field arguments { [integer]: any, n: integer }
---@field again function the operation itself, for a plan that calls it with other arguments
local Call = {}
Call.__index = Call

local operation = {}

local MOST_PLANS = 1024

---@param value any
---@return boolean
function operation.is_array(value)
  return core.class_of(value) == "Array"
end

--- For a schema of options: an operation that has one result takes `out`.
operation.check_out = check.object "Array"

--- For an option that `Call:axis` will check against a shape.
---@type cuda.Check
function operation.check_axis(value, what)
  return type(value) == "number" and math.tointeger(value)
    or errors.expected(what, "an integer", value)
end

operation.check_axes = check.one_or_list(operation.check_axis)

---@param message string
---@param ... any
---@return any # never returns
function Call:refuse(message, ...)
  errors.raise("%s: " .. message, self.name, ...)
end

--- Takes an array into account in deciding where the work runs.
---@param array cuda.Array
function Call:place(array)
  local kind = array.kind == "host" and "host" or "device"
  local device = array.kind == "device" and array.device or self.required_device
  if self.kind and self.kind ~= kind then
    self:refuse(
      "a host array cannot meet one that the GPU works on: copy it with cuda.device_array(a), "
        .. "or the other with cuda.host_array(a)"
    )
  elseif self.required_device and device ~= self.required_device then
    self:refuse(
      "the arrays are on devices %d and %d: move one with copy_from",
      self.device.ordinal,
      array.device.ordinal
    )
  end
  self.kind, self.required_device, self.shapes[#self.shapes + 1] = kind, device, array.shape
  self.device = device or kind == "device" and core.Device() or nil
end

--- Checks the table of options, which is the argument at `position`.
---@param position integer
---@param schema table<string, cuda.Check>
---@return table<string, any>
function Call:options(position, schema)
  local options = check.options(self.arguments[position], self.name, schema)
  self.out, self.options_position = options.out, position
  return options
end

--- The same, but the option `axis` may come first, or alone.
---@param position integer
---@param schema table<string, cuda.Check>
---@return table<string, any>
function Call:axis_or_options(position, schema)
  local first, has_second = self.arguments[position], self.arguments[position + 1] ~= nil
  if type(first) == "table" and first[1] ~= nil and schema.axis == operation.check_axes then
    self:refuse "a list of axes is an option, as in { axis = { 1, 2 } }"
  elseif not has_second and (first == nil or type(first) == "table") then
    return self:options(position, schema)
  end
  local options = self:options(position + 1, schema)
  if first ~= nil and options.axis then
    self:refuse "the axis is given twice"
  elseif first ~= nil then
    options.axis = schema.axis(first, self.name .. ": axis")
  end
  return options
end

---@param value any
---@param what string? the argument's name; none for the array that a method is called on
---@return cuda.Array
function Call:array(value, what)
  if not operation.is_array(value) then
    local hint = what and "" or " (call methods with ':')"
    what = what and what .. ": " or ""
    self:refuse("%sexpected a cuda.Array, got %s%s", what, core.describe(value), hint)
  end
  return value
end

--- An axis of `shape`, counted from 1.
---@param axis any which may count from the end
---@param shape integer[]
---@return integer
function Call:axis(axis, shape)
  local number = operation.check_axis(axis, self.name .. ": axis")
  if number == 0 or number > #shape or number < -#shape then
    local hint = number == 0 and ": axes count from 1" or ""
    self:refuse("there is no axis %d in shape %s%s", number, format.list(shape), hint)
  end
  return number < 0 and number + #shape + 1 or number
end

--- Checks one axis or a list of different ones, and counts them from 1.
---@param given any
---@param shape integer[]
---@return integer[] axes
---@return table<integer, integer> places for each of those axes, its place in the list
function Call:axes(given, shape)
  local axes, places = operation.check_axes(given, self.name .. ": axis"), {}
  for place, axis in ipairs(axes) do
    axes[place] = self:axis(axis, shape)
    if places[axes[place]] then
      self:refuse("axis %d is named twice", axes[place])
    end
    places[axes[place]] = place
  end
  return axes, places
end

--- Makes a plan give its result's one element, which waits for the GPU.
---@param plan cuda.math.Plan
---@param alternative string what to pass for an array instead
---@return cuda.math.Plan
function Call:as_number(plan, alternative)
  local name, is_on_device = self.name, self.kind == "device"
  local action = ("give a Lua number (%s gives an array)"):format(alternative)
  return function(...)
    if is_on_device then
      core.refuse_capture(name, action)
    end
    local result <close> = plan(...)
    return result[1]
  end
end

--- A function that makes an array, not zeroed, where the work runs.
---@param dtype cuda.Dtype
---@param shape integer[]
---@return fun(): cuda.Array
function Call:maker(dtype, shape)
  return core.array_maker(self.kind, dtype, shape)
end

--- Refuses an `out` that cannot take such a result, by the rules of assignment.
---@param name string
---@param out cuda.Array
---@param dtype cuda.Dtype
---@param shape integer[]
function operation.check_fit(name, out, dtype, shape)
  if out.is_read_only then
    errors.raise("%s: out is read-only, as it is a broadcast view or was lent that way", name)
  elseif format.list(out.shape) ~= format.list(shape) then
    errors.raise("%s: out has shape %s, and the result %s", name, out.shape, format.list(shape))
  elseif promotion.breadth(dtype) > promotion.breadth(out.dtype) then
    errors.raise("%s: out is %s, which cannot hold a result of %s", name, out.dtype, dtype)
  end
end

---@param call cuda.math.Call
---@param plan cuda.math.Plan
---@return cuda.math.Plan
local function copying_to_out(call, plan)
  local name, position = call.name, assert(call.options_position)
  return function(...)
    local out, result <close> = select(position, ...).out, plan(...)
    operation.check_fit(name, out, result.dtype, result.shape)
    out[{}] = result
    return out
  end
end

---@param device cuda.Device
---@param plan cuda.math.Plan
---@return cuda.math.Plan
local function running_on(device, plan)
  return function(...)
    return device.default_stream:run(plan, ...)
  end
end

---@param call cuda.math.Call
---@param definition cuda.math.Definition
---@param allows_options boolean
local function check_count(call, definition, allows_options)
  local first_extra = definition.arguments + (allows_options and 2 or 1)
  check.no_more(call.name, table.unpack(call.arguments, first_extra, call.arguments.n))
end

---@param definition cuda.math.Definition
---@param again function
---@param ... any
---@return cuda.math.Plan
local function make_plan(definition, again, ...)
  local arguments = table.pack(...)
  local call = setmetatable(
    { name = definition.name, arguments = arguments, shapes = {}, again = again },
    Call
  )
  check_count(call, definition, type(arguments[definition.arguments + 1]) == "table")
  for position = 1, arguments.n do
    local argument = arguments[position]
    if position > definition.operands and type(argument) == "table" then
      argument = argument.out
    end
    if operation.is_array(argument) then
      call:place(argument)
    end
  end
  call.is_fusing = core.tape() ~= nil and call.device ~= nil and call.device == core.Device()
  local plan = definition.plan(call, ...)
  check_count(call, definition, call.options_position == definition.arguments + 1)
  if call.out and not call.writes_out then
    plan = copying_to_out(call, plan)
  end
  return call.device and call.device ~= core.Device() and running_on(call.device, plan) or plan
end

---@param definition cuda.math.Definition
---@return function
function operation.define(definition)
  local plans, run = tables.bounded(MOST_PLANS), nil
  run = core.operation(definition.operands, plans, function(signature, ...)
    local plan = make_plan(definition, run --[[@as function]], ...)
    if signature then
      plans[signature] = plan
    end
    return plan
  end)
  return run
end

return operation
