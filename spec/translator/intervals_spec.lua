-- What the intervals save. The oracle's spec shows that they are right.
local cuda = require "cuda"
local gpu = cuda.gpu

local function source_of(main, ...)
  return cuda.kernel(main, { arch = "sm_90" }):compile({ grid = 1, block = 32 }, ...).source
end

describe("a kernel in Lua", function()
  it("has no check that its conditions, loops or block prove", function()
    local source = source_of(function(x)
      local i, own = gpu.index(), gpu.shared("int32", 32)
      own[gpu.thread()] = 0
      if i > 1 and i < #x then
        x[i] = x[i - 1] + x[i + 1]
      end
      for j = i, #x, 32 do
        x[j] = 1
      end
    end, cuda.host_array("float32", 9))
    assert.is_nil(source:find "out of range")
  end)

  it("counts in 32 bits, unless the limit needs more", function()
    local function count(out, limit)
      local rounds = 0
      while rounds < limit and out[1] > 0 do
        rounds = rounds + 1
      end
      out[1] = rounds
    end
    local out = cuda.host_array("float32", 1)
    assert.is_nil(source_of(count, out, 256):find "long long rounds")
    assert.is_truthy(source_of(count, out, 1 << 40):find "long long rounds")
  end)
end)
