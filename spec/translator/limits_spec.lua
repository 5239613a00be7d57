-- A short function can describe more than any compiler would finish.
local cuda = require "cuda"
local translate = require "spec.support.oracle.translate"
local support = require "spec.support"

describe("a kernel is refused", function()
  local TOO_LARGE =
    "more than 200000 operations once its calls are inlined: repeat work with a loop"

  local function doubled(innermost, times)
    for _ = 1, times do
      local inner = innermost
      innermost = function(x, i)
        inner(x, i)
        inner(x, i)
      end
    end
    return innermost
  end

  it("when inlining makes too many operations", function()
    local main = doubled(function(x, i)
      x[i] = x[i] // x[i + 1] + x[i + 2] % x[i + 3]
    end, 40)
    support.refuses(TOO_LARGE, translate, main, { cuda.host_array("int32", 4), 1 })
  end)

  it("when they are too many even though they do nothing", function()
    support.refuses(TOO_LARGE, translate, doubled(function() end, 40), { 1, 1 })
  end)

  it("when it has too many places that look in a long table", function()
    local list = cuda.range(1, 4096, { kind = "host" }):to_table()
    local main = doubled(function(x, i)
      x[i] = list[i]
    end, 40)
    support.refuses(TOO_LARGE, translate, main, { cuda.host_array("int32", 4), 1 })
  end)

  it("when its calls are nested more than 60 deep", function()
    local function nested(depth)
      local inner = depth > 0 and nested(depth - 1) or math.abs
      return function(v)
        inner(v)
      end
    end
    assert.is_string(translate(nested(60), { 1 }).source)
    support.refuses("calls are nested more than 60 deep", translate, nested(61), { 1 })
  end)
end)
