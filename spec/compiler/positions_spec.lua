local cuda = require "cuda"
local files = require "cuda.support.files"
local support = require "spec.support"
local contains, refuses = support.contains, support.refuses

-- One kernel of each origin. The pieces of a source are joined, so that it stands in no file.
local SCRIPT = [=[
local cuda = require "cuda"
local ONE, x = { grid = 1, block = 1 }, cuda.host_array("int32", 2)
local function options(more)
  more.arch, more.lineinfo = "sm_90", true
  return more
end
local programs = {
  cuda.Program([[
    __global__ void verbatim(int *p) {
      *p = 1001;
    }]], options {}),
  cuda.Program("#include <in/store.h>\n__global__ void pieced(int *p) {\n*p = " .. 1000 + 2 .. ";\nstore(p); }",
    options { headers = { ["in/store.h"] = "__device__ void store(int *p) {\np[1] = " .. 1000 + 3 .. "; }" } }),
  cuda.kernel(function(out)
    out[1] = 1004
  end, options {}):compile(ONE, x),
  cuda.kernel(load("return function(out) out[1] = " .. 1000 + 5 .. " end")(), options {}):compile(ONE, x),
}
for _, program in ipairs(programs) do
  if arg[1] then
    assert(program.cached)
    program:kernel()(ONE, cuda.device_array(x))
  else
    io.write(tostring(program.cached), " ", program.ptx, "\f")
  end
end
]=]

-- The path and the text of each line that the PTX of one program refers to.
local function lines_of(ptx)
  local paths, found = {}, {}
  for number, path in ptx:gmatch '%.file%s+(%d+) "(.-)"' do
    paths[number] = path
  end
  for number, line in ptx:gmatch "%.loc%s+(%d+) (%d+)" do
    local text = assert(files.read(paths[number]))
    local rest = text:gsub("[^\n]*\n", "", math.max(line - 1, 0))
    found[#found + 1] = paths[number] .. ": " .. rest:match "[^\n]*"
  end
  return table.concat(found, "\n")
end

local function run_script(folder)
  local environment = support.environment { LUA_CUDA_CACHE_DIR = folder.path .. "/cache" }
  return (support.succeeds({ support.lua, folder:write("script.lua", SCRIPT) }, environment)),
    environment
end

local function remove_copies(folder)
  local copies = files.matching(folder.path, "cache/source-*")
  assert.equal(4, #copies)
  for _, path in ipairs(copies) do
    assert(os.remove(path))
  end
end

describe("with lineinfo", function()
  it("every line leads to a file that has it, on a cache hit too", function()
    local folder <close> = support.folder()
    for _, cached in ipairs { "false", "true" } do
      local lines = {}
      for flag, ptx in run_script(folder):gmatch "(%l+) (.-)\f" do
        assert.equal(cached, flag)
        lines[#lines + 1] = lines_of(ptx)
      end
      assert.matches("script.lua: +%*p = 1001;", lines[1])
      assert.matches("%x%-kernel%.cu: %*p = 1002;", lines[2])
      assert.matches("%x%-store%.h: p%[1%] = 1003;", lines[2])
      assert.matches("script.lua: +out%[1%] = 1004", lines[3])
      assert.matches("%.cu: [^\n]*1005", lines[4])
      remove_copies(folder)
    end
  end)

  it("nvcc's lines lead to copies too", function()
    local source = '#include "h.h"\n__global__ void k(int *p) {\n*p = 11;\nstore(p); }'
    local headers = { ["h.h"] = "__device__ void store(int *p) {\np[1] = 22; }" }
    local program = cuda.Program(source, support.nvcc { lineinfo = true, headers = headers })
    contains(lines_of(program.ptx), "*p = 11;", "p[1] = 22;")
  end)

  it("a file is its own copy, whichever folder it was first compiled from", function()
    local folder <close> = support.folder()
    for _, place in ipairs { "one", "two" } do
      local path = folder:write(place .. "/k.cu", "__global__ void k(int *p) {\r\n*p = 1; }")
      local script =
        'print(cuda.Program.from_file("k.cu", { arch = "sm_90", lineinfo = true }).ptx)'
      contains(lines_of((support.run(script, nil, files.parent(path)))), place .. "/k.cu: *p = 1;")
    end
  end)

  it("messages keep the names that were given", function()
    local options =
      { arch = "sm_90", lineinfo = true, name = "given.cu", headers = { ["h.h"] = "\n\noops" } }
    refuses("\ngiven.cu(2): error", cuda.Program, "\noops", options)
    refuses("\nh.h(3): error", cuda.Program, '#include "h.h"\n;', options)
  end)

  it("messages tell apart headers that differ only in their folder", function()
    local headers = { ["a/h.h"] = "oops;", ["b/h.h"] = "oops;" }
    local options = { arch = "sm_90", lineinfo = true, headers = headers }
    for name in pairs(headers) do
      refuses(
        ("\n%s(1): error"):format(name),
        cuda.Program,
        ('#include "%s"'):format(name),
        options
      )
    end
  end)

  it("__FILE__ is what it is without", function()
    local DEFINITION = "constexpr char name[] = %s;\n"
      .. 'static_assert(sizeof name == sizeof "given.x" && name[0] == 103, "");'
    for source, options in pairs {
      [DEFINITION:format "__FILE__"] = {},
      [DEFINITION:format "HERE"] = { define_macro = { HERE = "__FILE__" } },
      ['#include "given.h"'] = { headers = { ["given.h"] = DEFINITION:format "__FILE__" } },
    } do
      options.arch, options.name, options.lineinfo = "sm_90", "given.x", true
      assert.equal("", cuda.Program(source, options).log)
    end
  end)

  it("copies are cleared with the cache, and none is made without it", function()
    local folder <close> = support.folder()
    local environment = { LUA_CUDA_CACHE_DIR = folder.path }
    local script =
      'cuda.Program("__global__ void k() {}", { arch = "sm_90", lineinfo = true, cache = %s })'
    support.run(script:format(false), environment)
    assert.same({}, files.matching(folder.path, "source-*"))
    support.run(script:format(true), environment)
    assert.equal(1, #files.matching(folder.path, "source-*"))
    contains(support.cli({ "cache", "clear" }, environment).output, "Removed 1 entry")
    assert.same({}, files.matching(folder.path, "source-*"))
  end)

  it("ncu shows every source #gpu #alone", function()
    if not support.has_program "ncu" then
      support.skip "needs ncu"
    elseif cuda.Device().arch ~= "sm_90" then
      support.skip "needs sm_90"
    end
    local folder <close> = support.folder()
    local _, environment = run_script(folder)
    remove_copies(folder)
    local result = support.execute({
      "ncu",
      "--clock-control=none",
      "--import-source=yes",
      "--metrics=inst_executed",
      "--export=report",
      support.lua,
      folder.path .. "/script.lua", -- as before: its name is in a Lua kernel, and so in the key
      "launch",
    }, environment, folder.path)
    if result.output:find "ERR_NVGPUCTRPERM" then
      support.skip "needs permission to read the GPU's counters"
    end
    assert.equal(0, result.status, result.output)
    remove_copies(folder)
    local function page(view)
      local words = { "ncu", "--import=report.ncu-rep", "--page=source", "--print-source=" .. view }
      return (support.succeeds(words, nil, folder.path))
    end
    contains(page "cuda", "*p = 1001;", "*p = 1002;", "out[1] = 1004", "kernel_chunk_1(lua::view")
    contains(page "cuda,sass", "p[1] = 1003;") -- the first view has only each kernel's own file
  end)
end)
