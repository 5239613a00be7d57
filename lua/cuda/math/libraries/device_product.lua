--- Matrix products on the GPU. cuBLASLt and our kernel for integers both take one run of evenly
--- spaced matrices, whose rows or columns are contiguous. Any other operand is copied first.
local core = require "cuda.core"
local geometry = require "cuda.math.geometry"
local kernels = require "cuda.math.kernels"
local layouts = require "cuda.math.layouts"
local loader = require "cuda.libraries"
local packing = require "cuda.math.packing"
local promotion = require "cuda.math.promotion"
local tables = require "cuda.support.tables"

--- Strides count elements.
---@class cuda.math.Matrices
---@field is_transposed boolean? the columns are contiguous, and not the rows
---@field pitch integer from one row to the next, or one column if transposed
---@field batch_stride integer
---@field alignment integer in bytes, of every matrix

---@class cuda.math.Matmul: cuda.math.Product
---@field batch integer
---@field left cuda.math.Matrices
---@field right cuda.math.Matrices
---@field result cuda.math.Matrices
---@field has_bias boolean?

--- As in matmul.cuh.
local TILE, THREADS = 64, 256

local MOST_BLOCKS, MOST_ROWS, LARGEST_PITCH, FULL_ALIGNMENT = 1 << 20, 1 << 30, (1 << 31) - 1, 16

--- Describes a layout as a run of matrices, or gives nil if it must be copied first.
---@param product cuda.math.Product
---@param shape integer[] with at least two axes
---@param strides integer[]
---@param misalignment integer
---@return cuda.math.Matrices?
local function as_matrices(product, shape, strides, misalignment)
  local rank = #shape
  local own_batch = { shape = { table.unpack(shape, 1, rank - 2) }, strides = strides }
  local batch = geometry.simplify(geometry.axes(product.batch, { own_batch }), 1)
  local batch_stride = batch[1].extent > 1 and batch[1][1] or 0
  if #batch > 1 or batch_stride < 0 then
    return nil
  end
  local offsets = misalignment | batch_stride * core.dtypes[product.dtype].size | FULL_ALIGNMENT
  for inner = rank, rank - 1, -1 do
    local outer = 2 * rank - 1 - inner
    local pitch = shape[outer] > 1 and strides[outer] or shape[inner]
    local is_contiguous = shape[inner] == 1 or strides[inner] == 1
    if is_contiguous and pitch >= shape[inner] and pitch <= LARGEST_PITCH then
      return {
        is_transposed = inner < rank,
        pitch = pitch,
        batch_stride = batch_stride,
        alignment = offsets & -offsets,
      }
    end
  end
end

--- The same for a new array.
---@param product cuda.math.Product
---@param shape integer[]
---@return cuda.math.Matrices?
local function as_new_matrices(product, shape)
  return as_matrices(product, shape, geometry.row_major(shape), 0)
end

---@param product cuda.math.Product
---@param rows integer
---@param columns integer
---@return integer[]
local function whole_batch(product, rows, columns)
  return tables.extended(product.batch, { rows, columns })
end

---@param call cuda.math.Call
---@param product cuda.math.Product
---@param array cuda.Array
---@param rows integer
---@param columns integer
---@return cuda.math.Matrices
---@return (fun(array: cuda.Array): cuda.Array)? copy if the array must be copied first
local function plan_operand(call, product, array, rows, columns)
  local shape, strides = array.shape, array.strides
  if #shape == 1 then
    shape, strides = { rows, columns }, { strides[1], strides[1] }
  end
  local matrices = array.dtype == product.dtype
    and as_matrices(product, shape, strides, core.misalignment(array))
  if matrices then
    return matrices
  end
  matrices = as_new_matrices(product, shape)
  if matrices then
    return matrices, packing.copier(call, product.dtype, array.shape)
  end
  shape = whole_batch(product, rows, columns) -- broadcast along only some batch axes
  return assert(as_new_matrices(product, shape)), packing.copier(call, product.dtype, shape)
end

--- If the right operand is one matrix for the whole batch, and the left one's rows are evenly spaced
--- throughout, this makes the batch a single product of a tall matrix.
---@param matmul cuda.math.Matmul
local function fold_batch(matmul)
  local left, rows = matmul.left, matmul.batch * matmul.rows
  local pitch = matmul.rows == 1 and left.batch_stride or left.pitch
  local is_even = not left.is_transposed and left.batch_stride == matmul.rows * pitch
  local fits = rows <= MOST_ROWS and pitch >= matmul.depth and pitch <= LARGEST_PITCH
  if matmul.right.batch_stride == 0 and is_even and fits then
    matmul.batch, matmul.rows, left.pitch = 1, rows, pitch
    left.batch_stride, matmul.result.batch_stride = 0, 0
    matmul.result.alignment = FULL_ALIGNMENT
  end
end

---@param matrices cuda.math.Matrices
---@return string # a lua::matrices
local function pack_strides(matrices)
  local row, column = matrices.pitch, 1
  if matrices.is_transposed then
    row, column = column, row
  end
  return layouts.pack_indices(false, matrices.batch_stride, row, column)
end

---@param call cuda.math.Call
---@param matmul cuda.math.Matmul
---@return fun(result: cuda.Array, a: cuda.Array, b: cuda.Array)
local function plan_integers(call, matmul)
  local batch, rows, columns, dtype = matmul.batch, matmul.rows, matmul.columns, matmul.dtype
  local layout = layouts.pack_indices(false, batch, rows, matmul.depth, columns)
    .. pack_strides(matmul.left)
    .. pack_strides(matmul.right)
  local kernel = kernels.compile(call, "matmul.cuh", "", {
    threads = THREADS,
    parameters = {
      kernels.bytes("layout", "lua::product", #layout),
      kernels.array("result", dtype, true),
      kernels.array("left", dtype),
      kernels.array("right", dtype),
    },
    body = "lua::multiply_matrices(layout, result, left, right);",
  })
  local tiles = batch * geometry.ceil_div(rows, TILE) * geometry.ceil_div(columns, TILE)
  local config = kernels.config(call, { grid = math.min(tiles, MOST_BLOCKS), block = THREADS })
  return function(result, a, b)
    kernel(config, layout, result, a, b)
  end
end

--- Whether the bias is one row, which cuBLASLt can add as it writes the product.
---@param product cuda.math.Product
---@param bias cuda.Array
---@return boolean
local function is_row_bias(product, bias)
  local shape, dtype = bias.shape, product.dtype
  return core.dtypes[dtype].category == "float"
    and product.columns > 1
    and #bias == product.columns
    and shape[#shape] == product.columns
end

---@param call cuda.math.Call
---@param product cuda.math.Product
---@param a cuda.Array
---@param b cuda.Array
---@param bias cuda.Array?
---@return cuda.math.Multiply
---@return boolean? adds_bias
return function(call, product, a, b, bias)
  local left, copy_left = plan_operand(call, product, a, product.rows, product.depth)
  local right, copy_right = plan_operand(call, product, b, product.depth, product.columns)
  local matmul = tables.merged(product, {
    batch = geometry.length_of(product.batch),
    left = left,
    right = right,
    result = as_new_matrices(product, whole_batch(product, product.rows, product.columns)),
  }) --[[@as cuda.math.Matmul]]
  fold_batch(matmul)
  local copy_bias, run
  if bias and is_row_bias(product, bias) then
    matmul.has_bias = true
    if not packing.is_like_new(bias, product.dtype) then
      copy_bias = packing.copier(call, product.dtype, bias.shape)
    end
  end
  if promotion.is_whole(product.dtype) then
    run = plan_integers(call, matmul)
  else
    loader.require(call, "blas")
    run = core.matmul_plan(call.name, matmul, call.device.ordinal)
  end
  return function(result, given_a, given_b, options)
    local given_bias = options and options.bias
    local a_copy <close> = copy_left and copy_left(given_a)
    local b_copy <close> = copy_right and copy_right(given_b)
    local bias_copy <close> = copy_bias and copy_bias(given_bias)
    run(result, a_copy or given_a, b_copy or given_b, bias_copy or given_bias)
  end,
    matmul.has_bias
end
