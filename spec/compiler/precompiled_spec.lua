local run = require("spec.support.caching").run
local support = require "spec.support"
local system = require("cuda.core").system
local toolkit = require "cuda.compiler.toolkit"

local function needs_precompiled_headers()
  if toolkit.load(toolkit.get()) < 1208 then
    support.skip "needs NVRTC 12.8"
  end
end

describe("a precompiled header", function()
  it("is used for the next edit, is never stale, and leaves no file", function()
    needs_precompiled_headers()
    local folder <close> = support.folder()
    folder:write("tmp/.keep", "")
    folder:write("v.h", "#include <cuda_fp16.h>\n#define BASE 10")
    assert.equal(
      "create 11 false use 12 false create 23 false use 24 false create 35 false",
      run(
        folder,
        [[
      local core = require "cuda.core"
      local nvrtc_compile = core.nvrtc_compile
      function core.nvrtc_compile(library, source, name, flags, ...)
        local result = nvrtc_compile(library, source, name, flags, ...)
        io.write(table.concat(flags, " "):match "(%a+)%-pch", " ")
        assert(not (result.log or ""):find "not used" and #core.system.list "tmp" <= 2, result.log)
        return result
      end
      local function edit(n)
        assert(compile('#include "v.h"\nconstexpr int VALUE = BASE + ' .. n .. ";").log == "")
      end
      edit(1) edit(2)
      io.open("v.h", "w"):write("#include <cuda_fp16.h>\n#define BASE 20"):close()
      edit(3) edit(4)
      io.open("cuda_fp16.h", "w"):close()
      io.open("v.h", "w"):write("#define BASE 30"):close()
      edit(5)
      os.exit(0)]],
        { TMPDIR = folder.path .. "/tmp" }
      )
    )
    assert.same({ ".keep" }, system.list(folder.path .. "/tmp"))
    folder:write("v.h", "#include <cuda_fp16.h>\n#define BASE 20")
    os.remove(folder.path .. "/cuda_fp16.h")
    assert.equal(
      "24 true",
      run(folder, [[compile '#include "v.h"\nconstexpr int VALUE = BASE + 4;']])
    )
  end)
end)

describe("a large precompiled header", function()
  -- Prints how each run of NVRTC used a precompiled header, for three edits of a source.
  local function runs(includes, environment)
    needs_precompiled_headers()
    local script = [[
      local core = require "cuda.core"
      local nvrtc_compile = core.nvrtc_compile
      function core.nvrtc_compile(library, source, name, flags, ...)
        io.write(table.concat(flags, " "):match "(%%a+)%%-pch" or "none", " ")
        return nvrtc_compile(library, source, name, flags, ...)
      end
      for edit = 1, 3 do
        local source = %q .. "\n__device__ int edit = " .. edit .. ";"
        local options = { arch = "sm_90", cache = false, flags = "-Xcudafe=--promote_warnings" }
        assert(cuda.Program(source, options).log == "")
      end]]
    return (support.run(script:format(includes), environment))
  end

  it("fits in the heap", function()
    local includes = "#include <cub/block/block_reduce.cuh>\n#include <cuda/barrier>"
    assert.equal("create use use ", runs(includes))
  end)

  it("adds no warning about #line", function()
    runs '#line 7 "other.cu"\n#include <cuda_fp16.h>'
  end)

  it("is tried only once when it does not, and fails no compile", function()
    local small_heap = { NVRTC_PCH_HEAP_SIZE = tostring(1 << 20) }
    assert.equal("create none none none ", runs("#include <cuda_fp16.h>", small_heap))
  end)
end)
