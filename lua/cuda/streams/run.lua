--- Stream:run, which makes a stream current for the running coroutine.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"

local check_stream = check.object "Stream"

-- Closing, unlike pcall, leaves an error's traceback whole.
local Restorer = {
  __close = function(self)
    core.swap_current_stream(self.previous)
    core.swap_tape(self.tape)
  end,
}

---@param stream cuda.Stream
---@param work function
---@param ... any
---@return any ...
return function(stream, work, ...)
  if check_stream(stream, "run").closed then
    errors.raise "this cuda.Stream is closed"
  end
  check.callable(work, "run")
  local restorer <close> = setmetatable({}, Restorer)
  restorer.previous = core.swap_current_stream(stream)
  restorer.tape = core.swap_tape(nil) -- a fused function's work runs on that function's own stream
  return work(...)
end
