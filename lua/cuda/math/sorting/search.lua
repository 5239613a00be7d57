--- searchsorted: where values would go in a sorted list.
local check = require "cuda.support.check"
local core = require "cuda.core"
local format = require "cuda.support.format"
local geometry = require "cuda.math.geometry"
local host = require "cuda.math.sorting.host"
local host_math = require "cuda.math.host"
local kernels = require "cuda.math.kernels"
local operation = require "cuda.math.operation"
local packing = require "cuda.math.packing"
local promotion = require "cuda.math.promotion"
local rows = require "cuda.math.sorting.rows"

local search = {}

local THREADS = 256

local OPTIONS = { side = check.name { left = true, right = true }, out = operation.check_out }

---@class cuda.math.Search
---@field sought cuda.Dtype
---@field common cuda.Dtype
---@field shape integer[]
---@field counts_equal boolean

--- The dtype that holds a Lua value exactly. In a uint64 array, a negative integer stands for 2^63
--- or more, as it does when an element is read.
---@param call cuda.math.Call
---@param value any
---@param sorted cuda.Array
---@return cuda.Dtype
local function dtype_of_value(call, value, sorted)
  if math.type(value) == "integer" then
    return sorted.dtype == "uint64" and "uint64" or "int64"
  elseif type(value) ~= "number" and type(value) ~= "boolean" then
    call:refuse(
      "expected an array, a number or a boolean to look for, got %s",
      core.describe(value)
    )
  end
  return type(value) == "number" and "float64" or "bool"
end

---@param call cuda.math.Call
---@param work cuda.math.Search
---@return cuda.math.Plan
local function plan_on_host(call, work)
  local make = call:maker("int64", work.shape)
  return function(sorted, sought)
    local held <close> = not operation.is_array(sought)
        and host_math.scalar("searchsorted", sought, work.sought)
      or nil
    local read, read_sought =
      host.reader(sorted, work.common), host.reader(held or sought, work.common)
    local positions = make()
    for i = 1, #positions do
      positions[i] = host.count_before(read, #sorted, read_sought(i), work.counts_equal) + 1
    end
    return positions
  end
end

local SEARCH = [[
  const long long at = blockIdx.x * %dll + threadIdx.x;
  if (at < count)
    positions[at] =
        1 + lua::count_before(sorted, length, stride, lua::as<%s>(%s), lua::widen(counts_equal));]]

---@param call cuda.math.Call
---@param work cuda.math.Search
---@return cuda.math.Plan
local function plan_on_device(call, work)
  local list, example = call.arguments[1], call.arguments[2]
  local make, count = call:maker("int64", work.shape), geometry.length_of(work.shape)
  if count == 0 then
    return make
  end
  local pack = operation.is_array(example) and packing.packer(call, example)
  local kernel = kernels.compile(call, "search.cuh", "", {
    threads = THREADS,
    parameters = kernels.with_scalars({
      kernels.array("sorted", list.dtype),
      (pack and kernels.array or kernels.scalar)("sought", work.sought),
      kernels.array("positions", "int64", true),
    }, "int64 length, int64 stride, int64 count, bool counts_equal"),
    body = SEARCH:format(THREADS, kernels.type_of(work.common), pack and "sought[at]" or "sought"),
  })
  local config = kernels.config(call, { grid = geometry.ceil_div(count, THREADS), block = THREADS })
  local length, stride = #list, list.strides[1]
  return function(sorted, sought)
    local packed <close>, positions = pack and pack(sought), make()
    kernel(config, sorted, packed or sought, positions, length, stride, count, work.counts_equal)
    return positions
  end
end

search.searchsorted = operation.define {
  name = "searchsorted",
  operands = 2,
  arguments = 3,
  plan = function(call, sorted, sought)
    if #rows.check_ordered(call, sorted).shape ~= 1 then
      call:refuse(
        "the sorted array must have one axis, and has shape %s",
        format.list(sorted.shape)
      )
    end
    local options, is_array = call:options(3, OPTIONS), operation.is_array(sought)
    local dtype = is_array and rows.check_ordered(call, sought).dtype
      or dtype_of_value(call, sought, sorted)
    local plan = (call.kind == "host" and plan_on_host or plan_on_device)(call, {
      sought = dtype,
      common = promotion.of_search(sorted.dtype, dtype),
      shape = is_array and sought.shape or {},
      counts_equal = options.side == "right",
    })
    return (is_array or options.out) and plan or call:as_number(plan, "an array of values")
  end,
}

return search
