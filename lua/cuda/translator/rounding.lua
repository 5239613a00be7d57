--- What stands for math.floor and math.ceil in a snapshot, so that the simulator fails where a kernel
--- does: where no integer fits. Lua's own give a float there, which would slow every index made so.
local core = require "cuda.core"

local rounding = {}

---@class cuda.Rounding
---@field compute fun(number: number): integer
---@field advice string for the end of the failure's message

for name, with_floats in pairs { floor = "x // 1", ceil = "-(-x // 1)" } do
  local round, advice = math[name], (": for math.%s as a float, write %s"):format(name, with_floats)
  local function compute(number)
    if type(number) ~= "number" then
      error(("attempt to call math.%s with a %s value"):format(name, type(number)), 0)
    end
    return math.tointeger(round(number))
      or error(("number %s has no integer representation%s"):format(number, advice), 0)
  end
  rounding[name] = { compute = core.keeping_caller(compute), advice = advice }
end

return rounding --[[@as table<string, cuda.Rounding>]]
