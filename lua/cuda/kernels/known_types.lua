--- The C types that a launch knows by their names, and the dtypes that fit each.
local core = require "cuda.core"

---@class cuda.KnownType
---@field kind string
---@field dtypes string[]
---@field size integer
---@field alignment integer
---@field is_class boolean? a library's class, for which bytes can stand too
---@field complex string? the dtype that holds the same pair

---@type table<string, cuda.KnownType>
local KNOWN = {}

---@param names string comma-separated
---@param kind string
---@param dtypes string[]
---@param size integer
---@param alignment integer?
local function define(names, kind, dtypes, size, alignment)
  for name in names:gmatch "[^,]+" do
    KNOWN[name] = { kind = kind, dtypes = dtypes, size = size, alignment = alignment or size }
  end
end

---@param name string
---@param dtype table
local function define_plain(name, dtype)
  local dtypes, size = { name }, dtype.size
  define(dtype.c_types .. "," .. name, "scalar", dtypes, size)
  define(dtype.c_pairs or "", "vector", dtypes, 2 * size)
  for prefix in (dtype.c_vectors or ""):gmatch "[^,]+" do
    for count = 1, 4 do
      local alignment = count == 3 and size or math.min(16, size * count)
      define(prefix .. count, "vector", dtypes, size * count, alignment)
    end
    if size == 8 then
      define(prefix .. "4_16a", "vector", dtypes, 32, 16)
      define(prefix .. "4_32a", "vector", dtypes, 32, 32)
    end
  end
end

--- 8-bit floats are often kept as unsigned integers of their own size, or as bytes.
---@param name string
---@param dtype table
local function define_float8(name, dtype)
  for suffix, size in pairs { [""] = 1, x2 = 2, x4 = 4 } do
    local class = dtype.c_types:gsub("fp8", "%0" .. suffix)
    local dtypes = { name, "uint8", "int8", "uint" .. 8 * size, "int" .. 8 * size }
    define(class, size == 1 and "scalar" or "vector", dtypes, size)
    KNOWN[class].is_class = true
  end
  KNOWN[name] = KNOWN[dtype.c_types]
end

---@param name string
---@param dtype table
local function define_complex(name, dtype)
  local component = dtype.c_types:match "<(.*)>"
  define(dtype.c_types, "vector", { dtype.component, name, "uint8", "int8" }, dtype.size)
  define(component .. "2", "vector", { dtype.component, name }, dtype.size)
  local class, pair = KNOWN[dtype.c_types], KNOWN[component .. "2"]
  class.is_class, class.complex, pair.complex = true, name, name
  KNOWN[name] = class
end

for name, dtype in pairs(core.dtypes) do
  if dtype.category == "float" and dtype.size == 1 then
    define_float8(name, dtype)
  elseif dtype.category ~= "complex" then
    define_plain(name, dtype)
  end
end
for name, dtype in pairs(core.dtypes) do
  if dtype.category == "complex" then
    define_complex(name, dtype)
  end
end
-- No dtype holds these, so an array holds their components or their bits.
for component, dtype in pairs { __half = "float16", __nv_bfloat16 = "bfloat16" } do
  local class = ("cuda::std::complex<%s>"):format(component)
  define(class, "vector", { dtype, "uint8", "int8", "uint32", "int32" }, 4)
  KNOWN[class].is_class = true
end
KNOWN.cuComplex, KNOWN.cuFloatComplex, KNOWN.cuDoubleComplex =
  KNOWN.float2, KNOWN.float2, KNOWN.double2
define("char", "scalar", { "int8", "uint8" }, 1)
define("dim3", "dim3", { "uint32" }, 12, 4)
define("CUtensorMap,CUtensorMap_st", "tensor_map", {}, 128, 64)
define("lua_cuda::work_queue", "work_queue", {}, 24, 8)
define("cudaTextureObject_t,cudaSurfaceObject_t", "scalar", { "uint64" }, 8)

return KNOWN
