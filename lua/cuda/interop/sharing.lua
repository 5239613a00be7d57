--- The tokens by which other processes open arrays and events. A token is words between colons:
---
---   lua-cuda:FORMAT:event:UUID:ID:HANDLE:CHECKSUM
---   lua-cuda:FORMAT:array:UUID:ID:HANDLE:SIZE:OFFSET:DTYPE:SHAPE:STRIDES:ACCESS:CHECKSUM
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local hex = require "cuda.support.hex"

local sharing = {}

local FORMAT = "1"
local KEY = "^([%x-]+):(%x+):(%x+)"
local BODIES = {
  event = KEY .. "$",
  array = KEY .. ":(%d+):(%d+):([%w_]+):([%d,]*):([%d,-]*):(rw?)$",
}
local OPTIONS = { read_only = check.boolean }

---@param text string
---@return string
local function checksum(text)
  return core.system.digest(text):sub(-12)
end

---@param kind "array"|"event"
---@param device cuda.Device
---@param id integer
---@param handle string
---@param ... string|integer the words that follow
---@return string
local function write_token(kind, device, id, handle, ...)
  local words =
    { "lua-cuda", FORMAT, kind, device.uuid, ("%x"):format(id), hex.encode(handle), ... }
  local text = table.concat(words, ":")
  return text .. ":" .. checksum(text)
end

--- Ordinals differ between processes, so a device goes by its UUID.
---@param uuid string
---@param what string
---@return cuda.Device
local function find_device(uuid, what)
  local count, problem = core.driver()
  for ordinal = 0, count - 1 do
    if core.Device(ordinal).uuid == uuid then
      return core.Device(ordinal)
    end
  end
  return errors.raise_as(
    "other",
    "%s: it was shared on the device %s, which this process cannot see: %s",
    what,
    uuid,
    problem or "compare nvidia-smi -L with CUDA_VISIBLE_DEVICES"
  )
end

--- Space around the token is ignored, as a line of a file or a pipe has some.
---@param token any
---@param kind "array"|"event"
---@param what string
---@return string[] words those after the kind, without the checksum
local function read_words(token, kind, what)
  local word, rest = check.string(token, what):match "^%s*(%S*)(.*)"
  local format = word:match "^lua%-cuda:(%d+):"
  if not format then
    errors.expected(what, ("a token from %s:share()"):format(kind), token)
  elseif format ~= FORMAT then
    errors.raise("%s: the token is from another version of lua-cuda, in format %s", what, format)
  end
  local text, sum = word:match "^(.*):(%x*)$"
  if not text or sum ~= checksum(text) or rest:find "%S" then
    errors.raise("%s: the token was cut short, changed or added to: it has %d bytes", what, #token)
  end
  local found, body = text:match "^lua%-cuda:%d+:(%l+):(.*)"
  if found ~= kind and BODIES[found] then
    errors.raise("%s: the token is an %s's: use cuda.open_%s", what, found, found)
  end
  local words = found == kind and { body:match(BODIES[kind]) } or {}
  return words[1] and words or errors.raise("%s: the token is malformed", what)
end

---@param token any
---@param kind "array"|"event"
---@return cuda.Device
---@return integer id
---@return string handle
---@return string ... the words that follow
local function read_token(token, kind)
  local what = "open_" .. kind
  local words = read_words(token, kind, what)
  local handle = hex.decode(words[3])
  return find_device(words[1], what), tonumber(words[2], 16), handle, table.unpack(words, 4)
end

--- A word that is no number stays as it is, for the core to refuse.
---@param text string such as "4,-1"
---@return integer[]
local function read_list(text)
  local list = {}
  for word in text:gmatch "[^,]+" do
    list[#list + 1] = tonumber(word) or word
  end
  return list
end

---@param array cuda.Array
---@param options cuda.ShareOptions?
---@return string
function sharing.share_array(array, options)
  local read_only = check.options(options, "share", OPTIONS).read_only
  local id, handle, size, offset = core.share_array(array)
  local shape, strides = table.concat(array.shape, ","), table.concat(array.strides, ",")
  local access = (read_only or array.is_read_only) and "r" or "rw"
  local device = array.device --[[@as cuda.Device]]
  return write_token("array", device, id, handle, size, offset, array.dtype, shape, strides, access)
end

---@param token string
---@return cuda.Array
function sharing.open_array(token)
  local device, id, handle, size, offset, dtype, shape, strides, access = read_token(token, "array")
  return core.open_array(
    device,
    id,
    handle,
    tonumber(size),
    tonumber(offset),
    dtype,
    read_list(shape),
    read_list(strides),
    access == "r"
  )
end

---@param event cuda.Event
---@return string
function sharing.share_event(event)
  local id, handle = core.share_event(event)
  return write_token("event", event.device --[[@as cuda.Device]], id, handle)
end

---@param token string
---@return cuda.Event
function sharing.open_event(token)
  return core.open_event(read_token(token, "event"))
end

return sharing
