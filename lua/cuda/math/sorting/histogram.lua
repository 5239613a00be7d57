--- histogram: how many elements lie between each edge and the next.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local geometry = require "cuda.math.geometry"
local host = require "cuda.math.sorting.host"
local kernels = require "cuda.math.kernels"
local operation = require "cuda.math.operation"
local packing = require "cuda.math.packing"
local promotion = require "cuda.math.promotion"
local rows = require "cuda.math.sorting.rows"

local THREADS, MOST_BINS, MOST_STAGED_BINS = 512, 1 << 30, 12288

--- With these options a reduction gives an array. A Lua number would mean waiting for the GPU.
local AS_ARRAY = { keepdims = true }

---@param low number
---@param high number
---@return boolean
local function is_finite_range(low, high)
  return high - low < math.huge
end

---@type cuda.Check
local function check_range(value, what)
  local range = check.list(function(bound, name)
    return type(bound) == "number" and bound + 0.0 or errors.expected(name, "a number", bound)
  end)(value, what)
  if #range ~= 2 or range[1] > range[2] or not is_finite_range(range[1], range[2]) then
    errors.raise(
      "%s: expected { low, high }, finite and in that order, got %s",
      what,
      format.list(value)
    )
  end
  return range
end

local OPTIONS = { range = check_range }

--- Sets evenly spaced edges. The bounds are numbers, or arrays of one element.
---@alias cuda.math.Spacer fun(edges: cuda.Array, low: any, high: any)

--- Adds contiguous elements to the counts.
---@alias cuda.math.Counter fun(source: cuda.Array, edges: cuda.Array, counts: cuda.Array)

---@param bound number|cuda.Array
---@return number
local function number_of(bound)
  if type(bound) == "number" then
    return bound
  end
  local converted <close> = bound:astype "float64"
  return converted[1]
end

---@type cuda.math.Spacer
local function space_on_host(edges, low, high)
  low, high = number_of(low), number_of(high)
  if not is_finite_range(low, high) then
    errors.raise_as(
      "kernel",
      "histogram: the elements' range, %s to %s, is not finite: give a range",
      low,
      high
    )
  elseif low == high then
    low, high = low - 0.5, high + 0.5
  end
  local bins = #edges - 1
  for at = 0, bins do
    edges[at + 1] = at == bins and high or at * ((high - low) / bins) + low
  end
end

---@param call cuda.math.Call
---@param edge_dtype cuda.Dtype
---@param bins integer
---@param bound_dtype cuda.Dtype? if the bounds are arrays
---@return cuda.math.Spacer
local function plan_spacing(call, edge_dtype, bins, bound_dtype)
  local parameters = { kernels.array("edges", edge_dtype, true), kernels.scalar("bins", "int32") }
  for i, name in ipairs { "low", "high" } do
    parameters[2 + i] = bound_dtype and kernels.array(name, bound_dtype)
      or kernels.scalar(name, "float64")
  end
  local bounds = bound_dtype and "lua::as<double>(*low), lua::as<double>(*high)" or "low, high"
  local kernel = kernels.compile(call, "search.cuh", "", {
    step = "edges",
    threads = THREADS,
    parameters = parameters,
    can_fail = true,
    body = ("lua::space_edges(edges, bins, %s, reporter);"):format(bounds),
  })
  local config =
    kernels.config(call, { grid = geometry.ceil_div(bins + 1, THREADS), block = THREADS })
  return function(edges, low, high)
    kernel(config, edges, bins, low, high)
  end
end

--- Gives the edges for some contiguous elements.
---@param call cuda.math.Call
---@param dtype cuda.Dtype
---@param bins integer
---@param range number[]? without it, that of the elements
---@return fun(source: cuda.Array): cuda.Array
local function plan_even_edges(call, dtype, bins, range)
  local make = call:maker(dtype, { bins + 1 })
  local space = call.kind == "host" and space_on_host
    or plan_spacing(call, dtype, bins, not range and call.arguments[1].dtype or nil)
  return function(source)
    local edges = make()
    if range then
      space(edges, range[1], range[2])
    else
      local low <close> = source:min(AS_ARRAY)
      local high <close> = source:max(AS_ARRAY)
      space(edges, low, high)
    end
    return edges
  end
end

---@param common cuda.Dtype
---@return cuda.math.Counter
local function plan_counting_on_host(common)
  return function(source, edges, counts)
    local element, edge, bins = host.reader(source, common), host.reader(edges, common), #counts
    for bin = 1, bins do
      local ascends = edge(bin) <= edge(bin + 1) -- false if either is NaN
      if not ascends then
        errors.raise_as(
          "kernel",
          "histogram: the edges must ascend, and edges %d and %d do not",
          bin,
          bin + 1
        )
      end
    end
    local low, high = edge(1), edge(bins + 1)
    for i = 1, #source do
      local x = element(i)
      if x >= low and x <= high then
        local bin = host.count_before(edge, bins, x, true)
        counts[bin] = counts[bin] + 1
      end
    end
  end
end

---@param call cuda.math.Call
---@param edge_dtype cuda.Dtype
---@param bins integer
---@return cuda.math.Counter
local function plan_counting(call, edge_dtype, bins)
  local dtype, length = call.arguments[1].dtype, #call.arguments[1]
  local common = promotion.of_search(dtype, edge_dtype)
  if call.kind == "host" then
    return plan_counting_on_host(common)
  end
  local kernel = kernels.compile(call, "search.cuh", "", {
    threads = THREADS,
    parameters = kernels.with_scalars({
      kernels.array("source", dtype),
      kernels.array("edges", edge_dtype),
      kernels.array("counts", "int64", true),
    }, "int64 length, int32 share, int32 bins, bool is_staged"),
    can_fail = true,
    body = ([[lua::count_in_bins<%d, %s>(source, edges, counts, length, share, bins,
      lua::widen(is_staged), reporter);]]):format(
      THREADS,
      kernels.type_of(common == "bool" and "int32" or common)
    ),
  })
  local covered = math.max(length, 1) -- even with no elements, a block checks the edges
  local share, is_staged = rows.share(call, covered), bins <= MOST_STAGED_BINS
  local config = kernels.config(call, {
    grid = geometry.ceil_div(covered, share),
    block = THREADS,
    shmem_size = is_staged and 4 * bins or 0,
  })
  return function(source, edges, counts)
    kernel(config, source, edges, counts, length, share, bins, is_staged)
  end
end

---@param call cuda.math.Call
---@param example cuda.Array
---@param range number[]?
---@return fun(source: cuda.Array, given: cuda.Array): cuda.Array
local function plan_given_edges(call, example, range)
  if #rows.check_ordered(call, example).shape ~= 1 or #example < 2 or #example > MOST_BINS + 1 then
    call:refuse(
      "expected a list of 2 to %d edges, got shape %s",
      MOST_BINS + 1,
      format.list(example.shape)
    )
  elseif range then
    call:refuse "a range goes with a count of bins, and not with edges"
  end
  local copy = packing.copier(call, example.dtype, example.shape)
  return function(_, given)
    return copy(given)
  end
end

local histogram = operation.define {
  name = "histogram",
  operands = 1,
  arguments = 3,
  plan = function(call, example, bins)
    local dtype, range = rows.check_ordered(call, example).dtype, call:options(3, OPTIONS).range
    local find_edges
    if operation.is_array(bins) then
      find_edges, dtype, bins = plan_given_edges(call, bins, range), bins.dtype, #bins - 1
    elseif type(bins) == "number" then
      bins = check.integer(1, MOST_BINS)(bins, "histogram: bins")
      dtype = promotion.is_whole(dtype) and "float64" or promotion.widened(dtype)
      find_edges =
        plan_even_edges(call, dtype, bins, range or #example == 0 and { 0.0, 1.0 } or nil)
    else
      call:refuse("bins: expected a count or an array of edges, got %s", core.describe(bins))
    end
    local pack, count = packing.packer(call, example), plan_counting(call, dtype, bins)
    local zeros = call.kind == "host" and core.host_array or core.device_array
    return function(array, given)
      local source <close> = pack(array)
      local counts, edges = zeros("int64", bins), find_edges(source, given)
      count(source, edges, counts)
      return counts, edges
    end
  end,
}

return { histogram = histogram }
