--- What Lua adds to a Program, a Kernel and a LuaKernel. It is apart from the code behind them, so
--- that `require "cuda"` loads none of that.
local core = require "cuda.core"
local format = require "cuda.support.format"
local on_demand = require("cuda.support.members").on_demand

--- Fields that give what an object's record has under their names.
---@param record_of fun(object: any): table
---@param names string[]
---@return table<string, function>
local function from_record(record_of, names)
  local fields = {}
  for _, name in ipairs(names) do
    fields[name] = function(self)
      return record_of(self)[name]
    end
  end
  return fields
end

local program_fields =
  from_record(core.program_record, { "name", "arch", "source", "ptx", "log", "cached" })

---@param self cuda.Program
---@return string?
function program_fields.cubin(self)
  local built = core.program_record(self).image
  return built and built.format == "cubin" and built.bytes or nil
end

local kernel_fields = from_record(core.kernel_record, { "name" })

local attributes_of = on_demand("cuda.support.attributes", "of_kernel")

---@param self cuda.Kernel
---@return table
function kernel_fields.attributes(self)
  core.kernel_record(self) -- a closed kernel says so now, not at the first read
  return attributes_of(self)
end

---@param self cuda.Kernel
---@return cuda.Program
function kernel_fields.program(self)
  return core.kernel_program(self, assert(core.kernel_record(self).program))
end

---@param self cuda.Kernel
---@return { type: string, size: integer }[]
function kernel_fields.params(self)
  local params = {}
  for i, parameter in ipairs(core.kernel_record(self).parameters) do
    params[i] = { type = parameter.type, size = parameter.size }
  end
  return format.printable(params)
end

---@type cuda.Members
return {
  Program = {
    fields = program_fields,
    methods = {
      kernel = on_demand("cuda.kernels.kernel", "new"),
      kernels = on_demand("cuda.kernels.catalog", "kernel_names"),
      variable = on_demand("cuda.kernels.program", "variable"),
      sizeof = on_demand "cuda.kernels.sizeof",
    },
  },
  Kernel = {
    fields = kernel_fields,
    methods = {
      resources = on_demand("cuda.kernels.inspection", "resources"),
      sass = on_demand("cuda.kernels.inspection", "sass"),
    },
  },
  LuaKernel = {
    fields = from_record(core.lua_kernel_record, { "name" }),
    methods = {
      compile = on_demand("cuda.kernels.lua_kernel", "compile"),
      simulate = on_demand("cuda.kernels.lua_kernel", "simulate"),
    },
  },
}
