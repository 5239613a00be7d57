---@meta

---@class (partial) cuda.Array
local Array = {}

--# Managed memory

--- A device, or the host, as the home or a user of a managed array's pages.
---@alias cuda.MemoryPlace cuda.Device|"host"

--- Queues a move of a managed array's pages, from its lowest element to its highest. Later work on the stream
--- waits for the move. No value changes.
---@param place cuda.MemoryPlace
---@param stream? cuda.Stream # Default: the current stream.
---@return cuda.Array self
function Array:prefetch(place, stream) end

--- Tells the driver how a managed array's pages will be used. What is left out stays as it was.
---@param options cuda.AdviceOptions
---@return cuda.Array self
function Array:advise(options) end

--- The advice that holds for all of a managed array's pages.
---@return cuda.AdviceOptions advice
---@return cuda.MemoryPlace|false last_prefetch # Where all were last asked to go, whether or not they have arrived.
function Array:advice() end

--- How managed memory will be used.
---@class cuda.AdviceOptions
---@field read_mostly? boolean # Each reader keeps a copy, and a write discards the others.
---@field preferred? cuda.MemoryPlace|false # Where the pages stay, if others can reach them there.
---@field accessed_by? cuda.MemoryPlace|cuda.MemoryPlace[] # Every place that keeps the pages mapped, wherever they are.
