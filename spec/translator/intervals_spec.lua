local expressions = require "spec.support.oracle.expressions"
local intervals = require "cuda.translator.intervals"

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
