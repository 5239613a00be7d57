-- Comparisons of two device arrays, which must say just what those of host arrays do.
local checked = require "spec.support.checked"
local comparison = require "cuda.testing.comparison"
local cuda = require "cuda"
local support = require "spec.support"
local host, device = cuda.host_array, cuda.device_array

local NAN, INF, BIG = 0 / 0, math.huge, 1 << 53

local function z(re, im)
  return { re = re, im = im }
end

local VALUES = {
  bool = { false, true },
  int8 = { 0, 1, -1 },
  int64 = { 0, 1, -1, BIG, BIG + 1, math.maxinteger },
  uint64 = { 0, 1, -1, BIG + 1 },
  float8_e4m3 = { 1, 448, NAN },
  float32 = { 0, -0.0, 1, 1.5, 1 + 2 ^ -23, -1, BIG, INF, -INF, NAN },
  float64 = { 0, 5e-324, 1, 1.5, 1.5 + 2 ^ -52, BIG, 1.7e308, -1.7e308, INF, NAN },
  complex128 = { 1, z(1, 0.5), z(1.7e308, 1.7e308), z(INF, 0), z(INF, 1), z(INF, NAN), z(0, NAN) },
}

local DTYPE_PAIRS = {
  { "bool", "bool" },
  { "bool", "int8" },
  { "int8", "int64" },
  { "int64", "uint64" },
  { "uint64", "float32" },
  { "float64", "int64" },
  { "float8_e4m3", "float32" },
  { "float32", "float32" },
  { "float64", "float64" },
  { "complex128", "complex128" },
  { "float32", "complex128" },
}

local TOLERANCES = { {}, { equal_nan = true }, { rtol = 0.5, atol = 0 }, { rtol = 0, atol = 0.5 } }

local function verdicts(expected, actual)
  local found = { comparison.array_equal(expected, actual) or "equal" }
  for i, tolerance in ipairs(TOLERANCES) do
    found[i + 1] = comparison.array_near(expected, actual, tolerance) or "near"
  end
  return found
end

-- Whether a comparison made a host array.
local function fetches(compare, ...)
  local made = spy.on(require "cuda.core", "host_array")
  local ok, problem = pcall(compare, ...)
  made:revert()
  assert(ok, problem)
  return #made.calls > 0
end

describe("comparing two device arrays", function()
  for _, pair in ipairs(DTYPE_PAIRS) do
    local left, right = table.unpack(pair)
    it(("#device of %s and %s gives the host's verdicts"):format(left, right), function()
      for _, wanted in ipairs(VALUES[left]) do
        for _, got in ipairs(VALUES[right]) do
          assert.same(
            verdicts(host(left, { wanted }), host(right, { got })),
            verdicts(device(left, { wanted }), device(right, { got }))
          )
        end
      end
    end)
  end

  it("#device finds one difference in a view, and tells shapes apart", function()
    local expected, actual = device("float32", 300, 70):transpose(), device("float32", 70, 300)
    assert.is_nil(comparison.array_near(expected, actual))
    actual:set(70, 299, 2)
    support.contains(comparison.array_near(expected, actual), "[70, 299] expected 0, got 2")
    support.contains(comparison.array_equal(expected, actual[{ 1 }]), "Expected shape {70, 300}")
    assert.is_nil(comparison.array_equal(device("int8", 0, 2), device("int8", 0, 2)))
  end)

  it("#gpu fetches them only if they differ", function()
    for _, dtype in ipairs { "bool", "int64", "bfloat16", "float32", "complex64" } do
      local a, b = device(dtype, 5000), device(dtype, 5000)
      assert.is_false(fetches(comparison.array_equal, a, b))
      assert.is_false(fetches(comparison.array_near, a, b, { atol = 0.5 }))
      b[5000] = dtype == "bool" or 1
      assert.is_true(fetches(comparison.array_near, a, b, { atol = 0.5 }))
    end
    local near = device("float32", { 1.25, INF, NAN })
    local options = { atol = 0.5, equal_nan = true }
    assert.is_false(
      fetches(comparison.array_near, device("float32", { 1, INF, NAN }), near, options)
    )
  end)

  it("#device raises the failure of a kernel that wrote one", function()
    local stream, written = cuda.Stream(), checked.int()
    checked.store(stream, written, checked.int(-1))
    support.refuses(checked.FAILED, comparison.array_equal, checked.int(), written)
    support.refuses(checked.POISONED, comparison.array_equal, checked.int(), written)
  end)

  it("#fake is not misled by what a driver that runs no kernel leaves in memory", function()
    local a, b = device("int32", { 1 }), device("int32", { 2 })
    local stale = { device("bool", { true }), device("bool", { true }), device("bool", { true }) }
    for _, array in ipairs(stale) do
      array:close()
    end
    support.contains(comparison.array_equal(a, b), "expected 1, got 2")
  end)

  it("#fake launches array math for both sorts of comparison", function()
    local output = support.run [[
      package.preload["cuda.testing.on_device"] = nil
      local comparison, a = require "cuda.testing.comparison", cuda.device_array("int8", 2)
      for _, tolerance in ipairs { {}, { atol = 0.5 } } do
        local before = fake.calls "cuLaunchKernelEx"
        comparison.array_near(a, a, tolerance)
        print(fake.calls "cuLaunchKernelEx" - before >= 2)
      end]]
    assert.equal("true\ntrue\n", output)
  end)

  it("#fake works across devices, and with no compiler", function()
    local far = cuda.Device(1).default_stream:run(device, "int32", { 2 })
    support.contains(comparison.array_equal(device("int32", { 1 }), far), "expected 1, got 2")
    local printed = support.run(
      [[package.preload["cuda.testing.on_device"] = nil
        local a = cuda.device_array("int8", 2)
        print(require("cuda.testing.comparison").array_equal(a, a))]],
      { CUDA_PATH = "/nonexistent" }
    )
    assert.equal("nil\n", printed)
  end)
end)
