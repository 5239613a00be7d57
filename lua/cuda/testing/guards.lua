--- Device arrays that show where a kernel wrote and where it did not.
local check = require "cuda.support.check"
local core = require "cuda.core"
local elements = require "cuda.testing.elements"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local scope = require "cuda.arrays.scope"
local tables = require "cuda.support.tables"

local guards = {}

local BAND_BYTES = 4096 -- keeps the allocation's alignment
local MOST_LISTED = 5

-- A marker has a tag in its low six bits. For floats it is the dtype's signalling NaN:
-- reading it spoils the result, and any arithmetic on it changes its bits.
local INTEGER_MARKER = 0xa5a5a5a5a5a5a580
local POISON_TAG, BAND_TAGS = 0x25, 31

---@class cuda.Guard
---@field before cuda.Array the parts of the allocation, as unsigned integers
---@field inside cuda.Array
---@field after cuda.Array
---@field band integer
---@field poison integer? nil when the array began with values

---@type table<cuda.Array, cuda.Guard>
local guard_of = setmetatable({}, { __mode = "k" })
local made = 0

-- The array's constructor and `fill` check the values.
local function unchecked(value)
  return value
end
local SCHEMA = { shape = unchecked, poison = unchecked }

--- Takes `poison` out of the options, leaving what an array constructor accepts.
---@return cuda.Array model
---@return boolean has_values
---@return any poison
local function read_arguments(dtype, ...)
  local first = ...
  if type(first) == "table" and first.shape ~= nil then
    local options = check.options(first, "guarded", SCHEMA)
    return core.host_array(dtype, { shape = options.shape }, select(2, ...)), false, options.poison
  elseif type(first) == "table" and first.poison ~= nil then
    errors.raise "guarded: poison goes with a shape, as in { shape = 100, poison = 255 }"
  end
  return core.host_array(dtype, ...), type(first) == "table" or type(dtype) ~= "string"
end

--- A device array between two guard bands, for `assert.intact` and `assert.fully_written`.
--- It takes the arguments of `cuda.device_array`, and holds poison where that would hold zeros.
--- `{ shape = ..., poison = value }` chooses the poison.
---@param dtype string|cuda.Array
---@param ... integer|table
---@return cuda.Array
function guards.guarded(dtype, ...)
  local source, has_values, chosen = read_arguments(dtype, ...)
  local model <close> = source
  local sample <close> = core.host_array(model.dtype, 1)
  local bits = 8 * sample.nbytes
  local unsigned, margin = "uint" .. bits, BAND_BYTES // sample.nbytes
  local marker = core.dtypes[model.dtype].signalling_nan or INTEGER_MARKER & (-1 >> (64 - bits))
  -- Bands differ between arrays, so that copying one array's band into another's shows.
  made = made + 1
  local band, poison = marker | (made % BAND_TAGS + 1), marker | POISON_TAG
  if chosen ~= nil then
    poison = sample:fill(chosen):view(unsigned)[1]
  end
  local whole <close> = core.device_array(unsigned, #model + 2 * margin):fill(band)
  local inside = whole:slice(margin + 1, margin + #model)
  local flat <close> = inside:view(model.dtype)
  local array = flat:reshape(model.shape)
  if has_values then
    array:copy_from(model)
  else
    inside:fill(poison)
  end
  -- These last as long as the array does, even when it leaves the scope that made it.
  guard_of[array] = {
    before = scope.keep(whole:slice(1, margin)),
    inside = scope.keep(inside),
    after = scope.keep(whole:slice(-margin)),
    band = band,
    poison = not has_values and poison or nil,
  }
  return array
end

---@param array any
---@param what string
---@return cuda.Guard
local function check_guarded(array, what)
  return guard_of[array] or errors.expected(what, "an array that testing.guarded returned", array)
end

--- `assert.intact`: nothing was written just before or after the array.
---@param array cuda.Array
---@return string? fault
function guards.intact(array)
  local guard, lines = check_guarded(array, "intact"), {}
  local function inspect(part, side, nearest, step, edge)
    local bits <close> = core.host_array(part)
    local values <close> = bits:view(array.dtype)
    local count, listed = 0, {}
    for distance = 1, #bits do
      local index = nearest + step * (distance - 1)
      if bits[index] ~= guard.band then
        count = count + 1
        listed[count] = count <= MOST_LISTED
            and ("  offset %d holds %s"):format(
              edge + step * distance,
              elements.value(values, index)
            )
          or nil
      end
    end
    if count > 0 then
      lines[#lines + 1] = ("%s written %s of the array, whose offsets in C are 0 to %d:"):format(
        format.count(count, "element"),
        side,
        #array - 1
      )
      tables.extend(lines, listed)
    end
  end
  inspect(guard.before, "before the start", #guard.before, -1, 0)
  inspect(guard.after, "past the end", 1, 1, #array - 1)
  return lines[1] and table.concat(lines, "\n")
end

--- `assert.fully_written`: no element still holds the poison.
---@param array cuda.Array
---@return string? fault
function guards.fully_written(array)
  local guard, shape = check_guarded(array, "fully_written"), array.shape
  local poison = guard.poison
    or errors.raise("fully_written: this array began with values; give testing.guarded a shape")
  local bits <close> = core.host_array(guard.inside)
  local found, positions = core.find_integer(bits, poison), {}
  if found.count == 0 then
    return nil
  end
  for i, index in ipairs(found) do
    positions[i] = elements.position(shape, index)
  end
  return ("%d of %s never written: %s%s\nThe poison is %s."):format(
    found.count,
    format.count(#array, "element"),
    table.concat(positions, ", "),
    found.count > #found and " ... " .. elements.position(shape, found.last) or "",
    elements.value(array, found[1])
  )
end

return guards
