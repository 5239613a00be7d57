--- Checks a cuda.struct against the parameter that it is given for.
---
--- A value in padding may be a deliberate filler. It is a mistake when it leaves a later member with
--- no value, since all between them have then moved.
local core = require "cuda.core"
local entry = require "cuda.kernels.layout.entry"
local errors = require "cuda.support.errors"
local layout = require "cuda.kernels.layout"
local types = require "cuda.kernels.layout.types"

--- A value in padding, the member after it, and the first byte of a member that gets no value.
---@class cuda.StrayValue
---@field number integer
---@field next_member cuda.LayoutMember
---@field unset_member cuda.LayoutMember
---@field unset_at integer

---@class cuda.PackedFacts
---@field alignment integer
---@field owners (table<integer, cuda.LayoutMember>|false)? the member at each byte; false if unknown
---@field strays table<string, cuda.StrayValue[]> by format

local packed = {}

---@type table<cuda.Parameter, cuda.PackedFacts>
local facts_by_parameter = setmetatable({}, { __mode = "k" })

local FLOAT_CODES = { f = true, d = true, n = true }

---@param kernel cuda.KernelRecord
---@param position integer
---@param facts cuda.PackedFacts
---@return table<integer, cuda.LayoutMember>|false
local function owners_of(kernel, position, facts)
  if facts.owners == nil then
    local ok, found = errors.attempt(layout.find, kernel, position)
    local owners = ok and found and {} or false
    if owners then
      types.each_leaf(found, function(leaf)
        for byte = leaf.first_bit // 8, (leaf.first_bit + leaf.bit_count - 1) // 8 do
          owners[byte] = leaf
        end
      end)
    end
    facts.owners = owners
  end
  return facts.owners
end

--- The offsets of the bytes that the format gives no value.
---@param struct cuda.StructRecord
---@return integer[]
local function gaps_in(struct)
  local gaps, at = {}, 0
  for i = 1, #struct.values + 1 do
    local value = struct.values[i] or { offset = #struct.bytes, size = 0 }
    for byte = at, value.offset - 1 do
      gaps[#gaps + 1] = byte
    end
    at = value.offset + value.size
  end
  return gaps
end

--- Rules out most values without the compile that tells the layout. Padding leads up to a member that
--- is aligned more strictly than the padding's own offset, and a stray value needs a gap after that.
---@param value table
---@param alignment integer of the whole struct
---@param last_gap integer
---@return boolean
local function may_be_stray(value, alignment, last_gap)
  local least = 2 * (value.offset & -value.offset) -- the least alignment of such a member
  return value.code ~= "c"
    and least > 0
    and least <= alignment
    and last_gap >= value.offset + least // 2
end

--- The first member at or after a byte.
---@param owners table<integer, cuda.LayoutMember>
---@param from integer
---@param size integer
---@return cuda.LayoutMember?
---@return integer? byte
local function next_owner(owners, from, size)
  for byte = from, size - 1 do
    if owners[byte] then
      return owners[byte], byte
    end
  end
end

---@param kernel cuda.KernelRecord
---@param position integer
---@param facts cuda.PackedFacts
---@param struct cuda.StructRecord
---@return cuda.StrayValue[]
local function find_strays(kernel, position, facts, struct)
  local strays, gaps, next_gap = {}, gaps_in(struct), 1
  for number, value in ipairs(struct.values) do
    local owners = may_be_stray(value, facts.alignment, gaps[#gaps] or -1)
      and owners_of(kernel, position, facts)
    local member, at = next_owner(owners or {}, value.offset, owners and #struct.bytes or 0)
    if owners and member and at >= value.offset + value.size then
      for i = next_gap, #gaps do
        local gap = gaps[i]
        next_gap = i -- the values are in order, so the gaps passed here suit no later one either
        if gap >= at and owners[gap] and not owners[gap].in_union then
          strays[#strays + 1] =
            { number = number, next_member = member, unset_member = owners[gap], unset_at = gap }
          break
        end
      end
    end
  end
  return strays
end

--- A zero is taken for a filler, unless it suits the next member and moving it there would matter.
---@param struct cuda.StructRecord
---@param stray cuda.StrayValue
---@return boolean
local function is_filler(struct, stray)
  local value = struct.values[stray.number]
  local nonzero = struct.bytes:find("[^\0]", value.offset + 1) or math.huge
  if value.code == "P" or nonzero <= value.offset + value.size then
    return false
  end
  local dtype = core.dtypes[stray.next_member.layout.dtypes[1]]
  local suits = dtype ~= nil
    and stray.next_member.layout.kind ~= "pointer"
    and dtype.size == value.size
    and (dtype.category == "float") == (FLOAT_CODES[value.code] == true)
  return not suits or nonzero > stray.unset_at
end

---@param kernel cuda.KernelRecord
---@param position integer
---@param format string
---@param ... any
local function refuse(kernel, position, format, ...)
  local type = kernel.parameters[position].type
  errors.raise("%s: argument %d (%s): %s", kernel.name, position, type, format:format(...))
end

---@param kernel cuda.KernelRecord
---@param position integer
---@param facts cuda.PackedFacts
---@param struct cuda.StructRecord
local function check_read_only(kernel, position, facts, struct)
  for number, value in ipairs(struct.values) do
    if value.is_read_only then
      local member = (owners_of(kernel, position, facts) or {})[value.offset]
      if not (member and member.layout.writes == false and not member.in_union) then
        refuse(
          kernel,
          position,
          "value %d of cuda.struct is a read-only array, and %s is not known to point to const: "
            .. "a:clone() gives a copy that can be written",
          number,
          member and ("the member %s (%s)"):format(member.name, member.layout.type) or "its member"
        )
      end
    end
  end
end

---@param kernel cuda.KernelRecord
---@param position integer
---@param struct cuda.StructRecord
function packed.check(kernel, position, struct)
  local parameter = kernel.parameters[position]
  if #struct.bytes ~= parameter.size then
    return -- the launch says so
  end
  local facts = facts_by_parameter[parameter]
    or {
      alignment = entry.alignment(kernel, position) or parameter.size & -parameter.size,
      strays = {},
    }
  facts_by_parameter[parameter] = facts
  facts.strays[struct.format] = facts.strays[struct.format]
    or find_strays(kernel, position, facts, struct)
  for _, stray in ipairs(facts.strays[struct.format]) do
    if not is_filler(struct, stray) then
      local value, member = struct.values[stray.number], stray.next_member
      refuse(
        kernel,
        position,
        "value %d of cuda.struct falls in padding, at byte %d: the member %s (%s) starts at byte %d, "
          .. "and byte %d, in %s, gets no value; pad with x or X, or give a table of the members",
        stray.number,
        value.offset,
        member.name,
        member.layout.type,
        member.first_bit // 8,
        stray.unset_at,
        stray.unset_member.name
      )
    end
  end
  check_read_only(kernel, position, facts, struct)
end

return packed
