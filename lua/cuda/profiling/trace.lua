--- Profile:save_trace, in Chrome's trace format. That has processes with threads in them, which
--- here are the host and each device, with their tracks.
local Output = require "cuda.interop.output"
local check = require "cuda.support.check"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local json = require "cuda.interop.json"

local HOST = 1
local FIRST_DEVICE = 2

-- A viewer takes a thread with its process's number for the main one, so these stay above those.
local FIRST_THREAD = 1001

local OPENING = '{"displayTimeUnit":"ns","otherData":{"dropped":%d},"traceEvents":['

--- A bar on a track. Its times are whole nanoseconds, which compare exactly.
---@class cuda.profiling.Slice
---@field item cuda.ProfileRecord|cuda.ProfileRange
---@field start integer
---@field stop integer

---@class cuda.profiling.Track
---@field process integer
---@field name string
---@field slices cuda.profiling.Slice[] by their start, and a range before those inside it

--- JSON is UTF-8, and a Lua string need not be.
---@param text string?
---@return string?
local function as_utf8(text)
  return text and not utf8.len(text) and text:gsub("[\128-\255]", "?") or text
end

---@param item cuda.ProfileRecord|cuda.ProfileRange
---@return cuda.profiling.Slice
local function slice_of(item)
  local start = math.floor(item.start * 1e6 + 0.5)
  return { item = item, start = start, stop = start + math.floor(item.duration * 1e6 + 0.5) }
end

--- Stretches the bar of a range, and those of the ranges around it, over a record's.
---@param track cuda.profiling.Track
---@param bars table<cuda.ProfileRange, cuda.profiling.Slice>
---@param range cuda.ProfileRange?
---@param slice cuda.profiling.Slice
local function cover(track, bars, range, slice)
  if range then
    cover(track, bars, range.parent, slice)
    if not bars[range] then
      bars[range] = { item = range, start = slice.start, stop = slice.stop }
      table.insert(track.slices, bars[range])
    end
    bars[range].stop = math.max(bars[range].stop, slice.stop)
  end
end

--- The host's ranges, and for each stream its work and the ranges that queued it.
---@param profile cuda.Profile
---@return cuda.profiling.Track[]
local function tracks_of(profile)
  local tracks, streams = { { process = HOST, name = "ranges", slices = {} } }, {}
  for i, range in ipairs(profile.ranges) do
    tracks[1].slices[i] = slice_of(range)
  end
  for _, record in ipairs(profile.records) do
    local stream, slice = streams[record.stream], slice_of(record)
    if not stream then
      local process, name = FIRST_DEVICE + record.device, "stream " .. record.stream
      stream = {
        work = { process = process, name = name, slices = {} },
        ranges = { process = process, name = name .. " ranges", slices = {} },
        bars = {},
      }
      streams[record.stream] = stream
      tracks[#tracks + 1], tracks[#tracks + 2] = stream.work, stream.ranges
    end
    table.insert(stream.work.slices, slice)
    cover(stream.ranges, stream.bars, record.range, slice)
  end
  return tracks
end

--- Bars on one row must nest, but coroutines' ranges overlap, and so can a stream's kernels. Each
--- goes on the first row that is free or has its parent on top.
---@param rows cuda.profiling.Slice[][] for each, the bars that may be open, outermost first
---@param slice cuda.profiling.Slice
---@return integer row
local function place(rows, slice)
  for row, open in ipairs(rows) do
    while open[1] and open[#open].stop <= slice.start do
      open[#open] = nil
    end
    local top = open[#open]
    if not top or top.item == slice.item.parent and slice.stop <= top.stop then
      open[#open + 1] = slice
      return row
    end
  end
  rows[#rows + 1] = { slice }
  return #rows
end

local DETAILS =
  { "symbol", "bytes", "grid", "block", "registers", "shared_bytes", "in_graph", "unfinished" }

---@param slice cuda.profiling.Slice
---@param process integer
---@param thread integer
---@return table
local function event_of(slice, process, thread)
  local item = slice.item
  local details = { line = as_utf8(item.line) }
  for _, key in ipairs(DETAILS) do
    details[key] = item[key]
  end
  return {
    ph = "X",
    name = as_utf8(item.name),
    cat = item.kind or "range",
    pid = process,
    tid = thread,
    args = details,
  }
end

--- A bar that is a nanosecond out may cross its parent's end, and Perfetto then drops it. cjson keeps
--- too few digits for a long profile, and some versions of Perfetto multiply by 1000 and round down,
--- so a hundredth of a nanosecond is added.
---@param nanoseconds integer
---@return string
local function as_microseconds(nanoseconds)
  return format.decimal("%.5f", (nanoseconds + 0.01) / 1000)
end

---@param slice cuda.profiling.Slice
---@param object string the JSON of its event, with no times
---@return string
local function with_times(slice, object)
  local start, duration = as_microseconds(slice.start), as_microseconds(slice.stop - slice.start)
  return ('{"ts":%s,"dur":%s,'):format(start, duration) .. object:sub(2)
end

---@param profile cuda.Profile
---@param emit fun(event: table, slice: cuda.profiling.Slice?)
local function emit_events(profile, emit)
  local is_named, last_thread = {}, FIRST_THREAD - 1
  for _, track in ipairs(tracks_of(profile)) do
    local process, rows, threads = track.process, {}, {}
    if not is_named[process] then
      is_named[process] = true
      local name = process == HOST and "Lua" or "GPU " .. process - FIRST_DEVICE
      emit { ph = "M", name = "process_name", pid = process, args = { name = name } }
    end
    for _, slice in ipairs(track.slices) do
      local row = place(rows, slice)
      if not threads[row] then
        last_thread = last_thread + 1
        threads[row] = last_thread
        local name = row == 1 and track.name or ("%s (%d)"):format(track.name, row)
        emit {
          ph = "M",
          name = "thread_name",
          pid = process,
          tid = last_thread,
          args = { name = name },
        }
      end
      emit(event_of(slice, process, threads[row]), slice)
    end
  end
end

---@param profile cuda.Profile
---@param path string
return function(profile, path, ...)
  if type(profile) ~= "table" or not (profile.records and profile.ranges) then
    errors.expected("save_trace", "a profile, as in profile:save_trace(path)", profile)
  end
  check.no_more("save_trace", ...)
  Output.save("save_trace", path, function(output)
    local codec, separator = json.open "save_trace", "\n"
    output:write(OPENING:format(profile.dropped))
    emit_events(profile, function(event, slice)
      local object = codec.encode(event)
      output:write(separator .. (slice and with_times(slice, object) or object))
      separator = ",\n"
    end)
    output:write "\n]}\n"
  end)
end
