---@meta
-- The part of cuda.core that serves array math.

---@class cuda.core
local core = {}

--- All that a plan may depend on: the current device, each array's dtype, layout and place, the type of
--- each other operand, and the value of each argument after the operands.
---@param operand_count integer
---@param ... any
---@return string|false # false if an argument cannot be told from others, as a function cannot
function core.signature(operand_count, ...) end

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

--- Raises during a graph capture.
---@param name string of the operation
---@param action string completes "cannot ... during a graph capture"
function core.refuse_capture(name, action) end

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
---@param name cuda.math.LibraryName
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

--- By number, the nodes of pending arrays. The core adds each view of one to its node's `views`.
---@type table<integer, cuda.fusion.Node>
core.pending_nodes = {}

---@param dtype cuda.Dtype
---@param shape integer[]
---@return fun(node: cuda.fusion.Node, number: integer): cuda.Array # makes a pending device array
function core.pending_maker(dtype, shape) end

---@param array cuda.Array
---@return cuda.fusion.Node? # if the array is open and pending
function core.node_of(array) end

--- Gives a pending array the memory of a new one of its size, which becomes a view of it.
---@param pending cuda.Array
---@param result cuda.Array
function core.fulfil(pending, result) end

--- Gives a view that is in no scope. While it is open, a write to its memory calls a hook first.
---@param array cuda.Array
---@return cuda.Array view
---@return lightuserdata memory what the hook will get
function core.hold(array) end

---@return cuda.fusion.Tape? # the running coroutine's
function core.tape() end

---@param tape cuda.fusion.Tape?
---@return cuda.fusion.Tape? # the one before
function core.swap_tape(tape) end

--- Whether a kernel's parameter of this dtype would take the value.
---@param dtype cuda.Dtype
---@param value any
---@return boolean
function core.fits(dtype, value) end
