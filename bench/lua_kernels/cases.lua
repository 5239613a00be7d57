--- The data and the launch of each of the six kernels.
local cuda = require "cuda"

---@class bench.Case
---@field name string
---@field title string
---@field config table
---@field make fun(): any[], integer[] the arguments, and the sizes that C++ takes after them
---@field result integer which argument it writes
---@field may_differ number? the share of results that rounding can change

--- An array of scattered whole numbers below `top`, the same at every call.
---@param top integer
---@param dtype cuda.Dtype
---@param ... integer
---@return cuda.Array
local function scattered(top, dtype, ...)
  local values <close> = cuda.Random(top):integers(0, top - 1, { shape = { ... }, dtype = "int32" })
  return values:astype(dtype)
end

---@type bench.Case[]
return {
  {
    name = "saxpy",
    title = "saxpy, 2^26",
    config = { grid = (1 << 26) // 256, block = 256 },
    result = 3,
    make = function()
      return { 2.0, scattered(8, "float32", 1 << 26), cuda.device_array("float32", 1 << 26) }, {
        1 << 26,
      }
    end,
  },
  {
    name = "stencil",
    title = "stencil, 8192²",
    config = { grid = { 8192 // 32, 8192 // 8 }, block = { 32, 8 } },
    result = 2,
    make = function()
      return { scattered(8, "float32", 8192, 8192), cuda.device_array("float32", 8192, 8192) }, {
        8192,
        8192,
      }
    end,
  },
  {
    name = "matmul",
    title = "tiled matmul, 2048³",
    config = { grid = { 2048 // 16, 2048 // 16 }, block = { 16, 16 } },
    result = 3,
    make = function()
      local a, b = scattered(8, "float32", 2048, 2048), scattered(7, "float32", 2048, 2048)
      return { a, b, cuda.device_array("float32", 2048, 2048) }, { 2048, 2048, 2048 }
    end,
  },
  {
    name = "mandelbrot",
    title = "Mandelbrot, 4096², 256 steps",
    config = { grid = { 4096 // 32, 4096 // 8 }, block = { 32, 8 } },
    result = 1,
    may_differ = 0.005,
    make = function()
      return { cuda.device_array("int32", 4096, 4096), 256 }, { 4096, 4096 }
    end,
  },
  {
    name = "histogram",
    title = "histogram, 2^28 bytes",
    config = { grid = 1056, block = 256 },
    result = 2,
    make = function()
      return { scattered(256, "uint8", 1 << 28), cuda.device_array("int32", 256) }, { 1 << 28 }
    end,
  },
  {
    name = "softmax",
    title = "cluster softmax, 1024 × 65536",
    config = { grid = 1024, cluster = 8, block = 256 },
    result = 2,
    make = function()
      return { scattered(16, "float32", 1024, 65536), cuda.device_array("float32", 1024, 65536) }, {
        65536,
      }
    end,
  },
}
