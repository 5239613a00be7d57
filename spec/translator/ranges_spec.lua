-- The ranges of integers drop a check only where it cannot fail. oracle_spec.lua checks them in
-- running kernels.
local cuda = require "cuda"
local expressions = require "spec.support.oracle.expressions"
local intervals = require "cuda.translator.intervals"
local oracle = require "spec.support.oracle"
local translate = require "spec.support.oracle.translate"

-- stylua: ignore
local OPERATIONS = {
  add = "a + b", subtract = "a - b", multiply = "a * b", floor_divide = "a // b", modulo = "a % b",
  negate = "-a", absolute = "math.abs(a)", minimum = "math.min(a, b)", maximum = "math.max(a, b)",
  bit_and = "a & b", bit_or = "a | b", bit_xor = "a ~ b", shift_left = "a << b", shift_right = "a >> b",
}

describe("the range of", function()
  local EXTENT, LENGTH = {}, 100

  -- A range, and values that are in it.
  local function sample(random)
    local values = { random:integer(), random:integer(), random:integer() }
    table.sort(values)
    local range = { low = values[1], high = values[3] }
    if random:below(2) == 0 and range.high > -1 << 40 and range.high < 1 << 40 then
      range.under = { [EXTENT] = range.high - LENGTH }
    end
    return range, values
  end

  for op, formula in pairs(OPERATIONS) do
    it(formula .. " holds every result", function()
      local compute, random, bounded =
        load("local a, b = ... return " .. formula), expressions.random(1), 0
      for _ = 1, 3000 do
        local left, lefts = sample(random)
        local right, rights = sample(random)
        local range = intervals.RULES[op](left, right)
        for i = 0, range and 8 or -1 do
          local a, b = lefts[i % 3 + 1], rights[i // 3 + 1]
          local ok, result = pcall(compute, a, b)
          local offset = range.under and range.under[EXTENT]
          if
            ok
            and (result < range.low or result > range.high or offset and result > LENGTH + offset)
          then
            error(("a = %d and b = %d give %d, which is outside it"):format(a, b, result))
          end
          bounded = bounded + 1
        end
      end
      assert.is_true(bounded > 1000)
    end)
  end
end)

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
