-- What the cache's specs share: new processes that compile, with their cache in a given folder.
local cache = require "cuda.compiler.cache"
local support = require "spec.support"
local tables = require "cuda.support.tables"

local caching = {}

-- Prints the number that the kernel stores, and whether it came from the cache.
local DEFINE_COMPILE = [[
  local function compile(source, options)
    options = options or {}
    options.arch = options.arch or "sm_90"
    local program = require("cuda").Program(source .. "\n__global__ void k(int *p) { *p = VALUE; }", options)
    assert(program:kernel("k").params[1].type == "int *")
    print(program.ptx:match "mov%.[ub]32%s+%%r%d+, (%d+)", program.cached)
    return program
  end
]]

function caching.environment(folder, more)
  return support.environment(tables.merge({ LUA_CUDA_CACHE_DIR = folder.path .. "/cache" }, more))
end

-- The words that run a script, which can call `compile`. The shell first runs `setup`.
function caching.command(script, setup)
  local line = (setup or ":") .. '; exec "$@"'
  return { "sh", "-c", line, "sh", support.lua, "-W", "-e", DEFINE_COMPILE .. script }
end

-- Runs such a script in the folder, and gives what it prints on one line.
function caching.run(folder, script, environment)
  local output =
    support.succeeds(caching.command(script), caching.environment(folder, environment), folder.path)
  return (output:gsub("%s+", " "):gsub(" $", ""))
end

function caching.entries(folder)
  return cache.files(folder.path .. "/cache")
end

return caching
