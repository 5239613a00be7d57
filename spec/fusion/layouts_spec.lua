-- Every size of element, and axes that a wrong mapping would mix up. All the values are exact.
local cuda = require "cuda"
local support = require "spec.support"
require "cuda.testing"

local ROWS = { axis = -1, keepdims = true }

local function small(dtype, ...)
  return cuda.Random(1):integers(0, 3, ...):astype(dtype)
end

-- On the fake driver, this shows only that the kernels compile.
local function compare(work, ...)
  local fused = cuda.fuse(work)
  local actual = { fused(...) }
  for i, expected in ipairs(support.fake and {} or { work(...) }) do
    assert.array_equal(cuda.host_array(expected), cuda.host_array(actual[i]), "result " .. i)
  end
  return cuda.explain(fused)
end

describe("#device a fused function of rows", function()
  for _, dtype in ipairs { "bool", "float8_e4m3", "uint16", "int64", "complex64", "complex128" } do
    it(("reads and writes misaligned rows of %s"):format(dtype), function()
      local wide = dtype:find "complex" and dtype or "float32"
      for _, columns in ipairs(support.fake and { 1031 } or { 2, 259, 1031, 40001 }) do
        local input = small(dtype, 5, columns + 2)[{ {}, { 2, -2 } }]
        local report = compare(function(x, weight)
          local y = x:astype(wide) * weight:astype(wide)
          return y:astype(dtype), y:sum(-1), y:ne(0)
        end, input, small(dtype, columns))
        assert.equal(1, #report)
      end
    end)
  end

  it("compares 16-bit floats as they would be stored", function()
    local report = compare(function(x)
      local y = x * 1.1
      local largest = y:max(ROWS)
      local _ = largest[1]
      return y:eq(largest)
    end, cuda.device_array("bfloat16", { { 1, 7, 3 }, { 11, 2, 5 } }))
    support.contains(report[2].source, "lua::as<lua::bfloat16_t>(")
  end)
end)

-- stylua: ignore
local CUBE_FUNCTIONS = {
  ["a sum along each axis"] = function(x)
    local sums = x:sum(-1)
    return x * sums, x * sums:expand_dims(2), x * sums:expand_dims(3), sums:sum(-1):sum(-1)
  end,
  ["one array along two axes"] = function(x)
    local v = x[{ 1, 1 }] + 1
    return (x * v - v:expand_dims(2)):max(ROWS) + v:reshape(-1, 1, 1)
  end,
  ["views that start at one element"] = function(x)
    return (x - x:transpose(1, 3)):min(ROWS) * x:transpose(2, 3) + x:flip(-1)
  end,
  ["rows of two lengths"] = function(x)
    local short = x[{ {}, {}, { 1, 2 } }]
    return x:sum(-1) - short:sum(-1), short - x:max(ROWS), x[{ 1 }]:argmax(ROWS) + x
  end,
}

describe("#device a fused function of a cube", function()
  for name, work in pairs(CUBE_FUNCTIONS) do
    it("keeps its axes apart, with " .. name, function()
      assert.is_true(#compare(work, small("int32", 5, 5, 5)) > 0)
    end)
  end
end)
