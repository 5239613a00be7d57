-- Numbers mean what they do in Lua, but for precision. The kernels run on the processor.
local core = require "cuda.core"
local cuda = require "cuda"
local host = require "spec.support.oracle.host"
local oracle = require "spec.support.oracle"
local support = require "spec.support"

local array = cuda.host_array

local function main_of(parameters, body)
  return ("return function(%s)\n%s\nend"):format(parameters, body)
end

local function copied(arguments)
  local copy = {}
  for i, argument in ipairs(arguments) do
    copy[i] = type(argument) == "userdata" and array(argument) or argument
  end
  return copy
end

-- Each case has a kernel's `text`, and lists of arguments.
local function assert_like_lua(cases)
  local jobs = {}
  for i, case in ipairs(cases) do
    jobs[i] = { main = oracle.load(case.text), text = case.text, launches = {} }
    for j, arguments in ipairs(case) do
      jobs[i].launches[j] = copied(arguments)
    end
  end
  host.run(jobs)
  for i, case in ipairs(cases) do
    for j, found in ipairs(jobs[i].launches) do
      local expected = copied(case[j])
      local difference = oracle.compare_failures(
        oracle.interpret(case.text, expected),
        found.failure
      ) or oracle.compare_arrays(expected, found, 0)
      assert.is_nil(difference, ("launch %d of %s"):format(j, case.text))
    end
  end
end

describe("precision", function()
  local THIRD = cuda.gpu.float32(1 / 3)
  local single = cuda.gpu.float32

  it("is float32 where a float32 meets Lua's own numbers, and otherwise float64", function()
    -- stylua: ignore
    local cases = {
      { "x[1] * 0.1", single(THIRD * single(0.1)) },
      { "x[1] * tenth", single(THIRD * single(0.1)) },
      { "x[1] + 16777217", 16777216.0 },
      { "x[1] / 7", single(THIRD / 7) },
      { "math.sqrt(x[1])", single(math.sqrt(THIRD)) },
      { "math.min(x[1], tenth)", single(0.1) },
      { "halves[1] * 0.1", single(3 * single(0.1)) },
      { "(function() local sum = 0 for i = 1, 2 do sum = sum + x[i] + 0.1 end return sum end)()",
        single(single(single(THIRD + single(0.1)) + THIRD) + single(0.1)) },
      { "gpu.float32(tenth) * 3", single(single(0.1) * 3) },
      { "x[1] == 1 / 3 and 1 or 0", 1.0 },
      { "tenth * 3", 0.1 * 3 },
      { "#x / 3", 2 / 3 },
      { "gpu.float64(x[1]) * 0.1", THIRD * 0.1 },
      { "x[1] * out[1]", THIRD * 0.1 },
    }
    local jobs = {}
    for i, case in ipairs(cases) do
      local arguments = {
        array("float64", { 0.1 }),
        array("float32", { THIRD, THIRD }),
        array("float16", { 3 }),
        0.1,
      }
      jobs[i] = {
        main = oracle.load(main_of("out, x, halves, tenth", "out[1] = " .. case[1])),
        launches = { arguments },
      }
    end
    host.run(jobs)
    for i, case in ipairs(cases) do
      assert.equal(case[2], jobs[i].launches[1][1][1], case[1])
    end
  end)

  it("leaves no 64-bit arithmetic in a float32 loop that starts from integers", function()
    local ptx = cuda
      .kernel(function(x)
        local re, im, best = 0, 0, 0
        for _ = 1, 100 do
          re, im = re * re - im * im + x[1], 2 * re * im + 0.5
          best = math.max(best, math.abs(re))
        end
        x[1] = best * 2
      end, { arch = "sm_90", checked = false })
      :compile(support.ONE, array("float32", 1)).ptx
    support.contains(ptx, "mul.f32")
    for _, absent in ipairs { "%a%.f64", "mul%.lo", "cvt%.rn" } do
      assert.is_nil(ptx:match(absent))
    end
  end)
end)

describe("a number that is an integer on one path and a float on another", function()
  it("acts as in Lua", function()
    local cases = {}
    for use in
      ([[
      whole[1] = v;  whole[1] = v + 1;  real[1] = v * v;  real[1] = 1 / -v;  real[1] = 1 / (v * -1);
      real[1] = v // 0;  real[1] = 1 % v;  real[1] = math.fmod(1, v);  real[1] = math.abs(v);
      whole[1] = v | 1;  whole[1] = math.floor(v);  whole[1] = math.max(v, 0.5);  real[v] = 1;
      whole[1] = v == 1 << 53 and 1 or 0;  whole[1] = v < 2.0 ^ 63 and 1 or 0;  whole[1] = math.tointeger(v) or 7;
      real[1] = gpu.float64(v) // 0;  for k = math.maxinteger - 1, v do whole[1] = k end;
      for _ = 1, 70 do v = v * 2 + 1 end real[1] = v;
    ]]):gmatch "[^;]+;"
    do
      for _, integer in ipairs { "n", "0" } do
        local case = {
          text = main_of(
            "flag, n, x, whole, real",
            ("local v = flag and %s or x\n%s"):format(integer, use)
          ),
        }
        for _, n in ipairs { math.maxinteger, math.mininteger, (1 << 53) + 1, 0, 1 } do
          for _, flag in ipairs { true, false } do
            case[#case + 1] = { flag, n, n + 0.0, array("int64", 1), array("float64", 1) }
          end
        end
        cases[#cases + 1] = case
      end
    end
    assert_like_lua(cases)
  end)

  it("keeps all its digits beside a float32", function()
    local text = main_of("flag, n, x, out", "out[1] = flag and n or x[1]")
    assert_like_lua {
      { text = text, { true, (1 << 24) + 1, array("float32", 1), array("int32", 1) } },
    }
  end)

  it("prints as in Lua, as one that may be nil does", function()
    local function main(flag, x)
      print(flag and math.maxinteger or x, flag and 1 or nil, flag and 2.5, flag)
    end
    local printed = host.run { { main = main, launches = { { true, 3.0 }, { false, 3.0 } } } }
    assert.equal("9223372036854775807\t1\t2.5\ttrue\n3.0\tnil\tfalse\tfalse\n", printed)
  end)
end)

describe("a store", function()
  it("converts and fails as on the host, for every real dtype", function()
    local expressions, cases = require "spec.support.oracle.expressions", {}
    for dtype, info in pairs(core.dtypes) do
      local is_real = info.category ~= "bool" and info.category ~= "complex"
      for _, numbers in ipairs(is_real and { expressions.INTEGERS, expressions.FLOATS } or {}) do
        local case =
          { text = main_of("v, out, back", "out[1] = v back[1] = out[1]"), { numbers[#numbers] } }
        for _, number in ipairs(numbers) do
          case[#case + 1] = { number }
        end
        for _, arguments in ipairs(case) do
          arguments[2], arguments[3] = array(dtype, 1), array("float64", 1)
        end
        cases[#cases + 1] = case
      end
    end
    assert_like_lua(cases)
  end)

  it("by an atomic function gives the old element, and wraps around", function()
    local gpu = cuda.gpu
    local function main(a, old)
      old[1], old[2] = gpu.atomic_add(a, 1, 1), gpu.atomic_sub(a, 2, 7)
      old[3], old[4] = gpu.atomic_min(a, 3, -1), gpu.atomic_max(a, 4, -1)
      old[5], old[6] = gpu.atomic_xor(a, 5, 3), gpu.atomic_compare_exchange(a, 6, 6, 9)
    end
    local before = { 0x7fffffff, 2, 3, 4, 5, 6 }
    local arguments = { array("int32", before), array("int64", 6) }
    host.run { { main = main, launches = { arguments } } }
    assert.same({ -0x80000000, -5, -1, 4, 6, 9 }, arguments[1]:to_table())
    assert.same(before, arguments[2]:to_table())
  end)
end)

describe("the functions of math and cuda.gpu", function()
  local calls = { "math.log(x, y)", "math.atan(x, y)", "math.max(x, y, 1)", "x ^ y" }
  local ARGUMENTS = { atan2 = "x, y", fmod = "x, y", pow = "x, y", ldexp = "x, 3" }
  local OTHERS = { random = true, randomseed = true, type = true, tointeger = true, ult = true }
  for name, member in pairs(math) do
    if type(member) == "function" and not OTHERS[name] then
      calls[#calls + 1] = ("math.%s(%s)"):format(name, ARGUMENTS[name] or "x")
    end
  end
  for name, info in pairs(core.float_functions) do
    local call = ("gpu.%s(%s)"):format(name, ("x, y, 2"):sub(1, 3 * info.arity - 2))
    calls[#calls + 1] = info.is_test and call .. " and 1 or 0" or call
  end
  table.sort(calls)
  local lines = { "local x, y = given[1], given[2]" }
  for i, call in ipairs(calls) do
    lines[i + 1] = ("do local a, b = %s out:set(%d, 1, a) out:set(%d, 2, b or 0) end"):format(
      call,
      i,
      i
    )
  end
  local text = main_of("given, out", table.concat(lines, "\n"))

  local function assert_close(dtype, tolerance, run)
    for _, given in ipairs { { 0.625, 3 }, { 2.5, 0.75 }, { -1.25, 2 } } do
      local expected = { array(dtype, given), array("float64", #calls, 2) }
      local found = run(copied(expected))
      assert.is_nil(oracle.interpret(text, expected))
      assert.is_nil(oracle.compare_arrays(expected, found, tolerance), oracle.numbered(text))
    end
  end

  for dtype, tolerance in pairs { float32 = 2e-6, float64 = 4e-15 } do
    it("give Lua's results in " .. dtype, function()
      assert_close(dtype, tolerance, function(arguments)
        host.run { { main = oracle.load(text), launches = { arguments } } }
        return arguments
      end)
    end)

    it("compile for the GPU in " .. dtype, function()
      local kernel = cuda.kernel(oracle.load(text), support.SM_90)
      support.contains(
        kernel:compile(support.ONE, array(dtype, 2), array("float64", 1, 2)).ptx,
        ".entry"
      )
    end)

    it(("give Lua's results in %s #gpu"):format(dtype), function()
      local kernel = cuda.kernel(oracle.load(text))
      assert_close(dtype, tolerance, function(arguments)
        local given, out = cuda.device_array(arguments[1]), cuda.device_array(arguments[2])
        kernel(support.ONE, given, out)
        return { array(given), array(out) }
      end)
    end)
  end

  it("say what to write where math.floor has no integer", function()
    local arguments = { 1e300, array("float64", 1) }
    host.run {
      { main = oracle.load(main_of("x, out", "out[1] = math.floor(x)")), launches = { arguments } },
    }
    support.contains(
      arguments.failure,
      "program:2: number 1e+300 has no integer representation",
      "write x // 1"
    )
  end)
end)

describe("a function with many constants", function()
  it("reads them, and its globals, as a short one does", function()
    local lines = {}
    for i = 1, 300 do
      lines[i] = ("sum = sum * 0.5 + %d.25 + (%d << 40)"):format(i, -i)
    end
    local body = "local sum = x\n%s\nout:set(1, math.abs(sum) + math.pi)\nout[#out + 1] = 0"
    local text = main_of("x, out", body:format(table.concat(lines, "\n")))
    assert_like_lua { { text = text, { 1.0, array("float64", 1) } } }
  end)
end)
