local cuda = require "cuda"
local fails = require "spec.support.kit_failure"
local support = require "spec.support"
local testing = require "cuda.testing"
local host, refuses = cuda.host_array, support.refuses

local NAN = 0 / 0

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

  for _, dtype in ipairs { "float8_e4m3", "float8_e5m2", "complex64", "complex128" } do
    it("of " .. dtype .. " holds NaN, and shows a write past its end", function()
      local a = testing.guarded(dtype, 3)
      assert.array_near({ NAN, NAN, NAN }, a, { equal_nan = true })
      fails({ "3 of 3 elements never written", "The poison is nan" }, "fully_written", a)
      assert.fully_written(a:fill(1))
      assert.intact(a)
      support.slow_copy(a, cuda.device_array(dtype, { 1, 2, 3, 4 }))
      fails({ "1 element written past the end", "0 to 2:\n  offset 3 holds 4" }, "intact", a)
    end)
  end

  it("shows a complex element of which one part was written", function()
    local a = testing.guarded("complex64", { shape = 2, poison = 7 })
    a:real():fill(1)
    assert.fully_written(a:real())
    assert.intact(a:real())
    a:imag()[1] = 2
    fails({ "1 of 2 elements never written: [2]" }, "fully_written", a)
    fails({ "offset 1 holds 2" }, "intact", a:real())
    fails({ "1 element written outside the view", "offset 1 holds 1+7i" }, "intact", a:slice(1, 1))
  end)

  it("takes its values from a view, or converts them", function()
    local turned = host("int8", { { 1, 2 }, { 3, 4 } }):transpose()
    assert.array_equal(turned, testing.guarded(turned))
    assert.array_equal(turned, testing.guarded("complex128", turned))
  end)

  it("is known by any view, even once it is closed itself", function()
    local whole = testing.guarded("float32", 3, 4)
    local block, gap = whole[{ { 3, 1, -1 }, { 1, 3 } }]:transpose(), whole[{ {}, 4 }]
    whole:close()
    support.collect()
    block[{ { 1, 2 } }] = 1
    fails({ "3 of 9 elements never written: [3, 1], [3, 2], [3, 3]" }, "fully_written", block)
    assert.fully_written(block:fill(1))
    assert.intact(block)
    gap[2] = 5
    fails({ "1 element written outside the view", "0 to 11:\n  offset 7 holds 5" }, "intact", block)
    fails({ "9 elements written outside the view" }, "intact", gap:broadcast_to(4, 3))
  end)

  it("refuses what its guards cannot tell", function()
    local a = testing.guarded("int32", { { 1, 2 }, { 3, 4 } })
    assert.intact(a:transpose())
    fails({ "part of an array that began with values" }, "intact", a[{ 1 }])
    fails({ "a view as uint8", "4 bytes each" }, "intact", a:view "uint8")
    fails({ "an array that testing.guarded returned" }, "intact", a:clone())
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
