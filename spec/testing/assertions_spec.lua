local cuda = require "cuda"
local support = require "spec.support"
local testing = require "cuda.testing"
local host, refuses = cuda.host_array, support.refuses

local NAN, INF = 0 / 0, math.huge

local function fails(parts, name, ...)
  local arguments = table.pack(...)
  local ok, problem = pcall(function()
    assert[name](table.unpack(arguments, 1, arguments.n))
  end)
  assert.is_false(ok)
  support.contains(problem, "assertions_spec.lua:", table.unpack(parts))
end

describe("array_equal", function()
  it("takes arrays of any dtype and tables, on either side", function()
    assert.array_equal({ { 1, 2 }, { 3, 4 } }, host("int8", { { 1, 2 }, { 3, 4 } }))
    assert.array_equals(host("float32", { 0.1 }), { 0.1 })
    assert.array_equal(host("float16", { 3 }), host("uint64", { 3 }))
    assert.array_equal({ true, false }, host("bool", { true, false }))
    assert.array_equal({ 2, 3 }, host("int8", 2, 3).shape)
    assert.array_equal({}, host("float32", 0))
    assert.is_not.array_equal({ 1 }, { 1.5 })
    fails({ "Expected the arrays to differ." }, "is_not_array_equal", { 1 }, { 1 })
  end)

  it("leaves its arguments open", function()
    local a = host("int8", { 1 })
    assert.array_equal(a, a)
    assert.equal(1, a[1])
  end)

  it("shows the count, the first few by dimension, the last and the worst", function()
    local actual = host("int32", 3, 1000)
    actual:slice(2, 2):fill(1)
    actual:set(3, 999, -7)
    fails({
      "my note\n1001 of 3000 elements differ:\n  [2, 1] expected 0, got 1\n",
      "  [2, 5] expected 0, got 1\n  and 996 more, the last at [3, 999]\n",
      "Worst: [3, 999] expected 0, got -7 (off by 7)",
    }, "array_equal", host("int32", 3, 1000), actual, "my note")
  end)

  it("tells shapes apart, and booleans from numbers", function()
    fails({ "Expected shape {4}, got {2, 2}" }, "array_equal", { 0, 0, 0, 0 }, host("int8", 2, 2))
    fails({ "Expected numbers, got booleans" }, "array_equal", { 0 }, host("bool", 1))
  end)

  it("is exact for 64-bit integers, and shows the last digit of a float", function()
    local big = 1 << 62
    fails({ "got 4611686018427387905 (off by 1)" }, "array_equal", { big }, { big + 1 })
    fails({ "off by 1)" }, "array_near", host("float64", { big }), { big + 1 }, { rtol = 0 })
    fails(
      { "-1, got 18446744073709551615" },
      "array_equal",
      host("int64", { -1 }),
      host("uint64", { -1 })
    )
    assert.array_equal({ -1 }, host("uint64", { -1 }))
    fails({ "expected 1, got 1.0000001" }, "array_equal", { 1 }, host("float32", { 1 + 2 ^ -23 }))
    fails({ "expected 300, got 44" }, "array_equal", { 300 }, host("uint8", { 44 }))
    fails({ "beyond 2^53" }, "array_equal", { big + 1, 0.5 }, { big, 0.5 })
  end)

  it("never rounds a table's number to an infinity", function()
    for dtype, large in pairs {
      float8_e5m2 = 70000,
      float16 = 70000,
      bfloat16 = 1e39,
      float32 = -1e39,
    } do
      local actual = host(dtype, { 0.1, large })
      fails({ "expected: [2] is", "overflows " .. dtype }, "array_equal", { 0.1, large }, actual)
      assert.array_equal({ 0.1, large * INF }, actual)
    end
  end)

  it("passes over nothing that a table holds", function()
    fails({ "the key", "x" }, "array_equal", { { x = 1 } }, { { x = 2 } })
    fails({ "a hole", "index 4" }, "array_near", { 1, 2, [4] = 4 }, host("int8", { 1, 2 }))
    fails({ "values[1]: the table has an index 0" }, "array_equal", { { [0] = 7, 1 } }, { { 1 } })
    refuses("values: the table has an index 0", host, "int8", { [0] = 7, 1 })
    local proxy = setmetatable({}, {
      __len = function()
        return 1
      end,
    })
    fails({ "come from its metatable" }, "array_equal", proxy, {})
    assert.array_equal(table.pack(1, 2), { 1, 2 })
  end)

  it("keeps the text of assert.message", function()
    local _, problem = pcall(function()
      assert.message("my note").array_equal({ 1 }, { 2 })
    end)
    support.contains(problem, "my note\n1 of 1 element differs")
  end)

  it("refuses what it cannot compare, even when negated", function()
    fails({ "actual: expected an array or a table, got nil" }, "array_equal", { 1 })
    fails({ "expected: values[2]", "ragged" }, "is_not_array_equal", { { 1 }, {} }, { 1 })
    fails({ "did you mean 'rtol'" }, "array_near", { 1 }, { 1 }, { rtoll = 1 })
  end)
end)

describe("array_near", function()
  it("takes its tolerance from the less precise dtype", function()
    for dtype, rtol in pairs { float16 = 1e-3, bfloat16 = 1.6e-2, float32 = 1.3e-6, float64 = 1e-7 } do
      local actual = host(dtype, { 1024 })
      assert.array_near({ 1024 * (1 + 0.9 * rtol) }, actual)
      fails({ ("rtol = %g"):format(rtol) }, "array_near", { 1024 * (1 + 1.1 * rtol) }, actual)
    end
    fails({ "1 of 1 element differs" }, "array_near", { 1 << 40 }, { (1 << 40) + 1 })
    assert.array_near({ 10 }, host("int32", { 12 }), { atol = 2 })
  end)

  it("matches an infinity only with itself, and NaN only on request", function()
    assert.array_near({ INF, -INF, 0.0 }, { INF, -INF, -0.0 })
    fails({ "2 of 2" }, "array_near", { INF, INF }, { -INF, 1e308 }, { rtol = 1 })
    fails({ "expected nan, got nan", "equal_nan" }, "array_near", { NAN }, { NAN })
    assert.array_near({ NAN }, { NAN }, { equal_nan = true })
    fails({ "Worst: [2]" }, "array_near", { 0, 0, 0 }, { 5, NAN, 9 }, { equal_nan = true })
  end)

  it("finds one difference anywhere in a long array of any dtype", function()
    for _, dtype in ipairs { "uint8", "int32", "int64", "float16", "bfloat16", "float32", "float64" } do
      local expected = testing.random(dtype, { shape = 1000, low = 1, high = 50 })
      for _, index in ipairs { 1, 256, 257, 768, 1000 } do
        local actual = host(expected)
        assert.array_near(expected:to_table(), actual)
        actual[index] = dtype:find "float" and ({ NAN, INF, 99 })[index % 3 + 1] or 99
        fails({ "1 of 1000", ("Worst: [%d]"):format(index) }, "array_near", expected, actual)
      end
    end
  end)

  it("#device waits for the work that writes an array of any kind", function()
    for _, new in ipairs { cuda.pinned_array, cuda.device_array, cuda.managed_array } do
      local target = new("float32", 2)
      support.slow_copy(target, cuda.device_array("float32", { 1, 2 }))
      assert.array_near({ 1, 2 }, target)
    end
  end)
end)

describe("testing.random", function()
  it("repeats for a seed, on every machine", function()
    assert.equal(0xe220a8397b1dcdaf, testing.random("uint64", { shape = 1 })[1])
    local function make(seed)
      return testing.random("float32", { shape = { 4, 5 }, seed = seed })
    end
    assert.same({ 4, 5 }, make(1).shape)
    assert.array_equal(make(1), make(1))
    assert.is_not.array_equal(make(1), make(2))
  end)

  it("covers its range and no more", function()
    local function ends(dtype, low, high)
      local values = testing.random(dtype, { shape = 5000, low = low, high = high }):to_table()
      table.sort(values)
      return { values[1], values[#values] }
    end
    assert.same({ -128, 127 }, ends "int8")
    assert.same({ -2, 3 }, ends("int64", -2, 3))
    assert.same({ 0, 255 / 256 }, ends "bfloat16")
    assert.array_near({ -1, 3 }, ends("float64", -1, 3), { atol = 0.01 })
    refuses("shape is missing", testing.random, "int8", {})
    refuses("low is above high", testing.random, "int8", { shape = 1, low = 2, high = 1 })
    refuses("not a finite range of float16", testing.random, "float16", { shape = 1, high = 1e5 })
    refuses("from -128 to 127", testing.random, "int8", { shape = 1, high = 128 })
  end)
end)

describe("#device a guarded array", function()
  it("is a poisoned device array, of any dtype", function()
    for _, dtype in ipairs {
      "bool",
      "int8",
      "uint16",
      "int64",
      "float16",
      "bfloat16",
      "float32",
      "float64",
    } do
      local a = testing.guarded(dtype, 2, 3)
      assert.same({ "device", dtype, { 2, 3 }, 0 }, { a.kind, a.dtype, a.shape, a.address % 256 })
      fails({ "6 of 6 elements never written: [1, 1], [1, 2]", "... [2, 3]" }, "fully_written", a)
      a:fill(dtype == "bool" or 1)
      assert.fully_written(a)
      assert.intact(a)
    end
  end)

  it("takes values, or a poison of the user's", function()
    local a = testing.guarded("int32", { 1, 2 })
    assert.array_equal({ 1, 2 }, a)
    assert.array_equal({ 1, 2 }, testing.guarded(a))
    fails({ "began with values" }, "fully_written", a)
    local bytes = testing.guarded("uint8", { shape = 2, poison = 7 })
    bytes[1] = 0xa5
    fails({ "1 of 2 elements never written: [2]\nThe poison is 7." }, "fully_written", bytes)
    refuses("poison goes with a shape", testing.guarded, "int8", { 1, 2, poison = 7 })
    refuses("did you mean 'poison'", testing.guarded, "int8", { shape = 2, poisn = 7 })
    refuses("a list such as { 2, 3 }", testing.guarded, "int8", { shape = { rows = 2 } })
    fails({ "an array that testing.guarded returned" }, "intact", host("int8", 1))
  end)

  it("shows a write just past its end", function()
    local a = testing.guarded("int32", 4)
    support.slow_copy(a, cuda.device_array("int32", { 1, 2, 3, 4, 5 }))
    fails({ "1 element written past the end", "0 to 3:\n  offset 4 holds 5" }, "intact", a)
  end)
end)

describe("#gpu a planted bug", function()
  local program = support.once(function()
    return cuda.Program [[
      __global__ void copy(float *out, const float *in, int first, int last) {
        int i = first + (int)(blockIdx.x * blockDim.x + threadIdx.x);
        if (i <= last) out[i] = in[i];
      }
      __global__ void add_one(double *out, int i) { out[i] += 1; }
      __global__ void neighbour(unsigned *out, unsigned step) {
        __shared__ unsigned mine;
        unsigned rank = __clusterRelativeBlockRank(), size = __clusterSizeInBlocks();
        mine = rank;
        __cluster_barrier_arrive();
        __cluster_barrier_wait();
        out[rank] = *(unsigned *)__cluster_map_shared_rank(&mine, (rank + step) % size);
        __cluster_barrier_arrive();
        __cluster_barrier_wait();
      }]]
  end)

  local function copied(grid, first, last)
    local out, source = testing.guarded("float32", 100), testing.guarded("float32", 100):fill(2)
    program():kernel "copy"({ grid = grid, block = 32 }, out, source, first, last)
    return out
  end

  it("is absent from the right kernel", function()
    assert.intact(copied(4, 0, 99))
    assert.fully_written(copied(4, 0, 99))
  end)

  it("off by one is caught at either end", function()
    fails({ "1 element written past the end", "offset 100 holds" }, "intact", copied(4, 0, 100))
    fails({ "1 element written before the start", "offset -1 holds" }, "intact", copied(4, -1, 99))
    local sums = testing.guarded("float64", { 1, 2 })
    program():kernel "add_one"(support.ONE, sums, 2)
    fails({ "offset 2 holds nan" }, "intact", sums)
  end)

  it("a skipped tail is caught", function()
    fails(
      { "4 of 100 elements never written: [97], [98]" },
      "fully_written",
      copied(100 // 32, 0, 99)
    )
  end)

  it("a wrong peer rank is caught in every cluster shape where it matters", function()
    local kernel = program():kernel "neighbour"
    local configs = testing.cluster_shapes(kernel, { block = 1 })
    assert.is_true(#configs >= 38, "every shape of up to 8 blocks")
    for _, config in ipairs(configs) do
      local size = config.cluster[1] * config.cluster[2] * config.cluster[3]
      local out, expected = testing.guarded("uint32", size), {}
      for rank = 0, size - 1 do
        expected[rank + 1] = (rank + 1) % size
      end
      kernel(config, out, 1)
      assert.array_equal(expected, out, tostring(config))
      assert.intact(out)
      if size > 2 then
        kernel(config, out, size - 1)
        fails({ ("[1] expected 1, got %d"):format(size - 1) }, "array_equal", expected, out)
      end
    end
  end)
end)
