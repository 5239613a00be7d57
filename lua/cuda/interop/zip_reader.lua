--- Finds the members of a ZIP archive, and checks that its records agree.
local Input = require "cuda.interop.input"
local records = require "cuda.interop.zip_records"

local zip = {}

---@class cuda.ZipMember
---@field file_name string
---@field flags integer
---@field method integer
---@field crc integer
---@field size integer
---@field packed_size integer
---@field position integer of its header
---@field limit integer where the next member or the directory begins

local LONGEST_DIRECTORY = 100000000
local BEST_RATIO = 1032 -- deflate takes at least 2 bits for 258 bytes
local ENCRYPTED, SIZES_FOLLOW_DATA = 1 << 0, 1 << 3
local PACKINGS = { [records.METHODS.stored] = "stored", [records.METHODS.deflated] = "deflated" }

--- The ending is the last record whose comment reaches the end of the file. Failing that, it is the
--- last whose comment fits, as some writers pad an archive to whole blocks.
---@param input cuda.Input
---@return table ending
---@return integer position
local function find_ending(input)
  local start = math.max(input.size - records.ending.size - records.LONGEST_TEXT, 0)
  local tail = input:read_at(start, input.size - start)
  local found, position, is_exact = nil, 0, false
  local at = tail:find(records.ending.signature, 1, true)
  while at do
    local ending = records.ending.unpack(tail, at)
    local padding = ending and #tail + 1 - at - records.ending.size - ending.comment_length
    if padding == 0 or padding and padding > 0 and not is_exact then
      found, position, is_exact = ending, start + at - 1, padding == 0
    end
    at = tail:find(records.ending.signature, at + 1, true)
  end
  if found then
    return found, position
  elseif input:read_at(0, math.min(input.size, 2)) == "PK" then
    input:refuse "the file is truncated or damaged: it does not end with a ZIP directory"
  end
  return input:refuse_format "an .npz archive", 0
end

---@param input cuda.Input
---@param record cuda.ZipRecord
---@param position integer
---@return table?
local function read_record(input, record, position)
  if position >= 0 and position <= input.size - record.size then
    return record.unpack(input:read_at(position, record.size))
  end
end

---@param input cuda.Input
---@return { position: integer, size: integer, count: integer }
local function find_directory(input)
  local ending, position = find_ending(input)
  local locator = read_record(input, records.locator, position - records.locator.size)
  if locator then
    position = locator.position
    ending = read_record(input, records.wide_ending, position)
      or input:refuse "the ZIP64 record is not where the archive says"
  end
  if ending.disk ~= 0 or ending.first_disk ~= 0 then
    input:refuse "the archive is split over several files"
  elseif ending.position < 0 or ending.size < 0 or ending.position + ending.size ~= position then
    local message = "the directory of %d bytes at %d does not reach its end at %d"
    input:refuse(message, ending.size, ending.position, position)
  elseif ending.size > LONGEST_DIRECTORY then
    input:refuse("the directory has %d bytes, and the limit is %d", ending.size, LONGEST_DIRECTORY)
  end
  return ending
end

---@param extra string
---@return string
local function zip64_field(extra)
  local at = 1
  while at + 3 <= #extra do
    local tag, length, after = string.unpack("<I2I2", extra, at)
    if tag == records.ZIP64_TAG then
      return extra:sub(after, after + length - 1)
    end
    at = after + length
  end
  return ""
end

--- Reads the name and the ZIP64 values that follow a header or an entry into it.
---@param input cuda.Input
---@param fields table
---@param text string
local function complete(input, fields, text)
  fields.file_name = text:sub(1, fields.name_length)
  local wide, at = zip64_field(text:sub(fields.name_length + 1)), 1
  for _, key in ipairs(records.WIDE_FIELDS) do
    if fields[key] == records.TOO_WIDE then
      fields[key] = at + 7 <= #wide and string.unpack("<i8", wide, at) or -1
      at = at + 8
      if fields[key] < 0 then
        input:refuse("the ZIP64 field of %s is missing or damaged", Input.quote(fields.file_name))
      end
    end
  end
end

---@param input cuda.Input
---@param members cuda.ZipMember[] which this puts in the file's order
---@param limit integer where the directory begins
local function set_limits(input, members, limit)
  table.sort(members, function(a, b)
    return a.position < b.position
  end)
  for i = #members, 1, -1 do
    local member, following = members[i], members[i + 1]
    if member.position >= limit or member.packed_size > limit - member.position then
      local other = following and Input.quote(following.file_name) or "the directory"
      input:refuse("%s and %s overlap", Input.quote(member.file_name), other)
    end
    member.limit, limit = limit, member.position
  end
end

---@param input cuda.Input
---@return cuda.ZipMember[] # in the file's order
function zip.members(input)
  local directory = find_directory(input)
  local bytes, members, at = input:read_at(directory.position, directory.size), {}, 1
  while at <= #bytes do
    local entry = records.entry.unpack(bytes, at)
      or input:refuse("the directory is damaged at entry %d", #members + 1)
    local first = at + records.entry.size
    local after = first + entry.name_length + entry.extra_length
    complete(input, entry, bytes:sub(first, after - 1))
    members[#members + 1], at = entry, after + entry.comment_length
  end
  if at > #bytes + 1 then
    input:refuse("the directory is damaged at entry %d", #members)
  elseif #members ~= directory.count then
    input:refuse("the directory has %d entries, and states %d", #members, directory.count)
  end
  set_limits(input, members, directory.position)
  return members
end

--- Refuses a member that cannot be read, or whose size cannot be true.
---@param input cuda.Input
---@param member cuda.ZipMember
function zip.check(input, member)
  local packing, size, packed_size = PACKINGS[member.method], member.size, member.packed_size
  if member.flags & ENCRYPTED ~= 0 then
    input:refuse "it is encrypted"
  elseif not packing then
    input:refuse("compression method %d is not supported, only stored and deflated", member.method)
  elseif packing == "stored" and size ~= packed_size or size // BEST_RATIO > packed_size then
    input:refuse("%d %s bytes cannot hold its stated size of %d", packed_size, packing, size)
  end
end

--- Starts on a checked member's data.
---@param input cuda.Input
---@param member cuda.ZipMember
function zip.begin(input, member)
  local header = read_record(input, records.header, member.position)
    or input:refuse "its header is not where the directory says"
  local first, length =
    member.position + records.header.size, header.name_length + header.extra_length
  if first + length + member.packed_size > member.limit then
    input:refuse "its data overlaps what follows"
  end
  complete(input, header, input:read_at(first, length))
  local agrees = header.flags & SIZES_FOLLOW_DATA ~= 0
    or header.size == member.size and header.packed_size == member.packed_size
  if not agrees or header.file_name ~= member.file_name or header.method ~= member.method then
    input:refuse "its header and the directory disagree"
  end
  input:begin(first + length, member.packed_size, PACKINGS[member.method])
end

--- Checks a member that has been read to its stated size.
---@param input cuda.Input
---@param member cuda.ZipMember
function zip.finish(input, member)
  local crc = input:finish()
  if crc ~= member.crc then
    input:refuse("the data is damaged: its CRC is %08x, and should be %08x", crc, member.crc)
  end
end

return zip
