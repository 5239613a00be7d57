-- A variant that takes something large for small gives wrong answers, with no error.
local core = require "cuda.core"
local cuda = require "cuda"
local support = require "spec.support"
local gpu, refuses, ONE = cuda.gpu, support.refuses, support.ONE

local SMALL = require("cuda.translator.ir").SMALL

local function ignore(_) end

local kernel = cuda.kernel(ignore)

-- Both as an argument and as a field. The key must tell the same as the variant.
local function assert_boundary(small, large)
  for _, in_table in ipairs { false, true } do
    local keys = {}
    for is_small, value in pairs { [true] = small, [false] = large } do
      local variant, key = core.lua_kernel_call(kernel, ONE, in_table and { value } or value)
      local argument = variant.arguments[1]
      assert.equal(is_small, (in_table and argument.fields[1] or argument).is_small)
      keys[is_small] = key
    end
    assert.are_not.equal(keys[true], keys[false])
  end
end

local function repeated(...)
  return cuda.host_array("int8", 1):broadcast_to { ... }
end

describe("what counts as small", function()
  it("is an integer below 2^30, of either sign", function()
    assert_boundary(SMALL, SMALL + 1)
    assert_boundary(-SMALL, -SMALL - 1)
    assert_boundary(0, math.mininteger)
    assert_boundary(1, (1 << 32) + 1)
  end)

  it("is an array of that size, where an empty axis counts as 1", function()
    assert_boundary(repeated(SMALL), repeated(SMALL + 1))
    assert_boundary(repeated(32767, 32769), repeated(32768, 32768))
    assert_boundary(cuda.host_array("int8", 0, SMALL), cuda.host_array("int8", 0, SMALL + 1))
    assert_boundary(cuda.host_array("int8", 3, 0, 5), cuda.host_array("int8", 32768, 0, 32768))
  end)

  it("is a view whose elements lie that close, in either direction", function()
    local memory <close> = cuda.host_array("int8", { shape = SMALL + 3, zeroed = false })
    assert_boundary(memory:slice(1, SMALL), memory:slice(1, SMALL + 1))
    assert_boundary(memory[{ { 1, -1, SMALL } }], memory[{ { 1, -1, SMALL + 1 } }])
    assert_boundary(memory[{ { -1, 1, -SMALL } }], memory[{ { -1, 1, -SMALL - 1 } }])
    -- Each stride is small, and with opposite signs they still add up.
    local rows, half = memory:reshape(2, (SMALL + 3) // 2), (SMALL + 1) // 2
    local function corners(width)
      return rows[{ { 2, 1, -1 }, { 1, width + 1, width } }]
    end
    assert_boundary(corners(half - 2), corners(half - 1))
  end)

  it("is a grid with that many threads on each axis, after rounding", function()
    for _, pair in ipairs {
      { { grid = SMALL, block = 1 }, { grid = SMALL + 1, block = 1 } },
      { { threads = SMALL - 255 }, { threads = SMALL - 254 } },
      {
        { grid = (1 << 17) - 1, cluster = 8, block = 1024 },
        { grid = 1 << 17, cluster = 8, block = 1024 },
      },
      { { grid = { 9, 65535, 65535 }, block = 1024 }, { grid = 1 << 22, block = 1024 } },
    } do
      local small, small_key = core.lua_kernel_call(kernel, pair[1], 1)
      local large, large_key = core.lua_kernel_call(kernel, pair[2], 1)
      assert.same({ true, false }, { small.has_small_grid, large.has_small_grid })
      assert.are_not.equal(small_key, large_key)
    end
  end)
end)

describe("#fake a variant's own Kernel", function()
  local LARGE_GRID = { grid = SMALL + 1, block = 1 }

  it("refuses what is large, unless it was compiled for that", function()
    local one = cuda.device_array("int8", 1)
    local small, large = one:broadcast_to(SMALL), one:broadcast_to(SMALL + 1)
    local two = cuda.kernel(function(_, _) end)
    local narrow = two:compile(ONE, { 1 }, small):kernel()
    narrow({ grid = SMALL, block = 1 }, -SMALL, small)
    refuses({ "argument 1", "below 2^30" }, narrow, ONE, SMALL + 1, small)
    refuses({ "argument 1", "below 2^30" }, narrow, ONE, -2.0 ^ 40, small)
    refuses({ "argument 2", "below 2^30" }, narrow, ONE, 1, large)
    refuses("threads on each axis below 2^30", narrow, LARGE_GRID, 1, small)
    local wide = two:compile(LARGE_GRID, { SMALL + 1 }, large):kernel()
    wide(LARGE_GRID, SMALL + 1, large)
    wide(ONE, 1, small)
    assert.equal(("j"):pack(1), support.fake.last_launch().arguments[1])
  end)
end)

describe("#gpu a kernel in Lua, on both sides of 2^30", function()
  it("computes with an integer", function()
    local out = cuda.device_array("int64", 2)
    local combine = cuda.kernel(function(n, results)
      results[1], results[2] = n + n + n, n * n
    end)
    for _, n in ipairs { 3, SMALL, -SMALL, SMALL + 1, 1 << 31, math.mininteger, 3 } do
      combine(ONE, n, out)
      assert.same({ n + n + n, n * n }, out:to_table())
    end
  end)

  it("reaches the last element, from the last thread", function()
    local memory <close> = cuda.device_array("int8", (1 << 32) + 1)
    local mark = cuda.kernel(function(a, value)
      if gpu.index() == #a then
        a[gpu.index()] = value
      end
    end)
    for value, count in ipairs { SMALL - 255, SMALL, SMALL + 1, #memory } do
      local whole <close> = memory:slice(1, count)
      local ends <close> = memory[{ { 1, count, count - 1 } }]
      mark({ threads = count }, whole, value)
      assert.equal(value, memory[count])
      mark({ threads = 2 }, ends, -value)
      assert.equal(-value, memory[count])
    end
  end)
end)
