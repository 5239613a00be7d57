--- The constructors of communicators: who this process is, on which device, and how it meets the rest.
local check = require "cuda.support.check"
local core = require "cuda.core"
local devices = require "cuda.device"
local environment = require "cuda.support.environment"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local hex = require "cuda.support.hex"
local ids = require "cuda.collectives.ids"
local launchers = require "cuda.collectives.launchers"
local library = require "cuda.collectives.library"
local shared_file = require "cuda.collectives.shared_file"

local collectives = {}

local DEFAULT_TIMEOUT, MOST_RANKS = 300, 1 << 20

---@type cuda.Check
local function check_seconds(value, what)
  if type(value) ~= "number" or value ~= value or value <= 0 then
    errors.expected(what, "a number of seconds above 0", value)
  end
  return value
end

---@type cuda.Check
local function check_device(value, what)
  if core.class_of(value) == "Device" then
    return value
  elseif type(value) ~= "number" then
    errors.expected(what, "a cuda.Device or its ordinal", value)
  end
  return core.Device(value)
end

---@type cuda.Check
local function check_path(value, what)
  if check.text(value, what) == "" then
    errors.expected(what, "a path", value)
  end
  return value
end

local OPTIONS = {
  rank = check.integer(0, MOST_RANKS - 1),
  size = check.integer(1, MOST_RANKS),
  id = ids.check,
  file = check_path,
  device = check_device,
  timeout_seconds = check_seconds,
}

---@param options table
local function check_together(options)
  if options.id and options.file then
    errors.raise "Communicator: give either id or file, not both"
  elseif (options.rank == nil) ~= (options.size == nil) then
    errors.raise "Communicator: give both rank and size, or neither"
  elseif options.rank and options.rank >= options.size then
    errors.raise(
      "Communicator: ranks count from 0, so a size of %d has no rank %d",
      options.size,
      options.rank
    )
  end
end

--- A launcher that shows each rank one device has chosen already.
---@param place cuda.collectives.Place?
---@return cuda.Device
local function choose_device(place)
  local count = devices.count()
  if not (place and place.local_rank) or place.size == 1 or count == 1 then
    return core.Device()
  elseif place.local_rank >= count then
    errors.raise(
      "Communicator: %s started at least %d ranks on this host, which has %s: start fewer, or "
        .. "give the option `device`",
      place.launcher,
      place.local_rank + 1,
      format.count(count, "device")
    )
  end
  return core.Device(place.local_rank)
end

---@param options table
---@param meeting cuda.collectives.Meeting
---@param own cuda.collectives.Place|table
---@return string id
local function agree_on_id(options, meeting, own)
  if options.id then
    return options.id
  elseif meeting.size == 1 or not options.file and environment.variable "NCCL_COMM_ID" then
    return ids.new() -- NCCL makes the same one in each process from that address
  end
  local path = options.file or environment.variable "LUA_CUDA_MEETING_FILE"
  if path then
    meeting.path, meeting.label = path, own.label
    return shared_file.meet(meeting)
  elseif own.job then
    return shared_file.meet_on_this_host(own.job, meeting)
  end
  return errors.raise(
    "Communicator: rank %d of %d has no way to find the others: set NCCL_COMM_ID to HOST:PORT, "
      .. "with rank 0's host and a free port, or LUA_CUDA_MEETING_FILE to a path that every rank "
      .. "sees, or give the option `id` or `file`",
    meeting.rank,
    meeting.size
  )
end

---@param what string
local function prepare(what)
  library.require(what)
  if core.capture_number() ~= 0 then
    errors.raise("%s: cannot make a communicator during a graph capture: do it before", what)
  end
end

---@param given table?
---@return cuda.Communicator
function collectives.new(given)
  local options = check.options(given, "Communicator", OPTIONS)
  check_together(options)
  local place = launchers.place()
  local own = options.rank and options or place or { rank = 0, size = 1 }
  if not (options.rank or place) and (options.id or options.file) then
    errors.raise "Communicator: no launcher started this process, so give rank and size too"
  end
  prepare "Communicator"
  local device = options.device or choose_device(place)
  local meeting =
    { rank = own.rank, size = own.size, timeout = options.timeout_seconds or DEFAULT_TIMEOUT }
  local id = agree_on_id(options, meeting, own)
  local world =
    core.communicators(hex.decode(id), own.rank, own.size, meeting.timeout, device.ordinal)
  device:set_current()
  return world
end

---@param list (cuda.Device|integer)[]?
---@param given table?
---@return cuda.Communicator[]
function collectives.for_devices(list, given)
  local what, ordinals, seen = "Communicator.for_devices", {}, {}
  local options = check.options(given, what, { timeout_seconds = check_seconds })
  prepare(what)
  if list == nil then
    list = {}
    for i = 1, devices.count() do
      list[i] = i - 1
    end
  end
  for i, device in ipairs(check.list(check_device)(list, what .. ": devices")) do
    if seen[device] then
      errors.raise("%s: device %d is listed twice", what, device.ordinal)
    end
    ordinals[i], seen[device] = device.ordinal, true
  end
  if not ordinals[1] then
    errors.raise("%s: the list has no devices", what)
  end
  local id, timeout = hex.decode(ids.new()), options.timeout_seconds or DEFAULT_TIMEOUT
  return { core.communicators(id, 0, #ordinals, timeout, table.unpack(ordinals)) }
end

---@return string
function collectives.unique_id()
  library.require "Communicator.unique_id"
  return ids.new()
end

return collectives
