--- Prefetch and advice for managed arrays.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local tables = require "cuda.support.tables"

local managed = {}

--- The places that are no device's ordinal, as in runtime/memory/managed.h.
local HOST, NONE = -1, -2

---@type cuda.Check
local function check_place(value, what)
  if core.class_of(value) == "Device" then
    return value.ordinal
  elseif value ~= "host" then
    errors.expected(what, 'a cuda.Device or "host"', value)
  end
  return HOST
end

---@param number integer
---@return cuda.MemoryPlace|false
local function place_of(number)
  if number == NONE then
    return false
  end
  return number == HOST and "host" or core.Device(number)
end

local ADVICE = {
  read_mostly = check.boolean,
  preferred = function(value, what)
    return value == false and NONE or check_place(value, what)
  end,
  accessed_by = check.one_or_list(check_place),
}

--- The tables that `advice` gave. In `b:advise(a:advice())`, its second result follows one.
---@type table<table, true>
local is_from_advice = setmetatable({}, { __mode = "k" })

---@param array cuda.Array
---@param place cuda.MemoryPlace
---@param ... cuda.Stream?
---@return cuda.Array
function managed.prefetch(array, place, ...)
  core.prefetch(array, check_place(place, "prefetch"), ...)
  return array
end

---@param array cuda.Array
---@param options cuda.AdviceOptions
---@param ... any
---@return cuda.Array
function managed.advise(array, options, ...)
  check.no_more("advise", select(is_from_advice[options] and 2 or 1, ...))
  local advice, accessors = check.options(check.table(options, "advise"), "advise", ADVICE), {}
  for _, place in ipairs(advice.accessed_by or {}) do
    accessors[place] = true
  end
  core.advise(
    array,
    advice.read_mostly,
    advice.preferred,
    advice.accessed_by ~= nil,
    table.unpack(tables.sorted_keys(accessors) --[=[@as integer[]]=])
  )
  return array
end

---@param array cuda.Array
---@return cuda.AdviceOptions
---@return cuda.MemoryPlace|false last_prefetch
function managed.advice(array)
  local answers = { core.advice(array) }
  local advice = {
    read_mostly = answers[1],
    preferred = place_of(answers[2]),
    accessed_by = tables.map({ table.unpack(answers, 4) }, place_of),
  }
  is_from_advice[advice] = true
  return advice, place_of(answers[3])
end

return managed
