-- Array math against NumPy, on the seeded cases of spec/support/numpy_math/. SPEC_SEEDS multiplies
-- their number. SPEC_WRAPPER is a command to run the device's under, such as
-- "compute-sanitizer --error-exitcode 1". spec/support/numpy_cases.lua runs any one of them.
local files = require "cuda.support.files"
local support = require "spec.support"

local MOST_PROCESSES = 16

-- Most of the time goes on compiling kernels, so the cases are dealt out to several processes.
local function agrees(kind, pattern, processes, wrapper)
  support.numpy("numpy_dtypes.py") -- skips the test if there is no NumPy
  local pipes, problems, total = {}, {}, 0
  for shard = 1, processes do
    local words = { "sh", "-c", (wrapper or "") .. ' "$@"', "sh", support.lua }
    table.move({ "spec/support/numpy_cases.lua", kind, pattern, shard, processes }, 1, 5, 6, words)
    pipes[shard] = assert(io.popen(support.command_line(words, support.environment()) .. " 2>&1"))
  end
  for _, pipe in ipairs(pipes) do
    local output = pipe:read "a"
    problems[#problems + 1] = not pipe:close() and output or nil
    total = total + (output:match "(%d+) cases, 0 failed" or 0)
  end
  assert(#problems == 0, table.concat(problems, "\n"))
  assert.is_true(total > 0)
end

describe("array math agrees with NumPy", function()
  for _, path in ipairs(files.matching("spec/support/numpy_math", "*.py")) do
    local family = path:match "([%w_]+)%.py$"
    it("on host arrays: " .. family, function()
      agrees("host", family .. "/", 1)
    end)
  end

  local function agrees_on_device(pattern)
    local processes = math.min(tonumber((support.succeeds { "nproc" })), MOST_PROCESSES)
    agrees("device", pattern, processes, os.getenv "SPEC_WRAPPER")
  end

  it("#gpu on device arrays", function()
    agrees_on_device "(?!libraries/)"
  end)

  it("#gpu through cuBLASLt and cuFFT", function()
    support.needs("blas", "fft")
    agrees_on_device "libraries/"
  end)
end)
