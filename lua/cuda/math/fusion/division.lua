--- Rewrites each division of a row by one value, so that its reciprocal is found only once.
local formula = require "cuda.math.formula"
local promotion = require "cuda.math.promotion"

---@param expression cuda.fusion.Expression
return function(expression)
  local rewritten = {}
  for _, term in ipairs(expression.terms) do
    local dtype, divider = term.dtype, term.name .. "_divider"
    local is_division = term.step
      and term.step.name == "divide"
      and promotion.widened(dtype) == "float32"
    if is_division and term.is_per_element and not term[2].is_per_element then
      local function prepare(written, values)
        written:add("const lua::divider %s(%s);", divider, formula.convert(values[1], dtype).text)
        return { dtype = dtype, text = divider }
      end
      local function divide(written, values)
        written:add(
          "const float %s = %s(%s);",
          term.name,
          divider,
          formula.convert(values[1], dtype).text
        )
        return { dtype = dtype, text = term.name }
      end
      local step = { write = prepare }
      term[2] = { name = divider, dtype = dtype, is_per_element = false, step = step, term[2] }
      term.step, rewritten[#rewritten + 1] = { name = "divide", write = divide }, term[2]
    end
    rewritten[#rewritten + 1] = term
  end
  expression.terms = rewritten
end
