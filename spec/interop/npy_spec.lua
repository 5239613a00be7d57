local cuda = require "cuda"
local files = require "cuda.support.files"
local support = require "spec.support"
local system = require("cuda.core").system
local refuses = support.refuses

local function description(path, array)
  local hex = support.hex(array:to_bytes())
  return table.concat({ path, array.dtype, table.concat(array.shape, ","), hex }, "|")
end

local function npy(header, data)
  return "\x93NUMPY\1\0" .. string.pack("<s2", header) .. (data or "")
end

local function with_shape(shape, data)
  return npy(("{'descr': '<i2', 'fortran_order': False, 'shape': %s, }\n"):format(shape), data)
end

local GOOD = with_shape("(2, 1)", "\1\0\2\0")

describe("load_npy", function()
  it("reads every version, byte order and layout that NumPy writes, or says why not", function()
    local folder <close> = support.folder()
    local count = 0
    for line, path in
      support.numpy("numpy_files.py", "write", folder.path):gmatch "(([^|\n]+)[^\n]+)"
    do
      assert.equal(line, description(path, cuda.load_npy(path)))
      count = count + 1
    end
    assert.equal(14 * 2 * 2 * 6 * 3, count)

    local large, misplaced = cuda.load_npy(folder.path .. "/large.npy"), 0
    for i, value in ipairs(large) do
      misplaced = misplaced + (value == i - 1 and 0 or 1)
    end
    assert.same({ "host", 700000, 0 }, { large.kind, #large, misplaced })

    for _, name in ipairs { "objects", "records", "complex", "strings", "dates" } do
      local message =
        refuses("not supported", cuda.load_npy, ("%s/%s.npy"):format(folder.path, name))
      support.contains(message:match "arrays of.*", name)
    end
    refuses("an .npz archive", cuda.load_npy, folder.path .. "/archive.npz")
  end)

  it("reads headers as other writers spell them", function()
    local folder <close> = support.folder()
    local path =
      folder:write("a", npy('{"shape":(1L,2L),"fortran_order":False,"descr":"u1"}', "\3\4"))
    assert.same({ { 3, 4 } }, cuda.load_npy(path):to_table())
  end)

  it("refuses a file cut at any byte", function()
    local folder <close> = support.folder()
    for length = 0, #GOOD - 1 do
      refuses("truncated", cuda.load_npy, folder:write("a", GOOD:sub(1, length)))
    end
  end)

  it("names what is wrong with a file", function()
    local folder <close> = support.folder()
    for _, case in ipairs {
      { "its data needs 2000000000000000 bytes, and 0 remain", with_shape "(1000000000000000,)" },
      { "its header needs 4294967295 bytes", "\x93NUMPY\2\0\xff\xff\xff\xff" },
      { "overflows", with_shape "(4294967296, 4294967296, 0)" },
      { "cannot read its shape", with_shape "(99999999999999999999,)" },
      { "cannot read its shape", with_shape "(-1,)" },
      { "cannot read its shape", with_shape "(1 + 1,)" },
      { "cannot read its shape", with_shape "os.exit(3)" },
      { "65 dimensions", with_shape("(" .. ("1,"):rep(65) .. ")") },
      { "once each", with_shape "(), 'shape': ()" },
      { "expected a dictionary", npy "{'shape': ()}" },
      { "unknown dtype '<i3'", (GOOD:gsub("<i2", "<i3")) },
      { "version 4.0", "\x93NUMPY\4\0" },
      { "not a .npy file", "1, 2, 3, 4" },
    } do
      local path = folder:write("a", case[2])
      refuses({ path, case[1] }, cuda.load_npy, path)
    end
    refuses("No such file", cuda.load_npy, folder.path .. "/absent")
    refuses("not a regular file", cuda.load_npy, folder.path)
    refuses("expected a string", cuda.load_npy, 3)
  end)
end)

describe("save_npy", function()
  it("writes what NumPy reads", function()
    local folder <close> = support.folder()
    local paths, expected = {}, {}
    local names = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
    for dtype in (names .. " complex64 complex128"):gmatch "%w+" do
      for _, shape in ipairs { {}, { 0 }, { 3 }, { 2, 0 }, { 2, 3, 2 } } do
        local array = cuda.host_array(dtype, { shape = shape })
        for i = 1, #array do
          array[i] = dtype ~= "bool" and i or i % 2 == 1
        end
        if dtype:find "complex" then
          array:imag():fill(-0.5)
        end
        local path = ("%s/%d.npy"):format(folder.path, #paths)
        array:save_npy(path)
        assert.equal(0, (#files.read(path) - array.nbytes) % 64)
        paths[#paths + 1], expected[#paths + 1] = path, description(path, array) .. "\n"
      end
    end
    assert.equal(
      table.concat(expected),
      support.numpy("numpy_files.py", "describe", table.unpack(paths))
    )
  end)

  it("leaves the old file whole when it fails", function()
    local folder <close> = support.folder()
    local path, halves = folder:write("a.npy", GOOD), cuda.host_array("bfloat16", 1)
    refuses("NumPy has no bfloat16", halves.save_npy, halves, path)
    refuses("No such file", halves.save_npy, halves:view "uint16", folder.path .. "/absent/a.npy")
    local source = ('require("cuda").host_array("int8", 1 << 20):save_npy(%q)'):format(path)
    local limited = "trap '' XFSZ; ulimit -f 64; exec \"$@\""
    local words = { "sh", "-c", limited, "sh", support.lua, "-e", source }
    support.contains(support.execute(words, support.environment()).stderr, "save_npy", "too large")
    assert.equal(GOOD, files.read(path))
    assert.same({ "a.npy" }, system.list(folder.path))
  end)
end)

describe("save_npy of a dtype that NumPy lacks", function()
  it("names two ways out, which both work", function()
    local folder <close> = support.folder()
    local path = folder.path .. "/a.npy"
    for dtype, bits in pairs { bfloat16 = "uint16", float8_e4m3 = "uint8", float8_e5m2 = "uint8" } do
      local array = cuda.host_array(dtype, { { 1.5, -2 }, { 3, 4 } }):transpose()
      local ways = { "NumPy has no " .. dtype, 'a:astype("float32")', ("a:view(%q)"):format(bits) }
      refuses(ways, array.save_npy, array, path)
      array:astype("float32"):save_npy(path)
      assert.same(array:to_table(), cuda.load_npy(path):to_table())
      array:view(bits):save_npy(path)
      assert.same(array:to_table(), cuda.load_npy(path):view(dtype):to_table())
    end
  end)
end)

for _, kind in ipairs { "host", "pinned", "device", "managed" } do
  describe((kind == "host" and "" or "#device ") .. "save_npy of a " .. kind .. " view", function()
    it("writes its elements in row-major order", function()
      local folder <close> = support.folder()
      local path = folder.path .. "/a.npy"
      local matrix = cuda[kind .. "_array"]("int16", { { 1, 2, 3 }, { 4, 5, 6 } })
      local waves = cuda[kind .. "_array"]("complex128", { { re = 1, im = 2 }, { re = 3, im = 4 } })
      for view, expected in pairs {
        [matrix:transpose()] = { { 1, 4 }, { 2, 5 }, { 3, 6 } },
        [matrix[{ { -1, 1, -1 }, { 1, 3, 2 } }]] = { { 4, 6 }, { 1, 3 } },
        [matrix[{ {}, 2 }]:broadcast_to(2, 2)] = { { 2, 5 }, { 2, 5 } },
        [matrix[{ {}, { 2, 1 } }]] = { {}, {} },
        [waves:imag()] = { 2, 4 },
        [waves[{ { 2, 1, -1 } }]] = { { re = 3, im = 4 }, { re = 1, im = 2 } },
      } do
        view:save_npy(path)
        assert.same(expected, cuda.load_npy(path):to_table())
      end
    end)
  end)
end

describe("save_npy of a large view", function()
  it("needs no whole copy, even when one row is more than its buffer", function()
    local folder <close> = support.folder()
    local path = folder.path .. "/a.npy"
    local growth = support.run(([[
      local function peak() return tonumber(io.open("/proc/self/status"):read("a"):match "VmHWM:%%s*(%%d+)") end
      local corners = cuda.host_array("int64", { { { 1, 2, 3 } }, { { 4, 5, 6 } } })
      local before = peak()
      corners:broadcast_to(2, 3000000, 3):save_npy(%q)
      print(peak() - before)]]):format(path))
    assert.is_true(1024 * tonumber(growth) < system.stat(path).size / 2, growth)
    local back <close> = cuda.load_npy(path)
    assert.is_true(back[{ 1 }]:to_bytes() == ("jjj"):pack(1, 2, 3):rep(3000000))
    assert.is_true(back[{ 2 }]:to_bytes() == ("jjj"):pack(4, 5, 6):rep(3000000))
  end)
end)

describe("#device save_npy", function()
  for _, kind in ipairs { "device", "pinned", "managed" } do
    it("waits for the kernel that writes a " .. kind .. " array", function()
      local folder <close> = support.folder()
      local array = cuda[kind .. "_array"]("int32", 3)
      support.slow_copy(array, cuda.pinned_array("int32", { 1, 2, 3 }))
      array:slice(2):save_npy(folder.path .. "/a")
      assert.same({ 2, 3 }, cuda.load_npy(folder.path .. "/a"):to_table())
    end)
  end

  it("saves nothing from a capture, where the values are not there yet", function()
    local folder <close> = support.folder()
    local stream, matrix = cuda.Stream(), cuda.device_array("int32", 2, 2)
    for _, array in ipairs { matrix, matrix:transpose(), cuda.pinned_array(matrix):transpose() } do
      refuses("capture", stream.capture, stream, function()
        array:fill(1):save_npy(folder.path .. "/a")
      end)
    end
    assert.same({}, system.list(folder.path))
  end)

  it("writes a device array of several chunks", function()
    local folder <close> = support.folder()
    local array <close> = cuda.device_array("int64", (1 << 22) + 2)
    array[1], array[1 << 22], array[#array] = 1, 2, 3
    array:save_npy(folder.path .. "/a")
    local back <close> = cuda.load_npy(folder.path .. "/a")
    assert.same({ 1, 2, 0, 3 }, { back[1], back[1 << 22], back[#array - 1], back[#array] })
  end)
end)
