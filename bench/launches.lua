--- Launching a kernel in 4 clusters of 2 blocks: queued, waited for, and replayed in a graph.
local cuda = require "cuda"
local measure = require "bench.measure"
local peers = require "bench.peers"

local stream = cuda.Device().default_stream
local baseline = require "baseline"
local program = cuda.Program.from_file "bench/kernels.cu"
local four, sixteen = program:kernel "four", program:kernel "sixteen"
local config = cuda.LaunchConfig { grid = 4, cluster = 2, block = 32 }
local one, count = cuda.device_array("float32", { 1 }), cuda.device_array("float32", { 0 })

local function counted(expected)
  return function()
    stream:sync()
    assert(count[1] == expected, "launches went missing")
    count[1] = 0
  end
end

--- The peers count in memory of their own.
local function ours(expected, turn)
  return function()
    local seconds = turn()
    counted(expected)()
    return seconds
  end
end

local function in_c(name, target)
  local a, b = one.address, target.address
  return baseline.prepare(
    program.cubin,
    name,
    stream.handle,
    1,
    a,
    b,
    1,
    1,
    a,
    b,
    1,
    1,
    a,
    b,
    1,
    1,
    a,
    b,
    1
  )
end

-- Fewer than the driver's queue holds, so that the host's cost is what is timed.
local LAUNCHES = 400
local four_in_c, sixteen_in_c = in_c("four", count), in_c("sixteen", count)

local unchecked = baseline.callable(in_c("four", count))

local function with_config(kernel)
  return ours(
    LAUNCHES,
    measure.timed(function()
      for _ = 1, LAUNCHES do
        kernel(config, 1, one, count, 1)
      end
    end)
  )
end

local function with_literal(kernel)
  return ours(
    LAUNCHES,
    measure.timed(function()
      for _ = 1, LAUNCHES do
        kernel({ grid = 4, cluster = 2, block = 32 }, 1, one, count, 1)
      end
    end)
  )
end

measure.row {
  title = "cluster launch, 4 arguments",
  unit = "µs",
  per = LAUNCHES,
  rounds = 201,
  { "C", ours(LAUNCHES, function()
    return baseline.launch(four_in_c, LAUNCHES)
  end) },
  { "lua-cuda", with_config(four) },
  { "lua-cuda, table literal", with_literal(four) },
  { "an empty binding", with_config(unchecked) },
  { "an empty binding, table literal", with_literal(unchecked) },
  peers.rival("cuda.core", "core_launch", "four", LAUNCHES),
  peers.rival("CuPy", "cupy_launch", "four", LAUNCHES),
}

measure.row {
  title = "cluster launch, 16 arguments",
  unit = "µs",
  per = LAUNCHES,
  rounds = 101,
  { "C", ours(LAUNCHES, function()
    return baseline.launch(sixteen_in_c, LAUNCHES)
  end) },
  {
    "lua-cuda",
    ours(
      LAUNCHES,
      measure.timed(function()
        local a, b = one, count
        for _ = 1, LAUNCHES do
          sixteen(config, 1, a, b, 1, 1, a, b, 1, 1, a, b, 1, 1, a, b, 1)
        end
      end)
    ),
  },
  peers.rival("cuda.core", "core_launch", "sixteen", LAUNCHES),
  peers.rival("CuPy", "cupy_launch", "sixteen", LAUNCHES),
}

--- Without `options`, each round makes its own table of them.
local function with_temporaries(options)
  return measure.timed(function()
    for _ = 1, LAUNCHES do
      local result <close> =
        cuda.device_array("float32", options or { shape = 256, zeroed = false })
      four(config, 1, one, result, 1)
    end
  end)
end

local pooled_in_c = in_c("four", count)

measure.row {
  title = "allocate a temporary, launch on it and close it",
  unit = "µs",
  per = LAUNCHES,
  rounds = 201,
  against = "the launch alone",
  between = function()
    stream:sync()
  end,
  {
    "the launch alone",
    measure.timed(function()
      for _ = 1, LAUNCHES do
        four(config, 1, one, count, 1)
      end
    end),
  },
  { "lua-cuda, not zeroed", with_temporaries { shape = 256, zeroed = false } },
  { "lua-cuda, not zeroed, table literal", with_temporaries() },
  { "lua-cuda, zeroed", with_temporaries { shape = 256 } },
  {
    "C, the driver's pool",
    function()
      return baseline.launch_on_temporaries(pooled_in_c, LAUNCHES, 1024)
    end,
  },
}
count[1] = 0

local TRIPS = 200
local pinned = cuda.pinned_array("float32", 1)
local trip_in_c = in_c("four", pinned)

measure.row {
  title = "launch, wait, read one pinned value",
  unit = "µs",
  per = TRIPS,
  rounds = 101,
  between = function()
    pinned[1] = 0
  end,
  {
    "C",
    function()
      local seconds, value = baseline.round_trips(trip_in_c, TRIPS, pinned.ptr)
      assert(value == TRIPS)
      return seconds
    end,
  },
  {
    "lua-cuda",
    measure.timed(function()
      local value
      for _ = 1, TRIPS do
        four(config, 1, one, pinned, 1)
        value = pinned[1]
      end
      assert(value == TRIPS)
    end),
  },
  peers.rival("cuda.core", "core_round_trip", TRIPS),
  peers.rival("CuPy", "cupy_round_trip", TRIPS),
}

local NODES, REPLAYS = 100, 20
local graph_in_c = baseline.capture(four_in_c, NODES)
local graph = stream:capture(function()
  for _ = 1, NODES do
    four(config, 1, one, count, 1)
  end
end)

measure.row {
  title = "graph of 100 cluster launches, with the wait, per kernel",
  unit = "µs",
  per = NODES * REPLAYS,
  rounds = 51,
  {
    "C",
    ours(NODES * REPLAYS, function()
      return baseline.replay(graph_in_c, stream.handle, REPLAYS)
    end),
  },
  {
    "lua-cuda",
    ours(
      NODES * REPLAYS,
      measure.timed(function()
        for _ = 1, REPLAYS do
          graph:launch()
          stream:sync()
        end
      end)
    ),
  },
  peers.rival("cuda.core", "core_graph", NODES, REPLAYS),
  peers.rival("CuPy", "cupy_graph", NODES, REPLAYS),
}
