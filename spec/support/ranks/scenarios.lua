-- What each rank does in the specs that start several: lua scenarios.lua NAME
local core = require "cuda.core"
local cuda = require "cuda"

local now = core.system.monotonic

local world <close> = cuda.Communicator { device = 0, timeout_seconds = 60 }
local rank, size = world.rank, world.size
local left, right = (rank - 1) % size, (rank + 1) % size
local total = size * (size + 1) // 2 -- of rank + 1
local wrong_count = 0

-- Every rank goes on after a mistake, so that one run shows them all.
local function check(holds, format, ...)
  if not holds then
    wrong_count = wrong_count + 1
    print(("rank %d is wrong: " .. format):format(rank, ...))
  end
end

local function expect(what, array, values)
  local wanted = cuda.host_array(array.dtype, values)
  local got = cuda.host_array(array.dtype, array)
  check(tostring(got) == tostring(wanted), "%s gave %s, not %s", what, got, wanted)
end

local function expect_failure(what, cause, action)
  local ok, problem = pcall(action)
  check(not ok and tostring(problem):find(cause), "%s gave %s", what, ok and "no error" or problem)
end

local function ints(values)
  return cuda.device_array("int32", values)
end

local function for_each_rank(make)
  local list = {}
  for each = 0, size - 1 do
    list[each + 1] = make(each)
  end
  return list
end

local scenarios = {}

function scenarios.values()
  local names = "int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 bfloat16 float32 float64"
  local results =
    { { "sum", total }, { "prod", size == 2 and 2 or 6 }, { "min", 1 }, { "max", size } }
  for dtype in names:gmatch "%S+" do
    for _, case in ipairs(results) do
      local array = cuda.device_array(dtype, { rank + 1, 0 })
      expect(dtype .. " " .. case[1], world:all_reduce(array, { op = case[1] }), { case[2], 0 })
    end
  end
  local mean = world:all_reduce(cuda.device_array("float32", { 6 * rank }), { op = "mean" })
  check(math.abs(mean[1] - 3 * (size - 1)) < 1e-5, "the mean is %s", mean[1])
  expect(
    "a signed min",
    world:all_reduce(cuda.device_array("int8", { -rank }), { op = "min" }),
    { 1 - size }
  )
  local wrapped = (30000 * size + 32768) % 65536 - 32768
  expect("wrapping", world:all_reduce(cuda.device_array("int16", { 30000 })), { wrapped })
  local flags = { rank == 0, true, false }
  expect(
    "any",
    world:all_reduce(cuda.device_array("bool", flags), { op = "max" }),
    { true, true, false }
  )
  expect(
    "all",
    world:all_reduce(cuda.device_array("bool", flags), { op = "min" }),
    { false, true, false }
  )
  local complex = cuda.device_array("complex64", { { re = rank + 1, im = -1 } })
  expect("complex", world:all_reduce(complex), { { re = total, im = -size } })

  local mine = ints { rank + 1 }
  local reduced = world:reduce(mine, { root = 1 })
  check((reduced ~= nil) == (rank == 1), "reduce returned %s", reduced)
  expect("reduce", mine, { rank == 1 and total or rank + 1 })
  expect("broadcast", world:broadcast(ints { rank, 5 }, { root = size - 1 }), { size - 1, 5 })
  local rows = for_each_rank(function(each)
    return { each, -each }
  end)
  expect("all_gather", world:all_gather(ints { rows[rank + 1] }), rows)
  expect("reduce_scatter", world:reduce_scatter(ints(rows)), { { size * rank, -size * rank } })
  local whole = cuda.device_array("int32", size, 2)
  whole[{ rank + 1 }] = rows[rank + 1]
  expect("all_gather in place", world:all_gather(whole[{ rank + 1 }], { out = whole }), rows)

  local grid = ints { { rank + 1, 9 }, { 1, 9 } }
  world:all_reduce(grid[{ {}, 1 }])
  expect("a column", grid, { { total, 9 }, { size, 9 } })
  for _, kind in ipairs { "pinned", "managed" } do
    expect(kind, world:all_reduce(cuda[kind .. "_array"]("int32", { rank + 1 })), { total })
  end
  local large = world:all_reduce(cuda.range(1, 1 << 20, { dtype = "int32" }) + rank)
  local differing =
    large:ne(cuda.range(1, 1 << 20, { dtype = "int32" }) * size + total - size):sum()
  check(differing == 0, "%d elements of 4 MiB differ", differing)

  local first, second = ints { 0 }, ints { 0 }
  world:group(function()
    world:send(ints { rank }, right)
    world:send(ints { rank + 10 }, right)
    world:recv(first, left)
    world:recv(second, left)
  end)
  expect("the first message", first, { left })
  expect("the second message", second, { left + 10 })
  if rank == 0 then
    world:send(ints { 42 }, 1)
  elseif rank == 1 then
    expect("a lone message", world:recv(ints { 0 }, 0), { 42 })
  end
  world:barrier()
end

function scenarios.graphs()
  local array, stream = ints { 1 }, cuda.Stream()
  local graph <close> = stream:capture(function()
    array[{}] = world:all_reduce(array + rank) -- the first collective, so NCCL connects in here
  end)
  local value = 1
  for _ = 1, 3 do
    graph:launch(stream)
    world:all_reduce(array, { op = "max" }) -- on another stream
    value = value * size + total - size
  end
  expect("three replays", array, { value })
  world:barrier()
end

function scenarios.composed_graphs()
  local array, stream = ints { 1 }, cuda.Stream()
  local function add_up()
    world:all_reduce(array)
  end
  local inner <close> = stream:capture(add_up)
  local always = ints { 1 }
  local graph <close> = stream:capture(function()
    add_up()
    cuda.run_if(always, function()
      array[{}] = array + 1
    end)
    inner:launch()
  end)
  graph:launch()
  local value = (size + 1) * size
  expect("a branch between collectives", array, { value })
  graph:update(add_up):launch()
  expect("an updated graph", array, { value * size })
  world:barrier()
end

-- Each meets at the same path, while the last one ends in the background.
function scenarios.several_worlds()
  for round = 1, 2 do
    local other <close> = cuda.Communicator { timeout_seconds = 60 }
    expect("another world", other:all_reduce(ints { round }), { round * size })
    expect("the first world", world:all_reduce(ints { round }), { round * size })
    other:barrier()
  end
  world:barrier()
end

-- Nothing waits for the message but the end of the script.
function scenarios.last_message()
  local array = cuda.device_array("int32", 1 << 18)
  if rank == 0 then
    array:fill(3)
    world:send(array, 1)
  else
    local last = world:recv(array, 0)[#array]
    check(last == 3, "the message ends with %d", last)
  end
end

local TIMEOUT, LATENESS = 0.6, 4

-- Rank 1 is late, but does come. So the work ends by itself even if the abort does not end it.
local function with_late_rank(start, wait)
  world:set_timeout(TIMEOUT)
  local began = now()
  if rank == 1 then
    while now() - began < LATENESS do
      core.sleep(0.05)
    end
    expect_failure("coming late", "rank 1 of 2", function()
      start()
      world:barrier()
    end)
    return
  end
  wait()
  local waited = now() - began
  check(waited >= TIMEOUT and waited < LATENESS - 0.5, "it waited %.2f s", waited)
  expect_failure("a later collective", "rank 0 of 2", start)
  expect("later work", ints { 1 } + 1, { 2 })
end

-- Gives a call that has been made once, so that NCCL has connected the ranks for it.
local function connected_all_reduce()
  local array = cuda.device_array("int32", 1 << 16)
  local function start()
    return world:all_reduce(array)
  end
  local _ = (start() + 1)[1] + (ints { 1 } + 1)[1] -- loads the kernels
  world:barrier()
  return start, array
end

function scenarios.late_to_connect()
  local array = ints { 1 }
  local _ = (ints { 1 } + 1)[1]
  local function start()
    return world:all_reduce(array)
  end
  with_late_rank(start, function()
    expect_failure("the first collective", "rank 0 of 2", function()
      return start()[1]
    end)
  end)
end

function scenarios.late_to_work()
  local start, array = connected_all_reduce()
  with_late_rank(start, function()
    local derived = start() + 1
    expect_failure("sync", "waited 0.6 s for a collective to end", function()
      world.device:sync()
    end)
    for _, spoiled in ipairs { array, derived } do
      expect_failure("a read", "come from a failed collective", function()
        return spoiled[1]
      end)
    end
  end)
end

function scenarios.late_to_replay()
  local collective, array = connected_all_reduce()
  local graph <close> = cuda.Stream():capture(collective)
  local function start()
    graph:launch()
  end
  with_late_rank(start, function()
    start()
    start()
    expect_failure("a read", "come from a failed collective", function()
      return array[1]
    end)
  end)
end

-- Loading a kernel may wait in the driver for all running work.
function scenarios.late_while_in_driver()
  local program = cuda.Program "__global__ void unused(int *x) { *x = 1; }"
  local start, array = connected_all_reduce()
  with_late_rank(start, function()
    start()
    program:kernel()({ grid = 1, block = 1 }, ints { 0 })
    expect_failure("a read", "come from a failed collective", function()
      return array[1]
    end)
  end)
end

scenarios[arg[1]]()
print(("rank %d of %d made %d mistakes"):format(rank, size, wrong_count))
