-- The ranges of integers drop a check only where it cannot fail. oracle_spec.lua checks them in
-- running kernels.
local cuda = require "cuda"
local oracle = require "spec.support.oracle"
local translate = require "spec.support.oracle.translate"
local gpu = cuda.gpu

describe("a check", function()
  local function source_of(body, options)
    local main = oracle.load(("return function(a, b, bytes, i) %s end"):format(body))
    local array = cuda.host_array
    return translate(main, { array("int64", 4), array("int64", 4), array("uint8", 4), 1 }, options)
  end

  -- Each has a body that cannot fail, and the one change after which it can.
  -- stylua: ignore
  for _, case in ipairs {
    { "for k = 1, #a do a[k] = 0 end", "1,", "0," },
    { "for k = 1, #a do a[k] = 0 end", "a%[", "b[" },
    { "for k = 1, #a - 1 do a[k + 1] = 0 end", "- 1", "" },
    { "for k = #a, 1, -1 do a[k] = 0 end", " 1,", " 0," },
    { "local k = 1 while k <= #a do a[k] = 0 k = k + 2 end", "+ 2", "- 2" },
    { "local k = gpu.index() if k <= #a then a[k] = 0 end", "<=", ">=" },
    { "if i >= 1 and i <= #a then a[i] = 0 end", ">= 1", ">= 0" },
    { "if i > 0 and i < #a then a[i + 1] = 0 end", "<", "<=" },
    { "if i < 1 or i > #a then return end a[i] = 0", "or", "and" },
    { "if #a > 0 then a[i % #a + 1] = 0 end", "+ 1", "+ 2" },
    { "gpu.scratch('int32', 8)[(i & 7) + 1] = 0", "7", "8" },
    { "for k = 1, #bytes do bytes[k] = bytes[k] // 2 + 128 end", "128", "129" },
    { "for k = 1, #a do a[k] = i // k end", "// k", "// (k - 1)" },
  } do
    it("is dropped from " .. case[1]:gsub("#", "length of "), function()
      for _, options in ipairs { {}, { is_large = true } } do
        assert.is_false(source_of(case[1], options).can_fail)
        assert.is_true(source_of(case[1]:gsub(case[2], case[3], 1), options).can_fail)
      end
    end)
  end

  it("of an index, and no other, is dropped by checked = false", function()
    assert.is_false(source_of("a[i] = 0", { checked = false }).can_fail)
    for _, body in ipairs { "bytes[1] = i", "a[1] = 1 // i", "assert(i > 0)", "a[i / 2] = 0" } do
      assert.is_true(source_of(body, { checked = false }).can_fail, body)
    end
  end)
end)

describe("a kernel in Lua", function()
  local function source_of(main, ...)
    return cuda.kernel(main, { arch = "sm_90" }):compile({ grid = 1, block = 32 }, ...).source
  end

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
