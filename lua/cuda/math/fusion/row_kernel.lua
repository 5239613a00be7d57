--- Plans and compiles a kernel in which a warp, a block or a cluster holds each row in registers.
local core = require "cuda.core"
local divide_by_reciprocals = require "cuda.math.fusion.division"
local geometry = require "cuda.math.geometry"
local kernels = require "cuda.math.kernels"
local layouts = require "cuda.math.layouts"
local row_passes = require "cuda.math.fusion.row_passes"
local row_shape = require "cuda.math.fusion.row_shape"
local row_source = require "cuda.math.fusion.row_source"
local struct = require "cuda.math.reductions.struct"
local tables = require "cuda.support.tables"
local terms = require "cuda.math.fusion.terms"

local WARP, LONGEST_PACK, REGISTER_FILE, MOST_THREADS = 32, 8, 65536, 2048

local LONGEST_SHORT_ROW = 512

--- A cluster's blocks each receive a state from every warp of all.
local MOST_SHARED_BYTES = 40 << 10

--- How packs of `count` elements lie in an array, if they are aligned in the outputs.
---@param expression cuda.fusion.Expression
---@param term cuda.fusion.Term
---@param count integer
---@return "packed"|"shifted"|"stepped"
local function access_of(expression, term, count)
  local extents, strides = expression.extents, assert(term.strides)
  local rank, dense = #extents, geometry.row_major(extents)
  if strides[rank] ~= 1 then
    return "stepped"
  end
  local is_packed = term.operand.misalignment % (count * core.dtypes[term.dtype].size) == 0
  for axis = 1, rank - 1 do
    is_packed = is_packed and (strides[axis] - dense[axis]) % count == 0
  end
  -- With many rows, this input is aligned only if the rows are whole packs. A single row follows the
  -- same rule, so that it needs no kernel of its own.
  if row_passes.is_same_in_all_rows(expression, term) then
    is_packed = is_packed and extents[rank] % count == 0
  end
  return is_packed and "packed" or "shifted"
end

--- The elements in a pack, and whether some at a row's ends must go singly.
---@param expression cuda.fusion.Expression
---@param arrays cuda.fusion.Term[]
---@return integer count
---@return boolean is_ragged
local function choose_packs(expression, arrays)
  local columns, count = expression.extents[#expression.extents], LONGEST_PACK
  for _, term in ipairs(tables.extended(arrays, expression.outputs)) do
    count = term.is_per_element
        and math.min(count, core.WIDEST_ACCESS // core.dtypes[term.dtype].size)
      or count
  end
  while true do
    local is_ragged = columns % count ~= 0
    for _, term in ipairs(arrays) do
      is_ragged = is_ragged
        or term.is_per_element and access_of(expression, term, count) == "shifted"
    end
    if not is_ragged or columns >= 4 * WARP * count then
      return count, is_ragged
    end
    count = count // 2
  end
end

--- The fewest and the most packs in the rows that the kernel is for. Short rows of uneven length, such
--- as sentences, share it with others of about that length, or nearly each length would be compiled.
---@param columns integer
---@param count integer
---@param is_ragged boolean
---@return integer least
---@return integer most
local function range_of_packs(columns, count, is_ragged)
  local packs = columns // count
  if is_ragged then -- each of its two ends goes singly, and has from one pack to just under two
    return packs - 3, packs - 2
  elseif columns % LONGEST_PACK == 0 or columns > LONGEST_SHORT_ROW then
    return packs, packs
  end
  local step = math.max(geometry.power_of_two(packs, LONGEST_SHORT_ROW) // 4, 1)
  local most = geometry.ceil_div(packs, step) * step
  return most - step + 1, most
end

--- A lua::row_layout.
---@param extents integer[]
---@param arrays cuda.fusion.Term[] at least one
---@return cuda.math.Parameter
---@return string bytes
local function pack_layout(extents, arrays)
  local rank, axes = #extents, {}
  for axis = 1, rank - 1 do
    axes[axis] = tables.map(arrays, function(term)
      return term.strides[axis]
    end)
    axes[axis].extent = extents[axis]
  end
  local steps = tables.map(arrays, function(term)
    return term.strides[rank]
  end)
  local bytes, c_type = layouts.pack(geometry.simplify(axes, #arrays), false)
  bytes = bytes .. layouts.pack_indices(false, extents[rank], table.unpack(steps))
  return kernels.bytes("layout", ("lua::row_layout<%s, %d>"):format(c_type, #arrays), #bytes), bytes
end

---@param call cuda.math.Call
---@param expression cuda.fusion.Expression
---@return cuda.fusion.Written
return function(call, expression)
  divide_by_reciprocals(expression)
  local extents, passes, arrays, accesses, state_bytes =
    expression.extents, row_passes.of(expression), {}, {}, 4
  for _, term in ipairs(expression.terms) do
    arrays[#arrays + 1] = term.operand and term or nil
    if term.step and term.step.reducer then
      local divisor = kernels.scalar(term.name .. "_divisor", "float64")
      terms.add_argument(expression, divisor, { constant = term.step.divisor })
      state_bytes = state_bytes + math.max(struct.state_size(term.step.reducer), 8)
    end
  end
  local columns, count, is_ragged = extents[#extents], choose_packs(expression, arrays)
  for place, term in ipairs(arrays) do
    accesses[term] = term.is_per_element
        and ("lua::%s, %d"):format(access_of(expression, term, count), place - 1)
      or tostring(place - 1)
  end
  local written, definitions, body = row_source(expression, passes, accesses)
  local parameter, layout = pack_layout(extents, arrays)
  local least_packs, most_packs = range_of_packs(columns, count, is_ragged)
  local most_cluster = math.min(
    row_shape.largest_cluster(assert(call.device)),
    geometry.power_of_two(math.maxinteger, MOST_SHARED_BYTES // (state_bytes * 16))
  )
  while true do
    local shape = row_shape.choose {
      packs = most_packs,
      count = count,
      words = passes.words,
      bytes = passes.bytes,
      is_ragged = is_ragged,
      most_cluster = most_cluster,
    }
    local lanes, threads = shape.lanes, shape.threads
    local cluster, packs = geometry.ceil_div(lanes, threads), geometry.ceil_div(most_packs, lanes)
    local sizes =
      { threads, lanes, count, packs, least_packs // lanes, #passes - 1, tostring(is_ragged) }
    local kernel = kernels.compile(call, "rows.cuh", definitions, {
      threads = threads,
      least_blocks = math.max(
        math.min(REGISTER_FILE // shape.registers, MOST_THREADS) // threads,
        1
      ),
      parameters = tables.extend({ parameter }, expression.parameters),
      can_fail = written.can_fail,
      body = ("%s\n  const lua::row<%s, decltype(layout)> row(layout);\n%s"):format(
        written:opening(),
        table.concat(sizes, ", "),
        body
      ),
    })
    local rows = geometry.length_of(extents) // columns
    local config = kernels.config(call, {
      grid = geometry.ceil_div(rows * lanes, threads * cluster),
      cluster = cluster > 1 and cluster or nil,
      block = threads,
    })
    if cluster == 1 or cluster <= kernel:max_cluster_size(config) then
      local account = {
        form = lanes <= WARP and "warp" or cluster == 1 and "block" or "cluster",
        shape = extents,
        threads = math.min(lanes, threads),
        cluster = cluster,
        values = packs * count,
        exchanges = #passes - 1,
      }
      return { kernel = kernel, config = config, layout = layout, account = account }
    end
    most_cluster = cluster // 2 -- the card cannot run so large a cluster of this kernel
  end
end
