--- The functions of rows that fusion is measured on. math_peers.py has the same for PyTorch.
local ROWS = { axis = -1, keepdims = true }

local function rms_norm(x, weight)
  return x * ((x * x):mean(ROWS) + 1e-6):rsqrt() * weight
end

--- `inputs` has an M for each matrix and an R for each row, and `moved` counts the matrices that are
--- read or written.
return {
  {
    name = "softmax",
    inputs = "M",
    moved = 2,
    work = function(x)
      local e = (x - x:max(ROWS)):exp()
      return e / e:sum(ROWS)
    end,
  },
  {
    name = "log_softmax",
    inputs = "M",
    moved = 2,
    work = function(x)
      local shifted = x - x:max(ROWS)
      return shifted - shifted:exp():sum(ROWS):log()
    end,
  },
  { name = "rms_norm", inputs = "MR", moved = 2, work = rms_norm },
  {
    name = "layer_norm",
    inputs = "MRR",
    moved = 2,
    work = function(x, weight, bias)
      return (x - x:mean(ROWS)) * (x:var(ROWS) + 1e-5):rsqrt() * weight + bias
    end,
  },
  {
    name = "add_rms_norm",
    inputs = "MMR",
    moved = 4,
    work = function(x, residual, weight)
      local sum = x + residual
      return rms_norm(sum, weight), sum
    end,
  },
  {
    name = "logsumexp",
    inputs = "M",
    moved = 1,
    work = function(x)
      local most = x:max(ROWS)
      return (x - most):exp():sum(ROWS):log() + most
    end,
  },
}
