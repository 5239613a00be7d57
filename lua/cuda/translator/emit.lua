--- Writes a graph as the body of a CUDA C++ function: a statement for each node, a label for each
--- block, and a #line wherever the Lua line changes.
local core = require "cuda.core"
local expressions = require "cuda.translator.expressions"

local name = expressions.name

local emit = {}

---@class cuda.SourceWriter
---@field graph cuda.Ir
---@field can_fail boolean
---@field lines string[]
---@field text string[] the line that is being written
---@field place cuda.SourceLine?
---@field blocks_of table<table, cuda.Block[]> by their region, or else under the graph
---@field reads_before integer[] how often the blocks before each one read memory
---@field paths table<string, string>
local Writer = {}
Writer.__index = Writer

function Writer:end_line()
  if self.text[1] then
    self.lines[#self.lines + 1], self.text = "  " .. table.concat(self.text, " "), {}
  end
end

--- Tools find the file by its whole path. The assembler takes only plain characters in one,
--- and NVRTC crashes on one that ends in a slash.
---@param source string
---@return string
function Writer:path_of(source)
  if not self.paths[source] then
    local path = source:match "^@(.*)"
    path = path and (core.system.real_path(path) or path) or source:match "^=(.*)" or "string"
    self.paths[source] = path:gsub("[^a-zA-Z0-9_./ +,=@~-]", "_"):gsub("/$", "_")
  end
  return self.paths[source]
end

--- All that one Lua line does stays on one line, which then has the right number.
---@param place cuda.SourceLine?
---@param format string
---@param ... any
function Writer:put(place, format, ...)
  local last = self.place or {}
  if place and not place.label and (place.line ~= last.line or place.source ~= last.source) then
    self:end_line()
    local file = place.source ~= last.source and (' "%s"'):format(self:path_of(place.source)) or ""
    self.lines[#self.lines + 1], self.place =
      ("#line %d%s"):format(math.max(place.line, 1), file), place
  end
  self.text[#self.text + 1] = format:format(...)
end

---@param node cuda.Node
function Writer:check(node)
  local fields = { expressions.failure_text(node.place, node.message) }
  for i = 2, #node do
    local as_bits = node[i].type == "integer" and "(long long)%s" or "__double_as_longlong(%s)"
    fields[i] = as_bits:format(name(node[i]))
  end
  local report = table.concat(fields, ", ")
  self:put(node.place, "if (!%s) { thread.report(%s); goto failed; }", name(node[1]), report)
end

---@param node cuda.Node
function Writer:node(node)
  if node.op == "check" then
    self:check(node)
  elseif node.type then
    self:put(node.place, "%s = %s;", name(node), expressions.write(node))
  else
    self:put(node.place, "%s;", expressions.write(node))
  end
end

--- A loop that reads memory may be waiting for a thread that has failed.
---@param edge cuda.Edge
---@return boolean
function Writer:may_wait(edge)
  if not (self.can_fail and edge.to.may_spin and edge.to.id <= edge.from.id) then
    return false
  end
  return self.reads_before[edge.from.id + 1] > self.reads_before[edge.to.id]
end

--- An edge's moves must act as if all at once, so one that reads a phi goes through a copy.
---@param edge cuda.Edge
---@param following cuda.Block?
---@return string
function Writer:edge(edge, following)
  local copies, steps = {}, {}
  for _, move in ipairs(edge.moves) do
    local value = name(move.value)
    if move.value.op == "phi" and edge.moves[2] then
      copies[#copies + 1] = ("auto next_%s = %s;"):format(name(move.phi), value)
      value = "next_" .. name(move.phi)
    end
    steps[#steps + 1] = ("%s = %s;"):format(name(move.phi), value)
  end
  steps[#steps + 1] = self:may_wait(edge) and "thread.watch();" or nil
  if edge.ends_region then
    steps[#steps + 1] = "return;"
  elseif edge.to ~= following then
    steps[#steps + 1] = ("goto block_%d;"):format(edge.to.id)
  end
  return table.concat(table.move(steps, 1, #steps, #copies + 1, copies), " ")
end

---@param exit cuda.Exit
function Writer:call_region(exit)
  local call, parameters = assert(exit.node), {}
  for i, parameter in ipairs(call.parameters) do
    parameters[i] = expressions.type_of(parameter) .. " " .. name(parameter)
  end
  local as = call.type and expressions.type_of(call)
  self:put(
    call.place,
    "%sthread.%s(%s, [&](%s) -> %s {",
    as and name(call) .. " = " or "",
    call.callee,
    call.queue or ("(%s)%s"):format(as, name(call[1])),
    table.concat(parameters, ", "),
    as or "void"
  )
  self:region(call)
  self:put(call.place, "}, %s);", expressions.messages(call))
end

---@param exit cuda.Exit
---@param following cuda.Block?
function Writer:exit(exit, following)
  if exit.op == "branch" then
    self:put(exit.place, "if (%s) { %s }", name(exit.node), self:edge(exit[1]))
  elseif exit.op == "region" then
    self:call_region(exit)
  elseif exit.op == "result" then
    self:put(exit.place, "return %s;", name(exit.node))
  elseif exit.op == "finish" then
    self:put(exit.place, "thread.finish(); return;")
  end
  local last = exit[1] and self:edge(exit[#exit], following) or ""
  if last ~= "" then
    self:put(exit.place, "{ %s }", last)
  end
end

--- A jump may not pass an initialization, so every variable is declared first.
---@param blocks cuda.Block[]
function Writer:declare(blocks)
  for _, block in ipairs(blocks) do
    for _, list in ipairs {
      block.phis,
      block.nodes,
      { block.exit.op == "region" and block.exit.node or nil },
    } do
      for _, node in ipairs(list) do
        if node.op == "scratch" then
          self:put(
            nil,
            "%s %s_memory[%d];",
            expressions.element_type(node.dtype),
            name(node),
            node.length
          )
        end
        if node.type then
          self:put(nil, "%s %s;", expressions.type_of(node), name(node))
        end
      end
    end
  end
end

---@param region cuda.Node?
function Writer:region(region)
  local blocks, has_check = self.blocks_of[region or self.graph], false
  self:declare(blocks)
  for i, block in ipairs(blocks) do
    self:put(nil, "block_%d:;", block.id)
    for _, node in ipairs(block.nodes) do
      has_check = has_check or node.op == "check"
      self:node(node)
    end
    self:exit(block.exit, blocks[i + 1])
  end
  if has_check then
    self:put(nil, "failed: thread.quit();")
  end
end

---@param graph cuda.Ir
---@param effects cuda.Effects
---@return string
function emit.body(graph, effects)
  local writer = setmetatable({
    graph = graph,
    can_fail = effects.can_fail,
    lines = {},
    text = {},
    paths = {},
    blocks_of = {},
    reads_before = { 0 },
  }, Writer)
  for _, block in ipairs(graph.blocks) do
    local owner = block.region or graph
    writer.blocks_of[owner] = writer.blocks_of[owner] or {}
    table.insert(writer.blocks_of[owner], block)
    local reads = writer.reads_before[block.id]
    for _, node in ipairs(block.nodes) do
      reads = reads + ((node.op == "load" or node.op == "atomic") and 1 or 0)
    end
    writer.reads_before[block.id + 1] = reads
  end
  writer:region(nil)
  writer:end_line()
  return table.concat(writer.lines, "\n")
end

return emit
