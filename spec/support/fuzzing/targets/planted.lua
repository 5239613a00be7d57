-- Parsers with faults, to show that the fuzzer notices each kind.
local cuda = require "cuda"
local hex = require "cuda.support.hex"

local VALID = ("valid"):rep(10)

local hoard = {}

local function case(misbehave, seconds)
  local function try(bytes)
    return bytes == VALID or misbehave()
  end
  return { bytes = VALID, rounds = 2, try = try, causes = { "attempt", "dtype" }, seconds = seconds }
end

local function forever()
  repeat
  until false
end

return {
  case(hex.encode),
  case(cuda.ceil_div),
  case(forever, 0.05),
  case(function()
    table.insert(hoard, cuda.host_array("int8", { shape = 300 << 20, zeroed = false }))
  end),
  case(function()
    cuda.host_array("int33", 1)
  end),
}
