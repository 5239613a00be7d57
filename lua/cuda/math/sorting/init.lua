--- sort, argsort and topk: each finds the first elements of every row in sorted order.
local bitonic = require "cuda.math.sorting.bitonic"
local check = require "cuda.support.check"
local geometry = require "cuda.math.geometry"
local host = require "cuda.math.sorting.host"
local operation = require "cuda.math.operation"
local packing = require "cuda.math.packing"
local radix = require "cuda.math.sorting.radix"
local rows = require "cuda.math.sorting.rows"
local selection = require "cuda.math.sorting.select"
local tables = require "cuda.support.tables"
local views = require "cuda.math.manipulation.views"

local sorting = {}

local SORT_OPTIONS =
  { axis = operation.check_axis, descending = check.boolean, out = operation.check_out }
local TOPK_OPTIONS = { axis = operation.check_axis, largest = check.boolean }

--- Checks the array, and the axis or options at `position`. The axis comes back counted from 1.
---@param call cuda.math.Call
---@param position integer
---@param schema table<string, cuda.Check>
---@return table<string, any>
local function check_arguments(call, position, schema)
  local shape = rows.check_ordered(call, call.arguments[1]).shape
  local options = call:axis_or_options(position, schema)
  options.axis = call:axis(options.axis or -1, shape)
  return options
end

--- Sorts whole rows, and copies the start of each.
---@param call cuda.math.Call
---@param work cuda.math.Sorting
---@return cuda.math.Sorter
local function plan_cut_short(call, work)
  local whole = tables.merged(work, { kept = work.length, shape = tables.extend({}, work.shape) })
  whole.shape[#whole.shape] = work.length
  local sort, start = radix.plan(call, whole), views.along(#work.shape, { 1, work.kept })
  local function cut(result)
    local sorted <close> = result
    local view <close> = sorted[start]
    return view:clone()
  end
  return function(source)
    local values, indices = sort(source)
    return cut(values), cut(indices)
  end
end

---@param call cuda.math.Call
---@param work cuda.math.Sorting
---@return cuda.math.Sorter
local function plan_rows(call, work)
  if geometry.length_of(work.shape) == 0 then
    return rows.results_maker(call, work)
  elseif call.kind == "host" then
    return host.plan(call, work)
  elseif selection.serves(work) then
    return selection.plan(call, work)
  elseif work.length <= bitonic.LONGEST_ROW then
    return bitonic.plan(call, work)
  elseif work.kept < work.length then
    return plan_cut_short(call, work)
  end
  return radix.plan(call, work)
end

--- Swaps `axis` with the last one, finds the rows' results, and swaps the axes back.
---@param call cuda.math.Call
---@param axis integer
---@param wanted { kept: integer?, descending: boolean, gives_values: boolean?, gives_indices: boolean? }
---@return fun(array: cuda.Array): cuda.Array?, cuda.Array?
local function plan_along(call, axis, wanted)
  local example <close> = call.arguments[1]:transpose(axis, -1)
  local shape = tables.extend({}, example.shape)
  local length = table.remove(shape)
  local work = tables.merge(
    { dtype = example.dtype, rows = geometry.length_of(shape), length = length, kept = length },
    wanted
  )
  work.shape = tables.extend(shape, { work.kept })
  local pack, sort, is_last =
    packing.packer(call, example), plan_rows(call, work), axis == #work.shape
  local function finish(result, is_wanted)
    if is_wanted and is_last then
      return result
    end
    local sorted <close> = result
    local turned <close> = is_wanted and sorted:transpose(axis, -1) or nil
    return turned and turned:contiguous()
  end
  return function(array)
    local turned <close> = not is_last and array:transpose(axis, -1) or nil
    local source <close> = pack(turned or array)
    local values, indices = sort(source)
    return finish(values, work.gives_values), finish(indices, work.gives_indices)
  end
end

for name, gives_values in pairs { sort = true, argsort = false } do
  sorting[name] = operation.define {
    name = name,
    operands = 1,
    arguments = 2,
    plan = function(call)
      local options = check_arguments(call, 2, SORT_OPTIONS)
      local plan = plan_along(call, options.axis, {
        descending = options.descending or false,
        gives_values = gives_values,
        gives_indices = not gives_values,
      })
      return function(array)
        local values, indices = plan(array)
        return values or indices
      end
    end,
  }
end

sorting.topk = operation.define {
  name = "topk",
  operands = 1,
  arguments = 3,
  plan = function(call, array, k)
    local options = check_arguments(call, 3, TOPK_OPTIONS)
    return plan_along(call, options.axis, {
      kept = check.integer(0, array.shape[options.axis])(k, "topk: k"),
      descending = options.largest ~= false,
      gives_values = true,
      gives_indices = true,
    })
  end,
}

return sorting
