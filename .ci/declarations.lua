-- usage: lua5.4 .ci/declarations.lua >lua/cuda/meta/elementwise.lua, with the module built
package.path = package.path .. ";lua/?.lua;lua/?/init.lua"
package.cpath = package.cpath .. ";build/?.so"
local operations = require "cuda.math.elementwise.operations"
local tables = require "cuda.support.tables"

local RESULTS = {
  same = "",
  size = " # Of real numbers.",
  float = " # Of floats: integers and booleans give `float32`.",
  float_size = " # Of real floats: integers and booleans give `float32`.",
  test = " # Of dtype `bool`.",
  truth = " # Of dtype `bool`.",
}

local SORTS =
  { bool = "booleans", int8 = "integers", float64 = "floats", complex64 = "complex numbers" }

local function refusals(row)
  local refused = {}
  for _, dtype in ipairs(tables.sorted_keys(SORTS)) do
    local is_converted = row[1] == "truth" or row[1]:find "float" and not dtype:find "^complex"
    refused[#refused + 1] = not (is_converted or operations.function_for(row, dtype))
        and SORTS[dtype]
      or nil
  end
  local list = table.concat(refused, ", "):gsub(", ([^,]*)$", " or %1")
  return refused[1] and (" Not for %s."):format(list) or ""
end

io.write [[
---@meta
-- Made from lua/cuda/math/elementwise/operations.lua by .ci/declarations.lua.

---@class (partial) cuda.Array
local Array = {}

--# Elementwise functions
]]

for count, rows in ipairs { operations.unary, operations.binary } do
  for _, name in ipairs(tables.sorted_keys(rows)) do
    local row = rows[name]
    io.write(
      "\n--- ",
      row[2],
      refusals(row),
      "\n",
      count == 2 and "---@param other cuda.Operand\n" or ""
    )
    io.write("---@param options? cuda.ResultOptions\n---@return cuda.Array", RESULTS[row[1]], "\n")
    io.write(("function Array:%s(%soptions) end\n"):format(name, count == 2 and "other, " or ""))
  end
end
