--- a:matmul(b): NumPy's rules for shapes, the bias, and the choice between the host and the GPU.
local check = require "cuda.support.check"
local elementwise = require "cuda.math.elementwise"
local format = require "cuda.support.format"
local geometry = require "cuda.math.geometry"
local operation = require "cuda.math.operation"
local packing = require "cuda.math.packing"
local plan_result = require "cuda.math.libraries.result"
local promotion = require "cuda.math.promotion"
local scope = require "cuda.arrays.scope"
local tables = require "cuda.support.tables"

--- A vector counts as a matrix of one row on the left, and of one column on the right.
---@class cuda.math.Product
---@field dtype cuda.Dtype
---@field shape integer[] of the result
---@field batch integer[] its leading axes
---@field rows integer
---@field depth integer the extent that is summed over
---@field columns integer
---@field allows_tf32 boolean?

---@alias cuda.math.Multiply fun(result: cuda.Array, a: cuda.Array, b: cuda.Array, options: table?)

local OPTIONS = { bias = check.object "Array", tf32 = check.boolean, out = operation.check_out }

--- cuBLAS counts rows, columns and matrices in an int, and may count a little past the last.
local LONGEST_AXIS = 1 << 30

local add = elementwise.methods.add

---@param call cuda.math.Call
---@param a cuda.Array
---@param b cuda.Array
---@return cuda.math.Product
local function describe(call, a, b)
  local left, right = a.shape, b.shape
  if #left == 0 or #right == 0 then
    call:refuse("shapes %s and %s: each needs an axis; to scale an array, write a * b", left, right)
  end
  local depth, other_depth = left[#left], right[math.max(#right - 1, 1)]
  if depth ~= other_depth then
    call:refuse(
      "shapes %s and %s do not fit: the first has %s, and the second %s",
      left,
      right,
      format.count(depth, "column"),
      format.count(other_depth, "row")
    )
  end
  local batch = geometry.broadcast(call, {
    { table.unpack(left, 1, #left - 2) },
    { table.unpack(right, 1, #right - 2) },
  })
  local rows, columns = left[#left - 1], #right > 1 and right[#right] or nil
  local shape = tables.extend({}, batch)
  shape[#shape + 1] = rows
  shape[#shape + 1] = columns
  return {
    dtype = promotion.of_pair(
      promotion.check_computable(call, a.dtype),
      promotion.check_computable(call, b.dtype)
    ),
    shape = shape,
    batch = batch,
    rows = rows or 1,
    depth = depth,
    columns = columns or 1,
  }
end

---@param call cuda.math.Call
---@param product cuda.math.Product
---@param bias cuda.Array
local function check_bias(call, product, bias)
  call:place(bias)
  if #bias.shape > #product.shape or not geometry.broadcasts_to(bias.shape, product.shape) then
    local shape = format.list(product.shape)
    call:refuse("the bias has shape %s, which does not broadcast to %s", bias.shape, shape)
  end
  local dtype = promotion.check_computable(call, bias.dtype)
  if promotion.breadth(dtype) > promotion.breadth(product.dtype) then
    call:refuse("a bias of %s cannot be added to a product of %s", dtype, product.dtype)
  end
end

--- The first or second half along an axis, which counts from the end. An array that is broadcast
--- along that axis stays whole.
---@param array cuda.Array
---@param axis integer
---@param half integer
---@return cuda.Array
local function half_of(array, axis, half)
  local shape, selection = array.shape, {}
  for i, extent in ipairs(shape) do
    local middle = extent < 128 and extent // 2 or extent // 128 * 64 -- keeps long halves aligned
    local halves = { { 1, middle }, { middle + 1, extent } }
    selection[i] = i == #shape + 1 + axis and extent > 1 and halves[half] or {}
  end
  return array[selection]
end

--- Takes two products of half the size, if an axis is too long for one.
---@param call cuda.math.Call
---@param product cuda.math.Product
---@return cuda.math.Multiply?
local function plan_halves(call, product)
  local shape = tables.extended(product.batch, { product.rows, product.columns })
  local axis
  for i, extent in ipairs(shape) do
    local count = i <= #product.batch and geometry.length_of(product.batch) or extent
    if not axis and count > LONGEST_AXIS and extent > 1 then
      axis = i - #shape - 1
    end
  end
  if not axis and product.depth <= LONGEST_AXIS then
    return nil
  end
  local matmul, tf32 = call.again, product.allows_tf32
  local function multiply(result, a, b)
    result = result:reshape(shape)
    a = #a.shape > 1 and a or a:broadcast_to { 1, #a }
    b = #b.shape > 1 and b or b:broadcast_to({ 1, #b }):transpose()
    for half = 1, 2 do
      if axis then
        local left = axis == -1 and a or half_of(a, axis, half)
        local right = axis == -2 and b or half_of(b, axis, half)
        matmul(left, right, { tf32 = tf32, out = half_of(result, axis, half) })
      else
        local options = { tf32 = tf32, out = result, bias = half == 2 and result or nil }
        matmul(half_of(a, -1, half), half_of(b, -2, half), options)
      end
    end
  end
  return function(result, a, b)
    scope.run(multiply, result, a, b)
  end
end

---@param call cuda.math.Call
---@param product cuda.math.Product
---@param a cuda.Array
---@param b cuda.Array
---@param bias cuda.Array?
---@return cuda.math.Multiply
---@return boolean? adds_bias
local function plan_product(call, product, a, b, bias)
  if product.depth == 0 or geometry.length_of(product.shape) == 0 then
    local zero = product.dtype ~= "bool" and 0
    return function(result)
      result[{}] = zero
    end
  elseif call.kind == "host" then
    return require "cuda.math.libraries.host_product"(product)
  end
  local in_halves = plan_halves(call, product)
  if in_halves then
    return in_halves
  end
  return require "cuda.math.libraries.device_product"(call, product, a, b, bias)
end

---@param call cuda.math.Call
---@param a cuda.Array
---@param b cuda.Array
---@return cuda.math.Plan
local function plan(call, a, b)
  local product = describe(call, call:array(a), call:array(b, "b"))
  local options, dtype = call:options(3, OPTIONS), product.dtype
  product.allows_tf32 = options.tf32 and promotion.to_real(dtype) == "float32"
  if options.bias then
    check_bias(call, product, options.bias)
  end
  local multiply, adds_bias = plan_product(call, product, a, b, options.bias)
  if adds_bias or not options.bias then
    return plan_result(call, dtype, product.shape, multiply)
  end
  local convert = options.bias.dtype ~= dtype and packing.copier(call, dtype, options.bias.shape)
  return plan_result(call, dtype, product.shape, function(result, left, right, given)
    multiply(result, left, right)
    local converted <close> = convert and convert(given.bias) or nil
    add(result, converted or given.bias, { out = result })
  end)
end

return { matmul = operation.define { name = "matmul", operands = 2, arguments = 3, plan = plan } }
