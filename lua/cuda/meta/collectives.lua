---@meta

---@class (partial) cuda
local cuda = {}

--# Several GPUs

--- Meets the other ranks through NCCL, and makes this rank's device the current one. The rank and
--- the size come from mpirun, srun or torchrun. A process that none of them started is a world of one.
---@class cuda.CommunicatorConstructor
---@overload fun(options?: cuda.CommunicatorOptions): cuda.Communicator
cuda.Communicator = {}

--- A world whose ranks are all in this process. Their collectives must be called together, in a `group`.
---@param devices? (cuda.Device|integer)[] # One for each rank. Default: all.
---@param options? { timeout_seconds?: number } # As for `cuda.Communicator`.
---@return cuda.Communicator[] # Rank 0 is the first.
function cuda.Communicator.for_devices(devices, options) end

--- Text for the option `id`, good for one meeting. This process must last until the ranks have met.
---@return string
function cuda.Communicator.unique_id() end

--- Who this process is, and how it finds the others.
---@class cuda.CommunicatorOptions
---@field rank? integer # From 0. It goes with `size`. Default: the launcher's.
---@field size? integer # How many ranks there are. Default: the launcher's.
---@field id? string # From one call of `cuda.Communicator.unique_id`, for all ranks.
---@field file? string # In place of `id`: a path in a folder that all ranks see.
---@field device? cuda.Device|integer # Default: by the rank's place on its host, or else the current one.
---@field timeout_seconds? number # How long to wait for another rank. Default 300.

--- One rank of a world. Every rank makes the same collective calls in the same order, with the same
--- dtypes and lengths. They are operations on the current stream, and the host does not wait.
---@class cuda.Communicator: cuda.Resource
---@field rank integer # From 0.
---@field size integer # How many ranks there are.
---@field device cuda.Device # Where its arrays must be.
---@field timeout_seconds number # How long it waits for another rank.
---@field failure? string # Why it can no longer be used, once it has failed.
local Communicator = {}

--- How the ranks' elements are combined.
---@alias cuda.ReduceOp "sum"|"prod"|"min"|"max"|"mean"

--- How to reduce over the ranks.
---@class cuda.CollectiveOptions
---@field op? cuda.ReduceOp # Default `"sum"`.
---@field out? cuda.Array # Gets the result, and is returned. It has the array's dtype.

--- Combines the ranks' arrays element by element, in place, on every rank.
---@param array cuda.Array
---@param options? cuda.CollectiveOptions
---@return cuda.Array # The array, or `out`.
function Communicator:all_reduce(array, options) end

--- Combines the ranks' arrays element by element, in place, on one rank.
---@param array cuda.Array
---@param options? { root?: integer, op?: cuda.ReduceOp, out?: cuda.Array } # The root is rank 0 by default.
---@return cuda.Array? # On the root, the array or `out`; nil on other ranks, whose arrays stay as they are.
function Communicator:reduce(array, options) end

--- Overwrites the array with that of one rank.
---@param array cuda.Array
---@param options? { root?: integer } # The root is rank 0 by default.
---@return cuda.Array # The array.
function Communicator:broadcast(array, options) end

--- Joins the ranks' arrays along the first axis, in the order of the ranks.
---@param array cuda.Array
---@param options? { out?: cuda.Array } # `out` may have any shape of the right length.
---@return cuda.Array # A new device array, or `out`.
function Communicator:all_gather(array, options) end

--- Combines the ranks' arrays, splits the first axis evenly, and gives each rank its part.
---@param array cuda.Array
---@param options? cuda.CollectiveOptions
---@return cuda.Array # A new device array, or `out`.
function Communicator:reduce_scatter(array, options) end

--- Sends the array to a rank, which must `recv` it. The stream may wait until it does.
---@param array cuda.Array
---@param rank integer # From 0.
function Communicator:send(array, rank) end

--- Overwrites the array with the next one that a rank sends here, of the same dtype and length.
---@param array cuda.Array
---@param rank integer # From 0.
---@return cuda.Array # The array.
function Communicator:recv(array, rank) end

--- Calls a function, and once it returns starts together all the collectives that its coroutine
--- called, on any communicators. If it raises an error, none starts.
---@param work function # May yield.
---@param ... any # Its arguments.
---@return any ... # Its results.
function Communicator:group(work, ...) end

--- Waits until every rank has called this, and has ended its earlier collectives and the work on its
--- current stream.
function Communicator:barrier() end

--- Changes the time-out, for work in flight too. Give every rank the same.
---@param seconds number
function Communicator:set_timeout(seconds) end
