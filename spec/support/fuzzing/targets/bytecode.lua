-- Lua does not check the binary chunks that it loads, so damaged bytes go only to our reader. The
-- translator gets the bytecode of each damaged source that is still Lua.
local bytecode = require "cuda.translator.bytecode"
local cuda = require "cuda"
local translate = require "spec.support.oracle.translate"

local SOURCE = [[
local gpu, LIMITS = cuda.gpu, { 4, 0.5, low = -300 }
local function clamp(x, low) return x < low and low or x, x ~= low end
return function(n, scale, x, counts)
  local i, tile, sum = gpu.index(), gpu.shared("float32", 2, 4), 0
  for j = n, 1, -2 do sum = sum + clamp(x[j], LIMITS.low) * scale end
  local function bump(k) counts[k % 4 + 1] = (k << 3 | 5) // LIMITS[1] end
  while i <= #x do
    if not (i > 2 or sum >= 1.5) then goto skip elseif i == 70000 then break end
    bump(i)
    ::skip:: i = i + x.shape[1]
  end
  repeat n = n - 1 until n < 0
  tile:set(1, 2, math.max(sum ^ 2, math.floor(scale / 3)))
  gpu.sync()
  assert(n & 1, "odd")
  x[1] = gpu.block_reduce(tile:get(1, 2), function(a, b) return a + b end)
end]]

-- stylua: ignore
local WORDS = {
  "nil", "true", "false", "...", "{}", '"a"', "0.0", "(0/0)", "1e308", " not ", " - ", "#", "~", " and ",
  " or ", " .. ", " // ", " >> ", ", n", "()", "[n]", ".x", " return ", " break ", " local ", "_ENV",
  "math", "error", "print", "select", "scratch", "peer", "atomic_add", "shuffle", "cluster_sync",
}

local ARGUMENTS = { 3, 0.5, cuda.host_array("float32", 4), cuda.host_array("int32", 2, 2) }

-- The chunk runs, so it gets nothing that reaches outside the process.
local function kernel_of(source)
  local globals = { cuda = { gpu = cuda.gpu }, assert = assert, error = error, select = select }
  globals.math = setmetatable({}, { __index = math })
  local chunk = load(source, "=kernel", "t", globals)
  local ok, main = pcall(chunk or error)
  globals.print = print
  return ok and type(main) == "function" and main or nil
end

return {
  {
    bytes = string.dump(kernel_of(SOURCE)),
    rounds = 400,
    try = bytecode.read,
    causes = { "bytecode is " },
  },
  {
    bytes = SOURCE,
    rounds = 100,
    reaches = kernel_of,
    words = WORDS,
    is_text = true,
    try = function(source)
      translate(kernel_of(source), ARGUMENTS)
    end,
    causes = { "kernel:%d+", "arguments? after the launch configuration" },
  },
}
