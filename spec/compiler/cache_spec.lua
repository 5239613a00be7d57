local cache = require "cuda.compiler.cache"
local cuda = require "cuda"
local files = require "cuda.support.files"
local support = require "spec.support"
local system = require("cuda.core").system
local contains = support.contains

-- Prints the number that the kernel stores, and whether it came from the cache.
local COMPILE = [[
  local function compile(source, options)
    options = options or {}
    options.arch = options.arch or "sm_90"
    local program = cuda.Program(source .. "\n__global__ void k(int *p) { *p = VALUE; }", options)
    assert(program:kernel("k").params[1].type == "int *")
    print(program.ptx:match "mov%%.[ub]32%%s+%%%%r%%d+, (%%d+)", program.cached)
    return program
  end
  %s]]

local function run(folder, source, environment)
  environment = environment or {}
  environment.LUA_CUDA_CACHE_DIR = environment.LUA_CUDA_CACHE_DIR == nil and folder.path .. "/cache"
    or environment.LUA_CUDA_CACHE_DIR
  return (
    support.run(COMPILE:format(source), environment, folder.path):gsub("%s+", " "):gsub(" $", "")
  )
end

local function entries(folder)
  return cache.files(folder.path .. "/cache")
end

local SEVEN = 'compile "#define VALUE 7"'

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
    for value, name in ipairs {
      false,
      "first/sub/v.h",
      "sub/v.h",
      "second/math_constants.h",
      "first/late.h",
    } do
      if name then
        folder:write(name, "#undef VALUE\n#define VALUE " .. value)
      end
      assert.equal(("%d %s %d true"):format(value, not name, value), run(folder, source .. source))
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
    local dependencies = require "cuda.compiler.dependencies"
    local record = dependencies.record(request, { [include .. "/a.h"] = true }, system.now())
    assert.is_true(dependencies.unchanged(record))
    folder:write("include/late.h", "")
    assert.is_false(dependencies.unchanged(record))
  end)

  it("does not compile again when the source only moves in its Lua file", function()
    local folder <close> = support.folder()
    local script = 'local p = require("cuda").Program([[__global__ void k() { int unused; }]], { arch = "sm_90" }) '
      .. "print(p.cached, p.log)"
    local environment = support.environment { LUA_CUDA_CACHE_DIR = folder.path .. "/cache" }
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

  it("takes a damaged or foreign entry for a miss, and replaces it", function()
    local folder <close> = support.folder()
    run(folder, 'compile "#define VALUE 8"')
    local other = entries(folder)[1].path
    local foreign = files.read(other)
    os.remove(other)
    run(folder, SEVEN)
    local name = entries(folder)[1].path:sub(#folder.path + 2)
    local good = files.read(folder.path .. "/" .. name)
    for _, bytes in ipairs {
      "",
      good:sub(1, -2),
      good:sub(1, 900) .. "?" .. good:sub(902),
      foreign,
      "os.exit(3)",
    } do
      folder:write(name, bytes)
      assert.equal("7 false", run(folder, SEVEN))
    end
    assert.equal("7 true", run(folder, SEVEN))
  end)

  it("gives eight racing processes the right kernel", function()
    local folder <close> = support.folder()
    local pipes, source = {}, 'local cuda = require "cuda" ' .. COMPILE:format(SEVEN)
    for i = 1, 8 do
      pipes[i] = io.popen(
        support.command_line(
          { support.lua, "-e", source },
          support.environment { LUA_CUDA_CACHE_DIR = folder.path .. "/cache" }
        )
      )
    end
    for _, pipe in ipairs(pipes) do
      assert.matches("^7\t", pipe:read "a")
      assert.is_true(pipe:close())
    end
    assert.same({ 1, "7 true" }, { #entries(folder), run(folder, SEVEN) })
  end)

  it("survives a kill in the middle of a write, and clears what that left", function()
    local folder <close> = support.folder()
    -- Passing the limit on file size kills the process, at the moment when it writes the entry.
    local words = {
      "sh",
      "-c",
      'ulimit -c 0; ulimit -f 2; exec "$@"',
      "sh",
      support.lua,
      "-e",
      'local cuda = require "cuda" ' .. COMPILE:format(SEVEN),
    }
    assert.is_true(
      support.execute(words, support.environment { LUA_CUDA_CACHE_DIR = folder.path .. "/cache" }).status
        > 128
    )
    local left = entries(folder)[1]
    assert.is_true(left.temporary)
    support.succeeds { "touch", "-d", "2 hours ago", left.path }
    assert.equal("7 false", run(folder, SEVEN))
    assert.same({ 1, "7 true" }, { #entries(folder), run(folder, SEVEN) })
  end)

  it("compiles all the same on a full disk", function()
    local folder <close> = support.folder()
    local source = 'local cuda = require "cuda" '
      .. COMPILE:format('compile "#include <cuda_fp16.h>\\n#define VALUE 7"')
    for _, blocks in ipairs { 0, 2 } do
      local words = {
        "sh",
        "-c",
        ('trap "" XFSZ; ulimit -f %d; exec "$@"'):format(blocks),
        "sh",
        support.lua,
        "-e",
        source,
      }
      assert.equal(
        "7\tfalse\n",
        (
          support.succeeds(
            words,
            support.environment { LUA_CUDA_CACHE_DIR = folder.path .. "/cache", TMPDIR = folder.path }
          )
        )
      )
    end
    assert.same({ { "cache" }, {} }, { system.list(folder.path), entries(folder) })
  end)

  it("works from memory where it cannot write, and not at all when off", function()
    local folder <close> = support.folder()
    assert.equal(
      "7 false 7 true",
      run(folder, SEVEN .. SEVEN, { LUA_CUDA_CACHE_DIR = "/proc/no/cache", TMPDIR = "/proc/no" })
    )
    assert.equal("7 false 7 false", run(folder, SEVEN .. SEVEN, { LUA_CUDA_CACHE_DIR = "off" }))
    assert.same({}, system.list(folder.path))
  end)

  it("ignores a folder that others can write to", function()
    local folder <close> = support.folder()
    run(folder, SEVEN)
    support.succeeds { "chmod", "777", folder.path .. "/cache" }
    assert.equal("7 false", run(folder, SEVEN))
    contains(
      support.cli({ "cache" }, { LUA_CUDA_CACHE_DIR = folder.path .. "/cache" }).stdout,
      "not a folder private"
    )
  end)

  it("lives under XDG_CACHE_HOME, or else HOME", function()
    local folder <close> = support.folder()
    run(folder, SEVEN, { LUA_CUDA_CACHE_DIR = false, XDG_CACHE_HOME = folder.path .. "/xdg" })
    run(folder, SEVEN, { LUA_CUDA_CACHE_DIR = false, XDG_CACHE_HOME = false, HOME = folder.path })
    assert.same({ 1, 1 }, {
      #cache.files(folder.path .. "/xdg/lua-cuda"),
      #cache.files(folder.path .. "/.cache/lua-cuda"),
    })
  end)

  it("keeps under its cap, dropping the least recently used", function()
    local folder <close> = support.folder()
    run(folder, SEVEN)
    local cap = ('require("cuda.compiler.cache").DISK_BYTES = %d '):format(
      entries(folder)[1].size * 5 // 2
    )
    run(folder, 'compile "#define VALUE 8"')
    assert.equal("7 true 9 false", run(folder, cap .. SEVEN .. 'compile "#define VALUE 9"'))
    assert.equal(
      "7 true 9 true 8 false",
      run(folder, SEVEN .. 'compile "#define VALUE 9" compile "#define VALUE 8"')
    )
  end)
end)

describe("a precompiled header", function()
  it("is used for the next edit, is never stale, and leaves no file", function()
    if require("cuda.compiler.toolkit").load(require("cuda.compiler.toolkit").get()) < 1208 then
      support.skip "needs NVRTC 12.8"
    end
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
    assert.equal(
      "24 true",
      (function()
        folder:write("v.h", "#include <cuda_fp16.h>\n#define BASE 20")
        os.remove(folder.path .. "/cuda_fp16.h")
        return run(folder, [[compile '#include "v.h"\nconstexpr int VALUE = BASE + 4;']])
      end)()
    )
  end)
end)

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
