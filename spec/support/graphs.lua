-- Loops that need no kernel of their own, so that the fake driver runs them as a GPU does.
local cuda = require "cuda"
local support = require "spec.support"

local graphs = {}

local LENGTH = 8

function graphs.capture(work)
  return cuda.Stream():capture(work)
end

-- Should a GPU not see a flag fall, a loop with these options still ends at once.
graphs.FEW = { max_rounds = 20 }

-- Gives a function that fills the array, once or `times` times.
function graphs.filling(array, value, times)
  return function()
    for _ = 1, times or 1 do
      array:fill(value)
    end
  end
end

-- Gives a flag, a function that queues one step, and the ones and zeros behind the two. The flag
-- falls after `steps` steps.
function graphs.countdown(steps)
  local ones = support.ints("device", LENGTH)
  ones:slice(1, steps):fill(1)
  local function step(stream)
    ones:slice(1, -2):copy_from(ones:slice(2, -1), stream)
  end
  return ones:slice(1, 1), step, ones
end

-- Gives a function that queues the writing of an array's element to a log, and one that reads the log.
function graphs.log()
  local entries = support.ints("device", 2 * LENGTH)
  local function write(source, stream)
    entries:slice(2, -1):copy_from(entries:slice(1, -2), stream)
    entries:slice(1, 1):copy_from(source, stream)
  end
  local function read()
    local written = {}
    for _, entry in ipairs(entries:to_table()) do
      if entry ~= 0 then
        table.insert(written, 1, entry)
      end
    end
    entries:fill(0)
    return written
  end
  return write, read
end

return graphs
