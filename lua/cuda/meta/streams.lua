---@meta

---@class (partial) cuda
local cuda = {}

--# Streams, events and graphs

--- A new non-blocking stream on the current device.
---@class cuda.StreamConstructor
---@overload fun(options?: cuda.StreamOptions): cuda.Stream
cuda.Stream = {}

--- Borrows a `CUstream` that the host program owns. It must belong to a primary or a green context.
---@param handle lightuserdata
---@return cuda.Stream
function cuda.Stream.from_handle(handle) end

--- A new stream for each count of multiprocessors, on parts of the current device that do not overlap.
--- The last count may be `"rest"`. Equal lists give the same parts.
---@param counts (integer|"rest")[] # Each as `multiprocessors` is for `cuda.Stream`.
---@param options? { priority?: integer } # As for `cuda.Stream`.
---@return cuda.Stream ...
function cuda.Stream.split(counts, options) end

--- How a stream is scheduled.
---@class cuda.StreamOptions
---@field priority? integer # Lower numbers run first. Default 0.
---@field multiprocessors? integer # Confines it to exactly so many. A multiple of 8 suits every card. Default: all.

--- A queue of work that runs in order.
---@class cuda.Stream: cuda.Resource
---@field handle lightuserdata # The `CUstream`.
---@field device cuda.Device # Where its work runs.
---@field multiprocessors integer # How many of the device's its kernels can use.
local Stream = {}

--- Waits for the work queued so far.
---@param timeout_seconds? number # Default: no limit.
---@return boolean done # False when the time ran out.
function Stream:sync(timeout_seconds) end

--- Whether all its work has finished. Does not wait.
---@return boolean
function Stream:done() end

--- Marks this point in the stream.
---@param event? cuda.Event # Default: a new one, with timing.
---@return cuda.Event
function Stream:record(event) end

--- Makes later work on this stream wait for an event, or for all that another stream holds now.
--- The host does not wait.
---@param other cuda.Event|cuda.Stream
function Stream:wait(other) end

--- Calls a function with this as its coroutine's current stream, which takes the launches that name
--- no stream. Outside a capture, `fill` and `copy_from` with no stream are still host access.
---@param work function # May yield.
---@param ... any # Its arguments.
---@return any ... # Its results.
function Stream:run(work, ...) end

--- Records the work that a function queues, without running it. Work that names no stream goes to
--- this one. The function may make device arrays, which are zeroed on every replay. It may not make
--- pinned or managed ones, wait, yield or start another capture.
---@param work fun(stream: cuda.Stream)
---@return cuda.Graph
function Stream:capture(work) end

--- A new event on the current device, for `Stream:record`.
---@param options? cuda.EventOptions
---@return cuda.Event
function cuda.Event(options) end

--- What an event records.
---@class cuda.EventOptions
---@field timing? boolean # False makes an event that only orders work. Default true.
---@field shared? boolean # True makes one that `Event:share` can give to other processes. It has no timing.

--- A point in a stream. `finish - start` waits for both, and gives the milliseconds between them.
---@class cuda.Event: cuda.Resource
---@field timing boolean # Whether it can be subtracted.
---@field is_shared boolean # Whether other processes can use it.
---@field device? cuda.Device # The device whose streams can record it. Nil for a host array's event.
---@operator sub(cuda.Event): number
local Event = {}

--- Waits until the stream has passed the event.
---@param timeout_seconds? number # Default: no limit.
---@return boolean done # False when the time ran out.
function Event:sync(timeout_seconds) end

--- Whether the stream has passed the event. Does not wait.
---@return boolean
function Event:done() end

--- A descriptor that is readable once the event has passed, or its work has failed. The event owns
--- it, so do not read or close it. Recording the event again makes it unreadable again.
---@return integer
function Event:pollfd() end

--- What `cqueues.poll` is to wait for on the descriptor.
---@return "r"
function Event:events() end

--- Tells `cqueues.poll` that the event has no time limit of its own.
---@return nil
function Event:timeout() end

--- Work recorded by `Stream:capture`. It keeps its arrays and kernels alive.
---@class cuda.Graph: cuda.Resource
---@field operations integer # How many operations were captured.
---@field device cuda.Device # Where it runs.
local Graph = {}

--- Queues all the recorded work, with the arguments that it was captured with. During a capture, a copy
--- of the graph becomes a part of the new one; it must then have no loop or branch.
---@param stream? cuda.Stream # Default: the current stream.
function Graph:launch(stream) end

--- Captures a function on the stream that made the graph, and has later replays do that work. The new work must
--- have the graph's shape. After any error the graph is as it was. It is instantiated again, which takes
--- longer, only for loops, branches, clusters, cuBLASLt, cuFFT, collectives and copies of textures.
---@param work fun(stream: cuda.Stream)
---@return cuda.Graph self
function Graph:update(work) end

--- Describes the graph in Graphviz's DOT language.
---@param options? cuda.DotOptions
---@return string
function Graph:to_dot(options) end

--- How much `Graph:to_dot` says.
---@class cuda.DotOptions
---@field verbose? boolean # Adds each node's parameters.

--- In a capture: repeats a body's work on the GPU while a condition is not zero.
---@param condition cuda.Array|fun(): cuda.Array # One `bool` or integer, tested before each round.
---@param body fun() # Called once, as a `cuda.scope`. It carries values over by writing to arrays.
---@param options? cuda.LoopOptions
---@return cuda.Array rounds # One `int64`: how many rounds the latest replay ran.
function cuda.loop_while(condition, body, options) end

--- What bounds a `cuda.loop_while`.
---@class cuda.LoopOptions
---@field max_rounds? integer # Default 100,000.
---@field on_limit? "error"|"stop" # What to do if the condition still holds after them. Default `"error"`.

--- In a capture: does a body's work on the GPU only if a condition is not zero.
---@param condition cuda.Array|fun(): cuda.Array # One `bool` or integer.
---@param body fun() # Called once, as a `cuda.scope`.
---@param otherwise? fun() # The same, for when the condition is zero.
function cuda.run_if(condition, body, otherwise) end
