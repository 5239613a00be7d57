-- The cache's files, among other processes and on a disk that fails.
local cache = require "cuda.compiler.cache"
local caching = require "spec.support.caching"
local files = require "cuda.support.files"
local support = require "spec.support"
local system = require("cuda.core").system
local contains, run, entries = support.contains, caching.run, caching.entries

local SEVEN = 'compile "#define VALUE 7"'

describe("the cache", function()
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
    local pipes = {}
    for i = 1, 8 do
      pipes[i] = io.popen(support.command_line(caching.command(SEVEN), caching.environment(folder)))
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
    local words = caching.command(SEVEN, "ulimit -c 0; ulimit -f 2")
    assert.is_true(support.execute(words, caching.environment(folder)).status > 128)
    local left = entries(folder)[1]
    assert.is_true(left.temporary)
    support.succeeds { "touch", "-d", "2 hours ago", left.path }
    assert.equal("7 false", run(folder, SEVEN))
    assert.same({ 1, "7 true" }, { #entries(folder), run(folder, SEVEN) })
  end)

  it("compiles all the same on a full disk", function()
    local folder <close> = support.folder()
    local script = [[compile "#include <cuda_fp16.h>\n#define VALUE 7"]]
    local environment = caching.environment(folder, { TMPDIR = folder.path })
    for _, blocks in ipairs { 0, 2 } do
      local words = caching.command(script, 'trap "" XFSZ; ulimit -f ' .. blocks)
      assert.equal("7\tfalse\n", (support.succeeds(words, environment)))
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
