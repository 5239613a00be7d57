--- Removes proven checks and whatever no effect depends on, and notes what the rest does.

--- What the host and the kernel's frame need to know.
---@class cuda.Effects
---@field written table<cuda.Node, true> pointers that may be stored through
---@field can_fail boolean
---@field has_cluster_barrier boolean
---@field uses_peers boolean
---@field writes_peers boolean

local prune = {}

local HAS_EFFECT =
  { check = true, store = true, atomic = true, print = true, give = true, collective = true }

--- A node with an effect is needed, but for a check that the ranges have proved or that
--- `checked = false` trusts.
---@param node cuda.Node
---@return boolean
local function is_needed(node)
  return HAS_EFFECT[node.op] and not node.is_proven and not node.is_trusted
end

---@param list table[]
---@param keeps fun(item: table): any
---@return table[]
local function filtered(list, keeps)
  local kept = {}
  for _, item in ipairs(list) do
    kept[#kept + 1] = keeps(item) and item or nil
  end
  return kept
end

--- The nodes, and all that they are made from.
---@param roots cuda.Node[]
---@param inputs table<cuda.Node, cuda.Node[]> of each phi
---@param follows fun(node: cuda.Node): boolean
---@return table<cuda.Node, true>
local function sources_of(roots, inputs, follows)
  local found = {}
  while roots[1] do
    local node = table.remove(roots)
    if not found[node] and follows(node) then
      local operands = inputs[node] or node
      found[node] = true
      table.move(operands, 1, #operands, #roots + 1, roots)
    end
  end
  return found
end

---@param graph cuda.Ir
---@return cuda.Effects
function prune.run(graph)
  local roots, stored_through, inputs = {}, {}, {}
  for _, block in ipairs(graph.blocks) do
    for _, node in ipairs(filtered(block.nodes, is_needed)) do
      roots[#roots + 1], stored_through[#stored_through + 1] = node, node.writes and node[1] or nil
    end
    roots[#roots + 1] = block.exit.node
    for _, edge in ipairs(block.exit) do
      for _, move in ipairs(edge.moves) do
        inputs[move.phi] = inputs[move.phi] or {}
        table.insert(inputs[move.phi], move.value)
      end
    end
  end
  local live = sources_of(roots, inputs, function()
    return true
  end)
  local written = sources_of(stored_through, inputs, function(node)
    return node.type == "pointer"
  end)
  local function is_live(item)
    return live[item.phi or item]
  end
  for _, block in ipairs(graph.blocks) do
    block.phis, block.nodes = filtered(block.phis, is_live), filtered(block.nodes, is_live)
    for _, edge in ipairs(block.exit) do
      edge.moves = filtered(edge.moves, is_live)
    end
  end
  local effects = {
    written = written,
    has_cluster_barrier = false,
    can_fail = false,
    uses_peers = false,
    writes_peers = false,
  }
  for node in pairs(live) do
    effects.can_fail = effects.can_fail
      or node.op == "check"
      or node.op == "collective" and graph.checked
    effects.uses_peers = effects.uses_peers or node.op == "peer"
    effects.writes_peers = effects.writes_peers or node.op == "peer" and written[node] ~= nil
    effects.has_cluster_barrier = effects.has_cluster_barrier or node.group == "cluster"
  end
  return effects
end

return prune
