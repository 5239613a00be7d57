--- Writes the body of a kernel that works by rows, for lua_cuda/internal/math/rows.cuh.
local formula = require "cuda.math.formula"
local kernels = require "cuda.math.kernels"
local row_passes = require "cuda.math.fusion.row_passes"
local struct = require "cuda.math.reductions.struct"
local tables = require "cuda.support.tables"
local terms = require "cuda.math.fusion.terms"

---@class cuda.fusion.RowWriter
---@field expression cuda.fusion.Expression
---@field passes cuda.fusion.Passes
---@field arrays table<cuda.fusion.Term, string> the template arguments that say how each is read
---@field written cuda.math.Formula
---@field values table<cuda.fusion.Term, cuda.math.Value> of those that outlast a pass
---@field lines string[]
local Writer = {}
Writer.__index = Writer

---@param line string
---@param ... any
function Writer:add(line, ...)
  table.insert(self.lines, "  " .. line:format(...))
end

---@param indent string for each of the formula's statements, in place of its own
function Writer:add_statements(indent)
  for statement in self.written:take_statements():gmatch " *([^\n]+)" do
    self:add("%s%s", indent, statement)
  end
end

--- Works out the terms that have one value for the row, and stores those that are outputs.
---@param pass cuda.fusion.Pass
---@param number integer
function Writer:begin(pass, number)
  local values, written = self.values, self.written
  for _, term in ipairs(pass.before) do
    local name, as = term.name, kernels.type_of(term.dtype)
    if term.operand then
      written:add("const %s %s = *row.start<%s>(%s_data);", as, name, self.arrays[term], name)
    end
    if term.step and term.step.reducer then
      written:add("lua::value<%s> %s;", as, name)
      written:add("%s_reducer.finish(states%d.%s, %s);", name, number - 1, name, name)
      values[term] = { dtype = term.dtype, text = name }
    else
      values[term] = terms.write(written, term, function(operand)
        return values[operand]
      end)
    end
    for place, output in ipairs(self.expression.outputs) do
      if output == term then
        written:add("row.put(result%d_data, %s);", place, values[term].text)
      end
    end
  end
  self:add_statements ""
end

--- Declares what the pass leaves behind, and starts its loads.
---@param pass cuda.fusion.Pass
---@param number integer
function Writer:declare(pass, number)
  for _, term in ipairs(pass.loaded) do
    self:add("const auto %s_row = row.load<%s>(%s_data);", term.name, self.arrays[term], term.name)
  end
  for _, term in ipairs(pass.computed) do
    if self.passes.last_use[term] > number then
      self:add("lua::value<%s> %s_row[row.size];", kernels.type_of(term.dtype), term.name)
    end
  end
  local fields, starts = {}, {}
  for i, term in ipairs(pass.reductions) do
    self:add("%s_reducer_t %s_reducer{thread, %s_divisor};", term.name, term.name, term.name)
    fields[i], starts[i] =
      ("%s_reducer_t::state %s;"):format(term.name, term.name), term.name .. "_reducer.empty()"
  end
  if fields[1] then
    self:add(
      "struct { %s } states%d{%s};",
      table.concat(fields, " "),
      number,
      table.concat(starts, ", ")
    )
  end
end

---@param pass cuda.fusion.Pass
---@param number integer
function Writer:each_element(pass, number)
  local written, own = self.written, {}
  self:add "row.each([&](auto run) {"
  local function value_of(term)
    if term.operand and term.is_per_element and not own[term] then
      local is_shared = row_passes.is_same_in_all_rows(self.expression, term)
      local text = is_shared and ("row.load<%s>(%s_data, run)"):format(self.arrays[term], term.name)
        or term.name .. "_row[run]"
      self:add("  auto %s = %s;", term.name, text)
      own[term] = formula.read(term.name .. "[i]", term.dtype)
    end
    return own[term] or self.values[term]
  end
  for _, term in ipairs(pass.computed) do
    own[term] = terms.write(written, term, value_of)
    if self.passes.last_use[term] > number then
      self.values[term] = { dtype = term.dtype, text = term.name .. "_row[run.slot + i]" }
      written:add("%s = %s;", self.values[term].text, own[term].text)
    end
  end
  for _, term in ipairs(pass.reductions) do
    local item = value_of(term[1]).text
    written:add(
      "if (run.is_own) %s_reducer.add(states%d.%s, %s, run.column(i));",
      term.name,
      number,
      term.name,
      item
    )
  end
  for _, place in ipairs(pass.outputs) do
    local output = self.expression.outputs[place]
    self:add(
      "  lua::pack<%s, decltype(run)::count> result%d;",
      kernels.type_of(output.dtype),
      place
    )
    written:assign(("result%d[i]"):format(place), value_of(output))
  end
  self:add "  #pragma unroll"
  self:add "  for (int i = 0; i < run.count; i++) {"
  self:add_statements "    "
  self:add "  }"
  for _, place in ipairs(pass.outputs) do
    self:add("  row.store(result%d_data, run, result%d);", place, place)
  end
  self:add "});"
end

---@param pass cuda.fusion.Pass
---@param number integer
function Writer:exchange(pass, number)
  self:add("row.exchange<%d>(states%d, [&](auto &own, auto other) {", number - 1, number)
  for _, term in ipairs(pass.reductions) do
    self:add("  %s_reducer.merge(own.%s, other.%s);", term.name, term.name, term.name)
  end
  self:add "});"
end

--- The body needs a `row`, and for each reduction a parameter NAME_divisor.
---@param expression cuda.fusion.Expression
---@param passes cuda.fusion.Passes
---@param arrays table<cuda.fusion.Term, string>
---@return cuda.math.Formula written
---@return string definitions
---@return string body
return function(expression, passes, arrays)
  local written, structs = formula.new(), {}
  for _, pass in ipairs(passes) do
    tables.extend(
      structs,
      tables.map(pass.reductions, function(term)
        return struct.write(
          written,
          assert(term.step.reducer),
          term.name .. "_reducer_t",
          term[1].dtype
        )
      end)
    )
  end
  local writer = {
    expression = expression,
    passes = passes,
    arrays = arrays,
    written = written,
    values = {},
    lines = {},
  }
  setmetatable(writer, Writer)
  for number, pass in ipairs(passes) do
    writer:begin(pass, number)
    if pass.reductions[1] or pass.outputs[1] then
      writer:declare(pass, number)
      writer:each_element(pass, number)
    end
    if pass.reductions[1] then
      writer:exchange(pass, number)
    end
  end
  return written, written:functions() .. table.concat(structs), table.concat(writer.lines, "\n")
end
