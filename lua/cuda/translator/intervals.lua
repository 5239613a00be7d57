--- The arithmetic of what is known about an integer.
---
--- A range has bounds that are numbers, and also upper bounds that are an array's extent plus a
--- number. The first kind proves indices of shared arrays, and the second those of arguments.

---@class cuda.Range
---@field low integer
---@field high integer
---@field under table<cuda.Node, integer>? the value is at most each extent plus its number

local MIN, MAX = math.mininteger, math.maxinteger

local intervals = {}

---@type cuda.Range
local ANY = { low = MIN, high = MAX }
intervals.ANY = ANY

--- Floats judge overflow, with a margin that covers their rounding.
local SAFE = 2.0 ^ 62

--- What an extent's number may be, so that sums of them cannot overflow.
local MOST_OFFSET = 1 << 48
intervals.MOST_OFFSET = MOST_OFFSET

--- The bounds by extents of a value that is greater by at most `by`.
---@param under table<cuda.Node, integer>?
---@param by integer
---@return table<cuda.Node, integer>?
local function shifted(under, by)
  if not under or by > MOST_OFFSET or by < -MOST_OFFSET then
    return nil
  end
  local moved = {}
  for extent, offset in pairs(under) do
    moved[extent] = math.abs(offset + by) <= MOST_OFFSET and offset + by or nil
  end
  return moved
end

--- All that both say.
---@param a cuda.Range
---@param b cuda.Range
---@return cuda.Range
function intervals.meet(a, b)
  local under = a.under or b.under
  if a.under and b.under then
    under = assert(shifted(a.under, 0))
    for extent, offset in pairs(b.under) do
      under[extent] = math.min(under[extent] or offset, offset)
    end
  end
  return { low = math.max(a.low, b.low), high = math.min(a.high, b.high), under = under }
end

--- A bound that is given up goes first to that of 32 bits, in which a counter such as that of
--- `while i < #a` stays.
---@param range cuda.Range
---@return cuda.Range
local function widened(range)
  return {
    low = range.low >= -0x80000000 and -0x80000000 or MIN,
    high = range.high <= 0x7fffffff and 0x7fffffff or MAX,
  }
end

--- What holds for a value that is in either, and whether that is less than `a` says.
---@param a cuda.Range
---@param b cuda.Range
---@param widens boolean? give up a bound that has to move, so that a loop's analysis ends
---@return cuda.Range
---@return boolean changed
function intervals.join(a, b, widens)
  local joined, changed = {}, b.low < a.low or b.high > a.high
  local bounds = widens and widened(b) or b
  joined.low = b.low < a.low and bounds.low or a.low
  joined.high = b.high > a.high and bounds.high or a.high
  for extent, offset in pairs(a.under or {}) do
    local other = b.under and b.under[extent]
    changed = changed or not other or other > offset
    if other and (other <= offset or not widens) then
      joined.under = joined.under or {}
      joined.under[extent] = math.max(offset, other)
    end
  end
  return joined, changed
end

--- The values that are at most one in `limit`, plus `by`, which is 0 or -1.
---@param limit cuda.Range
---@param by integer
---@return cuda.Range
function intervals.up_to(limit, by)
  local high = limit.high > MIN and limit.high + by or MIN
  return { low = MIN, high = high, under = shifted(limit.under, by) }
end

---@param limit cuda.Range
---@param by integer 0 or 1
---@return cuda.Range
function intervals.down_to(limit, by)
  return { low = limit.low < MAX and limit.low + by or MAX, high = MAX }
end

---@param a integer
---@param b integer
---@return integer? # nil when it overflows
local function sum(a, b)
  local total = a + b
  return (a ~ total) & (b ~ total) >= 0 and total or nil
end

--- Each gives nil where the result may wrap around.
---@type table<string, fun(a: cuda.Range, b: cuda.Range, c: cuda.Range): cuda.Range?>
local RULES = {}
intervals.RULES = RULES

function RULES.add(a, b)
  local low, high = sum(a.low, b.low), sum(a.high, b.high)
  if low and high then
    return { low = low, high = high, under = shifted(a.under, b.high) or shifted(b.under, a.high) }
  end
end

function RULES.negate(a)
  return a.low > MIN and { low = -a.high, high = -a.low } or nil
end

function RULES.subtract(a, b)
  local negated = RULES.negate(b, ANY, ANY)
  return negated and RULES.add(a, negated, ANY)
end

function RULES.multiply(a, b)
  local low, high = MAX, MIN
  for _, x in ipairs { a.low, a.high } do
    for _, y in ipairs { b.low, b.high } do
      if math.abs(x * 1.0 * y) > SAFE then
        return nil
      end
      low, high = math.min(low, x * y), math.max(high, x * y)
    end
  end
  return { low = low, high = high }
end

function RULES.floor_divide(a, b)
  if b.low > 0 then
    local low, high =
      math.min(a.low // b.low, a.low // b.high), math.max(a.high // b.low, a.high // b.high)
    return { low = low, high = high, under = a.low >= 0 and a.under or nil }
  end
end

function RULES.modulo(a, b)
  if b.low >= 0 then -- a divisor of 0 has been refused
    local high = math.max(math.min(b.high - 1, a.low >= 0 and a.high or MAX), 0)
    return { low = 0, high = high, under = shifted(b.under, -1) }
  end
end

function RULES.bit_and(a, b)
  if a.low >= 0 or b.low >= 0 then
    return { low = 0, high = math.min(a.low >= 0 and a.high or MAX, b.low >= 0 and b.high or MAX) }
  end
end

function RULES.bit_or(a, b)
  if a.low >= 0 and b.low >= 0 then
    local ones = 0
    while ones < a.high or ones < b.high do
      ones = ones << 1 | 1
    end
    return { low = 0, high = ones }
  end
end
RULES.bit_xor = RULES.bit_or

function RULES.shift_right(a, b)
  if b.low >= 0 and a.low >= 0 then
    return { low = a.low >> b.high, high = a.high >> b.low }
  elseif b.low > 0 then
    return { low = 0, high = -1 >> b.low }
  elseif b.high <= 0 and b.low > MIN then
    return RULES.shift_left(a, { low = -b.high, high = -b.low }, ANY)
  end
end

function RULES.shift_left(a, b)
  if b.low >= 0 and b.high < 62 then
    return RULES.multiply(a, { low = 1 << b.low, high = 1 << b.high }, ANY)
  end
end

function RULES.absolute(a)
  return a.low > MIN and { low = math.max(0, a.low, -a.high), high = math.max(-a.low, a.high) }
    or nil
end

function RULES.minimum(a, b)
  local range = intervals.meet(a, b)
  range.low = math.min(a.low, b.low)
  return range
end

function RULES.maximum(a, b)
  local range = intervals.join(a, b)
  range.low = math.max(a.low, b.low)
  return range
end

function RULES.select(_, yes, no)
  return (intervals.join(yes, no))
end

--- A loop's next counter is used only if the loop goes on, and then it has not passed the limit.
function RULES.loop_next(counter, limit, step)
  local range =
    { low = math.min(counter.low, limit.low), high = math.max(counter.high, limit.high) }
  if step.low >= 0 then
    range = { low = counter.low, high = math.max(counter.low, limit.high), under = limit.under }
  elseif step.high <= 0 then
    range = { low = math.min(counter.high, limit.low), high = counter.high, under = counter.under }
  end
  return range
end

return intervals
