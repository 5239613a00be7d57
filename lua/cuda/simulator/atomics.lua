--- The atomic functions of `cuda.gpu`. They are relaxed, as on the GPU: they order no other access.
local arrays = require "cuda.simulator.arrays"
local core = require "cuda.core"

---@param a number
---@param b number
---@param dtype cuda.Dtype
---@return boolean
local function is_less(a, b, dtype)
  if dtype == "uint64" then
    return math.ult(a --[[@as integer]], b --[[@as integer]])
  end
  return a < b
end

--- Each gives the new element.
---@type table<string, fun(old: any, value: any, dtype: cuda.Dtype, new: any): any>
local UPDATES = {}

-- stylua: ignore start
function UPDATES.atomic_add(old, value) return old + value end
function UPDATES.atomic_sub(old, value) return old - value end
function UPDATES.atomic_and(old, value) return old & value end
function UPDATES.atomic_or(old, value) return old | value end
function UPDATES.atomic_xor(old, value) return old ~ value end
function UPDATES.atomic_min(old, value, dtype) return is_less(value, old, dtype) and value or old end
function UPDATES.atomic_max(old, value, dtype) return is_less(old, value, dtype) and value or old end
function UPDATES.atomic_exchange(_, value) return value end
function UPDATES.atomic_compare_exchange(old, expected, _, new) return old == expected and new or old end
-- stylua: ignore end

---@param array cuda.simulator.Array
---@param value number
---@return number
local function wrap_or_round(array, value)
  local info = core.dtypes[array.dtype]
  if info.category == "float" then
    return arrays.convert(array, value)
  end
  return ((value - info.least) & (info.most - info.least)) + info.least
end

local atomics = {}

for name, update in pairs(UPDATES) do
  atomics[name] = function(_, handle, index, value, new)
    local array = arrays.of(handle)
    index, value = arrays.check_index(array, index), arrays.convert(array, value)
    new = name == "atomic_compare_exchange" and arrays.convert(array, new)
    local old = arrays.access(array, index, "atomically updates")
    local element = wrap_or_round(array, update(old, value, array.dtype, new))
    -- A thread that only looks changes nothing. Zeros are equal, but may differ in sign.
    if element ~= old or old == 0 and 1 / element ~= 1 / old then
      arrays.put(array, index, element)
    end
    return old
  end
end

return atomics
