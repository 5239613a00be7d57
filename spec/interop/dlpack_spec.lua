local cuda = require "cuda"
local support = require "spec.support"
local fake, refuses = support.fake, support.refuses
local host = assert(package.loadlib(support.build .. "/host.so", "luaopen_host"))()

-- The layout is spelled out again here, so that a slip in the module's own declaration shows.
local LAYOUT = "<I4 I4 j j j j i4 i4 i4 B B I2 j j j"
-- stylua: ignore
local FIELDS = {
  "major", "minor", "producer", "deleter", "flags", "data", "device_type", "device_id",
  "rank", "code", "bits", "lanes", "shape", "strides", "byte_offset",
}

local function read_tensor(pointer)
  local values, tensor = { LAYOUT:unpack(host.peek(pointer, LAYOUT:packsize())) }, {}
  for i, name in ipairs(FIELDS) do
    tensor[name] = values[i]
  end
  for _, name in ipairs { "shape", "strides" } do
    tensor[name] = { ("j"):rep(tensor.rank):unpack(host.peek(tensor[name], 8 * tensor.rank)) }
    table.remove(tensor[name])
  end
  return tensor
end

local function exported(array)
  local pointer = array:to_dlpack()
  local tensor = read_tensor(pointer)
  host.delete(pointer)
  return tensor
end

local numbers = cuda.host_array("int32", { 1, 2, 3, 4, 5, 6 })
local kept = {}

local function new_tensor(changes)
  local tensor = { major = 1, data = numbers.address, device_type = 1, bits = 32, lanes = 1 }
  tensor.shape = { 2, 3 }
  for name, value in pairs(changes) do
    tensor[name] = value
  end
  tensor.rank = tensor.rank or #tensor.shape
  local values = {}
  for i, name in ipairs(FIELDS) do
    values[i] = tensor[name] or 0
    if type(values[i]) == "table" then
      kept[#kept + 1] = cuda.host_array("int64", values[i])
      values[i] = kept[#kept].address
    end
  end
  return host.new_tensor(LAYOUT:pack(table.unpack(values)))
end

describe("to_dlpack", function()
  it("describes a view where it lies", function()
    local view = cuda.host_array("float32", 4, 3, 2):slice(2, 3)
    local tensor = exported(view)
    assert.same(
      { 1, 0, 1, 0 },
      { tensor.major, tensor.flags, tensor.device_type, tensor.device_id }
    )
    assert.equal(view.address, tensor.data + tensor.byte_offset)
    assert.same({ { 2, 3, 2 }, { 6, 2, 1 } }, { tensor.shape, tensor.strides })
  end)

  it("gives a view's strides, from its first element", function()
    local tensor = exported(numbers:reshape(2, 3):transpose()[{ { -1, 1, -2 } }])
    assert.equal(numbers.address + 8, tensor.data + tensor.byte_offset)
    assert.same({ { 2, 2 }, { -2, 3 }, 0 }, { tensor.shape, tensor.strides, tensor.flags })
    local row = numbers:reshape(2, 3)[{ { 2, 1, -1 } }]:slice(1, 1)
    assert.same({ 3, 1 }, exported(row).strides)
  end)

  it("flags a read-only array", function()
    local tensor = exported(numbers:broadcast_to(2, 6))
    assert.same({ { 0, 1 }, 1 }, { tensor.strides, tensor.flags })
  end)

  it("names every dtype as DLPack does, and takes it back", function()
    local codes = { int = 0, uint = 1, float = 2, bfloat = 4, bool = 6, complex = 5 }
    codes.float8_e4m3, codes.float8_e5m2 = 10, 12
    local names =
      "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"
    names = names .. " float8_e4m3 float8_e5m2 complex64 complex128"
    for dtype, family, bits in names:gmatch "((%a+)(%d*)%S*)" do
      local array = cuda.host_array(dtype, 2)
      local tensor = exported(array)
      assert.same(
        { codes[dtype] or codes[family], tonumber(bits) or 8, 1 },
        { tensor.code, tensor.bits, tensor.lanes }
      )
      assert.equal(dtype, cuda.from_dlpack(array:to_dlpack()).dtype)
    end
  end)

  it("carries empty and zero-dimensional arrays", function()
    for _, shape in ipairs { { 0 }, { 3, 0 }, {} } do
      local back = cuda.from_dlpack(cuda.host_array("int8", { shape = shape }):to_dlpack())
      assert.same(shape, { table.unpack(back.shape) })
    end
  end)

  it("refuses a closed array", function()
    local array = cuda.host_array("int8", 1)
    array:close()
    refuses("closed", array.to_dlpack, array)
  end)
end)

describe("from_dlpack", function()
  it("shares the memory, and calls the deleter once after the last view", function()
    local function releases()
      support.collect()
      exported(numbers)
      return host.releases()
    end
    local before = releases()
    local array = cuda.from_dlpack(new_tensor { shape = { 2, 2 }, byte_offset = 8 })
    local view = array:slice(2)
    assert.same({ "host", numbers.address + 8 }, { array.kind, array.address })
    array:close()
    assert.equal(before, releases())
    assert.same({ { 5, 6 } }, view:to_table())
    view:close()
    assert.equal(before + 1, releases())
  end)

  it("ignores strides that do not matter", function()
    local column = cuda.from_dlpack(new_tensor { shape = { 2, 1 }, strides = { 1, 99 } })
    assert.same({ { 1 }, { 2 } }, column:to_table())
    assert.equal(
      0,
      #cuda.from_dlpack(new_tensor { shape = { 0, 3 }, strides = { 7, 7 }, data = 0 })
    )
  end)

  it("follows strides, backwards too, and writes through them", function()
    local own = numbers:clone()
    local changes = { data = own.address, byte_offset = 16, strides = { 1, -2 } }
    local array = cuda.from_dlpack(new_tensor(changes))
    assert.same({ { 5, 3, 1 }, { 6, 4, 2 } }, array:to_table())
    array[{ 2 }] = { 60, 40, 20 }
    assert.same({ 1, 20, 3, 40, 5, 60 }, own:to_table())
  end)

  it("takes a negative stride as CuPy writes it", function()
    local changes = { data = numbers.address, byte_offset = 16, strides = { 1, -8 >> 2 } }
    assert.same({ { 5, 3, 1 }, { 6, 4, 2 } }, cuda.from_dlpack(new_tensor(changes)):to_table())
  end)

  for reason, case in pairs {
    ["is flagged so"] = { { flags = 1 }, { { 1, 2, 3 }, { 4, 5, 6 } } },
    ["repeats a row"] = { { strides = { 0, 1 } }, { { 1, 2, 3 }, { 1, 2, 3 } } },
    ["has windows that overlap"] = { { strides = { 2, 1 } }, { { 1, 2, 3 }, { 3, 4, 5 } } },
  } do
    it("gives a read-only array for a tensor that " .. reason, function()
      local array = cuda.from_dlpack(new_tensor(case[1]))
      assert.same(case[2], array:to_table())
      refuses("read-only", array.fill, array[{ 1 }], 0)
      refuses("read-only", array.set, array, 1, 1, 0)
      assert.same({ 1, 0 }, { exported(array).flags, exported(array:clone()).flags })
    end)
  end

  for cause, changes in pairs {
    ["strides {4611686018427387904, 1} reaches outside"] = { strides = { 1 << 62, 1 } },
    ["strides {1, 9223372036854775807} reaches outside"] = { strides = { 1, math.maxinteger } },
    ["strides {-9223372036854775808, 1} reaches outside"] = { strides = { math.mininteger, 1 } },
    ["strides {-2, 1} reaches outside"] = { data = 4, strides = { -2, 1 } },
    ["strides {3, 1} reaches outside"] = { data = -8 },
    ["the byte offset 18446744073709551612 overflows"] = { byte_offset = -4 },
    ["got version 2.0"] = { major = 2 },
    ["unknown device type 10"] = { device_type = 10 },
    ["type code 5 with 32 bits"] = { code = 5, bits = 32 },
    ["unknown dtype: type code 2 with 8 bits"] = { code = 2, bits = 8 },
    ["4 lanes"] = { lanes = 4 },
    ["0 to 64 dimensions, got 65"] = { rank = 65 },
    ["the shape is a null pointer"] = { rank = 1, shape = 0 },
    ["negative dimension"] = { shape = { -2, -3 } },
    ["overflows"] = { shape = { 1 << 40, 1 << 40 } },
    ["the address is null"] = { data = 0 },
    ["not aligned"] = { byte_offset = 1 },
  } do
    it("leaves a tensor with its producer: " .. cause, function()
      local tensor = new_tensor(changes)
      refuses(cause, cuda.from_dlpack, tensor)
      support.collect()
      exported(numbers)
      local before = host.releases()
      host.delete(tensor)
      assert.equal(before + 1, host.releases())
    end)
  end

  it("can have a stride that is too long for a TensorMap", function()
    local sparse <close> = cuda.from_dlpack(new_tensor { strides = { 1 << 38, 1 } })
    refuses("needs under 2^40", cuda.TensorMap, sparse, { box = { 1, 4 } })
  end)

  it("refuses what is no tensor", function()
    refuses("expected a light userdata", cuda.from_dlpack, numbers)
    refuses("expected a light userdata", cuda.from_dlpack, cuda.null)
  end)
end)

describe("#device DLPack", function()
  for kind, device_type in pairs { device = 2, pinned = 3, managed = 13 } do
    it("hands over " .. kind .. " memory once it is zeroed or written", function()
      local new = cuda[kind .. "_array"]
      assert.equal(device_type, exported(new("int32", 1)).device_type)
      assert.same({ 0, 0 }, cuda.from_dlpack(new("int32", 2):to_dlpack()):to_table())
      local array = new("int32", 2)
      support.slow_copy(array, new("int32", { 4, 5 }))
      local back = cuda.from_dlpack(array:to_dlpack())
      assert.same({ kind, { 4, 5 } }, { back.kind, back:to_table() })
      assert.equal(array.address, back.address)
    end)

    it("carries a strided view of " .. kind .. " memory there and back", function()
      local matrix = cuda[kind .. "_array"](numbers):reshape(2, 3)
      local back = cuda.from_dlpack(matrix[{ { 2, 1, -1 }, { 3, 1, -2 } }]:to_dlpack())
      assert.same({ kind, { { 6, 4 }, { 3, 1 } } }, { back.kind, back:to_table() })
      back:fill(0)
      assert.same({ { 0, 2, 0 }, { 0, 5, 0 } }, matrix:to_table())
    end)

    it("keeps an empty tensor in " .. kind .. " memory, whatever its address", function()
      local empty, elsewhere = cuda[kind .. "_array"]("int32", 3, 0), cuda.pinned_array("int32", 1)
      local claim = { shape = { 3, 0 }, device_type = device_type, data = elsewhere.address }
      for _, tensor in ipairs { empty:to_dlpack(), new_tensor(claim) } do
        local back <close> = cuda.from_dlpack(tensor)
        assert.same({ kind, 0 }, { back.kind, back.device.ordinal })
        assert.same({ {}, {}, {} }, back:fill(1):fill(2, cuda.Stream()):copy_from(empty):to_table())
        assert.equal(device_type, exported(back).device_type)
      end
    end)
  end

  it("keeps the memory until the deleter runs", function()
    support.settle()
    local array = cuda.pinned_array("int8", { 7 })
    local address, pointer = array.address, array:to_dlpack()
    array:close()
    local lent = support.settle()
    assert.equal("\7", host.peek(address, 1))
    host.join(host.delete_on_thread(pointer))
    if fake then
      assert.equal(lent.allocations - 1, support.settle().allocations)
    end
  end)

  it("refuses strides that leave the allocation, at either end", function()
    local array = cuda.device_array(numbers)
    for _, stride in ipairs { 1 << 38, -(1 << 38) } do
      local tensor = new_tensor { device_type = 2, data = array.address, strides = { stride, 1 } }
      refuses("from_dlpack: ", cuda.from_dlpack, tensor)
      host.delete(tensor)
    end
  end)

  it("refuses ordinary memory that claims to be on a device", function()
    local tensor = new_tensor { device_type = 2 }
    refuses("not device, pinned or managed memory", cuda.from_dlpack, tensor)
    host.delete(tensor)
  end)
end)

describe("#fake an empty DLPack tensor", function()
  it("keeps its device, both ways", function()
    local array = cuda.from_dlpack(new_tensor { shape = { 0 }, device_type = 2, device_id = 1 })
    assert.same({ 1, 1 }, { array.device.ordinal, exported(array).device_id })
  end)

  it("is refused for a device that is not there", function()
    local tensor = new_tensor { shape = { 0 }, device_type = 2, device_id = 7 }
    refuses("no device 7", cuda.from_dlpack, tensor)
    host.delete(tensor)
  end)
end)

describe("#gpu DLPack in Python", function()
  local function exchange_with(library, least_version)
    local probe = ("import %s as m; print(m.__version__)"):format(library)
    local major, minor = support.execute({ "python3", "-c", probe }).stdout:match "^(%d+)%.(%d+)"
    if not major or 100 * major + minor < least_version then
      support.skip("needs a " .. library .. " that has versioned DLPack")
    end
    local bridge = support.build .. "/python_bridge.so"
    local words = { "python3", "spec/support/hosts/consumers.py", bridge, library }
    return (support.succeeds(words, support.environment()))
  end

  it("shares memory with NumPy both ways", function()
    support.contains(exchange_with("numpy", 201), "views a pinned array", "outlives the Lua state")
  end)

  it("shares memory with PyTorch both ways", function()
    support.contains(exchange_with("torch", 209), "views a device array", "outlives the Lua state")
  end)

  it("shares memory with CuPy both ways", function()
    support.contains(exchange_with("cupy", 1400), "agrees on strides", "agrees on complex numbers")
  end)
end)
