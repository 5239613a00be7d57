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

---@param kind cuda.MemoryKind
---@param dtype cuda.Dtype
---@param shape integer[]
---@return fun(): cuda.Array # makes an array that is not zeroed
function core.array_maker(kind, dtype, shape) end
