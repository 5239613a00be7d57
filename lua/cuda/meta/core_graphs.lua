---@meta
-- The part of cuda.core that serves graphs.

---@class cuda.core
local core = {}

--- Captures a loop, or a branch with one or two bodies. An error in here spoils the capture.
---@param what string
---@param repeats boolean
---@param test fun(handle: integer, else_handle: integer?) launches the kernel that sets the handles
---@param body function
---@param otherwise function?
function core.capture_conditional(what, repeats, test, body, otherwise) end

--- Raises outside a capture.
---@param what string
---@return integer operations
---@return string claims as in lua_cuda/internal/condition.h
function core.captured_so_far(what) end

--- Tells one capture from another; 0 outside any.
---@return integer
function core.capture_number() end

--- Raises during a graph capture.
---@param name string of the operation
---@param action string completes "cannot ... during a graph capture"
function core.refuse_capture(name, action) end

---@param graph cuda.Graph
---@param path string
---@param verbose boolean?
function core.write_dot(graph, path, verbose) end
