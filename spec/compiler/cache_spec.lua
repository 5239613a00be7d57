-- Which compiles the cache takes for the same.
local cache = require "cuda.compiler.cache"
local caching = require "spec.support.caching"
local support = require "spec.support"
local system = require("cuda.core").system
local contains, run, entries = support.contains, caching.run, caching.entries

describe("the cache", function()
  it("serves the same process and the next, without loading NVRTC", function()
    local folder <close> = support.folder()
    local source = [[compile("#include <cuda_fp16.h>\n#define VALUE 7\n"
        .. "template <class T> __global__ void t(T) { int unused; }", { name_expressions = "t<half>" })]]
    assert.equal("7 false 7 true", run(folder, source .. source))
    assert.equal(
      "7 true __half true nil",
      run(folder, "local program = " .. source .. [[
      print(program:kernel("t<half>").params[1].type, program.log:find "unused" ~= nil,
        io.open("/proc/self/maps"):read("a"):match "libnvrtc")]])
    )
    assert.equal(1, #entries(folder))
    assert.same({ 0, 0 }, {
      system.stat(folder.path .. "/cache").mode & 63,
      system.stat(entries(folder)[1].path).mode & 63,
    })
  end)

  it("tells apart sources, options, architectures and headers", function()
    local folder <close> = support.folder()
    assert.equal(
      "1 false 2 false 3 false 4 false 4 false 4 false 5 false 6 false",
      run(
        folder,
        [[
      compile "#define VALUE 1"
      compile "#define VALUE 2"
      compile("", { define_macro = { VALUE = 3 } })
      compile("", { define_macro = { VALUE = 4 } })
      compile("", { define_macro = { VALUE = 4 }, arch = "sm_80" })
      compile("", { define_macro = { VALUE = 4 }, cache = false })
      compile("#include <v.h>", { headers = { ["v.h"] = "#define VALUE 5" } })
      compile("#include <v.h>", { headers = { ["v.h"] = "#define VALUE 6" } })]]
      )
    )
  end)

  it("tells apart compilers", function()
    local folder <close> = support.folder()
    local library = folder:write("libnvrtc.so", "one")
    local request =
      { toolkit = { nvrtc = library }, name = "", flags = {}, expressions = {}, headers = {} }
    local before = cache.key(request, "")
    folder:write("libnvrtc.so", "another")
    assert.not_equal(before, cache.key(request, ""))
  end)

  it("does not compile again when the source only moves in its Lua file", function()
    local folder <close> = support.folder()
    local script = 'local p = require("cuda").Program([[__global__ void k() { int unused; }]], { arch = "sm_90" }) '
      .. "print(p.cached, p.log)"
    local environment = caching.environment(folder)
    contains(
      support.succeeds({ support.lua, folder:write("a.lua", script) }, environment),
      "false",
      "a.lua:1: warning"
    )
    contains(
      support.succeeds({ support.lua, folder:write("a.lua", "\n\n" .. script) }, environment),
      "true",
      "a.lua:3: warning"
    )
  end)
end)
