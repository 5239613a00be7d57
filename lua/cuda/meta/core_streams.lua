---@meta
-- The part of cuda.core that serves streams, events and timing.

---@class cuda.core
local core = {}

---@param priority integer
---@return cuda.Stream
function core.stream(priority) end

--- Sets the running coroutine's current stream. Checks only the type.
---@param stream cuda.Stream?
---@return cuda.Stream? previous
function core.swap_current_stream(stream) end

--- Where work that names no stream goes.
---@return cuda.Stream
function core.current_stream() end

---@param timing boolean
---@return cuda.Event
function core.event(timing) end

--- Records `start`, and runs the stopwatch of runtime/streams/stopwatch.h.
---@param stream cuda.Stream
---@param start cuda.Event
---@param gate cuda.Array # One pinned word, which is set to open the gate.
---@return integer lap
function core.start_lap(stream, start, gate) end

--- Records `finish`. Gives nothing if another lap has begun since.
---@param lap integer
---@param finish cuda.Event
---@return boolean? may_have_work
---@return boolean? was_held
function core.stop_lap(lap, finish) end

---@param lap integer
function core.abandon_lap(lap) end

--- A number that `take_ticket` gives once the event has passed, failed or been closed.
---@param event cuda.Event
---@return integer
function core.issue_ticket(event) end

--- Readable while `take_ticket` has one to give.
---@return integer
function core.ticket_descriptor() end

---@return integer ticket # 0 if there is none.
function core.take_ticket() end
