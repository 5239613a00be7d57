-- Translating takes work in proportion to the function, up to a stated limit.
local cuda = require "cuda"
local oracle = require "spec.support.oracle"
local translate = require "spec.support.oracle.translate"
local support = require "spec.support"

local function repeating(line, count)
  local frame = "return function(x, i, flag) local s = 0 ::top::\n%s::done:: x[1] = s end"
  return oracle.load(frame:format((line .. "\n"):rep(count)))
end

local function source_of(main)
  return translate(main, { cuda.host_array("int64", 4), 1, true }).source
end

-- In thousands of Lua's instructions, which a busy machine does not change as it does time.
local function work_for(main)
  local work, thread = 0, coroutine.create(source_of)
  debug.sethook(thread, function()
    work = work + 1
  end, "", 1000)
  assert(coroutine.resume(thread, main))
  return work
end

describe("the translator's work is proportional to a row of", function()
  for name, line in pairs {
    statements = "s = s * 3 + x[i]",
    conditions = "if x[i] > s then s = s + 1 end",
    returns = "if x[i] == s then return end s = s + 1",
    ["jumps to the end"] = "if x[i] == s then goto done end s = s + 1",
    ["jumps to the start"] = "if i == s then goto top end s = s + 1",
    ["numeric loops"] = "for j = 1, 10 do s = s + x[j] end",
    ["loops with a constant bound"] = "do local j = 0 while j < 100 do j = j + 1 s = s + j end end",
    ["loops that change a type"] = "do local t = 0 for _ = 1, 3 do t = t + s / 2 end s = t end",
    ["mixed numbers"] = "s = x[i] > 0 and s * i or 0.5",
    calls = "s = (function(a, b) if a < b then return b end return a end)(s, x[i])",
    reductions = "s = gpu.warp_reduce(s, math.max)",
  } do
    it(name, function()
      local ratio = work_for(repeating(line, 160)) / work_for(repeating(line, 40))
      assert.is_true(ratio < 4.5, ("four times the lines took %.1f times the work"):format(ratio))
    end)
  end
end)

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
