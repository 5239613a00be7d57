-- Work that is still in flight when the host goes on, on a GPU and on the fake driver alike.
local checkout = require "spec.support.common.checkout"
local cuda = require "cuda"

local slow_work = {}

local delayed_copy

function slow_work.delayed_copy()
  delayed_copy = delayed_copy
    or cuda.kernel [[
    __global__ void delayed_copy(void *target, const void *source, size_t size, unsigned microseconds) {
      unsigned long long start, now;
      asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
      do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now) : : "memory");
      while (now - start < 1000ull * microseconds);
      for (size_t i = threadIdx.x; i < size; i += blockDim.x) ((char *)target)[i] = ((const char *)source)[i];
    }]]
  return delayed_copy
end

-- A kernel that copies, but not before the host has had time to race it. On the fake driver it is
-- a queued copy, which runs only when something waits for it.
function slow_work.slow_copy(target, source, stream, milliseconds)
  local kernel, config = slow_work.delayed_copy(), { grid = 1, block = 256 }
  local delay = 1000 * (milliseconds or 20)
  if checkout.fake then
    checkout.fake.next_launch_copies(true)
  end
  local ok, problem
  if stream then
    ok, problem = pcall(cuda.launch, stream, config, kernel, target, source, source.nbytes, delay)
  else
    ok, problem = pcall(kernel, config, target, source, source.nbytes, delay)
  end
  if checkout.fake then
    checkout.fake.next_launch_copies(false)
  end
  return ok or error(problem, 0)
end

-- While the result is open, the fake driver's queued work does not finish. A real GPU's takes as
-- long as it was told to.
function slow_work.hold()
  local fake = checkout.fake or { hold = function() end }
  local function release()
    fake.hold(false)
  end
  fake.hold(true)
  return setmetatable({ release = release }, { __close = release })
end

return slow_work
