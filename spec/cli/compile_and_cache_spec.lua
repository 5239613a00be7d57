local cuda = require "cuda"
local entries = require("spec.support.caching").entries
local files = require "cuda.support.files"
local support = require "spec.support"
local contains = support.contains

describe("lua-cuda", function()
  it("compile writes a cubin or PTX with no GPU, and cache shows and clears", function()
    local folder <close> = support.folder()
    local function cli(...)
      return support.cli({ ... }, { LUA_CUDA_CACHE_DIR = folder.path .. "/cache" }, folder.path)
    end
    folder:write("k.cu", "__global__ void k(float *) {}")
    contains(
      cli("compile", "k.cu", "-o", "k.cubin").stdout,
      "for sm_90",
      "k(float *)",
      "Wrote k.cubin"
    )
    assert.same({ "k" }, cuda.Program.from_file(folder.path .. "/k.cubin"):kernels())
    assert.equal(0, cli("compile", "--arch=sm_80", "-o", "k.ptx", "k.cu").status)
    contains(files.read(folder.path .. "/k.ptx"), ".target sm_80")
    local notes = folder:write("cache/notes.txt", "mine")
    contains(cli("cache").stdout, "/cache: 2 entries")
    contains(cli("cache", "clear").stdout, "Removed 2 entries")
    assert.same({ {}, "mine" }, { entries(folder), (files.read(notes)) })

    folder:write("bad.cu", "\noops")
    for message, result in pairs {
      ["bad.cu(2): error"] = cli("compile", "bad.cu", "-o", "k.ptx"),
      ["would replace the source"] = cli("compile", "k.cu", "-o", "./k.cu"),
      ["cannot write none/k.cubin"] = cli("compile", "k.cu", "-o", "none/k.cubin"),
      ["usage: lua-cuda compile"] = cli("compile", "k.cu", "--arch"),
      ["usage: lua-cuda cache"] = cli("cache", "purge"),
    } do
      assert.equal(1, result.status)
      contains(result.stderr, message)
    end
    contains(files.read(folder.path .. "/k.ptx"), ".target sm_80")
  end)
end)
