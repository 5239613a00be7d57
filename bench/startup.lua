--- Whole processes, from start to exit, with warm caches.
local cuda = require "cuda"
local measure = require "bench.measure"
local peers = require "bench.peers"
local support = require "spec.support"

local folder <close> = support.folder()

local function process(words, environment)
  return measure.timed(function()
    support.succeeds(words, support.environment(environment))
  end)
end

local function in_python(cache)
  local environment =
    { BENCH_INCLUDE = table.concat(cuda.info().include_path, ":"), BENCH_CACHE = cache }
  return (peers.ask "versions" or ""):find "cuda%-core"
    and process({ "python3", "bench/cluster_sample.py" }, environment)
end

local context = { "C, context only", process { support.build .. "/context" } }
local sample =
  { "lua-cuda", process { support.lua, "lua/lua-cuda.lua", "sample", "thread_block_cluster" } }

measure.row {
  title = "cluster sample, process start to exit",
  unit = "s",
  per = 1,
  rounds = 11,
  against = context[1],
  context,
  sample,
  { "cuda.core, with its cache", in_python(folder.path), is_peer = true },
}

measure.row {
  title = "cluster sample, against cuda.core with no cache (its default)",
  unit = "s",
  per = 1,
  rounds = 3,
  against = sample[1],
  sample,
  { "cuda.core", in_python "", is_peer = true },
}
