--- How late a timer of 1 ms is in the service's loop, while another process plays its clients.
local now = require("cuda.core").system.monotonic
local report = require "bench.report"
local service = require "cuda.samples.semantic_search.service"
local support = require "spec.support"
local uv = require "luv"

local SECONDS, PERIOD, MOST_TICKS = 5, 1e-3, 60000

---@param port integer
---@param clients integer
---@param queries_path string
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
  report.figure(
    clients == 1 and "the service, with one client"
      or ("the service, with %d clients"):format(clients),
    "%.0f queries/s; a 1 ms timer is late by %.2f ms at worst, and %.2f ms at the 99th percentile",
    assert(tonumber(printed), "the clients failed") / SECONDS,
    late[ticks] * 1e3,
    late[ticks * 99 // 100] * 1e3
  )
end

---@param index semantic_search.Index
---@param queries_path string
return function(index, queries_path)
  local listener = service.start(index, 0, 10)
  for _, clients in ipairs { 1, 64 } do
    measure(listener:getsockname().port, clients, queries_path)
  end
  listener:close()
  uv.run()
end
