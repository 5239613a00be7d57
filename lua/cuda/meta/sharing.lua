---@meta

---@class (partial) cuda
local cuda = {}

---@class (partial) cuda.Array
local Array = {}

---@class (partial) cuda.Event
local Event = {}

---@class (partial) cuda.Device
local Device = {}

--# Sharing between processes and devices

--- What a token allows.
---@class cuda.ShareOptions
---@field read_only? boolean # Makes the opened array read-only. It guards against mistakes only.

--- Waits for all work on a device array or view, and gives a token for `cuda.open_array` in another
--- process. The token is good until the array and its views are closed or collected.
---@param options? cuda.ShareOptions
---@return string token # One line of printable text.
function Array:share(options) end

--- An array over the memory that a token names, with no copy. The owner keeps that memory until this
--- array is closed, so the owner's process must not end before then.
---@param token string # From `Array:share`. Space around it is ignored.
---@return cuda.Array
function cuda.open_array(token) end

--- A token for `cuda.open_event` in another process. The event must be made with `shared = true`.
---@return string token # One line of printable text.
function Event:share() end

--- The event that a token names. Either process can record it, and a wait is for the latest record.
---@param token string # From `Event:share`. Space around it is ignored.
---@return cuda.Event
function cuda.open_event(token) end

--- Whether the hardware lets this device's kernels use the other's memory. True of the device itself.
---@param other cuda.Device
---@return boolean
function Device:can_access(other) end

--- Lets launches on this device take the other's arrays from now on, but not the other way round.
---@param other cuda.Device
function Device:enable_access(other) end
