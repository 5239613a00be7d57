local cuda = require "cuda"
local support = require "spec.support"
local fake = support.fake

local MiB = 1 << 20

describe("#fake a new array on a busy block", function()
  it("is zeroed when its first user is a copy on another device's stream", function()
    local output = support.run [[
      local stream, source = cuda.Stream(), cuda.device_array("int32", { 5, 6 })
      cuda.Device(1):set_current()
      cuda.device_array("int32", { shape = 2, zeroed = false }):copy_from(source, stream):close()
      local array = cuda.device_array("int32", 2)
      array:slice(1, 1):copy_from(source:slice(2), stream)
      print(array[1], array[2])]]
    assert.equal("6\t0\n", output)
  end)

  for _, busy in ipairs { "the capturing stream", "another stream" } do
    it("can be captured with no room for a second, while " .. busy .. " has the block", function()
      local stream = cuda.Stream()
      cuda.device_array("int8", 1):fill(1)
      local capacity = fake.set_capacity(support.settle().bytes + 3 * MiB)
      finally(function()
        fake.set_capacity(capacity)
      end)
      local last_user = busy == "another stream" and cuda.Stream() or stream
      cuda.device_array("int8", 2 * MiB):fill(1, last_user):close()
      local array <close> = cuda.device_array("int8", 2 * MiB)
      local graph <close> = stream:capture(function()
        array:slice(1, 1):fill(2)
      end)
      graph:launch(cuda.Stream())
      assert.same({ 2, 0 }, { array[1], array[2] })
    end)
  end

  it("can be made in a capture with no room for a second", function()
    local stream, array = cuda.Stream(), nil
    cuda.device_array("int8", 1):fill(1)
    local capacity = fake.set_capacity(support.settle().bytes + 3 * MiB)
    finally(function()
      fake.set_capacity(capacity)
    end)
    cuda.device_array("int8", 2 * MiB):fill(1, stream):close()
    local graph <close> = stream:capture(function()
      array = cuda.device_array("int8", 2 * MiB)
    end)
    graph:launch()
    assert.equal(0, array[1])
  end)
end)
