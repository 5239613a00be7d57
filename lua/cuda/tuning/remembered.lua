--- The winners of earlier sweeps, kept as entries of the compile cache.
---
--- An entry holds only the winner's position. All else goes into its key, so another card, driver
--- or set of candidates finds none.
local cache = require "cuda.compiler.cache"
local core = require "cuda.core"
local device = require "cuda.device"
local literal = require "cuda.support.literal"

local remembered = {}

---@param candidates any[]
---@param settings table<string, any>
---@return string? key nil if the cache is off
function remembered.key(candidates, settings)
  local stream = settings.stream or core.current_stream()
  local card = stream.device
  local _, _, driver_version = core.driver()
  local sweep = {
    winner_of = settings.cache_key,
    candidates = candidates,
    card = { card.name, card.uuid, stream.multiprocessors },
    versions = { device.VERSION, driver_version },
    flush_l2 = settings.flush_l2 or false,
  }
  local text = literal(sweep, "tune: the candidates of a cache_key")
  return cache.enabled() and core.system.digest(text) or nil
end

---@param key string
---@return integer? position
function remembered.get(key)
  local entry = cache.get(key) --[[@as table?]]
  return entry and math.tointeger(tonumber(entry.winner or ""))
end

---@param key string
---@param position integer
function remembered.put(key, position)
  cache.put(key, { dependencies = "", winner = tostring(position) } --[[@as any]])
end

return remembered
