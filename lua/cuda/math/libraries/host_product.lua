--- Matrix products of host arrays, in Lua's own integers and floats.
local core = require "cuda.core"
local geometry = require "cuda.math.geometry"
local promotion = require "cuda.math.promotion"
local scope = require "cuda.arrays.scope"

--- The elements as a flat list, with a matrix for each one of the batch.
---@param array cuda.Array
---@param batch integer[]
---@param dtype cuda.Dtype
---@return number[]
local function values_of(array, batch, dtype)
  local own, shape = array.shape, { table.unpack(batch) }
  table.move(own, math.max(#own - 1, 1), #own, #shape + 1, shape)
  return array:broadcast_to(shape):astype(dtype):reshape(-1):to_table()
end

---@param product cuda.math.Product
---@param a cuda.Array real
---@param b cuda.Array real
---@return cuda.Array # of int64 or float64
local function real_product(product, a, b)
  local wide = promotion.is_whole(product.dtype) and "int64" or "float64"
  local left, right = values_of(a, product.batch, wide), values_of(b, product.batch, wide)
  local rows, depth, columns, sums = product.rows, product.depth, product.columns, {}
  for row = 0, geometry.length_of(product.batch) * rows - 1 do
    local left_start, right_start = row * depth, (row // rows * depth - 1) * columns
    for column = 1, columns do
      local sum = 0
      for k = 1, depth do
        sum = sum + left[left_start + k] * right[right_start + k * columns + column]
      end
      sums[row * columns + column] = sum
    end
  end
  return core.host_array(wide, sums):reshape(product.shape)
end

---@param product cuda.math.Product
---@param result cuda.Array
---@param a cuda.Array
---@param b cuda.Array
local function multiply(product, result, a, b)
  local dtype = product.dtype
  a, b = a:astype(dtype), b:astype(dtype)
  if promotion.to_real(dtype) == dtype then
    result[{}] = real_product(product, a, b):astype(dtype)
    return
  end
  local x, y, u, v = a:real(), a:imag(), b:real(), b:imag()
  result:real()[{}] = real_product(product, x, u) - real_product(product, y, v)
  result:imag()[{}] = real_product(product, x, v) + real_product(product, y, u)
end

---@param product cuda.math.Product
---@return cuda.math.Multiply
return function(product)
  return function(result, a, b)
    scope.run(multiply, product, result, a, b)
  end
end
