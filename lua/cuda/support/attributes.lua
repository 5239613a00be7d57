--- Read-only tables of a device's or a kernel's attributes, asked of the driver when read.
local attribute_names = require "cuda.support.attribute_names"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local tables = require "cuda.support.tables"

---@class cuda.AttributeNames
---@field numbers table<string, integer>
---@field flags table<string, integer>

---@param owner string
---@param names cuda.AttributeNames
---@param ask fun(object: any, attribute: integer): integer?
---@return fun(object: any): table
local function reader(owner, names, ask)
  local all = tables.merged(names.numbers, names.flags)
  local refuse, each = errors.unknown_member(owner, all), tables.field_pairs(all)

  local function list(attributes)
    local lines = {}
    for name, value in pairs(attributes) do
      lines[#lines + 1] = ("%s = %s"):format(name, value)
    end
    return table.concat(lines, "\n")
  end

  return function(object)
    return setmetatable({}, {
      __index = function(self, name)
        local value = ask(object, all[name] or refuse(self, name))
        if value and names.flags[name] then
          return value ~= 0
        end
        return value
      end,
      __newindex = function()
        errors.raise("%s is read-only", owner)
      end,
      __pairs = each,
      __tostring = function(self)
        local ok, text = errors.attempt(list, self)
        return ok and text or owner .. " (unavailable)"
      end,
    })
  end
end

return {
  of_device = reader("Device.properties", attribute_names.device, core.device_attribute),
  of_kernel = reader("Kernel.attributes", attribute_names.kernel, core.kernel_attribute),
}
