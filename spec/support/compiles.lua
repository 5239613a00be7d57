local program = require "cuda.kernels.program"

-- How many programs array math builds during a call. Those from the disk's cache count too.
return function(action, ...)
  local generated, count = program.generated, 0
  function program.generated(...)
    count = count + 1
    return generated(...)
  end
  local ok, problem = pcall(action, ...)
  program.generated = generated
  assert(ok, problem)
  return count
end
