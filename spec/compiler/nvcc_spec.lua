local cuda = require "cuda"
local support = require "spec.support"
local system = require("cuda.core").system

local contains, refuses, nvcc = support.contains, support.refuses, support.nvcc

local types_of = support.types_of

describe("compiling with nvcc", function()
  it("takes the options that NVRTC takes, and an instance by its name", function()
    local kernel = cuda.kernel(
      [[
      #include "kinds/all.h"
      static_assert(__cplusplus == 202002L && SUM(1, 2) == 3 && ON, "");
      #ifndef __CUDA_ARCH_FEAT_SM90_ALL
      #error the architecture has lost its letter
      #endif
      template <class U, int N> static __global__ void fill(U *x, T y, Small z) { x[N] = y + z; }
    ]],
      "fill<double, 4>",
      nvcc {
        arch = "sm_90a",
        std = "c++20",
        headers = {
          ["kinds/all.h"] = '#include "small.h"',
          ["kinds/small.h"] = "using Small = short;",
        },
        define_macro = { T = "float", ["SUM(a, b)"] = "a + b", ON = true },
      }
    )
    assert.equal("double *; float; short", types_of(kernel))
  end)

  it("gives PTX alone, with the code that the options ask for", function()
    local program = cuda.Program(
      'extern "C" __global__ void sine(float *x) { int idle; *x = sinf(*x); }',
      nvcc { arch = "compute_90", use_fast_math = true, lineinfo = true, name = "sinus é.cu" }
    )
    assert.is_nil(program.cubin)
    contains(program.ptx, "sin.approx", ".file")
    assert.is_nil(program.ptx:find "__lua_cuda")
    contains(program.log, "sinus é.cu(1)", '"idle"')
    assert.equal("float *", types_of(program:kernel "sine"))
  end)

  it("keeps the value of the lowest integer, and takes C++11 as NVRTC does", function()
    local source = [[
      #if EARLY >= 0 || _LATE >= 0
      #error a sign is lost
      #endif
      static_assert(EARLY + 1 == -9223372036854775807 && _LATE == EARLY, "");
      static_assert(__cplusplus == 201402L, "");
      __global__ void k(int) {}]]
    local macros = { EARLY = math.mininteger, _LATE = math.mininteger }
    assert.equal(
      "int",
      types_of(cuda.kernel(source, nvcc { std = "c++11", define_macro = macros }))
    )
  end)

  it("takes a macro in flags as it does one in define_macro", function()
    local options = nvcc {
      define_macro = { T = "int", LAST = "\\" },
      flags = { "-UT", "-D", "T=float", "-DON", "--pre-include=first.h" },
      headers = { ["first.h"] = 'using First = T; static_assert(ON == 1, "");' },
    }
    assert.equal("float", types_of(cuda.kernel("__global__ void k(First) {}", options)))
  end)

  it("places an error in the Lua file", function()
    local line = debug.getinfo(1, "l").currentline + 3
    local source = [[
      __global__ void broken(int *x) {
        *x = undeclared;
      }]]
    local place = ("nvcc_spec.lua:%d: error"):format(line)
    local message = refuses({ place, '"undeclared"' }, cuda.Program, source, nvcc())
    assert.equal("compile", cuda.error_kind(message))
  end)

  it("names the cause of other failures", function()
    local function fails(parts, source, options)
      refuses(parts, cuda.Program, source, nvcc(options))
    end
    fails({ "absent.h", "include_path" }, "#include <absent.h>")
    fails("compute_20", "", { arch = "sm_20" })
    fails("--no-such-flag", "", { flags = "--no-such-flag" })
    fails("several targets", "", { flags = "-arch=sm_80" })
    fails("host compiler", "", { flags = "-ccbin=/nonexistent/g++" })
    fails("relative path", "", { headers = { ["/absolute.h"] = "" } })
    fails("'3' does not name a kernel", "", { name_expressions = "3" })
  end)

  it("keeps paths, names and macros from nvcc's shell", function()
    local folder <close> = support.folder()
    local odd = "a b,c'd\"e$(touch ran)`touch ran`;\\"
    folder:write(odd .. "/beside.h", "using Beside = char;")
    folder:write(odd .. "/more/found.h", "using Found = long;")
    folder:write(odd .. "/temporary/.keep", "")
    folder:write(
      ("%s/%s.cu"):format(odd, odd),
      [[
      #include "beside.h"
      #include <found.h>
      static_assert(sizeof EARLY == 17 && sizeof _LATE == 17 && sizeof FLAG == 17, "");
      extern "C" __global__ void k(Beside, Found) {}]]
    )
    local script = [[
      local odd, text = %q, '"$(touch ran), `;"'
      local program = cuda.Program.from_file(odd .. "/" .. odd .. ".cu", {
        compiler = "nvcc", arch = "sm_90", cache = false, include_path = odd .. "/more",
        define_macro = { EARLY = text, _LATE = text }, flags = "-DFLAG=" .. text })
      print(program:kernel "k")]]
    refuses("shell", cuda.Program, "", nvcc { flags = "-Xptxas=$(true)" })
    local temporary = ("%s/%s/temporary"):format(folder.path, odd)
    contains(support.run(script:format(odd), { TMPDIR = temporary }, folder.path), "k(char, long)")
    assert.same({ odd }, system.list(folder.path))
  end)

  it("leaves no temporary files after a failure", function()
    nvcc()
    local folder <close> = support.folder()
    local script = [[
      print(pcall(cuda.Program, "#error stop", { compiler = "nvcc", arch = "sm_90" }))
      os.exit(true)]]
    contains(support.run(script, { TMPDIR = folder.path }), "#error stop")
    assert.same({}, system.list(folder.path))
  end)

  it("caches, until the preprocessor or a later stage would see something else", function()
    local folder <close> = support.folder()
    local function compile(flags)
      local program = cuda.Program(
        "#include <value.h>\n__global__ void k(Value) {}",
        nvcc { include_path = { folder.path .. "/first", folder.path .. "/second" }, flags = flags }
      )
      return { program.cached, types_of(program:kernel "k") }
    end
    folder:write(
      "second/value.h",
      [[
      #define OPTIONAL <optional.h>
      #if __has_include(OPTIONAL)
      using Value = char;
      #else
      using Value = int;
      #endif]]
    )
    assert.same({ false, "int" }, compile())
    assert.same({ true, "int" }, compile())
    folder:write("first/optional.h", "")
    assert.same({ false, "char" }, compile())
    assert.same({ false, "char" }, compile "--fmad=false")
  end)

  it("does not cache what a header that changed during the compile gave", function()
    local folder <close> = support.folder()
    local header = folder:write("value.h", "using Value = int;")
    folder:write("next.h", "using Value = char;")
    -- A host compiler that swaps the header once it has been read for the cache's key.
    local host = folder:write(
      "g++",
      [[#!/bin/sh
      g++ "$@" || exit
      here=$(dirname "$0")
      case "$*" in *preview*) [ ! -e "$here/next.h" ] || mv "$here/next.h" "$here/value.h" ;; esac]]
    )
    support.succeeds { "chmod", "+x", host }
    local options = nvcc { include_path = folder.path, flags = "-ccbin=" .. host }
    local source = "#include <value.h>\n__global__ void k(Value) {}"
    assert.equal("char", types_of(cuda.kernel(source, options)))
    assert(io.open(header, "w"):write "using Value = int;"):close()
    assert.equal("int", types_of(cuda.kernel(source, options)))
  end)

  it("says what to install when the toolkit has no nvcc", function()
    local folder <close> = support.folder()
    folder:write("lib/libnvrtc.so.13", "")
    local script = [[
      print(cuda.has "nvcc")
      print(pcall(cuda.Program, "", { compiler = "nvcc", arch = "sm_90" }))]]
    local output = support.run(script, { CUDA_PATH = folder.path })
    contains(output, "false\tthere is no nvcc in " .. folder.path, "cuda-nvcc")
    assert.equal(2, select(2, output:gsub("there is no nvcc", "")))
  end)
end)
