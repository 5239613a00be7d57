-- Damages a valid input at random, by math.random.
local STRETCHED_BYTES, STRETCH_ODDS = 1 << 16, 50

local EDGES = { 0, 1, 2, -1, -2, math.mininteger, math.maxinteger }
for _, bits in ipairs { 7, 8, 15, 16, 20, 31, 32, 40, 53, 56, 62 } do
  table.move({ (1 << bits) - 1, 1 << bits }, 1, 2, #EDGES + 1, EDGES)
end

local function pick(list)
  return list[math.random(#list)]
end

local function splice(bytes, at, count, piece)
  return bytes:sub(1, at - 1) .. piece .. bytes:sub(at + count)
end

-- Mostly short.
local function some_length()
  return math.random(1 << math.random(0, 6))
end

local function some_part(bytes)
  local at = math.random(#bytes)
  return bytes:sub(at, at + some_length() - 1)
end

-- The first match from `at` on, or an empty place there.
local function next_match(bytes, at, pattern)
  local first, last = bytes:find(pattern, at)
  return first or at, first and last - first + 1 or 0
end

-- Each change takes the bytes, a position and the format's words, and gives where it goes, how many
-- bytes it replaces, and with what. These keep the length, and so the offsets of a binary format.
local OVERWRITES = {
  function(_, at)
    return at, 1, string.char(math.random(0, 255))
  end,
  function(bytes, at)
    return at, 1, string.char((bytes:byte(at) + pick { -1, 1, 8, 128 }) % 256)
  end,
  function(bytes, at)
    local width = 1 << math.random(0, 3)
    local number = math.random(4) == 1 and math.random(#bytes) or pick(EDGES)
    return at - (at - 1) % pick { 1, width }, width, ("<i8"):pack(number):sub(1, width)
  end,
  function(bytes, at, words)
    local piece = words[math.random(2 * #words + 1)] or some_part(bytes)
    return at, #piece, piece
  end,
}

local EDITS = {
  function(_, at)
    return at, some_length(), ""
  end,
  function(bytes, at)
    return at, math.random(4) == 1 and #bytes or 1, ""
  end,
  function(bytes, at, words)
    return at, 0, words[math.random(2 * #words + 1)] or some_part(bytes)
  end,
  function(bytes, at)
    local first, count = next_match(bytes, at, "%d+")
    return first, count, math.random(8) == 1 and ("9"):rep(4 * some_length()) or pick(EDGES)
  end,
  function(bytes, at, words)
    local first, count = next_match(bytes, at, "%f[%w_][%w_]+")
    local other = bytes:match("%f[%w_][%w_]+", math.random(#bytes)) or ""
    return first, count, words[math.random(2 * #words + 1)] or other
  end,
}

-- A long run of one piece shows up a parser whose time grows with the square of the size.
local function stretch(bytes, at, words, size)
  local piece = pick { bytes:sub(at, at), some_part(bytes), words[math.random(#words + 1)] or " " }
  return at, 0, piece:rep((size or STRETCHED_BYTES) // #piece)
end

-- A case has `bytes`, and perhaps `is_text`, `stretched_bytes`, and `words` that mean something there.
return function(case)
  local bytes = case.bytes
  for _ = 1, pick { 1, 1, 2, 2, 3, 6 } do
    local keeps_length = math.random(8) <= (case.is_text and 1 or 7)
    local change = math.random(STRETCH_ODDS) == 1 and stretch
      or pick(keeps_length and OVERWRITES or EDITS)
    if bytes ~= "" then
      bytes =
        splice(bytes, change(bytes, math.random(#bytes), case.words or {}, case.stretched_bytes))
    end
  end
  return bytes
end
