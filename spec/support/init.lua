-- What most specs share: a few shorthands, and all of the modules in common/.
local cuda = require "cuda"
local tables = require "cuda.support.tables"

local support = {}

for name in ("checkout expectations skips garbage processes folders slow_work"):gmatch "%S+" do
  tables.merge(support, (require("spec.support.common." .. name)))
end

support.RESULT = { OUT_OF_MEMORY = 2, ILLEGAL_ADDRESS = 700, LAUNCH_FAILED = 719, UNKNOWN = 999 }
support.SM_90 = { arch = "sm_90" }
support.ONE = { grid = 1, block = 1 }

function support.with_arch(options)
  options.arch = options.arch or "sm_90"
  return options
end

function support.types_of(kernel)
  local types = {}
  for i, parameter in ipairs(kernel.params) do
    types[i] = parameter.type
  end
  return table.concat(types, "; ")
end

function support.ints(kind, values)
  return cuda[kind .. "_array"]("int32", values)
end

function support.device_ints(values)
  return support.ints("device", values)
end

function support.nothing() end

function support.hex(bytes)
  return (bytes:gsub(".", function(byte)
    return ("%02x"):format(byte:byte())
  end))
end

-- The bytes of each argument, as the fake driver got them.
function support.launched(kernel, ...)
  kernel(support.ONE, ...)
  return table.unpack(support.fake.last_launch().arguments)
end

function support.once(make)
  local value
  return function()
    value = value or make()
    return value
  end
end

support.idle = support.once(function()
  return cuda.kernel "__global__ void idle() {}"
end)

return support
