--- What belongs to one call of a fused function. The core keeps the work itself, under the tape's number.
local core = require "cuda.core"

---@class cuda.fusion.Tape: cuda.fusion.Launches
---@field number integer
---@field stream cuda.Stream? the current one, unless that is a default stream

local tape = {}

---@type table<integer, cuda.fusion.Tape>
tape.by_number = setmetatable({}, { __mode = "v" })

local swap_tape, compute_results, by_number = core.swap_tape, core.compute_results, tape.by_number

local Tape = {
  --- The scope has ended, so the arrays that are still open are the function's results.
  ---@param self cuda.fusion.Tape
  __close = function(self)
    swap_tape(nil)
    compute_results(self.number)
    by_number[self.number], self.stream = nil, nil
  end,
}

--- Makes it the running coroutine's, until it is closed.
---@return cuda.fusion.Tape
function tape.open()
  -- The nils reserve the three items of report.note's first launch, so that the table need not grow.
  local opened = setmetatable({ number = 0, stream = core.chosen_stream(), nil, nil, nil }, Tape)
  opened.number = core.start_tape()
  by_number[opened.number] = opened
  return opened
end

--- Calls `work` with no tape, so that its operations run at once. `Stream:run` sets the tape aside.
---@param work function
---@param ... any
---@return any ...
function tape.bypass(work, ...)
  return core.current_stream():run(work, ...)
end

return tape
