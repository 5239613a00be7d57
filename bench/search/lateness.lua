--- How late a timer of 1 ms is in the service's loop, while another process plays its clients.
local now = require("cuda.core").system.monotonic
local report = require "bench.report"
local service = require "cuda.samples.semantic_search.service"
local support = require "spec.support"
local uv = require "luv"

local SECONDS, PERIOD, MOST_TICKS = 5, 1e-3, 60000
local HEADING = {
  "Clients of the service",
  "Queries a second",
  "A 1 ms timer's lateness, 99 times in 100",
  "At worst",
}

---@param port integer
---@param clients integer
---@param queries_path string
---@return string[] row
local function measure(port, clients, queries_path)
  local late, ticks, last, timer = {}, 0, nil, uv.new_timer()
  for i = 1, MOST_TICKS do
    late[i] = math.huge
  end
  timer:start(1, 1, function()
    local time = now()
    if last then
      ticks, late[ticks + 1] = ticks + 1, time - last - PERIOD
    end
    last = time
  end)
  local output, printed = uv.new_pipe(), ""
  local arguments = { "bench/search/clients.lua", port, clients, SECONDS, queries_path }
  local process = assert(uv.spawn(support.lua, { args = arguments, stdio = { nil, output, 2 } }))
  output:read_start(function(_, chunk)
    printed = printed .. (chunk or "")
    if not chunk then
      uv.stop()
    end
  end)
  uv.run()
  for _, handle in ipairs { timer, output, process } do
    handle:close()
  end
  table.sort(late)
  return {
    tostring(clients),
    ("%.0f"):format(assert(tonumber(printed), "the clients failed") / SECONDS),
    ("%.2f ms"):format(late[ticks * 99 // 100] * 1e3),
    ("%.2f ms"):format(late[ticks] * 1e3),
  }
end

---@param index semantic_search.Index
---@param queries_path string
return function(index, queries_path)
  local listener = service.start(index, 0, 10)
  local rows = { HEADING }
  for _, clients in ipairs { 1, 64 } do
    rows[#rows + 1] = measure(listener:getsockname().port, clients, queries_path)
  end
  report.table(rows)
  listener:close()
  uv.run()
end
