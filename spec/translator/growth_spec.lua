-- Translating and simulating take work in proportion to the function.
local cuda = require "cuda"
local growth = require "spec.support.growth"
local oracle = require "spec.support.oracle"
local simulation = require "spec.support.simulation"
local support = require "spec.support"
local translate = require "spec.support.oracle.translate"

local FRAME = [[
local outside = { %s }
return function(x, i, flag)
  local s, a, b = 0, flag and 0 or 0.5, i > 0 and 0 or 0.5
  ::top:: %s ::done:: x[1] = s
end]]

-- A line of the kernel, and a field of the table outside it.
-- stylua: ignore
local ROWS = {
  statements = { "s = s * 3 + x[i]" },
  locals = { "do local u, v = x[i], x[2] s = s + u * v end" },
  conditions = { "if x[i] > s then s = s + 1 end" },
  checks = { "assert(x[i] < @, 'not under @')" },
  returns = { "if x[i] > s then return end s = s + 1" },
  ["jumps to the end"] = { "if x[i] > s then goto done end s = s + 1" },
  ["jumps to the start"] = { "if x[i] > s then goto top end s = s + 1" },
  ["numeric loops"] = { "for j = 1, 4 do s = s + x[j] end" },
  ["loops with a constant bound"] = { "do local j = 0 while j < 100 do j = j + 1 s = s + j end end" },
  ["loops that change a type"] = { "do local t = 0 for _ = 1, 3 do t = t + s / 2 end s = t end" },
  ["mixed numbers"] = { "s = x[i] > 0 and s * i or 0.5" },
  ["products of mixed numbers"] = { "a = a * b s = s + math.floor(a)" },
  ["toggles of a flag"] = { "flag = not flag if flag then s = s + 1 end" },
  calls = { "s = outside.f@(s, x[i])", "f@ = function(u, v) if u < v then return v end return u end," },
  tables = { "s = s + outside.t@.size", "t@ = { size = @ }," },
  reductions = { "s = gpu.warp_reduce(s, math.max)" },
}

describe("the work is proportional to a row of", function()
  for name, row in pairs(ROWS) do
    local function main_of(count)
      return oracle.load(
        FRAME:format(growth.lines(count, row[2] or ""), growth.lines(count, row[1]))
      )
    end

    it(name .. ", in the translator", function()
      growth.assert_proportional(20, function(count)
        local main = main_of(count)
        return function()
          translate(main, { cuda.host_array("float64", 4), 1, true })
        end
      end)
    end)

    it(name .. ", in the simulator", function()
      growth.assert_proportional(20, function(count)
        local main, x = main_of(count), cuda.host_array("float64", 4)
        return function()
          simulation.run(support.ONE, main, x, 1, true)
        end
      end)
    end)
  end
end)
