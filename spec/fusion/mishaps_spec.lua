-- A fused function that meets a failure or a finalizer.
local cuda = require "cuda"
local support = require "spec.support"
local device, fake = cuda.device_array, support.fake

describe("#device a fused function", function()
  it("leaves its inputs usable when its result does not fit in memory", function()
    local x = device("float32", 1 << 20)
    local outer = cuda.fuse(function()
      return x:reshape(-1, 1) * x
    end)
    support.refuses("cannot allocate 4398046511104 bytes", outer)
    assert.equal(3, x:fill(3)[1])
    support.refuses("cannot allocate", outer)
    cuda.Stream():capture(function() end):close()
  end)

  it("lets a finalizer write to an input at any time, and then reads it no more", function()
    local output = support.run [[
      local x, during = nil, 0
      local fused = cuda.fuse(function(arm)
        local y = x + 1
        local z = y * 2
        arm()
        return z
      end)
      x = support.ints("device", { 5 })
      fused(function() end)
      fused(function() x:fill(9) end)
      support.collect_at_every_allocation()
      for delay = 0, 20 do
        local has_written = false
        local function arm(left)
          setmetatable({}, { __gc = function()
            if left > 0 then return arm(left - 1) end
            x:fill(9)
            has_written = true
          end })
        end
        x:fill(5)
        local z = fused(function() arm(delay) end)
        local operations = {}
        for i, kernel in ipairs(cuda.explain(fused)) do
          operations[i] = table.concat(kernel.operations, " ")
        end
        assert(table.concat(operations, " ") == "add multiply")
        assert(z[1] == 12 or fake)
        during = during + #operations - 1
        repeat collectgarbage() until has_written
      end
      print(during > 0)]]
    assert.equal("true\n", output)
  end)

  it("lets a finalizer close the very array whose values are being computed", function()
    local output = support.run [[
      local x, refused = support.ints("device", { 5 }), 0
      local fused = cuda.fuse(function(arm)
        local y = x + 1
        arm(y)
        local ok, value = pcall(y.get, y, 1)
        assert(ok and (value == 6 or fake) or value:find "closed", value)
        refused = refused + (ok and 0 or 1)
      end)
      fused(function() end)
      support.collect_at_every_allocation()
      for delay = 0, 10 do
        local function arm(y, left)
          setmetatable({}, { __gc = function()
            if left > 0 then return arm(y, left - 1) end
            y:close()
          end })
        end
        fused(function(y) arm(y, delay) end)
      end
      print(refused > 1)]]
    assert.equal("true\n", output)
  end)
end)

describe("#fake a fused function", function()
  for _, result in ipairs { "OUT_OF_MEMORY", "UNKNOWN" } do
    it("leaks nothing and works again, whichever call fails with " .. result, function()
      local fused = cuda.fuse(function(x)
        local y = x - x:max(-1)
        x:fill(y[1])
        return y + 1
      end)
      local function run()
        return #fused(device("int16", 6, 6)):to_bytes()
      end
      cuda.scope(run)
      local before, call = support.settle().bytes, 0
      repeat
        call = call + 1
        fake.fail(call, support.RESULT[result])
        local ok, problem = pcall(cuda.scope, run)
        local was_not_reached = fake.fail(0) > 0
        assert.is_truthy(ok or problem:find("CUDA_ERROR_" .. result), problem)
        assert.equal(72, cuda.scope(run))
        assert.equal(before, support.settle().bytes)
      until was_not_reached
      assert.is_true(call > 10)
    end)
  end
end)
