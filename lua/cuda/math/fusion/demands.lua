--- What the core calls when pending work is in its way. Each returns only once that is out of it.
local compute = require "cuda.math.fusion.compute"
local inputs = require "cuda.math.fusion.inputs"

local demands = {}

--- Among more nodes than this, most are likely to be a loop's garbage.
local MOST_WITHOUT_COLLECTING = 8

---@param is_wanted fun(node: cuda.fusion.Node): any
---@return cuda.fusion.Node[]
local function find(is_wanted)
  local found = {}
  for _, node in pairs(compute.nodes) do
    found[#found + 1] = is_wanted(node) and node or nil
  end
  return found
end

---@param is_wanted fun(node: cuda.fusion.Node): any
---@param reason string
local function compute_each(is_wanted, reason)
  if #find(is_wanted) > MOST_WITHOUT_COLLECTING and collectgarbage "isrunning" then
    collectgarbage()
  end
  local found, by_tape = find(is_wanted), {}
  table.sort(found, function(a, b)
    return a.number < b.number
  end)
  for _, node in ipairs(found) do
    by_tape[node.tape] = by_tape[node.tape] or {}
    table.insert(by_tape[node.tape], node)
  end
  for _, nodes in pairs(by_tape) do
    compute.midway(nodes, reason)
  end
end

---@param number integer
function demands.compute_pending(number)
  compute.midway({ compute.nodes[number] or {} }, "values are needed")
end

function demands.compute_all_pending()
  compute_each(compute.open_array, "a capture begins or ends")
end

--- Whatever depends on the memory does so through a node that reads it directly.
---@param memory lightuserdata
function demands.run_readers(memory)
  compute_each(function(node)
    for i, operand in ipairs(assert(node.step).operands) do
      if operand.strides and node[i].memory == memory then
        return node.is_read or compute.open_array(node)
      end
    end
  end, "an input may be written")
  inputs.release("memory", memory)
end

return demands
