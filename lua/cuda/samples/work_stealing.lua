--- Draws part of the Mandelbrot set in tiles, three ways. A few tiles cost a thousand times the
--- rest, and each block must build a palette in shared memory before it can draw any.
local cuda = require "cuda"
local sample = require "cuda.sample"
local save_file = require "cuda.support.save_file"

local SOURCE = [[
#include <lua_cuda/cluster.cuh>
using namespace lua_cuda;

struct Picture {
  uchar3 *pixels;
  float left, top, step;
  unsigned width, height, limit;
};

extern __shared__ uchar4 palette[];

__device__ void build_palette() {
  for (unsigned i = threadIdx.y * TILE + threadIdx.x; i < COLOURS; i += TILE * TILE / 2) {
    const float turn = 40 * sqrtf(float(i) / COLOURS);
    auto channel = [&](float shift) { return (unsigned char)(255 * __powf(0.5f + 0.5f * __cosf(turn + shift), 0.8f)); };
    palette[i] = make_uchar4(channel(0), channel(0.6f), channel(1.1f), 0);
  }
  __syncthreads();
}

// Each block of the cluster draws half of the tile.
__device__ __noinline__ void draw_tile(Picture picture, unsigned column, unsigned row) {
  const unsigned x = column * TILE + threadIdx.x, y = row * TILE + cluster_rank() * TILE / 2 + threadIdx.y;
  if (x >= picture.width || y >= picture.height) return;
  const float real = picture.left + x * picture.step, imaginary = picture.top - y * picture.step;
  float a = 0, b = 0;
  unsigned steps = 0;
  for (; steps < picture.limit && a * a + b * b < 256; steps++) {
    const float next = a * a - b * b + real;
    b = 2 * a * b + imaginary, a = next;
  }
  const float smooth = steps + 3 - __log2f(__log2f(a * a + b * b));
  const uchar4 colour = steps == picture.limit ? uchar4() : palette[unsigned(16 * fmaxf(smooth, 0)) % COLOURS];
  picture.pixels[size_t(y) * picture.width + x] = make_uchar3(colour.x, colour.y, colour.z);
}

// The hardware balances the load, but the palette is built again for every tile.
__global__ void cluster_per_tile(Picture picture) {
  build_palette();
  draw_tile(picture, cluster_index().x, cluster_index().y);
}

// The palette is built once, but the tiles are dealt in turn, whatever they cost.
__global__ void static_grid(Picture picture, unsigned columns, unsigned rows) {
  build_palette();
  for (unsigned tile = cluster_index().x; tile < columns * rows; tile += cluster_count().x)
    draw_tile(picture, tile % columns, tile / columns);
}

// The palette is built once, and a cluster takes a tile whenever it is free.
__global__ void stealing(Picture picture, work_queue queue) {
  build_palette();
  for_each_cluster(queue, [&](dim3 tile) { draw_tile(picture, tile.x, tile.y); });
}
]]

local TILE, COLOURS = 32, 32768

--- Only specks of the set lie in this view, so the costly tiles are few and scattered.
local VIEW = { real = -1.2, imaginary = 0.33, width = 0.06 }

--- The three schedules, each with its own image.
---@param width integer
---@param height integer
---@param limit integer iterations
---@return { name: string, image: cuda.Array, draw: function }[]
local function schedules(width, height, limit)
  local program = cuda.Program(SOURCE, { define_macro = { TILE = TILE, COLOURS = COLOURS } })
  local tiles = { cuda.ceil_div(width, TILE), cuda.ceil_div(height, TILE) }
  local function config(grid)
    return cuda.LaunchConfig {
      grid = grid,
      cluster = 2,
      block = { TILE, TILE // 2 },
      shmem_size = 4 * COLOURS,
    }
  end
  local step, list = VIEW.width / width, {}
  local function add(name, kernel, launch, ...)
    local image, more = cuda.device_array("uint8", height, width, 3):fill(#list + 1), { ... }
    local picture = cuda.struct(
      "P fff III",
      image,
      VIEW.real - width / 2 * step,
      VIEW.imaginary + height / 2 * step,
      step,
      width,
      height,
      limit
    )
    local function draw()
      kernel(launch, picture, table.unpack(more))
    end
    list[#list + 1] = { name = name, image = image, draw = draw }
  end
  local static_grid = program:kernel "static_grid"
  add("one cluster per tile", program:kernel "cluster_per_tile", config(tiles))
  add(
    "static persistent grid",
    static_grid,
    config(static_grid:max_active_clusters(config(1))),
    tiles[1],
    tiles[2]
  )
  add("work stealing", program:kernel "stealing", config(tiles), cuda.WorkQueue())
  return list
end

---@param options table
local function run(options)
  sample.device { 9, 0 }
  local width, height = options.size[1], options.size[2] or options.size[1]
  local times, pixels = {}, nil
  for i, schedule in ipairs(schedules(width, height, options.iterations)) do
    times[i] = cuda.bench(schedule.draw, { runs = 9, warmup = 1 }).median
    -- Each image began as a different colour, so a pixel that was missed shows too.
    pixels = pixels or schedule.image:to_bytes()
    sample.verify(schedule.image:to_bytes() == pixels, "%s drew a different image", schedule.name)
    print(("%-24s%8.3f ms"):format(schedule.name, times[i]))
  end
  print(
    ("Work stealing is %.2f times as fast as the better of the others."):format(
      math.min(times[1], times[2]) / times[3]
    )
  )
  cuda.host_array("uint8", height, width, 3):copy_from(pixels):show()
  assert(save_file(options.output, function(file)
    return file:write(("P6\n%d %d\n255\n"):format(width, height), pixels)
  end))
  print("Wrote " .. options.output)
  print "Done"
end

return {
  summary = "draw uneven tiles by work stealing, against two other schedules",
  options = { size = { 2048, 2048 }, iterations = 20000, output = "work_stealing.ppm" },
  run = run,
  schedules = schedules,
}
