--- Puts the work of one kernel on that kernel's axes, as a list of terms.
local core = require "cuda.core"
local formula = require "cuda.math.formula"
local kernels = require "cuda.math.kernels"
local tables = require "cuda.support.tables"

--- A number, an array that is read, or a step. An item that is needed along two different lists of axes
--- is two terms.
---@class cuda.fusion.Term
---@field name string
---@field dtype cuda.Dtype
---@field is_per_element boolean it changes along the last axis
---@field step cuda.fusion.Step|{ name: string?, write: cuda.fusion.Writer }|nil division.lua makes the latter
---@field operand cuda.fusion.Operand? for an array
---@field strides integer[]? the array's, along the kernel's axes
---@field place cuda.fusion.Place? for a number or an array
---@field [integer] cuda.fusion.Term the step's operands

--- Where a launch finds an argument.
---@class cuda.fusion.Place
---@field constant number? in place of the rest
---@field get function? core.slot_array or core.slot_number
---@field slot integer?
---@field dtype cuda.Dtype?
---@field position integer? for a number

---@class cuda.fusion.Expression
---@field extents integer[]
---@field rows cuda.fusion.Operand? if its kernel must work by rows
---@field terms cuda.fusion.Term[] each after its operands
---@field outputs cuda.fusion.Term[]
---@field group cuda.fusion.Group
---@field parameters cuda.math.Parameter[] the outputs, and then one for each place
---@field places cuda.fusion.Place[]

--- What a report says of a kernel, and the kernel itself.
---@class cuda.fusion.Account: cuda.FusedKernel
---@field kernel cuda.Kernel?

--- What the writer of a kernel gives.
---@class cuda.fusion.Written
---@field kernel cuda.Kernel
---@field config cuda.LaunchConfig
---@field layout string its first argument
---@field account cuda.fusion.Account

---@class cuda.fusion.Kernel: cuda.fusion.Written
---@field makers (fun(): cuda.Array)[]
---@field slots integer[] of the results that it stores
---@field places cuda.fusion.Place[]

local terms = {}

--- A multiplication that is merged into a subtraction is not rounded. With that, x * s less its own
--- maximum can be far from 0, and its exponential infinite.
local FLAGS = { "--fmad=false" }

local MOST_NAMED_OPERATIONS = 6

--- Such as "exp_then_sum": the first few operations, each once.
---@param expression cuda.fusion.Expression
---@return string
local function label_of(expression)
  local names, is_named = {}, {}
  for _, term in ipairs(expression.terms) do
    local name = term.step and term.step.name
    if name and not is_named[name] and #names <= MOST_NAMED_OPERATIONS then
      is_named[name], names[#names + 1] = true, #names < MOST_NAMED_OPERATIONS and name or "more"
    end
  end
  return table.concat(names, "_then_")
end

---@param device cuda.Device
---@param expression cuda.fusion.Expression
---@return cuda.math.Call
function terms.call_on(device, expression)
  local call = {
    name = "fused",
    label = label_of(expression),
    shapes = { expression.extents },
    device = device,
    flags = FLAGS,
  }
  return call
end

---@param count integer
---@return integer[]
local function first_axes(count)
  local axes = {}
  for axis = 1, count do
    axes[axis] = axis
  end
  return axes
end

---@param expression cuda.fusion.Expression
---@param parameter cuda.math.Parameter
---@param place cuda.fusion.Place
function terms.add_argument(expression, parameter, place)
  table.insert(expression.parameters, parameter)
  table.insert(expression.places, place)
end

---@param expression cuda.fusion.Expression
---@param term table
---@return cuda.fusion.Term
local function add(expression, term)
  table.insert(expression.terms, term)
  term.name = "term" .. #expression.terms
  if term.strides then
    terms.add_argument(expression, kernels.array(term.name .. "_data", term.dtype), term.place)
  elseif term.place then
    terms.add_argument(expression, kernels.scalar(term.name, term.dtype), term.place)
  end
  return term
end

---@param expression cuda.fusion.Expression
---@param known table<string, cuda.fusion.Term>
---@param item cuda.fusion.Item
---@param axes integer[] the kernel's axis for each of the item's
---@param seen_as cuda.fusion.Operand?
---@return cuda.fusion.Term
local function term_for(expression, known, item, axes, seen_as)
  local rank, step = #expression.extents, item.step
  -- An input's slot is a place in memory, from which several views may start.
  local view = not step
    and assert(seen_as).dtype .. " " .. table.concat(assert(seen_as).strides, " ")
  local key = ("%d: %s: %s"):format(item.slot, table.concat(axes, " "), view)
  if known[key] then
    return known[key]
  end
  local term =
    { step = step, dtype = (step or seen_as).dtype, is_per_element = axes[#axes] == rank }
  for i, operand in ipairs(step and step.operands or {}) do
    if not operand.strides then
      local place =
        { get = core.slot_number, slot = item.slot, dtype = operand.dtype, position = i }
      term[i] = add(expression, { dtype = operand.dtype, place = place })
    elseif assert(step).reducer then
      expression.rows, term[i] =
        operand, term_for(expression, known, item[i], first_axes(rank), operand)
    else
      local own_axes = tables.map(operand.axes, function(axis)
        return axes[axis]
      end)
      term[i] = term_for(expression, known, item[i], own_axes, operand)
    end
  end
  if seen_as and not step then
    term.operand, term.place =
      seen_as, { get = core.slot_array, slot = item.slot, dtype = term.dtype }
    term.strides = tables.map(expression.extents, function()
      return 0
    end)
    for i, axis in ipairs(axes) do
      term.strides[axis] = seen_as.strides[i]
    end
  end
  known[key] = add(expression, term)
  return term
end

---@param group cuda.fusion.Group
---@return cuda.fusion.Expression
function terms.of(group)
  local expression, known = { extents = group.extents, group = group, terms = {}, places = {} }, {}
  expression.parameters = tables.map(group, function(item, i)
    return kernels.array(("result%d_data"):format(i), item.step.dtype, true)
  end)
  expression.outputs = tables.map(group, function(item)
    expression.rows = item.is_per_row and item.rows or expression.rows
    return term_for(expression, known, item, first_axes(#item.step.extents))
  end)
  return expression
end

--- Writes an elementwise step, or reads a number.
---@param written cuda.math.Formula
---@param term cuda.fusion.Term
---@param value_of fun(term: cuda.fusion.Term): cuda.math.Value
---@return cuda.math.Value
function terms.write(written, term, value_of)
  if not term.step then
    return formula.read(term.name, term.dtype)
  end
  return term.step.write(written, tables.map(term, value_of))
end

--- Adds what a launch and a report need.
---@param expression cuda.fusion.Expression
---@param written cuda.fusion.Written
---@return cuda.fusion.Kernel
function terms.complete(expression, written)
  local account, slots = written.account, {}
  account.kernel, account.source, account.operations =
    written.kernel, kernels.source_of(written.kernel), {}
  for _, term in ipairs(expression.terms) do
    account.operations[#account.operations + 1] = term.step and term.step.name
  end
  local makers = tables.map(expression.group, function(item, i)
    slots[i] = item.slot
    account.reason = account.reason
      or item.cut_by and ("%s takes its result along other rows"):format(item.cut_by)
    return core.array_maker("device", item.step.dtype, item.step.shape)
  end)
  return tables.merge({ makers = makers, slots = slots, places = expression.places }, written)
end

return terms
