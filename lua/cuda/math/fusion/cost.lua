--- How many plain operations a function counts for in a kernel. A thread has a copy of it for each of
--- its values, and a compile's time grows faster than the code.
local formula = require "cuda.math.formula"

--- The functions of C++ that are many times as long as an exponential.
local CALLS = {}
for cost, names in pairs {
  [3] = "log log2 log10 log1p expm1 cbrt hypot erfc asin acos atan atan2 sinh cosh asinh acosh atanh",
  [4] = "pow modulo",
  [8] = "sin cos tan lgamma fmod floor_divide",
} do
  for name in names:gmatch "%S+" do
    CALLS[name] = cost
  end
end

local CHARACTERS_PER_OPERATION = 400

--- Less than a kernel takes in all, so that even the longest function can merge with a few others.
local MOST = 40

---@param typed cuda.math.Function
---@return integer
return function(typed)
  local definition = formula.translate(typed).definition
  local cost = #definition // CHARACTERS_PER_OPERATION
  for name in definition:gmatch "([%w_]+)%(" do
    cost = cost + (CALLS[name] or 0)
  end
  return math.min(cost, MOST)
end
