--- Orders an expression's terms into passes over a row. Between two passes, the threads exchange the
--- states of all the reductions that the first could feed.
local core = require "cuda.core"

---@class cuda.fusion.Pass
---@field before cuda.fusion.Term[] those with one value for the row, that it is the first to have
---@field loaded cuda.fusion.Term[] the arrays that it begins by loading
---@field computed cuda.fusion.Term[] at each element, each after its operands
---@field reductions cuda.fusion.Term[]
---@field outputs integer[] the places of those that it stores at each element

---@class cuda.fusion.Passes
---@field last_use table<cuda.fusion.Term, integer> of each term that is loaded or computed by element
---@field words number the most registers that an element takes at a time
---@field bytes integer that are loaded and stored for an element
---@field [integer] cuda.fusion.Pass

local row_passes = {}

--- Such an array stays in the cache, so it is read where it is needed and takes no registers.
---@param expression cuda.fusion.Expression
---@param term cuda.fusion.Term
---@return boolean
function row_passes.is_same_in_all_rows(expression, term)
  local operand = term.operand
  return operand ~= nil
    and #operand.extents == 1
    and (#expression.extents > 1 or operand.rank < expression.rows.rank)
end

---@param dtype cuda.Dtype
---@return number
local function words_of(dtype)
  return core.dtypes[dtype].size / 4
end

---@param passes cuda.fusion.Passes
---@param first_use table<cuda.fusion.Term, integer>
---@return number
local function most_words(passes, first_use)
  local most = words_of "int8"
  for number, pass in ipairs(passes) do
    local at_start, at_end = 0, 0
    for _, term in ipairs(pass.loaded) do
      at_start = at_start + words_of(term.dtype)
    end
    for term, first in pairs(first_use) do
      -- An input stays packed as it was loaded, while each result takes whole registers.
      local words, last = words_of(term.dtype), passes.last_use[term]
      words = term.operand and words or math.max(words, 1)
      at_start = at_start + (first < number and number <= last and words or 0)
      at_end = at_end + (first <= number and number < last and words or 0)
    end
    most = math.max(most, at_start, at_end)
  end
  return most
end

--- Each reduction and each store comes as early as it can, and all other work as late.
---@param expression cuda.fusion.Expression
---@return cuda.fusion.Passes
function row_passes.of(expression)
  local passes, earliest, first_use = { last_use = {}, bytes = 0 }, {}, {}
  local function pass_at(number)
    passes[number] = passes[number]
      or { before = {}, loaded = {}, computed = {}, reductions = {}, outputs = {} }
    return passes[number]
  end
  for _, term in ipairs(expression.terms) do
    local number = 1
    for _, operand in ipairs(term) do
      number = math.max(number, earliest[operand])
    end
    if term.step and term.step.reducer then
      table.insert(pass_at(number).reductions, term)
      number = number + 1
    end
    earliest[term] = number
    if not term.is_per_element then
      table.insert(pass_at(number).before, term)
    end
  end
  for place, term in ipairs(expression.outputs) do
    if term.is_per_element then
      table.insert(pass_at(earliest[term]).outputs, place)
    end
  end
  local function use(term, number)
    if not term.is_per_element or row_passes.is_same_in_all_rows(expression, term) then
      return
    elseif not first_use[term] then
      for _, operand in ipairs(term) do
        use(operand, number)
      end
      first_use[term] = number
      table.insert(term.operand and passes[number].loaded or passes[number].computed, term)
    end
    passes.last_use[term] = number
  end
  for number, pass in ipairs(passes) do
    for _, reduction in ipairs(pass.reductions) do
      use(reduction[1], number)
    end
    for _, place in ipairs(pass.outputs) do
      use(expression.outputs[place], number)
      passes.bytes = passes.bytes + core.dtypes[expression.outputs[place].dtype].size
    end
    for _, term in ipairs(pass.loaded) do
      passes.bytes = passes.bytes + core.dtypes[term.dtype].size
    end
  end
  passes.words = most_words(passes, first_use)
  return passes
end

return row_passes
