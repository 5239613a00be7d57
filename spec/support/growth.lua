-- Measures how work grows with its input, by what a busy machine does not change as it does time:
-- Lua's instructions, and the bytes that it allocates.
local growth = {}

-- For ten times the size. Tables grow by doubling, and Lua's own table of strings may do so meanwhile.
local MOST_RATIO, SLACK = { instructions = 12, bytes = 15 }, { instructions = 20, bytes = 2 << 20 }

local function cost_of(work)
  local steps = 0 -- in hundreds
  collectgarbage "stop"
  local bytes = collectgarbage "count"
  debug.sethook(function()
    steps = steps + 1
  end, "", 100)
  local ok, problem = pcall(work)
  debug.sethook()
  bytes = collectgarbage "count" - bytes
  collectgarbage "restart"
  assert(ok, problem)
  -- Lua 5.5 steps even a stopped collector when it builds a long string.
  return { instructions = steps, bytes = _VERSION == "Lua 5.4" and 1024 * bytes or nil }
end

-- `prepare` takes a size, and returns a function that does the work for it.
function growth.assert_proportional(size, prepare)
  prepare(size)() -- which loads the modules
  local small, large = cost_of(prepare(size)), cost_of(prepare(10 * size))
  for what, amount in pairs(large) do
    local problem = ("ten times the size took %.1f times the %s"):format(amount / small[what], what)
    require("luassert").is_true(amount < MOST_RATIO[what] * small[what] + SLACK[what], problem)
  end
end

-- `count` lines of the text, each with its own number in place of every "@".
function growth.lines(count, text)
  local lines = {}
  for i = 1, count do
    lines[i] = text:gsub("@", i) .. "\n"
  end
  return table.concat(lines)
end

return growth
