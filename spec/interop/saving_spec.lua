-- What saving does to the file that was there. save_npy and `lua-cuda compile` share the code.
local cuda = require "cuda"
local files = require "cuda.support.files"
local save_file = require "cuda.support.save_file"
local support = require "spec.support"
local system = require("cuda.core").system
local refuses, succeeds = support.refuses, support.succeeds

local array = cuda.host_array("int8", { 1, 2 })

local function holds_array(path)
  assert.same({ 1, 2 }, cuda.load_npy(path):to_table())
end

local function access(path)
  return (succeeds { "stat", "--printf=%u:%g %a", path })
end

local function needs_root()
  if succeeds { "id", "-u" } ~= "0\n" or not support.has_program "setpriv" then
    support.skip "needs root, and setpriv"
  end
end

-- Root without its privileges, and in group 4321, is an ordinary user who can read this checkout.
local function save_as_user(path)
  local source = ('require("cuda").host_array("int8", { 1, 2 }):save_npy(%q)'):format(path)
  local words = { "setpriv", "--bounding-set=-all", "--groups=4321", support.lua, "-e", source }
  return support.execute(words, support.environment())
end

describe("saving", function()
  it("refuses a read-only file, and leaves it", function()
    local folder <close> = support.folder()
    local path = folder:write("a.cubin", "old")
    succeeds { "chmod", "444", path }
    refuses(path .. ": the file is read-only", array.save_npy, array, path)
    local source = folder:write("k.cu", "__global__ void k() {}")
    local result = support.cli { "compile", source, "--arch", "sm_90", "-o", path }
    support.contains(result.stderr, "the file is read-only")
    assert.equal("old", files.read(path))
  end)

  it("keeps a file's permissions, and gives a new one the usual ones", function()
    local folder <close> = support.folder()
    local path, new = folder:write("a", "old"), folder.path .. "/new"
    array:save_npy(new)
    assert.equal(access(path), access(new))
    succeeds { "chmod", "604", path }
    array:save_npy(path)
    assert.matches(" 604$", access(path))
    holds_array(path)
  end)

  it("keeps the owner and the group when root saves", function()
    needs_root()
    local folder <close> = support.folder()
    local path = folder:write("a", "old")
    succeeds { "chown", "1234:4321", path }
    succeeds { "chmod", "640", path }
    array:save_npy(path)
    assert.equal("1234:4321 640", access(path))
    holds_array(path)
  end)

  it("lets another user keep what they can, and opens the file to nobody new", function()
    needs_root()
    local folder <close> = support.folder()
    for _, case in ipairs {
      { "1234:4321", "660", "0:4321 660" },
      { "0:5555", "664", "0:0 644" },
      { "1234:4321", "644", "1234:4321 644", "the file is read-only" },
    } do
      local path = folder:write("a", "old")
      succeeds { "chown", case[1], path }
      succeeds { "chmod", case[2], path }
      support.contains(save_as_user(path).stderr, case[4])
      assert.same({ case[3], case[4] ~= nil }, { access(path), files.read(path) == "old" })
    end
  end)

  it("keeps an access control list", function()
    local folder <close> = support.folder()
    local path = folder:write("a", "old")
    if support.execute({ "setfacl", "-m", "u:1234:rw,g::-", path }).status ~= 0 then
      support.skip "needs setfacl, and a file system that has the lists"
    end
    local before = succeeds { "getfacl", path }
    array:save_npy(path)
    assert.equal(before, succeeds { "getfacl", path })
  end)

  it("writes through a chain of links, whether or not their target exists", function()
    local folder <close> = support.folder()
    local first, second = folder.path .. "/first", folder.path .. "/inner/second"
    folder:write("inner/other", "")
    succeeds { "ln", "-s", second, first }
    succeeds { "ln", "-s", "../target", second }
    for _ = 1, 2 do
      array:save_npy(first)
      holds_array(folder.path .. "/target")
      assert.same({ second, "../target" }, { system.read_link(first), (system.read_link(second)) })
      folder:write("target", "old")
    end
  end)

  it("refuses a loop of links, a link into no folder, and what is no file", function()
    local folder <close> = support.folder()
    succeeds({ "sh", "-c", "ln -s loop loop; ln -s absent/a astray; mkfifo pipe" }, {}, folder.path)
    refuses("symbolic links", array.save_npy, array, folder.path .. "/loop")
    refuses("absent: No such file", array.save_npy, array, folder.path .. "/astray")
    refuses("not a regular file", array.save_npy, array, folder.path .. "/pipe")
    refuses("not a regular file", array.save_npy, array, folder.path)
    assert.equal(3, #system.list(folder.path))
  end)

  it("leaves the old file and nothing else when the process is killed", function()
    local folder <close> = support.folder()
    local probe <close> = system.create_unnamed(folder.path, 0)
    if not probe then
      support.skip "needs a file system with O_TMPFILE"
    end
    local path = folder:write("a", "old")
    local source = ([[require("cuda.support.save_file")(%q, function(file)
      file:write(("x"):rep(1 << 20))
      os.execute "kill -KILL $PPID"
    end)]]):format(path)
    local result = support.execute({ support.lua, "-e", source }, support.environment())
    assert.equal(128 + 9, result.status)
    assert.same({ { "a" }, "old" }, { system.list(folder.path), (files.read(path)) })
  end)

  it("uses a visible name meanwhile, where a file must have one", function()
    local folder <close> = support.folder()
    local path, refusal = folder.path .. "/a", stub(system, "create_unnamed")
    finally(function()
      refusal:revert()
    end)
    local ok, problem = save_file(path, function()
      return nil, system.list(folder.path)[1]
    end)
    assert.is_nil(ok)
    assert.matches(": unfinished%-%x+%.tmp$", problem)
    array:save_npy(path)
    holds_array(path)
    assert.same({ "a" }, system.list(folder.path))
  end)

  it("syncs the file, renames it and syncs the folder, which the cache is spared", function()
    local folder <close> = support.folder()
    local log, path = folder.path .. "/log", folder.path .. "/a"
    if support.execute({ "strace", "-o", log, "true" }).status ~= 0 then
      support.skip "needs strace"
    end
    local function calls(writer)
      local source = ([[%s(%q, function(file)
        return file:write "new" end)]]):format(writer, path)
      local traced = "--trace=/^(write|fsync|rename.*)$"
      local words = { "strace", "-qq", "-o", log, traced, support.lua, "-e", source }
      support.execute(words, support.environment { ASAN_OPTIONS = "detect_leaks=0" })
      return (files.read(log):gsub("%([^\n]*\n", " "):gsub("rename%w+", "rename"))
    end
    assert.equal("write fsync rename fsync ", calls 'require("cuda.support.save_file")')
    assert.equal("write rename ", calls 'require("cuda.support.files").replace')
  end)
end)
