local cuda = require "cuda"
local support = require "spec.support"
local ints, nothing = support.ints, support.nothing

-- Skips the test unless the driver tells the context of a confined stream.
local function confined_stream()
  local part, flag = cuda.Stream { multiprocessors = 16 }, ints("device", 1)
  local ok, problem = pcall(part.capture, part, function()
    cuda.run_if(flag, nothing)
  end)
  if not ok and problem:find "needs a driver for CUDA 13.0" then
    support.skip(problem)
  end
  assert(ok, problem)
  return part
end

describe("#device a body on a confined stream", function()
  it("refuses work on a stream with other multiprocessors", function()
    local part, flag = confined_stream(), ints("device", 1)
    for _, other in ipairs { cuda.Stream(), cuda.Stream { multiprocessors = 8 } } do
      support.refuses("other multiprocessors", part.capture, part, function()
        cuda.run_if(flag, function()
          other:wait(part)
          flag:fill(1, other)
        end)
      end)
      assert.is_true(part:sync() and other:sync())
    end
  end)
end)

describe("#gpu a loop on a confined stream", function()
  it("stays on its multiprocessors, also after an update", function()
    local mark = cuda.kernel [[
      __global__ void mark(int *seen) {
        unsigned id;
        asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
        seen[id] = 1;
        __nanosleep(2000);
      }]]
    local part, seen, always = confined_stream(), ints("device", 1024), ints("device", { 1 })
    local rounds
    local function work()
      rounds = cuda.loop_while(always, function()
        mark({ grid = 4096, block = 256 }, seen)
      end, { max_rounds = 3, on_limit = "stop" })
    end
    local graph = part:capture(work)
    graph:launch()
    assert.same({ 3, 16 }, { rounds[1], seen:sum() })
    graph:update(work):launch()
    assert.same({ 3, 16 }, { rounds[1], seen:sum() })
  end)
end)
