--- Writes an expression with no reduction, for the elementwise loop.
local formula = require "cuda.math.formula"
local loop = require "cuda.math.elementwise.loop"
local terms = require "cuda.math.fusion.terms"

---@param call cuda.math.Call
---@param expression cuda.fusion.Expression
---@return cuda.fusion.Written
return function(call, expression)
  local shape, written, values, arrays = expression.extents, formula.new(), {}, {}
  local function value_of(term)
    return values[term]
  end
  for i, output in ipairs(expression.outputs) do
    arrays[i] = loop.walk_new("result" .. i, output.dtype, shape)
  end
  for _, term in ipairs(expression.terms) do
    values[term] = terms.write(written, term, value_of)
    arrays[#arrays + 1] = term.operand
      and {
        name = term.name,
        dtype = term.dtype,
        shape = shape,
        strides = term.strides,
        misalignment = term.operand.misalignment,
      }
  end
  for i, output in ipairs(expression.outputs) do
    written:assign("result" .. i, values[output])
  end
  local kernel, config, layout = loop.compile(
    call,
    { shape = shape, arrays = arrays, parameters = expression.parameters, formula = written }
  )
  local account = { form = "elementwise", shape = shape, threads = config.block[1] }
  return { kernel = kernel, config = config, layout = layout, account = account }
end
