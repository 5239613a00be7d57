--- The methods that array math adds to arrays. This is loaded when one is first asked for.
local elementwise = require "cuda.math.elementwise"
local on_demand = require("cuda.support.members").on_demand
local tables = require "cuda.support.tables"

--- Each module of cuda.math with the methods that it holds, which load it when first called.
local MODULES = {
  operators = "clip",

  reductions = "sum prod min max mean var std argmin argmax any all count_nonzero reduce",

  scans = "cumsum cumprod scan diff",

  sorting = "sort argsort topk",
  ["sorting.search"] = "searchsorted",
  ["sorting.histogram"] = "histogram",
  ["sorting.unique"] = "unique",

  indexing = "take take_along_axis scatter_add",
  ["indexing.masks"] = "nonzero",

  ["manipulation.views"] = "unstack flip expand_dims squeeze moveaxis",
  ["manipulation.copies"] = "roll tile repeat_each tril triu",

  ["libraries.matmul"] = "matmul",
  ["libraries.fourier"] = "fft ifft rfft irfft",
}

local methods = tables.merge({}, elementwise.methods)
for module, names in pairs(MODULES) do
  for name in names:gmatch "%S+" do
    methods[name] = on_demand("cuda.math." .. module, name)
  end
end

return methods
