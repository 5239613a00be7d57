-- Each module that is loaded adds to the start of every program.
local support = require "spec.support"

-- The modules of the compiler and of kernels that a new process has loaded after this script.
local function loaded_by(script, folder)
  local listing = [[
    for _, name in ipairs(require("cuda.support.tables").sorted_keys(package.loaded)) do
      local short = name:match "^cuda%.(compiler.*)" or name:match "^cuda%.(kernels.*)"
      io.write(short and short .. " " or "")
    end]]
  return (support.run(script .. listing, { LUA_CUDA_CACHE_DIR = folder and folder.path }))
end

describe("a module that loads on first use", function()
  it("is found after a program has changed its paths and its folder", function()
    local script = [[
      local lfs = require "lfs" -- CI's stand-in for Lua 5.5 stays in its folder
      package.path = "./lua/?.lua;./lua/?/init.lua"
      local cuda = require "cuda"
      package.path = ""
      lfs.chdir "/"
      local source = "#include <lua_cuda/cluster.cuh>\n__global__ void k(int *) {}"
      print(cuda.kernel(source, { arch = "sm_90" }).name, (cuda.host_array("int32", { 1, 2 }) * 2):sum())
      print(select(2, pcall(function() local _ = cuda.host_array("int32", 1):sum(2) end)))
      cuda.help "a:sum"]]
    local output = support.succeeds({ support.lua, "-e", script }, support.environment())
    support.contains(output, "k\t6\n(command line):8: sum", "Array:sum")
  end)

  it("costs one searcher, however often the module is loaded", function()
    local count = #package.searchers
    dofile(package.searchpath("cuda.support.home", package.path))
    assert.equal(count, #package.searchers)
  end)
end)

describe("the compiler's modules", function()
  it('are not loaded by require "cuda"', function()
    assert.equal("kernels.members ", loaded_by "")
  end)

  it("are, for a kernel in the cache, only those that find it and read it", function()
    local folder <close> = support.folder()
    local script =
      [[cuda.kernel("#include <cuda_fp16.h>\n__global__ void k(half *) {}", support.SM_90)]]
    support.contains(loaded_by(script, folder), "compiler.nvrtc ")
    assert.equal(
      "compiler compiler.cache compiler.dependencies compiler.elf compiler.flags "
        .. "compiler.image compiler.request compiler.toolkit kernels.catalog kernels.kernel "
        .. "kernels.known_types kernels.mangled kernels.members kernels.probed kernels.program kernels.signature ",
      loaded_by(script, folder)
    )
  end)
end)
