---@meta

---@class (partial) cuda
local cuda = {}

--# Timing and tuning

--- Times the work that a function queues on any stream, with events on the GPU. The function's own
--- time on the host is left out.
---@param work fun(stream: cuda.Stream) # The stream is current meanwhile.
---@param options? cuda.BenchOptions
---@return cuda.Timing
function cuda.bench(work, options) end

--- How to time.
---@class cuda.BenchOptions
---@field stream? cuda.Stream # Default: the current stream.
---@field warmup? integer # Runs that are not timed. Default 3.
---@field runs? integer # Default 20.
---@field flush_l2? boolean # Empties the L2 cache before each run.
---@field bytes? number # Read and written by one run, for `gb_per_s`.
---@field flops? number # Floating-point operations in one run, for `flop_per_s`.

--- Times in milliseconds.
---@class cuda.Timing
---@field median number # Of the runs.
---@field min number # The fastest run.
---@field max number # The slowest run.
---@field runs integer # How many were timed.
---@field samples number[] # Each run, in order.
---@field noise number # The distance between the quartiles, as a share of the median.
---@field stalled integer # Runs that began before the function had returned, and so may include host time.
---@field empty integer # Runs in which the function queued nothing through lua-cuda.
---@field gb_per_s? number # `bytes` over the median, in units of 10^9 bytes a second.
---@field flop_per_s? number # `flops` over the median.

--- Times candidates in turns, and gives the fastest. It passes over those that do not compile,
--- launch, fit in memory or pass their checks. It takes one `cuda.Sweep`, or a list and a function.
---@generic T
---@param candidates T[]|cuda.Sweep
---@param work? fun(candidate: T, stream: cuda.Stream) # With a list.
---@param options? cuda.BenchOptions # With a list.
---@return T|table best # The fastest candidate.
---@return cuda.TuneResult[] results # Fastest first, and refused ones last; it prints as a table.
function cuda.tune(candidates, work, options) end

--- What to tune, and how to time it.
---@class cuda.Sweep
---@field space table<string, any[]> # Each combination of these values is a candidate.
---@field where? fun(candidate: table): any # Keeps the candidates for which it is true.
---@field setup fun(candidate: table): function # Resets the output, and returns the function to time.
---@field verify? fun(candidate: table): any, string? # Follows `setup` and one run. To refuse, raise or return false.
---@field cache_key? string # Names the problem, whose winner is then remembered for this card.
---@field max_bytes? number # For the setups that are alive at once. Default: a quarter of the device's free memory.
---@field stream? cuda.Stream # As for `cuda.bench`.
---@field warmup? integer # As for `cuda.bench`.
---@field runs? integer # As for `cuda.bench`.
---@field flush_l2? boolean # As for `cuda.bench`.
---@field bytes? number # As for `cuda.bench`.
---@field flops? number # As for `cuda.bench`.

--- One candidate's times in milliseconds, or why it has none.
---@class cuda.TuneResult
---@field candidate any # As given.
---@field refused? string # The error, or the verdict of `verify`. It then has no times.
---@field error_kind? cuda.ErrorKind # Of the error that refused it. Nil for a verdict of `verify`.
---@field ratio? number # Its time over the winner's.
---@field dropped? boolean # It was too slow to be given all its runs.
---@field remembered? boolean # It won an earlier sweep, so no other was tried.
---@field median? number # Of the runs, each corrected for how slow the card was in its round.
---@field min? number # The fastest run.
---@field max? number # The slowest run.
---@field runs? integer # How many were timed.
---@field samples? number[] # As in a `cuda.Timing`.
---@field noise? number # As in a `cuda.Timing`.
---@field stalled? integer # As in a `cuda.Timing`.
---@field empty? integer # As in a `cuda.Timing`.
---@field gb_per_s? number # As in a `cuda.Timing`.
---@field flop_per_s? number # As in a `cuda.Timing`.
