--- The heat sample, with the plate's rows shared among ranks. Start it with a launcher:
---
---     mpirun -n 4 lua-cuda sample heat_ranks
---
--- Each rank keeps a copy of the row above its own and the row below, and swaps them with its
--- neighbours before every step. In the end rank 0 compares the whole with a plate of its own.
local cuda = require "cuda"
local sample = require "cuda.sample"

local RATE = 0.2 -- of exchange with each neighbour. Past 0.25 the steps are unstable

---@param plate cuda.Array
---@param above cuda.Array for each row, the one above it
---@param below cuda.Array
---@return cuda.Array
local function step(plate, above, below)
  local neighbours = above + below + plate:roll(1, 2) + plate:roll(-1, 2)
  return plate + RATE * (neighbours - 4 * plate)
end

--- A rank's first and last row. The shares differ by one row at most.
---@param rank integer
---@param ranks integer
---@param rows integer
---@return integer[]
local function share(rank, ranks, rows)
  return { rank * rows // ranks + 1, (rank + 1) * rows // ranks }
end

--- The plate wraps around, so the ranks form a ring. Messages between two ranks arrive in order,
--- which keeps these apart when both neighbours are the same rank.
---@param world cuda.Communicator
---@param band cuda.Array this rank's rows, between the two that it copies
local function swap_edges(world, band)
  local up, down, rows = (world.rank - 1) % world.size, (world.rank + 1) % world.size, band.shape[1]
  world:group(function()
    world:send(band[{ 2 }], up)
    world:recv(band[{ rows }], down)
    world:send(band[{ rows - 1 }], down)
    world:recv(band[{ 1 }], up)
  end)
end

---@param world cuda.Communicator
---@param start cuda.Array
---@param steps integer
---@return cuda.Array plate the whole, on every rank
local function spread_together(world, start, steps)
  local size = start.shape[1]
  local own = share(world.rank, world.size, size)
  local band = cuda.device_array("float32", own[2] - own[1] + 3, size)
  local inner, above, below = band[{ { 2, -2 } }], band[{ { 1, -3 } }], band[{ { 3, -1 } }]
  inner[{}] = start[{ own }]
  for _ = 1, steps do
    cuda.scope(function()
      swap_edges(world, band)
      inner[{}] = step(inner, above, below)
    end)
  end

  local plate = cuda.device_array("float32", size, size)
  plate[{ own }] = inner
  for rank = 0, world.size - 1 do
    world:broadcast(plate[{ share(rank, world.size, size) }], { root = rank })
  end
  return plate
end

---@param plate cuda.Array
---@param steps integer
---@return cuda.Array
local function spread_alone(plate, steps)
  for _ = 1, steps do
    plate = step(plate, plate:roll(1, 1), plate:roll(-1, 1))
  end
  return plate
end

---@param options table
local function run(options)
  sample.device()
  local has_nccl, reason = cuda.has "nccl"
  if not has_nccl then
    sample.waive("%s", reason)
  end
  local world = cuda.Communicator { timeout_seconds = options.timeout }
  local device = world.device
  if options.size < world.size then
    error(("--size must be at least %d, for each rank to have a row"):format(world.size), 0)
  end

  local start = 100 * cuda.Random(options.seed):uniform("float32", options.size, options.size)
  local plate = spread_together(world, start, options.steps)
  world:barrier()
  if world.rank == 0 then
    local heading = "%d steps on a plate of %s, in a world of %d. Rank 0 is on %s."
    print(heading:format(options.steps, plate.shape, world.size, device.name))
    local differing = plate:ne(spread_alone(start, options.steps)):sum()
    sample.verify(differing == 0, "%d temperatures differ from those of one rank alone", differing)
    sample.verify(options.size == 1 or plate:std() < start:std(), "the heat has not spread")
    print "Every temperature equals that of one rank alone."
    sample.picture(plate, options, { colormap = "inferno" })
    print "Done"
  end
  world:close()
  device:sync() -- ends the communicator in good order, before the command exits
end

---@type cuda.Sample
return {
  summary = "split the heat sample over the ranks of mpirun, srun or torchrun",
  options = { size = 1024, steps = 500, seed = 1, timeout = 300, output = "" },
  run = run,
}
