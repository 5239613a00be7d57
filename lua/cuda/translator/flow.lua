--- Cuts a function's instructions into blocks that run from start to end, and finds its loops and
--- the names of its registers.
local instructions = require "cuda.translator.instructions"

---@class cuda.FlowBlock
---@field first integer
---@field last integer
---@field loop_end integer? the last instruction that jumps back here
---@field assigned table<integer, true>? the registers that its loop sets
---@field in_loop boolean?

---@class cuda.Flow
---@field prototype cuda.Prototype
---@field instructions cuda.Instruction[]
---@field blocks cuda.FlowBlock[] in the order of the source
---@field block_at table<integer, integer> the place in `blocks` of the one that starts at a pc
---@field locals_at table<integer, string[]> at each pc, the names of registers 0, 1 and so on

local flow = {}

---@param list cuda.Instruction[]
---@return cuda.FlowBlock[]
---@return table<integer, integer>
local function cut(list)
  local starts = { true }
  for pc, instruction in ipairs(list) do
    if instruction.jump then
      starts[instruction.jump], starts[instruction.otherwise or 1] = true, true
    end
    starts[pc + 1] = starts[pc + 1] or instruction.jump ~= nil or instruction.op == "return"
  end
  local blocks, block_at = {}, {}
  for pc = 1, #list do
    if starts[pc] then
      blocks[#blocks + 1] = { first = pc }
      block_at[pc] = #blocks
    end
    blocks[#blocks].last = pc
  end
  return blocks, block_at
end

--- `assigned` is a first guess, which saves the specializer a pass. It finds any others itself.
---@param graph cuda.Flow
local function find_loops(graph)
  for pc, instruction in ipairs(graph.instructions) do
    if instruction.jump and instruction.jump <= pc then
      graph.blocks[graph.block_at[instruction.jump]].loop_end = pc
    end
  end
  local open_until = 0
  for _, block in ipairs(graph.blocks) do
    open_until = math.max(open_until, block.loop_end or 0)
    block.in_loop, block.assigned = block.first <= open_until, block.loop_end and {}
    for pc = block.first, block.loop_end or 0 do
      local instruction = graph.instructions[pc]
      if instruction.target then
        block.assigned[instruction.target] = true
      elseif instruction.loop then
        block.assigned[instruction.loop.counter] = true
        block.assigned[instruction.loop.variable] = true
      end
    end
  end
end

--- Locals come and go as on a stack, so instructions with the same ones share a list.
---@param prototype cuda.Prototype
---@return table<integer, string[]>
local function name_registers(prototype)
  local locals_at, active, names, next_local = {}, {}, {}, 1
  for pc = 1, #prototype.code do
    local changed = false
    while active[1] and active[#active].last < pc do
      active[#active], changed = nil, true
    end
    while prototype.locals[next_local] and prototype.locals[next_local].first <= pc do
      local variable = prototype.locals[next_local]
      active[#active + 1] = variable.last >= pc and variable or nil
      next_local, changed = next_local + 1, true
    end
    if changed then
      names = {}
      for i, variable in ipairs(active) do
        names[i] = variable.name
      end
    end
    locals_at[pc] = names
  end
  return locals_at
end

local built = setmetatable({}, { __mode = "k" })

---@param prototype cuda.Prototype
---@return cuda.Flow
function flow.of(prototype)
  if not built[prototype] then
    local list = instructions.decode(prototype)
    local blocks, block_at = cut(list)
    local graph = {
      prototype = prototype,
      instructions = list,
      blocks = blocks,
      block_at = block_at,
      locals_at = name_registers(prototype),
    }
    find_loops(graph)
    built[prototype] = graph
  end
  return built[prototype]
end

return flow
