--- Array:astype in a fused function. The core has checked the arguments.
local formula = require "cuda.math.formula"
local operation = require "cuda.math.operation"
local steps = require "cuda.math.fusion.steps"
local tape = require "cuda.math.fusion.tape"

return operation.define {
  name = "astype",
  operands = 1,
  arguments = 2,
  plan = function(call, array, dtype)
    if not call.is_fusing or #array == 0 then
      return function(given)
        return tape.bypass(given.astype, given, dtype)
      end
    end
    return steps.unary(call, array, {
      dtype = dtype,
      shape = array.shape,
      write = function(_, values)
        return formula.convert(values[1], dtype)
      end,
    })
  end,
}
