--- cuda.has: the features that may or may not be usable on a machine.
local check = require "cuda.support.check"
local device = require "cuda.device"
local errors = require "cuda.support.errors"

---@alias cuda.FeatureTest fun(): boolean, string?

---@param what string
---@return cuda.FeatureTest
local function not_offered(what)
  return function()
    return false, ("lua-cuda %s does not offer %s"):format(device.VERSION, what)
  end
end

---@type cuda.FeatureTest
local function has_nvcc()
  local ok, problem = errors.attempt(require("cuda.compiler.nvcc.workspace").try)
  if ok then
    return true
  end
  return false, require("cuda.support.format").cause(problem)
end

---@type table<string, cuda.FeatureTest>
local FEATURES = {
  gpu = device.available,
  blas = not_offered "matrix products through cuBLAS",
  fft = not_offered "Fourier transforms through cuFFT",
  nccl = not_offered "collectives through NCCL",
  nvcc = has_nvcc,
  profiler = not_offered "a profiler",
}

---@param name string
---@return boolean
---@return string? reason
return function(name)
  return check.choice(FEATURES)(name, "has")()
end
