--- One block dominates another if the other cannot be reached without passing it.
local dominators = {}

---@param blocks cuda.Block[]
---@return table<cuda.Block, cuda.Edge[]>
function dominators.incoming_edges(blocks)
  local incoming = {}
  for _, block in ipairs(blocks) do
    incoming[block] = {}
  end
  for _, block in ipairs(blocks) do
    for _, edge in ipairs(block.exit) do
      table.insert(incoming[edge.to], edge)
    end
  end
  return incoming
end

--- By the method of Cooper, Harvey and Kennedy. A dominator always has the lower number.
---@param blocks cuda.Block[]
---@param incoming table<cuda.Block, cuda.Edge[]>
---@return table<cuda.Block, cuda.Block[]> children the blocks whose nearest dominator each one is
function dominators.tree(blocks, incoming)
  local parent, children = { [blocks[1]] = blocks[1] }, {}
  repeat
    local changed = false
    for i = 2, #blocks do
      local common, edges = nil, incoming[blocks[i]]
      for j = #edges, 1, -1 do -- the deepest first, so that the climb is made only once
        local other = parent[edges[j].from] and edges[j].from
        common = common or other
        while other and other ~= common do
          if other.id > common.id then
            other = parent[other]
          else
            common = parent[common]
          end
        end
      end
      changed, parent[blocks[i]] = changed or parent[blocks[i]] ~= common, common
    end
  until not changed
  for i, block in ipairs(blocks) do
    children[block] = {}
    if i > 1 then
      table.insert(children[parent[block]], block)
    end
  end
  return children
end

return dominators
