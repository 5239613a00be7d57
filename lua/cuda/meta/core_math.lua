---@meta
-- The part of cuda.core that serves array math.

---@class cuda.core
local core = {}

--- The most bytes that a thread loads or stores at once.
core.WIDEST_ACCESS = 16

--- Gives a function that passes its arguments to the plan for their signature. That is all that a plan may
--- depend on: the current device, whether there is a tape, each array's dtype, layout and place, the type of
--- each other operand, and the value of each argument after the operands.
---@param operand_count integer
---@param plans table<string, function> by signature
---@param planner fun(signature: string|false, ...: any): function for a new one, or false if the call has none
---@return function
function core.operation(operand_count, plans, planner) end

---@param array cuda.Array
---@return integer # how many bytes its first element lies past a multiple of 16
function core.misalignment(array) end

--- Whether writing an element of `target` could change another position of `source`.
---@param target cuda.Array
---@param source any
---@return boolean?
function core.is_entangled(target, source) end

--- Whether `target` may share memory with any of the others that are arrays.
---@param target cuda.Array
---@param ... any
---@return boolean
function core.overlaps(target, ...) end

---@param kind cuda.MemoryKind
---@param dtype cuda.Dtype
---@param shape integer[]
---@return fun(): cuda.Array # makes an array that is not zeroed
function core.array_maker(kind, dtype, shape) end

--- Adds the products of two batches of matrices to a third. All are host arrays with one batch shape, of
--- int64 or of float64, in which each matrix is contiguous.
---@param result cuda.Array
---@param left cuda.Array
---@param right cuda.Array
function core.add_product(result, left, right) end

---@param seed integer
---@param kind cuda.MemoryKind
---@return cuda.Random
function core.generator(seed, kind) end

--- Moves a generator on by some blocks of 128 bits.
---@param generator cuda.Random
---@param count integer
---@return integer # the number of the first
function core.reserve_blocks(generator, count) end

--- Fills a new host array with random numbers, as random.cuh does on the GPU.
---@param is_normal boolean
---@param per_block integer how many numbers each block gives
---@param array cuda.Array
---@param seed integer
---@param first_block integer
---@param low integer for an array of integers, as is `high`
---@param high integer
function core.draw(is_normal, per_block, array, seed, first_block, low, high) end

--- Opens it for the whole process, unless it is open already.
---@param name cuda.LibraryName
---@param path string
function core.open_library(name, path) end

--- Whether NVIDIA's libraries would use the driver that has been started.
---@return boolean
function core.libraries_share_driver() end

--- Once cuBLASLt is open. The arrays must be as they were described.
---@param name string for errors
---@param matmul cuda.math.Matmul
---@param ordinal integer of the device
---@return fun(result: cuda.Array, left: cuda.Array, right: cuda.Array, bias: cuda.Array?)
function core.matmul_plan(name, matmul, ordinal) end

--- As in runtime/libraries/fourier.h.
---@class cuda.core.Fourier
---@field input cuda.Dtype
---@field output cuda.Dtype
---@field is_inverse boolean?
---@field lengths integer[]
---@field batch integer
---@field is_batch_last boolean

--- Likewise, once cuFFT is open.
---@param name string
---@param fourier cuda.core.Fourier
---@param ordinal integer
---@return fun(output: cuda.Array, input: cuda.Array)
function core.fourier_plan(name, fourier, ordinal) end

--- Gives a plan that puts a step on the current tape, and returns its pending result.
---@param step cuda.fusion.Step
---@param most_size integer of the work behind a result. Past it, the step's operands are computed
---@param decline function takes a call whose numbers do not fit
---@return function
function core.recorder(step, most_size, decline) end

--- Computes the array, if it is pending.
---@param array cuda.Array
---@param reason string
function core.compute(array, reason) end

--- Computes the pending arrays of a tape that are still open.
---@param tape integer
function core.compute_results(tape) end

---@param id integer from a structure
---@return cuda.fusion.Step? # nil for an input
function core.step(id) end

--- Gives the running coroutine a new tape.
---@return integer # its number
function core.start_tape() end

--- The pending work behind some results: see runtime/memory/walk.h.
---@class cuda.core.Walk
---@field __close function

--- Whether a finalizer has had some of the walk's work done. The core then starts again on the rest.
---@param walk cuda.core.Walk
---@return boolean
function core.is_overtaken(walk) end

--- The first element of what is in a slot, as an array in no scope.
---@param walk cuda.core.Walk
---@param slot integer
---@param dtype cuda.Dtype
---@return cuda.Array
function core.slot_array(walk, slot, dtype) end

---@param walk cuda.core.Walk
---@param slot integer
---@param dtype cuda.Dtype
---@param position integer among the operands of the slot's work
---@return any # nil if the walk is overtaken
function core.slot_number(walk, slot, dtype, position) end

--- Moves the memory of a new array to a slot's pending result, and closes the array.
---@param walk cuda.core.Walk
---@param slot integer
---@param result cuda.Array
function core.fulfil(walk, slot, result) end

---@return integer? # the number of the running coroutine's tape
function core.tape() end

---@param tape integer?
---@return integer? # the one before
function core.swap_tape(tape) end

---@return cuda.Stream? # the one that Stream:run has made current
function core.chosen_stream() end
