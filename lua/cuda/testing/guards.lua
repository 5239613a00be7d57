--- Arrays that show where a kernel wrote and where it did not.
local check = require "cuda.support.check"
local core = require "cuda.core"
local elements = require "cuda.testing.elements"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local tables = require "cuda.support.tables"

local guards = {}

local BAND_BYTES = 4096 -- keeps the allocation's alignment

-- The bands and the poison are a marker, with a tag in its low six bits that tells them apart. A
-- float's marker is a signalling NaN: reading it spoils the result, and arithmetic changes it.
local INTEGER_MARKER = 0xa5a5a5a5a5a5a580
local POISON_TAG, BAND_TAGS = 0x25, 31

-- An 8-bit float has too few NaNs for tags. This is one in both formats, and its bands are numbers.
local BYTE_NAN = 0xff

--- A word is an element, or one part of a complex element.
---@class cuda.Guard
---@field word string the unsigned dtype of a word
---@field band integer
---@field poison integer? nil when the array began with values

--- By the label of the array's memory, which its views share. Equal guards have one label, so
--- these stay small however many arrays are made.
---@type cuda.Guard[], table<string, integer>
local guard_of, label_of = {}, {}
local made = 0

-- The array's constructor and `fill` check the values.
local SCHEMA = { shape = check.anything, poison = check.anything }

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
  local has_values = type(first) == "table" or core.class_of(first) == "Array"
  return core.host_array(dtype, ...), has_values or type(dtype) ~= "string"
end

---@param dtype string
---@return string # the real dtype of a word
---@return string # the unsigned dtype of its size
local function word_of(dtype)
  local part = core.dtypes[dtype].component or dtype
  return part, "uint" .. 8 * core.dtypes[part].size
end

---@param dtype string
---@param chosen any the user's poison
---@return cuda.Guard
local function new_guard(dtype, chosen)
  local part, word = word_of(dtype)
  local info = core.dtypes[part]
  local marker = info.signalling_nan or INTEGER_MARKER & (-1 >> (64 - 8 * info.size))
  local poison = marker | POISON_TAG
  if chosen ~= nil then
    local sample <close> = core.host_array(part, 1)
    poison = sample:fill(chosen):view(word)[1]
  elseif info.category == "float" and info.size == 1 then
    poison = BYTE_NAN
  end
  -- Bands differ between arrays, so that copying one array's band into another's shows.
  made = made + 1
  return { word = word, band = marker | (made % BAND_TAGS + 1), poison = poison }
end

---@param guard cuda.Guard
---@return integer
local function label_for(guard)
  local key = format.inline(guard)
  if not label_of[key] then
    guard_of[#guard_of + 1] = guard
    label_of[key] = #guard_of
  end
  return label_of[key]
end

---@param new_array function the constructor for its kind of memory
---@param dtype string|cuda.Array
---@param ... integer|table
---@return cuda.Array
function guards.guarded_by(new_array, dtype, ...)
  local source, has_values, chosen = read_arguments(dtype, ...)
  local model <close> = source
  local guard = new_guard(model.dtype, chosen)
  local size = core.dtypes[guard.word].size
  local words, margin = model.nbytes // size, BAND_BYTES // size
  local whole <close> = new_array(guard.word, words + 2 * margin):fill(guard.band)
  local inside <close> = whole:slice(margin + 1, margin + words)
  local flat <close> = inside:view(model.dtype)
  local array = flat:reshape(model.shape)
  if has_values then
    array:copy_from(model)
    guard.poison = nil
  else
    inside:fill(guard.poison)
  end
  core.set_label(array, label_for(guard))
  return array
end

--- A device array between two guard bands, for `assert.intact` and `assert.fully_written`.
--- It takes the arguments of `cuda.device_array`, and holds poison where that would hold zeros.
--- `{ shape = ..., poison = value }` chooses the poison.
---@param dtype string|cuda.Array
---@param ... integer|table
---@return cuda.Array
function guards.guarded(dtype, ...)
  return guards.guarded_by(core.device_array, dtype, ...)
end

---@param array any
---@param what string
---@return cuda.Guard
---@return cuda.Array memory all of it, bands too, as bytes
local function check_guarded(array, what)
  local label, memory = core.labelled_memory(array)
  local guard = guard_of[label]
    or errors.expected(what, "an array that testing.guarded returned, or a view of one", array)
  if select(2, word_of(array.dtype)) ~= guard.word then
    errors.raise(
      "%s: a view as %s does not line up with the guards, which have %s each",
      what,
      array.dtype,
      format.count(core.dtypes[guard.word].size, "byte")
    )
  end
  return guard, memory
end

--- Lines on the elements of `values` that no longer hold `word`; none if all do.
---@param values cuda.Array in host memory
---@param word integer
---@param where string
---@param first integer the offset of the first of them in the guarded array
---@param step integer
---@return string[]
local function changes(values, word, where, first, step)
  local copy <close> = values:contiguous()
  local found, lines = core.find_bits(copy, word, false), {}
  if found.count > 0 then
    lines[1] = ("%s written %s:"):format(format.count(found.count, "element"), where)
  end
  for i, index in ipairs(found) do
    local offset = first + step * (index - 1)
    lines[i + 1] = ("  offset %d holds %s"):format(offset, elements.value(copy, index))
  end
  return lines
end

--- A host copy of all the memory, with the poison back in the view's own elements.
---@param view cuda.Array
---@param guard cuda.Guard
---@param memory cuda.Array
---@return cuda.Array
local function without_view(view, guard, memory)
  local poison = guard.poison
    or errors.raise(
      "intact: this is part of an array that began with values, where a stray write does not "
        .. "show: pass the whole array, or give testing.guarded a shape"
    )
  local copy <close> = core.host_array(memory)
  local own <close> = core.same_elements(view, copy)
  for _, name in ipairs(core.dtypes[view.dtype].component and { "real", "imag" } or { "real" }) do
    local part <close> = own[name](own)
    local words <close> = part:view(guard.word)
    words:fill(poison)
  end
  return copy:view "uint8"
end

--- `assert.intact`: nothing was written just before or after the array. For a view of part of it,
--- nothing was written in the rest either.
---@param array cuda.Array
---@return string? fault
function guards.intact(array)
  local guard, bytes = check_guarded(array, "intact")
  local memory <close> = bytes
  local is_part = array.nbytes ~= #memory - 2 * BAND_BYTES or array.is_read_only
  local inspected <close> = is_part and without_view(array, guard, memory) or nil
  local size, lines = core.dtypes[array.dtype].size, {}
  local length = (#memory - 2 * BAND_BYTES) // size
  local function inspect(first_byte, count, step, word, where, first_offset)
    local run <close> = (inspected or memory):slice(first_byte + 1, first_byte + count * size)
    local copy <close> = core.host_array(run)
    local values <close> = copy:view(array.dtype)
    local ordered <close> = values[{ { [3] = step } }]
    where = ("%s, whose offsets in C are 0 to %d"):format(where, length - 1)
    tables.extend(lines, changes(ordered, word, where, first_offset, step))
  end
  local margin = BAND_BYTES // size
  inspect(0, margin, -1, guard.band, "before the start of the array", -1)
  if is_part then
    inspect(BAND_BYTES, length, 1, guard.poison, "outside the view but in the array", 0)
  end
  inspect(BAND_BYTES + length * size, margin, 1, guard.band, "past the end of the array", length)
  return lines[1] and table.concat(lines, "\n")
end

--- `assert.fully_written`: no element, nor either part of a complex one, still holds the poison.
---@param array cuda.Array
---@return string? fault
function guards.fully_written(array)
  local guard, memory = check_guarded(array, "fully_written")
  memory:close()
  local poison = guard.poison
    or errors.raise("fully_written: this array began with values; give testing.guarded a shape")
  local values <close>, shape = core.host_array(array), array.shape
  local found, positions = core.find_bits(values, poison, true), {}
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
    elements.value(values, found[1])
  )
end

return guards
