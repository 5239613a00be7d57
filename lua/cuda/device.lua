--- What Lua adds to a Device, and the questions that one can ask of any machine.
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local members = require "cuda.support.members"

local device = {}

device.VERSION = "0.2.0"

---@param capability any
---@return integer
local function rank(capability)
  local is_table = type(capability) == "table"
  local major, minor = is_table and capability[1], is_table and (capability[2] or 0)
  if not (math.type(major) and math.type(minor)) then
    errors.expected("compute capability", "a list such as { 9, 0 }", capability)
  end
  return 1000 * major + minor
end

local Capability = {
  __lt = function(a, b)
    return rank(a) < rank(b)
  end,
  __le = function(a, b)
    return rank(a) <= rank(b)
  end,
  __eq = function(a, b)
    return a[1] == b[1] and (a[2] or 0) == (b[2] or 0)
  end,
  __tostring = function(self)
    return ("%s.%s"):format(self[1], self[2])
  end,
}

local fields = {}

---@type cuda.Members
device.members = { Device = { fields = fields } }

fields.properties = members.on_demand("cuda.support.attributes", "of_device")

---@param self cuda.Device
---@return integer[]
function fields.compute_capability(self)
  local major, minor = self.arch:match "(%d+)(%d)$"
  return setmetatable({ math.tointeger(major), math.tointeger(minor) }, Capability)
end

---@return boolean
---@return string? reason
function device.available()
  local count, problem = core.driver()
  if count > 0 then
    return true
  end
  return false, problem
end

---@return integer
function device.count()
  return (core.driver())
end

---@return table
function device.info()
  local count, _, version, path = core.driver()
  local info = { version = device.VERSION, devices = count > 0 and {} or nil }
  if version then
    info.driver = { version = ("%d.%d"):format(version // 1000, version % 1000 // 10), path = path }
  end
  for ordinal = 0, count - 1 do
    local ok, found = errors.attempt(core.Device, ordinal)
    info.devices[#info.devices + 1] = ok and found or nil
  end
  local toolkit = require "cuda.compiler.toolkit"
  local found = toolkit.find()
  if found then
    local ok, number = errors.attempt(toolkit.load, found)
    if ok then
      info.nvrtc = { version = ("%d.%d"):format(number // 100, number % 100), path = found.nvrtc }
    end
    info.include_path = found.include_path[1] and { table.unpack(found.include_path) }
  end
  return format.printable(info)
end

return device
