--- unique: the first of each run of equal elements, once they are sorted.
local core = require "cuda.core"
local operation = require "cuda.math.operation"
local packing = require "cuda.math.packing"
local rows = require "cuda.math.sorting.rows"
local scope = require "cuda.arrays.scope"

---@param array cuda.Array
---@param pack fun(array: cuda.Array): cuda.Array
---@return cuda.Array
local function different_elements(array, pack)
  if array.kind ~= "host" then
    core.refuse_capture("unique", "count the different elements, on which a shape depends,")
  end
  local sorted = pack(array):reshape(#array):sort()
  local starts_run = sorted:ne(sorted:roll(1))
  starts_run[{ { 1, math.min(#array, 1) } }] = true
  return sorted[starts_run]
end

local unique = operation.define {
  name = "unique",
  operands = 1,
  arguments = 1,
  plan = function(call, example)
    local pack = packing.packer(call, rows.check_ordered(call, example))
    return function(array)
      return scope.run(different_elements, array, pack)
    end
  end,
}

return { unique = unique }
