--- Large strided copies and casts on one GPU, which the core hands to the elementwise loop.
local formula = require "cuda.math.formula"
local kernels = require "cuda.math.kernels"
local loop = require "cuda.math.elementwise.loop"
local operation = require "cuda.math.operation"

local copy = operation.define {
  name = "strided_copy",
  operands = 2,
  arguments = 2,
  plan = function(call, target, source)
    local written = formula.new()
    written:assign("target", { dtype = source.dtype, text = "source" })
    local kernel, config, layout = loop.compile(call, {
      shape = target.shape,
      arrays = { loop.walk_array("target", target, true), loop.walk_array("source", source) },
      parameters = {
        kernels.array("target_data", target.dtype, true),
        kernels.array("source_data", source.dtype),
      },
      formula = written,
    })
    return function(...)
      kernel(config, layout, ...)
    end
  end,
}

--- Takes two views of one shape that do not overlap, and closes them.
---@param target cuda.Array
---@param source cuda.Array
return function(target, source)
  local to <close> = target
  local from <close> = source
  copy(to, from)
end
