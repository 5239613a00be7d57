-- Ending a test whose needs this machine does not meet.
local cuda = require "cuda"
local tables = require "cuda.support.tables"

local skips = {}

function skips.skip(reason)
  require("cuda.testing.requirements").skip(reason)
end

local answers = {}

-- Skips the test unless `cuda.has` each of these.
function skips.needs(...)
  for _, feature in ipairs { ... } do
    answers[feature] = answers[feature] or { cuda.has(feature) }
    local usable, reason = table.unpack(answers[feature])
    if not usable then
      skips.skip(reason)
    end
  end
end

-- Gives an optional Lua module, or skips the test. Busted forgets modules after each file, and luv
-- crashes once its first copy has been collected, so that one is kept.
function skips.needs_module(name)
  local found, module = pcall(require, name)
  if not found then
    skips.skip(("needs the module %s for %s"):format(name, _VERSION))
  end
  debug.getregistry()[module] = true
  return module
end

-- Options for a compile with nvcc. Skips the test if there is none.
function skips.nvcc(options)
  skips.needs "nvcc"
  return tables.merge({ compiler = "nvcc", arch = "sm_90" }, options)
end

return skips
