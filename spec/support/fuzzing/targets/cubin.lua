local programs = require "spec.support.fuzzing.programs"

local CUBIN = programs.compiled().cubin

-- The header and the table of sections, which comes last, are few of the bytes and most of the risk.
local SECTIONS_AT = ("<i8"):unpack(CUBIN, 41)
local TABLES = CUBIN:sub(1, 64) .. CUBIN:sub(SECTIONS_AT + 1)

local function around_contents(tables)
  return tables:sub(1, 64) .. CUBIN:sub(65, SECTIONS_AT) .. tables:sub(65)
end

-- A fatbin's header, and that of one member, which is not compressed.
local FATBIN = ("<I4I2I2I8"):pack(0xba55ed50, 1, 16, 64 + #CUBIN)
  .. ("<I2I2I4I8 I8 I2I2I4 I8I8I8I8"):pack(2, 0x101, 64, #CUBIN, 0, 8, 1, 90, 0, 0x11, 0, 0)

local function before_cubin(headers)
  return headers .. CUBIN
end

local cases = {
  { bytes = CUBIN, rounds = 600, extension = "cubin" },
  { bytes = TABLES, rounds = 400, extension = "cubin", seal = around_contents },
  { bytes = FATBIN, rounds = 300, extension = "fatbin", seal = before_cubin },
}
for _, case in ipairs(cases) do
  case.try, case.causes = programs.inspect, programs.CAUSES
end
return cases
