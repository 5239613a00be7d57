-- What Lua does around a compile takes work in proportion to the source and the log.
local cuda = require "cuda"
local from_bytes = require "spec.support.from_bytes"
local growth = require "spec.support.growth"
local support = require "spec.support"
local lines = growth.lines

local function compile(source)
  return cuda.Program(source, { arch = "sm_90", cache = false })
end

local function use_each_kernel(program)
  for _, name in ipairs(program:kernels()) do
    assert.is_true(program:kernel(name):resources().registers > 0)
  end
end

describe("the work in Lua is proportional to the number of", function()
  it("kernels, even of one name", function()
    growth.assert_proportional(15, function(count)
      return function()
        use_each_kernel(compile(lines(count, "namespace n@ { __global__ void k(int) {} }")))
      end
    end)
  end)

  it("kernels that are fetched without their namespace", function()
    growth.assert_proportional(100, function(count)
      local entries = lines(count, ".visible .entry _ZN5space5k@Ei(.param .u32 n) { ret; }")
      local ptx = ".version 8.0 .target sm_90 "
        .. entries:gsub("5(k%d+)", function(name)
          return #name .. name
        end)
      local program = from_bytes("k.ptx", ptx)
      return function()
        for i = 1, count do
          program:kernel("k" .. i)
        end
      end
    end)
  end)

  it("parameters", function()
    growth.assert_proportional(30, function(count)
      return function()
        use_each_kernel(compile("__global__ void k(" .. lines(count, "float *p@,") .. "int) {}"))
      end
    end)
  end)

  it("members of a struct, in a table or packed #fake", function()
    growth.assert_proportional(100, function(count)
      local source = "struct S {"
        .. lines(count, "char c@; int n@;")
        .. "}; __global__ void k(S) {}"
      local members = load("return {" .. lines(count, "c@ = 1, n@ = 2,") .. "}")()
      local zeros = cuda.host_array("int8", 3 * count):to_table()
      return function()
        local kernel = compile(source):kernel()
        kernel(support.ONE, members)
        kernel(support.ONE, cuda.struct(("bbi"):rep(count), table.unpack(zeros)))
      end
    end)
  end)

  it("warnings", function()
    growth.assert_proportional(100, function(count)
      return function()
        local log = compile("__global__ void k() {" .. lines(count, "int unused@;") .. "}").log
        support.contains(log, "unused" .. count)
      end
    end)
  end)
end)

-- A pattern that backtracks runs no instructions, so only time shows it. Each of these would take
-- minutes with such a pattern.
describe("no time to speak of goes to", function()
  for name, work in pairs {
    ["an error at the end of a long line"] = function()
      local source = "__device__ char bytes[] = {" .. ("1, "):rep(30000) .. "oops};"
      support.refuses('"oops" is undefined', compile, source)
    end,
    ["a type with a long name"] = function()
      local name = ("x"):rep(3000)
      local kernel = compile(("struct %s {}; __global__ void k(%s) {}"):format(name, name)):kernel()
      assert.equal(name, kernel.params[1].type)
    end,
    ["many conditions for the preprocessor"] = function()
      assert.equal("", compile(lines(20000, "#if HAS_PART@\n#endif")).log)
    end,
  } do
    it(name, function()
      local start = os.clock()
      work()
      assert.is_true(os.clock() - start < 20)
    end)
  end
end)
