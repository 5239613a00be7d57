--- Rotates a picture: a kernel samples a texture with linear filtering, and writes to a surface.
local cuda = require "cuda"
local sample = require "cuda.sample"

local SOURCE = [[
#include <lua_cuda/texture.cuh>

__global__ void rotate(lua_cuda::texture<float, 2> source, lua_cuda::surface<float, 2> target,
                       float cosine, float sine) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const float u = x + 0.5f - target.width / 2.0f, v = y + 0.5f - target.height / 2.0f;
  const float value = source.sample(u * cosine - v * sine + source.width / 2.0f,
                                    u * sine + v * cosine + source.height / 2.0f);
  target.write(value, x, y);  // does nothing past the edge
}
]]

local BORDER, SQUARE = 0.25, 16

--- The hardware keeps 8 bits of each axis's weight.
local WEIGHT_STEP = 1 / 256

--- A chequered ramp, with values from 0 to 1.
---@param width integer
---@param height integer
---@return cuda.Array
local function draw(width, height)
  local x = cuda.range(0, width - 1, { kind = "host" })
  local y = cuda.range(0, height - 1, { kind = "host" }):expand_dims(2)
  return ((x // SQUARE + y // SQUARE) % 2 + x / width) / 2
end

--- What the hardware's filter does, in full precision.
---@param picture cuda.Array
---@return fun(x: number, y: number): number, number # the value, and the range of the texels behind it
local function host_sampler(picture)
  local height, width = table.unpack(picture.shape)
  local function texel(x, y)
    local is_inside = x >= 0 and x < width and y >= 0 and y < height
    return is_inside and picture[y * width + x + 1] or BORDER
  end
  return function(x, y)
    local left, top = math.floor(x - 0.5), math.floor(y - 0.5)
    local across, down = x - 0.5 - left, y - 0.5 - top
    local a, b = texel(left, top), texel(left + 1, top)
    local c, d = texel(left, top + 1), texel(left + 1, top + 1)
    local upper, lower = a + (b - a) * across, c + (d - c) * across
    return upper + (lower - upper) * down, math.max(a, b, c, d) - math.min(a, b, c, d)
  end
end

---@param picture cuda.Array
---@param rotated cuda.Array
---@param cosine number
---@param sine number
---@return number # the largest difference
local function verify(picture, rotated, cosine, sine)
  local height, width = table.unpack(picture.shape)
  local sample_at, largest = host_sampler(picture), 0
  local coordinate_error = 1e-6 * (width + height) -- the kernel computes them in float32
  for y = 0, height - 1 do
    for x = 0, width - 1 do
      local u, v = x + 0.5 - width / 2, y + 0.5 - height / 2
      local expected, range =
        sample_at(u * cosine - v * sine + width / 2, u * sine + v * cosine + height / 2)
      local got = rotated[y * width + x + 1]
      local difference = math.abs(got - expected)
      local is_close = difference <= 2 * WEIGHT_STEP * range + coordinate_error
      sample.verify(is_close, "x = %d, y = %d: %.6f, not %.6f", x, y, got, expected)
      largest = math.max(largest, difference)
    end
  end
  return largest
end

---@param options table
local function run(options)
  local device = sample.device()
  local width, height = sample.picture_size(options)
  local cosine, sine = math.cos(math.rad(options.degrees)), math.sin(math.rad(options.degrees))
  local picture = draw(width, height)

  local source <close> =
    cuda.Texture(picture, { filter = "linear", address = "border", border = BORDER })
  local target <close> = cuda.Texture("float32", { shape = picture.shape })
  cuda.kernel(SOURCE)({ threads = { width, height } }, source, target:surface(), cosine, sine)
  local rotated = target:copy_to(cuda.host_array("float32", height, width))

  local largest = verify(picture, rotated, cosine, sine)
  print(
    ("Rotated %d x %d pixels by %d degrees on %s."):format(
      width,
      height,
      options.degrees,
      device.name
    )
  )
  print(("The largest difference from the host's arithmetic is %.5f."):format(largest))
  sample.picture(rotated, options, { colormap = "grey" })
  print "Done"
end

---@type cuda.Sample
return {
  summary = "rotate a picture from a filtered texture into a surface",
  options = { size = { 512, 384 }, degrees = 30, output = "" },
  run = run,
}
