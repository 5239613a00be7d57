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
