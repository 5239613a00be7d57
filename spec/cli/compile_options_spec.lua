local support = require "spec.support"

local contains = support.contains

local SOURCE = [[
  #include <first.h>
  #include <second.h>
  static_assert(ON == 1 && (SAME) && EMPTY + 1 == 1, "");
  extern "C" __global__ void k(First, Second, THIRD) {}
]]

local function compile(source, ...)
  local folder <close> = support.folder()
  folder:write("a b/first.h", "typedef char First;")
  folder:write("c/second.h", "typedef short Second;")
  folder:write("k.cu", source)
  local words = { "compile", "-I", "a b", "-Ic", "-DON", "-D", "THIRD=unsigned int", "k.cu" }
  table.move({ "-DSAME=2==2", "-DEMPTY=", ... }, 1, 2 + select("#", ...), #words + 1, words)
  return support.cli(words, nil, folder.path)
end

describe("lua-cuda compile", function()
  it("takes -I and -D, with or without a space", function()
    contains(compile(SOURCE).output, "Kernel: k(char, short, unsigned int)")
  end)

  it("lists each overload", function()
    local source = "__global__ void g(int) {} __global__ void g(float *) {}"
    contains(compile(source).output, "Kernel: g(int)", "Kernel: g(float *)")
  end)

  it("takes a whole program with --compiler nvcc", function()
    support.nvcc()
    local source = SOURCE .. "#include <cstdio>\nint main() { std::puts(__FILE__); }"
    contains(compile(source, "--compiler", "nvcc").output, "Kernel: k(char, short, unsigned int)")
  end)

  it("says what is wrong with an option", function()
    for message, words in pairs {
      ["incomplete '-I'"] = { "-I" },
      ["incomplete '--speed=3'"] = { "--speed=3" },
      ["'1x' is not a macro name"] = { "-D1x" },
      ["gcc"] = { "--compiler=gcc" },
    } do
      local result = compile(SOURCE, table.unpack(words))
      assert.same({ 1, "" }, { result.status, result.stdout })
      contains(result.stderr, message)
    end
  end)
end)
