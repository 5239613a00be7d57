-- The cache never serves code whose headers have changed.
local caching = require "spec.support.caching"
local dependencies = require "cuda.compiler.dependencies"
local files = require "cuda.support.files"
local support = require "spec.support"
local system = require("cuda.core").system
local watched = require "cuda.compiler.nvrtc.watched"
local run = caching.run

describe("the cache", function()
  it("sees an edited header, even of the same size and time", function()
    local folder <close> = support.folder()
    folder:write("inc/outer.h", '#include "deep/inner.h"')
    local inner, source =
      folder:write("inc/deep/inner.h", "#define VALUE 1"),
      'compile("#include <outer.h>", { include_path = "inc" })'
    support.succeeds { "touch", "-d", "2001-01-01", inner }
    assert.equal("1 false 1 true", run(folder, source .. source))
    folder:write("inc/deep/inner.h", "#define VALUE 2")
    support.succeeds { "touch", "-d", "2001-01-01", inner }
    assert.equal("2 false", run(folder, source))
  end)

  it("sees a new header that shadows one it read, or that it had looked for", function()
    local folder <close> = support.folder()
    folder:write("second/sub/v.h", "#define VALUE 1")
    local source = [[compile('#include "sub/v.h"\n#include <math_constants.h>\n'
        .. '#if __has_include(<late.h>)\n#include <late.h>\n#endif', { include_path = { "first", "second" } })]]
    assert.equal("1 false", run(folder, source))
    assert.equal("1 true", run(folder, source))
    for i, name in ipairs { "first/sub/v.h", "sub/v.h", "second/math_constants.h", "first/late.h" } do
      folder:write(name, "#undef VALUE\n#define VALUE " .. i + 1)
      assert.equal(("%d false %d true"):format(i + 1, i + 1), run(folder, source .. source))
    end
  end)

  -- Runs a shell command once, after NVRTC has read the headers and before they are recorded.
  local function during_compile(command)
    return ([[
      local core = require "cuda.core"
      local nvrtc_compile = core.nvrtc_compile
      function core.nvrtc_compile(...)
        local result = nvrtc_compile(...)
        core.nvrtc_compile = nvrtc_compile
        assert(os.execute(%q))
        return result
      end ]]):format(command)
  end

  for change, case in pairs {
    ["a header is edited"] = { "cat two/v.h >one/v.h", "one" },
    ["a header is replaced by an older one"] = { "mv two/v.h one/v.h", "one" },
    ["a link to its folder is moved"] = { "ln -sfn two link", "link" },
    ["a link behind another is moved"] = { "ln -sfn two link", "far/link" },
    ["a link to a header is moved"] = { "ln -sf ../two/v.h far/v.h", "far" },
    ["its folder is renamed"] = { "mv one old && mv two one", "one" },
    ["a folder above it is renamed"] = { "mv one old && mv two one", "one/deep" },
    ["the folder behind a link is renamed"] = { "mv one old && mv two one", "far" },
    ["a header that shadows it is added"] = { "mv two/v.h first/v.h", "one" },
    ["a folder that shadows it is added"] = { "mv two missing", "one" },
    ["an optional header is added"] = { "touch first/wanted.h", "one" },
    ["an optional header is removed"] = { "rm first/unwanted.h", "one" },
  } do
    it("keeps nothing stale when, during the compile, " .. change, function()
      local folder <close> = support.folder()
      for value, name in ipairs { "one", "two" } do
        folder:write(name .. "/v.h", "#define FOUND " .. value)
        folder:write(name .. "/deep/v.h", "#define FOUND " .. value)
      end
      folder:write("first/unwanted.h", "")
      local links = "mkdir far && ln -s one link && ln -s ../link far/link && ln -s ../one/v.h far"
      support.succeeds({ "sh", "-c", links }, nil, folder.path)
      local text = "#include <v.h>\n#define VALUE FOUND"
      if change:find "optional" then
        text = "#if __has_include(<wanted.h>) || !__has_include(<unwanted.h>)\n"
          .. "#define VALUE 2\n#else\n#define VALUE 1\n#endif"
      end
      local source = ('compile(%q, { include_path = { "missing", "first", %q } })'):format(
        text,
        case[2]
      )
      assert.equal("1 false 2 false 2 true", run(folder, during_compile(case[1]) .. source:rep(3)))
    end)
  end

  it("is not put off by other files that come and go beside the headers", function()
    local folder <close> = support.folder()
    folder:write("project/inc/v.h", "#define VALUE 1")
    local source = 'compile("#include <v.h>", { include_path = "project/inc" })'
    assert.equal(
      "1 false 1 true",
      run(folder, during_compile "touch project/inc/notes.txt" .. source:rep(2))
    )
  end)

  it("is never stale when __has_include comes through a macro", function()
    local folder <close> = support.folder()
    local calls = {}
    for i, case in ipairs {
      { "#define HAS __has_include\n#if HAS(<late.h>)" },
      { "#define HAS(name) __has_include(name)\n#if HAS(<late.h>)" },
      { "#define HAS(name) __has_include(<name.h>)\n#if HAS(late)" },
      { "#define HAS(what, name) __has_##what(name)\n#if HAS(include, <late.h>)" },
      { "#define NAME <late.h>\n#if __has_include(NAME)" },
      { "#if __has_inc\\\nlude /* why */ (<late.h>)" },
      { "#if HAS(<late.h>)", 'define_macro = { HAS = "__has_include" }' },
      { "#if HAS", 'flags = "-DHAS=__has_include(<late.h>)"' },
    } do
      calls[i] = ('compile(%q, { include_path = "inc", %s })'):format(
        case[1] .. "\n#define VALUE 2\n#else\n#define VALUE 1\n#endif",
        case[2] or ""
      )
    end
    assert.equal(("1 false"):rep(#calls, " "), run(folder, table.concat(calls)))
    folder:write("inc/late.h", "")
    assert.equal(("2 false"):rep(#calls, " "), run(folder, table.concat(calls)))
  end)

  it("still serves a source that only tests for __has_include", function()
    local folder <close> = support.folder()
    local source = ("compile %q"):format [[
      #ifndef __has_include
      #define __has_include(name) 0
      #endif // __has_include
      #if defined(__has_include) && !__has_include("absent.h")
      #define VALUE 1
      #endif]]
    assert.equal("1 false 1 true", run(folder, source:rep(2)))
  end)

  it("sees a header that one of the toolkit's had looked for", function()
    local folder <close> = support.folder()
    local include = files.parent(folder:write("include/a.h", "#if _CCCL_HAS_INCLUDE(<late.h>)"))
    local request = {
      toolkit = { include_path = { include } },
      source = "",
      flags = {},
      headers = {},
      user_folders = {},
    }
    local record = watched.record(request, { [include .. "/a.h"] = true }, system.now())
    assert.is_true(dependencies.unchanged(record))
    folder:write("include/late.h", "")
    assert.is_false(dependencies.unchanged(record))
  end)
end)
