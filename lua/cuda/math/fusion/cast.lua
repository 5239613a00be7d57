--- Array:astype in a fused function. The core has checked the arguments.
local core = require "cuda.core"
local formula = require "cuda.math.formula"
local operation = require "cuda.math.operation"
local steps = require "cuda.math.fusion.steps"

return operation.define {
  name = "astype",
  operands = 1,
  arguments = 2,
  plan = function(call, array, dtype)
    if not call.is_fusing or #array == 0 then
      return function(given)
        return core.current_stream():run(given.astype, given, dtype)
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
