local layouts = require "cuda.math.layouts"

describe("a divisor in a layout", function()
  -- The high half of an unsigned product.
  local function multiply_high(a, b, bits)
    local high = 0
    for bit = 0, bits - 1 do
      high = (high + (b >> bit & 1) * a) >> 1
    end
    return high
  end

  for bits, code in pairs { [32] = "I4", [64] = "i8" } do
    it(("divides every index of %d bits exactly"):format(bits), function()
      local most, extents = bits == 32 and (1 << 31) - 1 or 1 << 61, { 7, 641, 1000003 }
      for shift = 1, bits == 32 and 30 or 60 do
        table.move({ (1 << shift) - 1, 1 << shift, (1 << shift) + 1 }, 1, 3, #extents + 1, extents)
      end
      for _, extent in ipairs(extents) do
        local _, value, multiplier, shift =
          code:rep(4):unpack((layouts.pack({ { extent = extent, 1 } }, bits == 32)))
        assert.equal(extent, value)
        local last_multiple = most // extent * extent
        for _, index in ipairs { 0, extent - 1, extent, last_multiple - 1, last_multiple, most } do
          assert.equal(index // extent, (multiply_high(index, multiplier, bits) + index) >> shift)
        end
      end
    end)
  end
end)
