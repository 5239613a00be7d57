--- The core's hook for pending work that is needed. The kernels for it are found by its structure,
--- which leaves out the arrays and the numbers.
local core = require "cuda.core"
local partition = require "cuda.math.fusion.partition"
local report = require "cuda.math.fusion.report"
local tables = require "cuda.support.tables"
local tape = require "cuda.math.fusion.tape"

---@type table<string, cuda.fusion.Kernel[]>
local by_structure = tables.bounded(4096)

local fulfil, is_overtaken = core.fulfil, core.is_overtaken
local current_partition = core.current_partition
local close = core.classes.Array.methods.close

---@param structure string as in runtime/memory/walk.h
---@return cuda.fusion.Item[]
local function read_items(structure)
  local items, at = {}, 1
  local function word()
    at = at + 4
    return (("i4"):unpack(structure, at - 4))
  end
  while at <= #structure do
    local step = core.step(word())
    local item = { slot = #items + 1, step = step, is_stored = word() == 1, phase = 1 }
    for i, operand in ipairs(step and step.operands or {}) do
      item[i] = operand.strides and items[word()]
    end
    items[item.slot] = item
  end
  return items
end

---@param merged cuda.fusion.Kernel
---@param walk cuda.core.Walk
---@return boolean # false if a finalizer has meanwhile done some of the walk's work
local function launch(merged, walk)
  local arguments = { nil, nil, nil, nil } -- reserved, as growing a table slows every call
  local makers, places = merged.makers, merged.places
  local count = #makers
  for i = 1, count do
    arguments[i] = makers[i]()
  end
  for i = 1, #places do
    local place = places[i]
    arguments[count + i] = place.constant
      or place.get(walk, place.slot, place.dtype, place.position)
  end
  if is_overtaken(walk) then
    return false
  end
  merged.kernel(merged.config, merged.layout, table.unpack(arguments, 1, count + #places))
  for i = 1, #places do -- these handles on the inputs would keep their memory until collected
    if places[i].slot and not places[i].position then
      close(arguments[count + i])
    end
  end
  for i = 1, count do
    fulfil(walk, merged.slots[i], arguments[i])
  end
  return true
end

---@param walk cuda.core.Walk
---@param structure string
---@param own cuda.fusion.Tape?
---@param reason string?
local function run(walk, structure, own, reason)
  -- A partition may need kernels with smaller clusters, so its number is part of the key. The pad
  -- byte makes such a key's length odd, which that of a bare structure never is.
  local confined = current_partition()
  local key = confined and ("jx"):pack(confined) .. structure or structure
  local kernels = by_structure[key]
  if not kernels then
    kernels = partition.kernels(read_items(structure), core.Device())
    by_structure[key] = kernels
  end
  for i = 1, #kernels do
    if not launch(kernels[i], walk) then
      return
    elseif own then
      report.note(own, kernels[i].account, reason, reason and core.caller(1))
    end
  end
end

---@param given cuda.core.Walk
---@param structure string
---@param number integer of the tape
---@param ordinal integer of the device
---@param is_current boolean that tape's stream is the current one
---@param reason string? none when the function has returned
return function(given, structure, number, ordinal, is_current, reason)
  local walk <close> = given
  local own = tape.by_number[number]
  if is_current then
    return run(walk, structure, own, reason)
  end
  local stream = own and own.stream
  if not (stream and not stream.closed and stream.device.ordinal == ordinal) then
    stream = core.Device(ordinal).default_stream
  end
  stream:run(run, walk, structure, own, reason)
end
