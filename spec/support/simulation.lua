-- What the simulator's specs share.
local cuda = require "cuda"
local simulator = require "cuda.simulator"
local support = require "spec.support"

local simulation = {}

local function size(given)
  given = type(given) == "table" and given or { given }
  return { given[1] or 1, given[2] or 1, given[3] or 1 }
end

function simulation.run(config, main, ...)
  local sizes =
    { grid = size(config.grid), cluster = size(config.cluster), block = size(config.block) }
  simulator.run({ main = main }, sizes, ...)
end

-- Asserts a kernel's error that holds `parts`. In those, "@2" is the function's second line after
-- its first.
function simulation.fails(parts, config, main, ...)
  local info, expected = debug.getinfo(main, "S"), {}
  for i, part in ipairs(type(parts) == "table" and parts or { parts }) do
    expected[i] = part:gsub("@(%d+)", function(lines)
      return ("%s:%d"):format(info.short_src, info.linedefined + tonumber(lines))
    end)
  end
  local message = support.refuses(expected, simulation.run, config, main, ...)
  require("luassert").equal("kernel", cuda.error_kind(message))
  return message
end

-- A host array of 1, 2, 3 and so on.
function simulation.numbered(dtype, length)
  return cuda.range(1, length, { dtype = dtype, kind = "host" })
end

function simulation.add(a, b)
  return a + b
end

return simulation
