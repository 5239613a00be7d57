local Output = require "cuda.interop.output"
local ZipWriter = require "cuda.interop.zip_writer"
local cuda = require "cuda"
local files = require "cuda.support.files"
local named = require "spec.support.named_files"
local npy = require "cuda.interop.npy"
local support = require "spec.support"
local system = require("cuda.core").system
local refuses = support.refuses

local function npy_of(length, data)
  return npy.format_header(cuda.host_array("int8", 1):broadcast_to(length), "spec") .. data
end

local THREE = npy_of(3, "\1\2\3")

-- An archive of members given as name, bytes and, if it is to lie, a size.
local function archive_of(packing, ...)
  local folder <close> = support.folder()
  local members = { ... }
  Output.save("spec", folder.path .. "/a", function(output)
    local archive = ZipWriter.new(output, packing)
    for _, member in ipairs(members) do
      archive:add(member[1], member[3] or #member[2], function()
        output:write(member[2])
      end)
    end
    archive:finish()
  end)
  return files.read(folder.path .. "/a")
end

-- Overwrites bytes, counting from the first record that has the signature.
local function patched(bytes, signature, offset, patch)
  local at = bytes:find(signature, 1, true) + offset
  return bytes:sub(1, at - 1) .. patch .. bytes:sub(at + #patch)
end

local HEADER, ENTRY, ENDING = "PK\3\4", "PK\1\2", "PK\5\6"
local STORED = archive_of("stored", { "a.npy", THREE }, { "b.npy", THREE })
local DEFLATED = archive_of("deflated", { "a.npy", THREE }, { "b.npy", THREE })

describe("load_npz", function()
  for _, form in ipairs { "stored", "deflated", "piped", "zip64" } do
    it("reads every dtype, byte order and layout from NumPy: " .. form, function()
      local folder <close> = support.folder()
      local expected = named.python("numpy", "write", form, folder.path .. "/a")
      assert.equal(14 * 2 * 2 * 5, #expected)
      assert.same(expected, named.describe(cuda.load_npz(folder.path .. "/a")))
    end)
  end

  it("#device reads them into every kind of memory", function()
    local folder <close> = support.folder()
    local expected = named.python("numpy", "write", "deflated", folder.path .. "/a")
    for _, kind in ipairs { "pinned", "device", "managed" } do
      local arrays = cuda.load_npz(folder.path .. "/a", { kind = kind })
      assert.same(expected, named.describe(arrays))
      assert.equal(kind, select(2, next(arrays)).kind)
    end
  end)

  it("passes over folders, a comment, and members that are not asked for", function()
    local folder <close> = support.folder()
    local bytes = archive_of("stored", { "d/", "" }, { "d/a.npy", THREE }, { "notes", "some text" })
    local path = folder:write("a", bytes:sub(1, -3) .. string.pack("<s2", ENDING:rep(9)))
    refuses("'notes': not a .npy file", cuda.load_npz, path)
    local chosen = cuda.load_npz(path, { names = { "d/a" } })
    assert.same({ "d/a|int8|3|010203" }, named.describe(chosen))
    refuses("no array is named 'd/'", cuda.load_npz, path, { names = { "d/" } })
  end)

  it("reads an archive that is padded to whole blocks, as NumPy does", function()
    local folder <close> = support.folder()
    local expected = { "a|int8|3|010203", "b|int8|3|010203" }
    local commented = DEFLATED:sub(1, -3) .. string.pack("<s2", "a comment")
    for _, bytes in ipairs { STORED .. "\0", commented .. ("\0"):rep(-#commented % 10240) } do
      local path = folder:write("a", bytes)
      assert.same(expected, named.describe(cuda.load_npz(path)))
      assert.same(expected, named.python("numpy", "describe", "stored", path))
    end
    refuses("truncated", cuda.load_npz, folder:write("a", commented:sub(1, -2)))
    refuses("truncated", cuda.load_npz, folder:write("a", STORED .. ("\0"):rep(1 << 16)))
  end)

  it("takes no archive inside a member for the file's own, once that is cut off", function()
    local folder <close> = support.folder()
    local outer = archive_of("stored", { "inner.npy", npy_of(#STORED, STORED) })
    refuses("does not reach its end", cuda.load_npz, folder:write("a", outer:sub(1, -30)))
  end)

  it("refuses a file cut at any byte", function()
    local folder <close> = support.folder()
    for length = 2, #DEFLATED - 1 do
      refuses("truncated", cuda.load_npz, folder:write("a", DEFLATED:sub(1, length)))
    end
  end)

  it("names what is wrong with a file", function()
    local folder <close> = support.folder()
    local claim, shorter = npy_of(1 << 40, ""), string.pack("<I4", 9)
    local function deflated(...)
      return archive_of("deflated", { "a.npy", ... })
    end
    for _, case in ipairs {
      { "'a': the data is damaged: its CRC is", (STORED:gsub("\1\2\3", "\1\2\4", 1)) },
      { "its CRC is", patched(DEFLATED, ENTRY, 16, "1234") },
      { "the compressed data is damaged", patched(DEFLATED, "a.npy", 5, "\7") },
      {
        "the compressed data is truncated",
        patched(patched(DEFLATED, ENTRY, 20, shorter), HEADER, 18, shorter),
      },
      { "deflated bytes cannot hold its stated size", deflated(claim, #claim + (1 << 40)) },
      { "stored bytes cannot hold", archive_of("stored", { "a.npy", THREE, 1000 }) },
      { "inflates to more than", deflated(THREE .. ("\0"):rep(1 << 22), #THREE) },
      { "inflates to less than", deflated(THREE:sub(1, -2), #THREE) },
      { "its data needs 1099511627776 bytes, and 0 remain", deflated(claim) },
      { "2 bytes more than its shape needs", deflated(THREE .. "45") },
      { "arrays of Python objects", deflated((THREE:gsub("'|i1'", "'|O' "))) },
      { "the name 'a' twice", archive_of("stored", { "a.npy", THREE }, { "a", THREE }) },
      { "'a.npy' and 'b.npy' overlap", patched(STORED, ENTRY, 20, "\0\1") },
      { "its data overlaps what follows", patched(STORED, HEADER, 28, "\1") },
      { "its header and the directory disagree", patched(STORED, "a.npy", 0, "c") },
      { "its header is not where", patched(STORED, ENTRY, 42, "\1") },
      { "it is encrypted", patched(STORED, ENTRY, 8, "\1") },
      { "compression method 12", patched(STORED, ENTRY, 10, "\12") },
      { "ZIP64 field of 'a.npy'", patched(STORED, ENTRY, 24, "\xff\xff\xff\xff") },
      { "damaged at entry 1", patched(STORED, ENTRY, 0, "?") },
      { "has 2 entries, and states 3", patched(STORED, ENDING, 10, "\3") },
      { "does not reach its end", patched(STORED, ENDING, 12, "\xff\xff\xff") },
      { "split over several files", patched(STORED, ENDING, 4, "\1") },
      { "a PyTorch checkpoint", archive_of("stored", { "model/data.pkl", "\x80\2" }) },
      { "a Git LFS pointer", "version https://git-lfs.github.com/spec/v1\n" },
      { "use cuda.load_npy", THREE },
      { "an empty file", "" },
    } do
      local path = folder:write("a", case[2])
      refuses({ path, case[1] }, cuda.load_npz, path)
    end
  end)

  it("names the package when zlib cannot be opened", function()
    local folder <close> = support.folder()
    folder:write("libz.so.1", "not a library")
    local source = ("print(select(2, pcall(cuda.load_npz, %q)))"):format(folder:write("a", STORED))
    local search = folder.path .. ":" .. (os.getenv "LD_LIBRARY_PATH" or "")
    local maps = support.run 'print(io.open("/proc/self/maps"):read "a")'
    if maps:find("/libz.so", 1, true) or _VERSION ~= "Lua 5.4" then
      support.skip "needs an interpreter that does not bring its own zlib"
    end
    support.contains(support.run(source, { LD_LIBRARY_PATH = search }), "zlib is needed", "zlib1g")
  end)
end)

describe("save_npz", function()
  for _, kind in ipairs { "host", "device" } do
    it(named.tag(kind) .. "writes " .. kind .. " arrays and views as NumPy reads them", function()
      local folder <close> = support.folder()
      local path, arrays = folder.path .. "/a", named.samples(kind, "bfloat16", "float8")
      local sizes = {}
      for _, compressed in ipairs { false, true } do
        cuda.save_npz(path, arrays, { compressed = compressed })
        assert.same(named.describe(arrays), named.describe(cuda.load_npz(path)))
        assert.same(named.describe(arrays), named.python("numpy", "describe", "stored", path))
        sizes[compressed] = system.stat(path).size
      end
      assert.is_true(sizes[true] < sizes[false])
    end)
  end

  it("writes an empty archive", function()
    local folder <close> = support.folder()
    cuda.save_npz(folder.path .. "/a", {})
    assert.same({}, cuda.load_npz(folder.path .. "/a"))
    assert.same({}, named.python("numpy", "describe", "stored", folder.path .. "/a"))
  end)

  it("uses ZIP64 past 4 GiB, here of a hole in the file", function()
    local folder <close> = support.folder()
    local path = folder.path .. "/a"
    Output.save("spec", path, function(output)
      local archive = ZipWriter.new(output, "deflated")
      for i, name in ipairs { "a.npy", "b.npy" } do
        output:seek("set", (i - 1) << 32)
        archive:add(name, #THREE, function()
          output:write(THREE)
        end)
      end
      archive:finish()
    end)
    local expected = { "a|int8|3|010203", "b|int8|3|010203" }
    assert.same(expected, named.describe(cuda.load_npz(path)))
    assert.same(expected, named.python("numpy", "describe", "stored", path))
  end)

  it("refuses what the format cannot hold, and keeps the old file", function()
    local folder <close> = support.folder()
    local path, one = folder:write("a", STORED), cuda.host_array("int8", 1)
    local halves = cuda.host_array("bfloat16", 1)
    refuses("arrays.h: NumPy has no bfloat16", cuda.save_npz, path, { h = halves })
    halves:close()
    refuses("arrays.h: this cuda.Array is closed", cuda.save_npz, path, { h = halves })
    refuses("the limit is 65531", cuda.save_npz, path, { [("x"):rep(65532)] = one })
    refuses("unknown option 'compress'", cuda.save_npz, path, {}, { compress = true })
    local source = [[local cuda = require "cuda"
      cuda.save_npz(%q, { a = cuda.host_array("int8", 1 << 20) })]]
    local limited = "trap '' XFSZ; ulimit -f 64; exec \"$@\""
    local words = { "sh", "-c", limited, "sh", support.lua, "-e", source:format(path) }
    support.contains(support.execute(words, support.environment()).stderr, path, "too large")
    assert.equal(STORED, files.read(path))
    assert.same({ "a" }, system.list(folder.path))
  end)
end)
