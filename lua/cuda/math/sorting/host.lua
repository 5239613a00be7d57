--- Sorting and searching in host arrays.
local core = require "cuda.core"
local promotion = require "cuda.math.promotion"
local rows = require "cuda.math.sorting.rows"

local host = {}

--- Gives the element at a flat index as a number that `precedes` can compare.
---@alias cuda.math.Reader fun(index: integer): number

--- NaN comes after every number.
---@param a number
---@param b number
---@return boolean
local function precedes(a, b)
  return a < b or b ~= b and a == a
end

--- A uint64 of 2^63 or more is negative in Lua, so it is halved, converted and doubled. The bit that
--- is shifted out is kept in the lowest place, so that the half rounds as the whole would.
---@param bits integer
---@return number
local function float_of_unsigned(bits)
  return bits >= 0 and bits + 0.0 or (bits >> 1 | bits & 1) * 2.0
end

---@param array cuda.Array
---@param common cuda.Dtype in which the elements are compared
---@return cuda.math.Reader
function host.reader(array, common)
  local dtype, is_whole = array.dtype, promotion.is_whole(common)
  -- With the sign bit flipped, unsigned integers compare correctly as signed ones.
  local flipped = common == "uint64" and math.mininteger or 0
  return function(index)
    local element = array[index]
    if dtype == "bool" then
      element = element and 1 or 0
    end
    if is_whole then
      return element ~ flipped
    end
    return dtype == "uint64" and float_of_unsigned(element) or element + 0.0
  end
end

--- How many of the sorted elements are less than `sought`, or with `counts_equal` not greater.
---@param read cuda.math.Reader
---@param length integer
---@param sought number
---@param counts_equal boolean
---@return integer
function host.count_before(read, length, sought, counts_equal)
  local low, high = 0, length
  while low < high do
    local middle = (low + high) // 2 + 1
    local found = read(middle)
    if precedes(found, sought) or counts_equal and not precedes(sought, found) then
      low = middle
    else
      high = middle - 1
    end
  end
  return low
end

--- A flat view of a contiguous array as integers, so that copying an element keeps a NaN's bits.
---@param array cuda.Array
---@return cuda.Array
local function bits_of(array)
  local flat <close> = array:reshape(#array)
  return flat:view("int" .. 8 * core.dtypes[array.dtype].size)
end

---@param key number
---@return number
local function reversed(key)
  return math.type(key) == "integer" and ~key or -key
end

---@param call cuda.math.Call
---@param work cuda.math.Sorting
---@return cuda.math.Sorter
function host.plan(call, work)
  local make_results = rows.results_maker(call, work)
  return function(source)
    local values, indices = make_results()
    local keys, order = {}, {}
    local source_bits <close> = bits_of(source)
    local value_bits <close> = bits_of(values)
    local read = host.reader(source, work.dtype)
    local function comes_first(a, b)
      return precedes(keys[a], keys[b]) or a < b and not precedes(keys[b], keys[a])
    end
    for row = 0, work.rows - 1 do
      local from, to = row * work.length, row * work.kept
      for i = 1, work.length do
        local key = read(from + i)
        keys[i], order[i] = work.descending and reversed(key) or key, i
      end
      table.sort(order, comes_first)
      for i = 1, work.kept do
        value_bits[to + i], indices[to + i] = source_bits[from + order[i]], order[i]
      end
    end
    return values, indices
  end
end

return host
