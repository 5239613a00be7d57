-- Each of these calls `work` in a state that changes what the module's functions do.
local cuda = require "cuda"

return {
  function(work)
    local stream <close> = cuda.Stream()
    stream:capture(work)
  end,
  function(work)
    local stream <close> = cuda.Stream()
    stream:capture(function()
      cuda.loop_while(cuda.device_array("bool", 1), work)
    end)
  end,
  function(work, values)
    cuda.fuse(function()
      values.objects.Array[math.random(3)] = cuda.device_array("float32", 4, 4) + 1
      work()
    end)()
  end,
  function(work, values)
    values:object("Communicator"):group(work)
  end,
  function(work)
    cuda.Stream({ multiprocessors = 8 }):run(work)
  end,
  function(work)
    cuda.Device(1).default_stream:run(work)
  end,
  function(work)
    cuda.profile(work)
  end,
  function(work)
    require("cuda.testing").check_races(work)
  end,
  function(work)
    cuda.bench(work, { runs = 1, warmup = 0 })
  end,
  function(work)
    local thread = coroutine.create(work)
    coroutine.resume(thread)
    if math.random(2) == 1 and coroutine.status(thread) == "suspended" then
      coroutine.resume(thread)
    end
    local closed, problem = coroutine.close(thread)
    return closed or error(problem, 0)
  end,
}
