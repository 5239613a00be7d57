--- The arrays that pending work reads. Each is held through a view of its own, so the user may close
--- it, and the core says when something is about to write to it.
local core = require "cuda.core"

---@class cuda.fusion.Input
---@field tape cuda.fusion.Tape
---@field size integer
---@field array cuda.Array? the view, until it is released
---@field memory lightuserdata? tells its allocation from others

local inputs = {}

local WEAK_KEYS = { __mode = "k" }

--- By the view, and by the user's array.
---@type table<cuda.Array, cuda.fusion.Input>, table<cuda.Array, cuda.fusion.Input>
local holding, latest_of = setmetatable({}, WEAK_KEYS), setmetatable({}, WEAK_KEYS)

---@param input cuda.fusion.Input
---@param array cuda.Array
function inputs.attach(input, array)
  input.array, input.memory = core.hold(array)
  holding[input.array] = input
end

--- One array is one input, so a kernel loads it once.
---@param tape cuda.fusion.Tape
---@param array cuda.Array
---@return cuda.fusion.Input
function inputs.hold(tape, array)
  local input = latest_of[array]
  if not (input and input.array and input.tape == tape) then
    input = { tape = tape, size = 0, array = nil, memory = nil }
    inputs.attach(input, array)
    latest_of[array] = input
  end
  return input
end

--- Lets go of all those of a tape, or of some memory.
---@param field "tape"|"memory"
---@param value any
function inputs.release(field, value)
  for view, input in next, holding do
    if input[field] == value then
      holding[view], input.array, input.memory = nil, nil, nil
      view:close()
    end
  end
end

return inputs
