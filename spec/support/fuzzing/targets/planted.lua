-- Parsers with faults, to show that the fuzzer notices each kind.
local cuda = require "cuda"
local hex = require "cuda.support.hex"

local VALID = ("valid"):rep(10)

local function case(misbehave)
  local function try(bytes)
    return bytes == VALID or misbehave()
  end
  return { bytes = VALID, rounds = 2, try = try, causes = { "attempt", "dtype" }, seconds = 0.05 }
end

local function forever()
  repeat
  until false
end

return {
  case(hex.encode),
  case(cuda.ceil_div),
  case(forever),
  case(function()
    cuda.host_array("int8", { shape = 1 << 29, zeroed = false }):close()
  end),
  case(function()
    cuda.host_array("int33", 1)
  end),
}
