--- The peers, in one Python process that takes its turns on request.
local support = require "spec.support"

local peers = {}

local process = support.once(function()
  if not support.has_program "python3" or os.getenv "BENCH_PEERS" == "off" then
    return {}
  end
  local folder = support.folder()
  local fifo = folder.path .. "/replies"
  support.succeeds { "mkfifo", fifo }
  local requests = assert(
    io.popen(support.command_line { "sh", "-c", 'exec python3 bench/peers.py >"$0"', fifo }, "w")
  )
  local replies = assert(io.open(fifo))
  folder:__close()
  return { requests = requests, replies = replies }
end)

---@param ... string|integer
---@return string? reply nil when the peer is not installed
function peers.ask(...)
  local python = process()
  if not python.requests then
    return nil
  end
  python.requests:write(table.concat({ ... }, " "), "\n"):flush()
  local reply = assert(python.replies:read(), "bench/peers.py has ended")
  return reply ~= "absent" and reply or nil
end

--- A rival for measure.row, with no turn if the peer is not installed.
---@param name string
---@param case string a function of peers.py
---@param ... string|integer
---@return table
function peers.rival(name, case, ...)
  return {
    name,
    peers.ask("prepare", case, ...) and function()
      return tonumber(peers.ask("turn", case))
    end,
    is_peer = true,
  }
end

return peers
