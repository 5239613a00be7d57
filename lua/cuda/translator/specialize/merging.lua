--- Where paths meet: makes the phis, and keeps what the specializer has learned about each loop.
---
--- A loop's head is made before its body is seen, on the guess that the registers keep their kinds.
--- If the way back brings a value that does not fit, that value is kept as a witness, and the whole
--- function is specialized again. Types only widen, so this ends.
local values = require "cuda.translator.specialize.values"

--- The registers of every function that is running, by their place on one stack.
---@alias cuda.Registers table<integer, cuda.Value>

---@class cuda.Arrival
---@field edge cuda.Edge
---@field registers cuda.Registers
---@field count integer? of a function's results

--- What outlasts a pass, for one loop in one chain of calls.
---@alias cuda.Witnesses table<integer, cuda.Value[]>

---@class cuda.LoopHead
---@field block cuda.Block
---@field registers cuda.Registers
---@field witnesses cuda.Witnesses

local merging = {}

---@param registers cuda.Registers
---@param top integer? leaves out this register and those above
---@return cuda.Registers
function merging.copy(registers, top)
  local copy = {}
  for slot, value in pairs(registers) do
    copy[slot] = slot < (top or math.maxinteger) and value or nil
  end
  return copy
end

---@param registers cuda.Registers
---@return integer[] # in order, so that the same function gives the same source
local function slots_of(registers)
  local slots = {}
  for slot in pairs(registers) do
    slots[#slots + 1] = slot
  end
  table.sort(slots)
  return slots
end

---@param graph cuda.Ir
---@param edge cuda.Edge
---@param phi cuda.Node
---@param node cuda.Node
local function add_move(graph, edge, phi, node)
  local value = values.convert(graph, node, phi.type, edge.from.nodes)
  edge.moves[#edge.moves + 1] = { phi = phi, value = value }
end

--- Starts the block that the arrivals lead to, and gives the registers in it.
---@param graph cuda.Ir
---@param arrivals cuda.Arrival[]
---@param witnesses cuda.Witnesses? for a loop's head
---@param changes (fun(slot: integer): boolean?)? whether the loop is expected to set a register
---@return cuda.Registers
function merging.start(graph, arrivals, witnesses, changes)
  local only = not arrivals[2] and not witnesses and arrivals[1]
  if only and only.edge.from.exit.op == "jump" and only.edge.from.region == graph.region then
    graph.block = only.edge.from
    return only.registers
  end
  local block, registers = graph:start_block(), {}
  for _, arrival in ipairs(arrivals) do
    arrival.edge.to = block
  end
  local function join(nodes, as)
    local phi = graph:add(
      { op = "phi", type = as, dtype = as == "pointer" and nodes[1].dtype or nil },
      block.phis
    )
    for i, arrival in ipairs(arrivals) do
      add_move(graph, arrival.edge, phi, nodes[i])
    end
    return phi
  end
  for _, slot in ipairs(slots_of(arrivals[1].registers)) do
    local list, is_everywhere = {}, true
    for i, arrival in ipairs(arrivals) do
      list[i] = arrival.registers[slot]
      is_everywhere = is_everywhere and list[i] ~= nil
    end
    if is_everywhere then
      local seen = witnesses and witnesses[slot] or {}
      table.move(seen, 1, #seen, #list + 1, list)
      if not seen[1] and changes and changes(slot) and list[1].kind == "scalar" then
        list[#list + 1] = { kind = "scalar", type = list[1].type } -- unlike any, so it makes a phi
      end
      registers[slot] = values.merge(list, join)
    end
  end
  return registers
end

--- Takes one of two paths as the kernel runs, and merges the values that they give.
---@param graph cuda.Ir
---@param condition cuda.Node
---@param yes fun(): ...: cuda.Value?
---@param no fun(): ...: cuda.Value?
---@return any ...
function merging.fork(graph, condition, yes, no)
  local exit, arrivals = graph:leave("branch", 2, condition), {}
  for i, path in ipairs { yes, no } do
    exit[i].to = graph:start_block()
    local results = { path() }
    arrivals[i] = { edge = graph:leave("jump", 1)[1], registers = results }
  end
  return table.unpack(merging.start(graph, arrivals))
end

--- Leads an edge back to a loop's head, or else notes why the head must be made again.
---@param graph cuda.Ir
---@param head cuda.LoopHead
---@param arrival cuda.Arrival
function merging.close_loop(graph, head, arrival)
  local is_own = {}
  for _, phi in ipairs(head.block.phis) do
    is_own[phi] = true
  end
  arrival.edge.to = head.block
  for _, slot in ipairs(slots_of(head.registers)) do
    local expected, found, fits = head.registers[slot], arrival.registers[slot], true
    local merged = values.merge({ expected, found or expected }, function(nodes, as)
      if is_own[nodes[1]] and nodes[1].type == as then
        add_move(graph, arrival.edge, nodes[1], nodes[2])
      else
        fits = false
      end
      return { kind = "scalar", op = "phi", type = as }
    end)
    if not fits or merged.kind ~= expected.kind then
      if expected.type == "integer" and merged.mixed then
        -- A plain float for a witness lets the next pass find that the integer is a constant.
        found = { kind = "scalar", type = merged.type }
      end
      head.witnesses[slot] = head.witnesses[slot] or {}
      table.insert(head.witnesses[slot], found)
      graph.must_repeat = true
    end
  end
end

return merging
