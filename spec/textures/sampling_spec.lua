local cuda = require "cuda"
local support = require "spec.support"
local textures = require "spec.support.textures"
local numbered = textures.numbered
require "cuda.testing"

local SOURCE = [[
  #include <lua_cuda/texture.cuh>
  #include <cuda_fp16.h>
  using namespace lua_cuda;
  template <class T> __device__ T at(texture<T, 1> t, const float *p) { return t.sample(p[0]); }
  template <class T> __device__ T at(texture<T, 2> t, const float *p) { return t.sample(p[0], p[1]); }
  template <class T> __device__ T at(texture<T, 3> t, const float *p) { return t.sample(p[0], p[1], p[2]); }
  template <class T, int N> __global__ void probe(texture<T, N> t, const float *points, T *out) {
    out[threadIdx.x] = at(t, points + N * threadIdx.x);
  }

  // Each thread copies one texel, and those past the edges must do no harm.
  template <class T> __device__ void move(surface<T, 1> to, surface<T, 1> from, int x, int, int) {
    to.write(from.read(x - 1), x);
  }
  template <class T> __device__ void move(surface<T, 2> to, surface<T, 2> from, int x, int y, int) {
    to.write(from.read(x - 1, y), x, y);
  }
  template <class T> __device__ void move(surface<T, 3> to, surface<T, 3> from, int x, int y, int z) {
    to.write(from.read(x - 1, y, z), x, y, z);
  }
  template <class T, int N> __global__ void shift(surface<T, N> to, surface<T, N> from) {
    move(to, from, (int)threadIdx.x - 1, (int)threadIdx.y - 1, (int)threadIdx.z - 1);
  }

  struct Step { texture<float, 2> from; cudaSurfaceObject_t to; cudaTextureObject_t extra; };
  __global__ void step(Step s) {
    const int x = threadIdx.x, y = threadIdx.y;
    surf2Dwrite(s.from.sample(x + 0.5f, y + 0.5f) + tex1D<float>(s.extra, x + 0.5f), s.to, 4 * x, y);
  }
]]

local PROBED = {
  ["float, 1"] = "float32",
  ["float, 2"] = "float32",
  ["float, 3"] = "float32",
  ["float2, 1"] = "float32",
  ["float4, 2"] = "float32",
  ["signed char, 1"] = "int8",
  ["uchar4, 1"] = "uint8",
  ["short2, 1"] = "int16",
  ["unsigned short, 1"] = "uint16",
  ["int, 1"] = "int32",
  ["uint4, 1"] = "uint32",
}

-- The dtype, then the shape.
local SHIFTED = {
  ["unsigned char, 1"] = { "uint8", 5 },
  ["__half, 2"] = { "float16", 3, 5 },
  ["float, 3"] = { "float32", 2, 3, 5 },
  ["uchar4, 2"] = { "uint8", 3, 5, 4, channels = 4 },
  ["int2, 1"] = { "int32", 5, 2, channels = 2 },
  ["float4, 3"] = { "float32", 2, 3, 5, 4, channels = 4 },
}

local function compile(options)
  options.name_expressions = {}
  for name, cases in pairs { probe = PROBED, shift = SHIFTED } do
    for type in pairs(cases) do
      table.insert(options.name_expressions, ("%s<%s>"):format(name, type))
    end
  end
  table.sort(options.name_expressions)
  return cuda.Program(SOURCE, options)
end

local program = support.once(function()
  return compile {}
end)

-- Samples at a flat list of coordinates, and gives a flat list of channels.
local function probe(type, texture, points)
  local count = #points // tonumber(type:match "%d$")
  local out = cuda.pinned_array(PROBED[type], count * texture.channels)
  local kernel = program():kernel(("probe<%s>"):format(type))
  kernel({ grid = 1, block = count }, texture, cuda.device_array("float32", points), out)
  return out:to_table()
end

local function assert_near(expected, got, tolerance)
  assert.array_near(expected, got, { rtol = 0, atol = tolerance })
end

local function line(dtype, values, options)
  return cuda.Texture(cuda.host_array(dtype, values), options)
end

describe("the kernels that try textures", function()
  it("compile", function()
    local kernel = compile({ arch = "sm_90" }):kernel "shift<__half, 2>"
    assert.equal("lua_cuda::surface<__half, 2>", kernel.params[1].type)
  end)
end)

describe("#gpu sampling", function()
  it("takes x along the last axis, then y and z", function()
    local flat, volume =
      cuda.Texture(numbered("float32", 2, 3)), cuda.Texture(numbered("float32", 2, 3, 4))
    assert.same({ 3, 4 }, probe("float, 2", flat, { 2.5, 0.5, 0.5, 1.5 }))
    assert.same(
      { 4, 9, 13 },
      probe("float, 3", volume, { 3.5, 0.5, 0.5, 0.5, 2.5, 0.5, 0.5, 0.5, 1.5 })
    )
  end)

  it("gives integers and channels as they are stored", function()
    for type, texel in pairs {
      ["signed char, 1"] = { -128 },
      ["uchar4, 1"] = { 1, 2, 128, 255 },
      ["short2, 1"] = { -32768, 7 },
      ["unsigned short, 1"] = { 65535 },
      ["int, 1"] = { -2147483647 },
      ["uint4, 1"] = { 1, 0xffffffff, 16777217, 0 },
      ["float2, 1"] = { 1.5, -2 ^ 100 },
    } do
      local texture = line(PROBED[type], texel[2] and { texel } or texel, { channels = #texel })
      assert.same(texel, probe(type, texture, { 0.5 }), type)
    end
  end)

  it("gives float16, and integers with as_float, as floats", function()
    local centres, options = { 0.5, 1.5, 2.5 }, { as_float = true }
    assert.same({ 0.5, -3, 2048 }, probe("float, 1", line("float16", { 0.5, -3, 2048 }), centres))
    for dtype, case in pairs {
      uint8 = { { 0, 51, 255 }, { 0, 0.2, 1 } },
      uint16 = { { 0, 13107, 65535 }, { 0, 0.2, 1 } },
      int8 = { { -128, 0, 127 }, { -1, 0, 1 } },
      int16 = { { -32767, 0, 32767 }, { -1, 0, 1 } },
    } do
      assert_near(case[2], probe("float, 1", line(dtype, case[1], options), centres), 1e-4)
    end
  end)

  it("interpolates in each dimension", function()
    local linear = { filter = "linear" }
    assert_near(
      { 0, 2, 4, 8 },
      probe("float, 1", line("float32", { 0, 8 }, linear), { 0, 0.75, 1, 5 }),
      1e-5
    )
    assert_near(
      { 3.5 },
      probe("float, 2", cuda.Texture(numbered("float32", 2, 3), linear), { 1.5, 1 }),
      1e-5
    )
    assert_near(
      { 4.5 },
      probe("float, 3", cuda.Texture(numbered("float32", 2, 2, 2), linear), { 1, 1, 1 }),
      1e-5
    )
    local pixels =
      cuda.Texture(numbered("uint8", 1, 2, 4), { filter = "linear", channels = 4, as_float = true })
    assert_near(
      { 3 / 255, 4 / 255, 5 / 255, 6 / 255 },
      probe("float4, 2", pixels, { 1, 0.5 }),
      1e-3
    )
  end)

  it("moves its weights in steps of 1/256", function()
    local got = probe("float, 1", line("float32", { 0, 256 }, { filter = "linear" }), { 0.8 })[1]
    assert.is_true(got == 76 or got == 77, got)
  end)

  for address, expected in pairs {
    clamp = { 1, 1, 2, 4, 4 },
    border = { 0, 0, 2, 0, 0 },
    wrap = { 3, 4, 2, 1, 2 },
    mirror = { 2, 1, 2, 4, 3 },
  } do
    it(("with address = %q and normalized coordinates"):format(address), function()
      local texture = line("float32", { 1, 2, 3, 4 }, { address = address, normalized = true })
      assert.same(expected, probe("float, 1", texture, { -0.375, -0.125, 0.375, 1.125, 1.375 }))
    end)
  end

  it("has an address mode for each axis", function()
    local options = { normalized = true, address = { x = "wrap", y = "border" }, border = 9 }
    local texture = cuda.Texture(numbered("float32", 2, 2), options)
    assert.same({ 3, 9 }, probe("float, 2", texture, { 1.25, 0.75, 0.25, 1.25 }))
  end)

  it("blends a border in with coordinates in texels, only along the axes that it has", function()
    local texture = line(
      "float32",
      { 2, 4 },
      { filter = "linear", address = "border", border = 10 }
    )
    assert_near({ 10, 6, 2, 7 }, probe("float, 1", texture, { -3, 0, 0.5, 2 }), 1e-5)
  end)

  for name, case in pairs {
    ["floats by channel"] = { "float2, 1", "float32", { 1.5, -2 } },
    ["float16"] = { "float, 1", "float16", { -2.5 } },
    ["signed integers"] = { "short2, 1", "int16", { -300, 7 } },
    ["unsigned integers"] = { "uchar4, 1", "uint8", { 1, 2, 3, 255 } },
    ["32-bit integers"] = { "int, 1", "int32", { -16777217 } },
    ["integers read as floats"] = { "float2, 1", "uint8", { 51, 255 }, { 0.2, 1 } },
  } do
    it("gives a border of " .. name, function()
      local type, dtype, border, as_floats = table.unpack(case)
      local texture = cuda.Texture(dtype, {
        shape = { 2, border[2] and #border },
        channels = #border,
        address = "border",
        border = border,
        as_float = as_floats ~= nil,
      })
      assert_near(as_floats or border, probe(type, texture, { -4 }), 1e-4)
    end)
  end

  it("works in a texture that is too wide for a surface", function()
    local width = cuda.Device().properties.maximum_texture1d_width
    assert.same(
      { width % 101 },
      probe("float, 1", cuda.Texture(numbered("float32", width)), { width - 0.5 })
    )
  end)
end)

describe("#gpu a surface", function()
  for type, case in pairs(SHIFTED) do
    it(("of %s counts whole texels, and is harmless outside"):format(type), function()
      local source, options = numbered(table.unpack(case)), { channels = case.channels }
      local to, from = cuda.Texture(source, options), cuda.Texture(source, options)
      local kernel = program():kernel(("shift<%s>"):format(type))
      kernel({ grid = 1, block = { 8, 5, 4 } }, to:surface(), from:surface())
      local rows = source:reshape(-1, 5, case.channels or 1)
      local expected = cuda.host_array(source.dtype, { shape = rows.shape })
      expected[{ {}, { 2, 5 } }] = rows[{ {}, { 1, 4 } }]
      assert.same(expected:to_table(), to:to_array():reshape(rows.shape):to_table())
    end)
  end

  it("is sampled by the next launch, as a struct's member and in a graph", function()
    local a, b =
      cuda.Texture(numbered("float32", 2, 2)), cuda.Texture("float32", { shape = { 2, 2 } })
    local extra, stream, step = line("float32", { 10, 100 }), cuda.Stream(), program():kernel "step"
    local function two_steps()
      step({ grid = 1, block = { 2, 2 } }, { from = a, to = b:surface(), extra = extra })
      step({ grid = 1, block = { 2, 2 } }, { from = b, to = a:surface(), extra = extra })
    end
    stream:run(two_steps)
    local graph = stream:capture(two_steps)
    b:close()
    extra:close()
    support.settle()
    graph:launch(stream)
    assert.same({ { 41, 402 }, { 43, 404 } }, a:to_array():to_table())
  end)

  for name, options in pairs { ordinary = {}, confined = { multiprocessors = 16 } } do
    it("is sampled in a launch, a loop and an update, on a stream that is " .. name, function()
      local stream, step = cuda.Stream(options), program():kernel "step"
      local a, b =
        cuda.Texture(numbered("float32", 2, 2)), cuda.Texture("float32", { shape = { 2, 2 } })
      local function add(extra)
        step({ grid = 1, block = { 2, 2 } }, { from = a, to = b:surface(), extra = extra })
        step({ grid = 1, block = { 2, 2 } }, { from = b, to = a:surface(), extra = extra })
      end
      local function looping(extra)
        local always = support.ints("device", { 1 })
        return function()
          cuda.loop_while(always, function()
            add(extra)
          end, { max_rounds = 2, on_limit = "stop" })
        end
      end
      local function texels()
        return a:copy_to(cuda.host_array("float32", 2, 2), stream):to_table()
      end
      local small, large = line("float32", { 1, 2 }), line("float32", { 10, 100 })
      stream:run(add, small)
      assert.same({ { 3, 6 }, { 5, 8 } }, texels())
      local graph = stream:capture(looping(large))
      graph:launch(stream)
      assert.same({ { 43, 406 }, { 45, 408 } }, texels())
      graph:update(looping(small)):launch(stream)
      assert.same({ { 47, 414 }, { 49, 416 } }, texels())
    end)
  end
end)

describe("#gpu a texture", function()
  it("is sampled on another stream only once it is filled", function()
    local source, out = support.ints("device", { 0 }), support.ints("pinned", { 0 })
    textures.read(nil, cuda.Texture(source), out) -- loading a kernel would wait for all work
    support.slow_copy(source, support.ints("device", { 6 }), cuda.Stream())
    textures.read(cuda.Stream(), cuda.Texture(source), out)
    assert.equal(6, out[1])
  end)

  it("takes a fused function's result", function()
    local fused = cuda.fuse(function(x)
      return cuda.Texture(x * 2 + 1)
    end)
    assert.same({ 3, 5 }, fused(support.ints("device", { 1, 2 })):to_array():to_table())
  end)

  it("has its copies in a profile", function()
    support.needs "profiler"
    local texture, array =
      cuda.Texture("int32", { shape = { 4, 4 } }), cuda.device_array("int32", 4, 4):fill(1)
    local profile = cuda.profile(function()
      texture:copy_from(array):copy_to(array)
    end)
    assert.equal(2, #profile.records, tostring(profile))
    assert.same({ "copy", "copy" }, { profile.records[1].kind, profile.records[2].kind })
  end)
end)
