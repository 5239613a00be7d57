--- What one call or one item costs when there are ten times as many. A ratio of 1 is proportional.
local cuda = require "cuda"
local loops = require "spec.support.loops"
local measure = require "bench.measure"
local now = require("cuda.core").system.monotonic
local support = require "spec.support"
local translate = require "spec.support.oracle.translate"

local ARRAYS, STREAMS, KERNELS, ENTRIES = 1000, 30, 100, 200
local WAITERS, TENSORS, LINES, OPERATIONS = 50, 200, 20, 24
local CALLS = 1000

local config, device = cuda.LaunchConfig { grid = 1, block = 32 }, cuda.Device()

--- Each turn builds its own world, untimed, as a crowd that stayed would weigh on both rivals.
---@param turn fun(scale: integer): number
local function compare(title, unit, per, rounds, turn)
  local function rival(name, scale)
    return {
      name,
      function()
        return turn(scale)
      end,
    }
  end
  measure.row {
    title = title,
    unit = unit,
    per = per,
    rounds = rounds,
    against = "few",
    between = function()
      support.collect()
      device:sync()
    end,
    rival("few", 1),
    rival("ten times as many", 10),
  }
end

local function list_of(count, make)
  local list = {}
  for i = 1, count do
    list[i] = make()
  end
  return list
end

--- The kernels share a program and each stream has launched one, which is what a launch looks up.
local function crowd(scale)
  local program = cuda.Program.from_file "bench/kernels.cu"
  local world = {
    arrays = list_of(scale * ARRAYS, function()
      return cuda.device_array("float32", 1)
    end),
    streams = list_of(scale * STREAMS, cuda.Stream),
    kernels = list_of(scale * KERNELS, function()
      return program:kernel "four"
    end),
    shared = cuda.pinned_array("float32", { 1 }),
  }
  for i, kernel in ipairs(world.kernels) do
    local stream = world.streams[i % #world.streams + 1]
    cuda.launch(stream, config, kernel, 0, world.shared, world.shared, 0)
  end
  device:sync()
  return world
end

local function in_a_crowd(title, work)
  local counts = ("%d arrays, %d streams, %d kernels"):format(ARRAYS, STREAMS, KERNELS)
  compare(("%s, among %s"):format(title, counts), "ns", CALLS, 7, function(scale)
    local world = crowd(scale)
    return measure.timed(function()
      for call = 1, CALLS do
        work(world, call)
      end
    end)()
  end)
end

in_a_crowd("launch on one stream", function(world)
  cuda.launch(world.streams[1], config, world.kernels[1], 0, world.shared, world.shared, 0)
end)

in_a_crowd("launch on each stream in turn", function(world, call)
  local stream = world.streams[call % #world.streams + 1]
  cuda.launch(stream, config, world.kernels[1], 0, world.shared, world.shared, 0)
end)

in_a_crowd("read what every stream has used", function(world)
  return world.shared[1]
end)

cuda.device_array("uint8", 1 << 20):close()
in_a_crowd("allocate and close 1 MiB", function()
  cuda.device_array("uint8", 1 << 20):close()
end)

--- A process has one cache folder, and meets an entry on disk only once.
local CACHE_TURN = [[
  local cache, system = require "cuda.compiler.cache", require("cuda.core").system
  local unit = { cubin = ("x"):rep(4096), dependencies = "" }
  local start = system.monotonic()
  for i = 1, %d do %s end
  print(system.monotonic() - start)]]
local WRITE = "cache.put(system.digest(system.unique_name()), unit)"
local WRITE_KNOWN = "cache.put(system.digest(tostring(i)), unit)"
local HIT = "assert(cache.get(system.digest(tostring(i))))"
local CACHE_CALLS = 20

local few <close>, many = support.folder(), support.folder()
local _ <close> = many
local folders = { [1] = few.path, [10] = many.path }

local function cache_turn(scale, count, action)
  local environment = { LUA_CUDA_CACHE_DIR = folders[scale] }
  return tonumber((support.run(CACHE_TURN:format(count, action), environment)))
end

for scale in pairs(folders) do
  cache_turn(scale, scale * ENTRIES, WRITE_KNOWN)
end

for _, kind in ipairs { { "hit", HIT }, { "write", WRITE } } do
  local title = ("compile cache %s, among %d entries"):format(kind[1], ENTRIES)
  compare(title, "µs", CACHE_CALLS, 5, function(scale)
    return cache_turn(scale, CACHE_CALLS, kind[2])
  end)
end

--- A row for the time of each item, and one for the memory that Lua allocates for it.
---@param title string with a place for the count
---@param usual integer
---@param prepare fun(count: integer): fun(): number gives a turn
local function for_each_item(title, usual, prepare)
  local turns = { [1] = prepare(usual), [10] = prepare(10 * usual) }
  compare(title:format(usual), "µs", usual, 3, function(scale)
    return turns[scale]() / scale
  end)
  compare(title:format(usual) .. ": memory", "bytes", usual, 1, function(scale)
    collectgarbage "stop"
    local before = collectgarbage "count"
    turns[scale]()
    local kibibytes = collectgarbage "count" - before
    collectgarbage "restart"
    return 1024 * kibibytes / scale
  end)
end

--- The coroutines wait for one stream's events in random order. The time in which all sleep is left out.
local function waiting_in(loop)
  local array, stream = support.ints("device", 1), cuda.Stream()
  return function(count)
    return function()
      local hold <close> = support.hold()
      support.slow_copy(array, array, stream, 25)
      local tasks, start, asleep, woken, finish = {}, nil, nil, nil, nil
      for i = 1, count do
        local event = stream:record()
        table.insert(tasks, math.random(i), function()
          local _ <close> = event
          start, asleep = start or now(), now()
          loop.await(event)
          woken, finish = woken or now(), now()
        end)
      end
      tasks[count + 1] = function()
        loop.sleep(0)
        hold.release()
      end
      loop.run(table.unpack(tasks))
      return finish - start - math.max(0, woken - asleep)
    end
  end
end

for _, name in ipairs { "luv", "cqueues" } do
  for_each_item(
    "wait and wake in " .. name .. ", each of %d coroutines",
    WAITERS,
    waiting_in(loops[name]())
  )
end

local folder <close> = support.folder()

for _, format in ipairs { "safetensors", "npz" } do
  local function path_for(count)
    return ("%s/%d.%s"):format(folder.path, count, format)
  end
  for_each_item("save " .. format .. ", each of %d tensors", TENSORS, function(count)
    local arrays = {}
    for i = 1, count do
      arrays[("layers.%d.weight"):format(i)] = cuda.host_array("float32", 16)
    end
    return measure.timed(function()
      cuda["save_" .. format](path_for(count), arrays)
    end)
  end)
  for_each_item("load " .. format .. ", each of %d tensors", TENSORS, function(count)
    return measure.timed(function()
      cuda["load_" .. format](path_for(count))
    end)
  end)
end

for_each_item("translate a kernel, each of %d lines", LINES, function(count)
  local lines = ("if x[i] > s then s = s * 3 + 1 end\n"):rep(count)
  local main = assert(load("return function(x, i) local s = 0\n" .. lines .. "x[1] = s end"))()
  return measure.timed(function()
    translate(main, { cuda.host_array("int64", 4), 1 })
  end)
end)

for_each_item("call a fused function, each of %d operations", OPERATIONS, function(count)
  local chain = cuda.fuse(function(x)
    for _ = 1, count do
      x = x + 1
    end
    return x
  end)
  return measure.scoped(1, chain, cuda.device_array("float32", 1024))
end)

device:trim()
