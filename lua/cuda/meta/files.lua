---@meta

---@class (partial) cuda
local cuda = {}

---@class (partial) cuda.Array
local Array = {}

--# Files

--- What to load from a file of several arrays, and where to.
---@class cuda.LoadOptions
---@field kind? cuda.MemoryKind # Where the arrays go. Default `"host"`.
---@field names? string[] # The arrays to load. Default: all.

--- Reads a file in NumPy's format into an array.
---@param path string
---@param options? { kind?: cuda.MemoryKind } # Where the array goes. Default `"host"`.
---@return cuda.Array
function cuda.load_npy(path, options) end

--- Writes the array or view to a file in NumPy's format, which has no `bfloat16` or 8-bit floats.
--- A failed save leaves the old file whole, and a read-only file is refused.
---@param path string
function Array:save_npy(path) end

--- Reads NumPy's `.npz` archive, compressed or not, into a table of arrays.
---@param path string
---@param options? cuda.LoadOptions
---@return table<string,cuda.Array> arrays # By name.
function cuda.load_npz(path, options) end

--- Writes arrays of any kind and layout to an `.npz` archive, which has no `bfloat16` or 8-bit
--- floats. A failed save leaves the old file whole.
---@param path string
---@param arrays table<string, cuda.Array> # By name.
---@param options? { compressed?: boolean } # Whether to deflate the arrays. Default false.
function cuda.save_npz(path, arrays, options) end

--- Reads a safetensors file into a table of arrays. Needs lua-cjson.
---@param path string
---@param options? cuda.LoadOptions
---@return table<string,cuda.Array> arrays # By name.
---@return table<string,string> metadata # Empty if the file has none.
function cuda.load_safetensors(path, options) end

--- Writes arrays of any kind and layout to a safetensors file, which has no `complex128`. A failed
--- save leaves the old file whole. Needs lua-cjson.
---@param path string
---@param arrays table<string, cuda.Array> # By name.
---@param options? { metadata?: table<string, string> } # Text to store with the arrays.
function cuda.save_safetensors(path, arrays, options) end
