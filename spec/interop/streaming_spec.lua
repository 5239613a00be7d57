-- Files that are larger than the chunks which carry them to the device.
local cuda = require "cuda"
local files = require "cuda.support.files"
local support = require "spec.support"
local fake = support.fake

local MiB = 1 << 20
local PERIOD = 1009 -- a prime, so that a misplaced chunk shows

local function pattern(mebibytes)
  local row = cuda.range(1, PERIOD, { dtype = "int32", kind = "host" })
  return row:broadcast_to(mebibytes * MiB // row.nbytes, PERIOD)
end

describe("#device loading to the device", function()
  it("puts every chunk in its place", function()
    local folder <close> = support.folder()
    local path = folder.path .. "/a"
    for _, array in ipairs { pattern(3), pattern(50) } do
      local expected = array:to_bytes()
      array:save_npy(path)
      assert.is_true(expected == cuda.load_npy(path, { kind = "device" }):to_bytes())
      cuda.save_npz(path, { a = array }, { compressed = true })
      assert.is_true(expected == cuda.load_npz(path, { kind = "device" }).a:to_bytes())
    end
  end)

  it("shares chunks among tensors of all sizes, and skips those not asked for", function()
    support.needs_module "cjson"
    local folder <close> = support.folder()
    local bytes = cuda.host_array(pattern(20)):reshape(-1):view "uint8"
    local path, arrays, names = folder.path .. "/a", {}, {}
    math.randomseed(3)
    for i = 1, 400 do
      local length = i % 150 == 0 and 17 * MiB or math.random(0, 1 << math.random(0, 19))
      arrays["t" .. i] = bytes:slice(i, i + length - 1)
      names[#names + 1] = i % 70 ~= 0 and "t" .. i or nil
    end
    cuda.save_safetensors(path, arrays)
    for _, options in ipairs { { kind = "device" }, { kind = "device", names = names } } do
      local loaded = cuda.load_safetensors(path, options)
      for _, name in ipairs(names) do
        assert.is_true(arrays[name]:to_bytes() == loaded[name]:to_bytes(), name)
      end
      assert.equal(options.names == nil, loaded.t70 ~= nil)
    end
  end)

  it("takes memory that a kernel is still writing", function()
    local folder <close> = support.folder()
    local path, ones = folder.path .. "/a", cuda.pinned_array("int32", 1000):fill(1)
    cuda.host_array("int32", 1000):fill(2):save_npy(path)
    local earlier = cuda.device_array("int32", 1000)
    support.slow_copy(earlier, ones)
    earlier:close()
    local loaded = cuda.load_npy(path, { kind = "device" })
    cuda.Device():sync()
    assert.same({ 2, 2 }, { loaded[1], loaded[1000] })
  end)

  it("swaps the bytes and the axes of every chunk", function()
    local folder <close> = support.folder()
    local row, rows = {}, 4200
    for i = 1, PERIOD do
      row[i] = string.pack(">i8", i)
    end
    local header = ("{'descr':'>i8','fortran_order':True,'shape':(%d,%d)}"):format(PERIOD, rows)
    local start = "\x93NUMPY\1\0" .. string.pack("<s2", header)
    local path = folder:write("a", start .. table.concat(row):rep(rows))
    local loaded <close> = cuda.load_npy(path, { kind = "device" })
    for i = 1, PERIOD, 48 do
      assert.is_true(loaded[{ i }]:to_bytes() == string.pack("<i8", i):rep(rows))
    end
  end)
end)

describe("#gpu loading to the device", function()
  it("keeps no whole copy on the host", function()
    support.needs_module "cjson"
    local folder <close> = support.folder()
    local path = folder.path .. "/a"
    cuda.save_safetensors(path, { a = pattern(400) })
    local source = [[
      local function peak() return tonumber(io.open("/proc/self/status"):read("a"):match "VmHWM:%%s*(%%d+)") end
      cuda.device_array("int8", { 1 })
      local before = peak()
      local loaded = cuda.load_safetensors(%q, { kind = "device" }).a
      print(before and peak() - before, loaded[#loaded])]]
    local growth, last = support.run(source:format(path)):match "(%w+)\t(%d+)"
    assert.equal(PERIOD, tonumber(last))
    if growth == "nil" then
      support.skip "needs a system that reports a process's peak memory"
    end
    assert.is_true(1024 * tonumber(growth) < 100 * MiB, growth)
  end)
end)

describe("#fake loading to the device", function()
  it("frees at once what it had loaded when a later array fails", function()
    local folder <close> = support.folder()
    local path = folder.path .. "/a"
    cuda.save_npz(path, { a = pattern(4), b = cuda.host_array("uint8", 3):fill(0xab) })
    folder:write("a", (files.read(path):gsub("\xab\xab\xab", "123")))
    local before = support.settle().bytes
    collectgarbage "stop"
    finally(function()
      collectgarbage "restart"
    end)
    support.refuses("'b': the data is damaged", cuda.load_npz, path, { kind = "device" })
    cuda.Device():trim()
    assert.equal(before, fake.live().bytes)
  end)

  it("raises a failure of the driver's, and loads well afterwards", function()
    local folder <close> = support.folder()
    local path = folder.path .. "/a"
    pattern(3):save_npy(path)
    fake.fail(2, support.RESULT.UNKNOWN, "cuMemcpyAsync")
    support.refuses("CUDA_ERROR_UNKNOWN", cuda.load_npy, path, { kind = "device" })
    assert.is_true(pattern(3):to_bytes() == cuda.load_npy(path, { kind = "device" }):to_bytes())
  end)
end)
