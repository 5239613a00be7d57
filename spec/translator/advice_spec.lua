-- The mistakes that newcomers make are refused in words that name the cause.
local cuda = require "cuda"
local support = require "spec.support"

local FRAME = [[
local cuda, outside, other_kernel, later = ...
local gpu = cuda.gpu
local function length(x, y) return math.sqrt(x * x + y * y) end
local function halved(x)
  return length(x) / 2 end
return function(grid, list)
%s
end]]

local function simulate(body)
  local other = cuda.kernel(function() end)
  local main = assert(load(FRAME:format(body), "=blur"))(cuda, cuda.host_array("int32", 1), other)
  cuda.kernel(main):simulate(support.ONE, cuda.host_array("int32", 2, 2), { 1, 2 })
end

-- stylua: ignore
local MISTAKES = {
  { "halved(1)", "blur:3: attempt to perform arithmetic on nil", "(called from blur:5, from blur:7)" },
  { "later()", "'later' was nil when cuda.kernel was called" },
  { "grid[1] = later.size", "'later' was nil when cuda.kernel was called" },
  { "grid[1] = valeu", "got nil ('valeu' is not defined)" },
  { "for i = 1, grid.shape[0] do end", "no axis 0: it is 2-dimensional, and axes count from 1" },
  { "grid[1][2] = 0", "in place of a[i][j] write a:get(i, j) or a:set(i, j, value)" },
  { "grid[1] = grid[1][2]", "in place of a[i][j]" },
  { "grid.set(1, 1, 0)", "call methods with ':'" },
  { "list[1] = 0", "cannot assign to a table argument: pass an array" },
  { "print(('%d'):format(1))", "can only compare, print and raise strings" },
  { "local h, w = table.unpack(grid.shape)", "index each item" },
  { "cuda.index()", "write cuda.gpu.index" },
  { "cuda.device_array('int32', 1)", "cannot use cuda.device_array: use it outside the kernel" },
  { "other_kernel()", "cannot launch a kernel: call the plain function" },
  { "gpu.syncthreads()", "write gpu.sync()" },
  { "gpu.shared('int32', grid[1])", "got an integer that is known only as the kernel runs" },
  { "gpu.atomic_add(grid, 1, 2, 5)", "takes (array, index, value), with one index" },
  { "gpu.cluster_size(2)", "gpu.cluster_size: unexpected extra argument, 2" },
  { "gpu.shuffle(-1, grid[1], 1)", "gpu.shuffle: unexpected extra argument, 1" },
  { "gpu.round(grid[1], 2)", "gpu.round: unexpected extra argument, 2" },
  { "gpu.atomic_add(grid[1], 5)", "takes (array, index, value)" },
  { "gpu.atomic_compare_exchange(grid, 1, 0)", "takes (array, index, expected, new)" },
  { "gpu.atomic_add(outside, 1, 1)", "an array from outside: pass it as an argument" },
  { "gpu.block_reduce(1, '+')", "a function that combines two, such as math.max" },
}

describe("a refusal explains", function()
  for _, mistake in ipairs(MISTAKES) do
    it(mistake[1], function()
      support.refuses({ "blur:7", table.unpack(mistake, 2) }, simulate, mistake[1])
    end)
  end
end)
