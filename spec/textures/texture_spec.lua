local cuda = require "cuda"
local support = require "spec.support"
local textures = require "spec.support.textures"
local refuses, numbered, record_of = support.refuses, textures.numbered, textures.record_of

describe("cuda.Texture", function()
  it("names each combination that the hardware would ignore or get wrong", function()
    local floats, bytes = numbered("float32", 2, 3), numbered("uint8", 2, 4)
    for message, case in pairs {
      ["an array to copy, or a dtype"] = { { 1, 2 } },
      ["unknown value 'float'"] = { "float", { shape = 4 } },
      ["shape is required"] = { "float32" },
      ["reshape the array instead"] = { floats, { shape = 6 } },
      ["unknown option 'filtre'"] = { floats, { filtre = "linear" } },
      ["unknown value 'cubic'"] = { floats, { filter = "cubic" } },
      ["not float64"] = { numbered("float64", 2) },
      ["not int64"] = { "int64", { shape = 2 } },
      ["not bfloat16"] = { "bfloat16", { shape = 2 } },
      ["not bool"] = { "bool", { shape = 2 } },
      ["uint8 is read as integers: add as_float"] = { bytes, { filter = "linear" } },
      ["int32 is read as integers: astype"] = { "int32", { shape = 2, filter = "linear" } },
      ["8 or 16 bits, not uint32"] = { "uint32", { shape = 2, as_float = true } },
      ["8 or 16 bits, not float16"] = { "float16", { shape = 2, as_float = true } },
      ["not 3: add a fourth"] = { floats, { channels = 3 } },
      ["not 0"] = { floats, { channels = 0 } },
      ["hold them, and the shape is {2, 3}"] = { floats, { channels = 2 } },
      ["0 dimensions besides the channels"] = { "int8", { shape = 4, channels = 4 } },
      ["gives 0 dimensions, and"] = { "int8", { shape = {} } },
      ["say so with channels"] = { "int8", { shape = { 2, 2, 2, 4 } } },
      ["{2, 0} has no elements"] = { "int8", { shape = { 2, 0 } } },
      ['"wrap" needs normalized'] = { floats, { address = "wrap" } },
      ['"mirror" needs normalized'] = { floats, { address = { y = "mirror" } } },
      ["a 2-D texture has no axis z"] = { floats, { address = { z = "clamp" } } },
      ["name the axes"] = { floats, { address = { "clamp", "border" } } },
      ["border has no effect"] = { floats, { border = 1 } },
      ["2 values, and a texel has 1"] = { floats, { address = "border", border = { 1, 2 } } },
      ["from 0 to 255, got 256"] = { bytes, { address = "border", border = 256 } },
      ["from 0 to 255, got 0.5"] = { bytes, { address = "border", border = 0.5, as_float = true } },
      ["border: expected a number"] = { floats, { address = "border", border = "red" } },
    } do
      assert.equal("argument", cuda.error_kind(refuses(message, cuda.Texture, case[1], case[2])))
    end
  end)
end)

describe("#device a Texture", function()
  it("describes itself, and ends its surface when closed", function()
    local texture = cuda.Texture(numbered("uint8", 2, 3, 4), { channels = 4 })
    local surface = texture:surface()
    assert.same(
      { "uint8", { 2, 3, 4 }, 4, "nearest", false },
      { texture.dtype, texture.shape, texture.channels, texture.filter, texture.closed }
    )
    assert.equal(cuda.Device(), texture.device)
    assert.equal(surface, texture:surface())
    assert.equal(texture, surface.texture)
    assert.equal(
      "Texture uint8[2, 3, 4] on device 0, with 4 channels and nearest filtering",
      tostring(texture)
    )
    do
      local _ <close> = texture
    end
    assert.equal("Surface of Texture (closed)", tostring(surface))
    for _, method in ipairs { "surface", "to_array", "copy_from", "copy_to" } do
      refuses("this cuda.Texture is closed", texture[method], texture)
    end
  end)

  it("gives the device's limit for a size past it", function()
    local limits = cuda.Device().properties
    for rank, most in ipairs {
      limits.maximum_texture1d_width,
      limits.maximum_texture2d_width,
      math.max(limits.maximum_texture3d_width, limits.maximum_texture3d_width_alternate),
    } do
      local shape = { table.unpack({ 2, 2, most + 1 }, 4 - rank) }
      local parts = { "is " .. most + 1, rank .. "-D texture", "at most " .. most }
      refuses(parts, cuda.Texture, "uint8", { shape = shape })
    end
  end)

  it("can be as large as each limit says", function()
    local limits = cuda.Device().properties
    for _, shape in ipairs {
      { limits.maximum_texture1d_width },
      { limits.maximum_surface1d_width },
      { 1, limits.maximum_texture2d_width },
      { limits.maximum_texture2d_height, 1 },
      { limits.maximum_texture3d_depth, 1, 1 },
      { limits.maximum_texture3d_depth_alternate, 1, 1 },
    } do
      local source = numbered("float32", table.unpack(shape))
      local texture <close> = cuda.Texture(source)
      assert.is_true(source:to_bytes() == texture:to_array():to_bytes(), tostring(texture))
    end
  end)
end)

describe("#fake a Texture", function()
  it("has no surface past the limit for those", function()
    local texture = cuda.Texture("uint8", { shape = 32769 })
    assert.equal(0, record_of(texture).array_flags)
    refuses({ "width is 32769", "1-D surface", "at most 32768" }, texture.surface, texture)
    refuses(
      "at most 16384 x 16384 x 16384 or 8192 x 8192 x 32768",
      cuda.Texture,
      "uint8",
      { shape = { 20000, 1, 9000 } }
    )
  end)

  it("gives the driver its extents from x, with zeros for those that it lacks", function()
    local function extents(shape, channels)
      local record = record_of(cuda.Texture("int16", { shape = shape, channels = channels }))
      return { record.extents, record.channels, record.array_flags }
    end
    assert.same({ { 5, 0, 0 }, 1, 2 }, extents(5))
    assert.same({ { 5, 1, 0 }, 1, 2 }, extents { 1, 5 })
    assert.same({ { 2, 3, 5 }, 1, 2 }, extents { 5, 3, 2 })
    assert.same({ { 3, 5, 0 }, 2, 2 }, extents({ 5, 3, 2 }, 2))
  end)

  it("gives the driver each format, and reads only integers as integers", function()
    local codes = { 0x08, 0x01, 0x09, 0x02, 0x0a, 0x03, 0x10, 0x20 }
    for i, dtype in ipairs(textures.DTYPES) do
      local record = record_of(cuda.Texture(dtype, { shape = 2 }))
      assert.same({ codes[i], i <= 6 and 1 or 0 }, { record.format, record.flags }, dtype)
    end
  end)

  it("gives the driver its sampling, and clamps the axes that it lacks", function()
    local record = record_of(cuda.Texture("uint8", {
      shape = { 2, 2, 2 },
      filter = "linear",
      as_float = true,
      normalized = true,
      address = { x = "wrap", y = "mirror", z = "border" },
    }))
    assert.same({ { 0, 2, 3 }, 1, 2 }, { record.address, record.filter, record.flags })
    assert.same(
      { 3, 1, 1 },
      record_of(cuda.Texture("int8", { shape = 2, address = "border" })).address
    )
  end)

  it("gives the driver the border as sampling would give it", function()
    local function with(dtype, border, as_float)
      local options = { shape = { 2, 2 }, channels = 2, address = "border" }
      options.border, options.as_float = border, as_float
      return record_of(cuda.Texture(dtype, options))
    end
    assert.same({ 1.5, 1.5, 0, 0 }, with("float32", 1.5).border)
    assert.same({ 2048, -1, 0, 0 }, with("float16", { 2048.5, -1 }).border)
    assert.same({ -7, 9, 0, 0 }, with("int8", { -7, 9 }).border_bits)
    assert.same({ -1, 1, 0, 0 }, with("int16", { -32768, 32767 }, true).border)
  end)
end)
