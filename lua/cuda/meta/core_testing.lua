---@meta
--- The part of cuda.core that serves cuda.testing and the REPL.

--- Flat indices; the list holds the first few.
---@class cuda.Findings
---@field [integer] integer
---@field count integer
---@field last integer
---@field worst integer
---@field worst_error number

---@class cuda.core
local core = {}

--- Neither array may be in device memory.
---@param expected cuda.Array
---@param actual cuda.Array
---@param rtol number
---@param atol number
---@param equal_nan boolean?
---@return cuda.Findings
function core.find_differences(expected, actual, rtol, atol, equal_nan) end

---@param array cuda.Array
---@param value integer
---@return cuda.Findings
function core.find_integer(array, value) end

---@param dtype string
---@param shape integer|integer[]
---@param seed integer
---@param low number?
---@param high number?
---@return cuda.Array
function core.random_array(dtype, shape, seed, low, high) end

--- False when work that may write the array is still unfinished at the time-out.
---@param array cuda.Array
---@param timeout_seconds number
---@return boolean
function core.await_writers(array, timeout_seconds) end

---@return boolean? ok
---@return string? problem
function core.die_with_parent() end
