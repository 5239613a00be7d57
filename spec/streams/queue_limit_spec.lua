local cuda = require "cuda"
local support = require "spec.support"
local slow_copy = support.slow_copy

describe("#device a stream's queue", function()
  it("takes a thousand launches behind a busy kernel without waiting", function()
    local stream, flag = cuda.Stream(), cuda.pinned_array("int8", 1)
    slow_copy(flag, flag, stream, 600)
    local _ <close> = support.hold()
    for _ = 1, 1000 do
      slow_copy(flag, flag, stream, 0)
    end
    assert.is_false(stream:done())
  end)

  for what, queue in pairs {
    launches = "slow_copy(flag, flag, stream, 0)",
    ["launches with large arguments"] = "cuda.launch(stream, support.ONE, wide, bytes)",
    fills = "array:fill(1 << 40, stream)",
    ["timed events"] = "stream:record()",
    graphs = "graph:launch(stream)",
  } do
    it("lets Ctrl-C through when it is full of " .. what, function()
      local output = support.run(([[
        local now, slow_copy = require("cuda.core").system.monotonic, support.slow_copy
        local stream, flag, array = cuda.Stream(), cuda.pinned_array("int8", 1), cuda.device_array("int64", 999)
        local wide = cuda.kernel "struct S { char c[4000]; }; __global__ void wide(S) {}":load()
        local bytes, graph = ("x"):rep(4000), stream:capture(function() slow_copy(flag, flag, nil, 0) end)
        local function queue() %s end
        queue()
        stream:sync()
        slow_copy(flag, flag, stream, 2500)
        local hold = support.hold()
        os.execute "(sleep 0.3; kill -INT $PPID) &"
        local start = now()
        -- The interpreter raises its own error too, once the inner call has returned.
        local problem = select(-1, pcall(pcall, function() while true do queue() end end))
        getmetatable(hold).__close()
        print(problem:match "interrupted!", now() - start < 1.5)]]):format(queue))
      assert.equal("interrupted!\ttrue\n", output)
    end)
  end
end)

describe("#device kernel:load", function()
  it("keeps the first launch from waiting for running work", function()
    local stream, flag = cuda.Stream(), cuda.pinned_array("int8", 1)
    local kernel = cuda.kernel "__global__ void loaded_early() {}"
    assert.equal(kernel, kernel:load())
    slow_copy(flag, flag, stream, 400)
    local modules = support.fake and support.fake.live().modules
    local _ <close> = support.hold()
    kernel(support.ONE)
    assert.is_false(stream:done())
    if support.fake then
      assert.equal(modules, support.fake.live().modules)
    end
  end)
end)
