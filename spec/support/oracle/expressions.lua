-- Random expressions, by the kind of their value: an integer, a float, a number that may be either,
-- a boolean, or "maybe", which is an integer or nil.
--
-- In a template, $I, $F, $N, $B and $M stand for expressions of those kinds, and the same letters in
-- lower case for variables. $k is a small constant, and $A is an array of integers. Where a letter
-- has a digit, it gives the same text each time. A template's number is its weight.
local expressions = {}

-- stylua: ignore start
expressions.INTEGERS = {
  0, 1, -1, 2, 3, -2, 7, -7, 31, 32, 63, 64, 65, -63, -64, 127, 128, -128, 255, 256, 65535, 46341,
  (1 << 24) + 1, (1 << 30) - 1, 1 - (1 << 30), 1 << 30, (1 << 31) - 1, 1 << 31, -(1 << 31),
  1 - (1 << 31), (1 << 32) - 1, 1 << 32, 1 << 48, 1 << 53, (1 << 53) + 1, -(1 << 53) - 1, 1 << 62,
  math.maxinteger, math.maxinteger - 1, math.mininteger, math.mininteger + 1,
}
expressions.FLOATS = {
  0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.0, 3.0, -2.5, 0.1, 7.75, 255.0, 1e-310, 1e300, -1e300, 2.0 ^ 31,
  2.0 ^ 53, 2.0 ^ 63, -2.0 ^ 63, 2.0 ^ 64, 1 / 0, -1 / 0, 0 / 0,
}

local TEMPLATES = {}

TEMPLATES.I = {
  ["($I + $I)"] = 8, ["($I - $I)"] = 8, ["($I * $I)"] = 6, ["($I + $k)"] = 8, ["($I - $k)"] = 4,
  ["($I * $k)"] = 3, ["(- $I)"] = 3, ["(~ $I)"] = 2, ["($I & $I)"] = 3, ["($I | $I)"] = 3,
  ["($I ~ $I)"] = 3, ["($I << $I)"] = 2, ["($I >> $I)"] = 2, ["($I << $k)"] = 2, ["($I >> $k)"] = 2,
  ["($k << $I)"] = 1, ["($I >> ($I & 63))"] = 1, ["($I << $I % 40)"] = 1, ["($I & 255)"] = 2,
  ["($I // $I)"] = 0.5, ["($I % $I)"] = 0.5, ["math.fmod($I, $I)"] = 0.3, ["($I // ($I | 1))"] = 3,
  ["($I % ($I | 1))"] = 3, ["math.fmod($I, $I | 1)"] = 1, ["($I // 3)"] = 2, ["($I % 7)"] = 2,
  ["($I // -4)"] = 1, ["($I % -5)"] = 1, ["($I // (($I & 15) + 1))"] = 2, ["($I % (#$A + 1))"] = 2,
  ["($i1 ~= 0 and $I // $i1 or $I)"] = 1, ["($i1 > 0 and $I % $i1 or $I)"] = 1,
  ["math.abs($I)"] = 3, ["math.max($I, $I)"] = 4, ["math.min($I, $I)"] = 4, ["math.min($I, $I, $I)"] = 1,
  ["math.floor($I)"] = 0.3, ["math.floor($N * floats[1])"] = 0.3, ["math.ceil($N + floats[2])"] = 0.3,
  ["math.floor(tame($N))"] = 1, ["math.ceil(tame($N))"] = 1, ["($N | 0)"] = 0.3, ["($I % 9 + 0.0 ~ $I)"] = 1,
  ["($B and $I or $I)"] = 5, ["($M or $I)"] = 4, ["(($M or positive(ints[1])) + 1)"] = 0.2, ["assert($M)"] = 0.1,
  ["#$A"] = 4, ["grid.shape[$I % 2 + 1]"] = 1, ["#grid.shape"] = 0.3, ["gpu.index()"] = 1,
  ["$A[$I]"] = 0.3, ["$A1[$I % #$A1 + 1]"] = 4, ["$A1[$I % #$A1 + $k]"] = 0.3, ["$A1[$I % #$A1 + 1.0]"] = 0.5,
  ["$A1[math.max(1, math.min($I, #$A1))]"] = 1, ["$A1[math.min(($I & 7) + $k, #$A1 + $k)]"] = 0.3,
  ["($i1 >= 1 and $i1 <= #$A1 and $A1[$i1] or $I)"] = 2, ["($i1 > $k and $i1 + $k < #$A1 and $A1[$i1 + $k] or $I)"] = 2,
  ["grid:get($I % grid.shape[1] + 1, $I % grid.shape[2] + 1)"] = 2, ["grid:get($I % 3 + 1, ($I & 3) + 1)"] = 0.3,
  ["PRIMES[$I % 4 + 1]"] = 1, ["ROWS[$I % 2 + 1][$I % 3 + 1]"] = 1, ["own[$I % 4 + 1]"] = 1,
  ["($B and ints or others)[1]"] = 0.5, ["(order($I, $I))"] = 1, ["math.max(order($I, $I))"] = 1,
  ["twice(function(v) return v * $k + $I end, $I)"] = 1, ["cuda.ceil_div($I & 1023, $I % 9 + 1)"] = 0.5,
  ["cuda.ceil_div($I, $I)"] = 0.1,
}

-- Only what the GPU rounds as the processor does.
TEMPLATES.F = {
  ["($F + $N)"] = 4, ["($N - $F)"] = 4, ["($F * $N)"] = 4, ["($N / $N)"] = 4, ["($F // $N)"] = 2,
  ["($N % $F)"] = 3, ["($N ^ 2)"] = 1, ["(- $F)"] = 2, ["($N + 0.0)"] = 2, ["math.sqrt($N)"] = 1,
  ["math.abs($F)"] = 1, ["math.max($F, $F)"] = 1, ["math.min($F, $F)"] = 1, ["math.fmod($F, $N)"] = 1,
  ["math.deg($N)"] = 0.3, ["math.rad($N)"] = 0.3, ["fraction($N)"] = 1, ["($B and $F or $F)"] = 2,
  ["floats[$I % #floats + 1]"] = 4, ["gpu.float64($N)"] = 1, ["gpu.round($N)"] = 0.3, ["gpu.trunc($N)"] = 0.3,
  ["gpu.fma($N, $N, $N)"] = 0.3, ["gpu.nextafter($N, $N)"] = 0.3, ["gpu.copysign($N, $I)"] = 0.3,
  ["wide(gpu.float32($F) + gpu.float32($F))"] = 0.5, ["wide(gpu.float32($F) * 3)"] = 0.5,
  ["wide(gpu.float32($F) / gpu.float32($F))"] = 0.5, ["wide(math.sqrt(gpu.float32($F)))"] = 0.3,
}

TEMPLATES.N = {
  ["$I"] = 5, ["$F"] = 5, ["($B and $I or $F)"] = 5, ["($B and $k or $F)"] = 4, ["($B and $N or $N)"] = 2,
  ["($N + $N)"] = 3, ["($N - $N)"] = 3, ["($N * $N)"] = 3, ["($n * $k)"] = 2, ["(- $N)"] = 2,
  ["($N // $N)"] = 0.7, ["($N % $N)"] = 0.7, ["($N // 3)"] = 1, ["($N % -3)"] = 1, ["math.fmod($N, $N)"] = 0.4,
  ["math.abs($N)"] = 1, ["math.max($N, $N)"] = 2, ["math.min($N, $N)"] = 2, ["math.max($F, 0)"] = 1,
  ["(math.modf($N))"] = 1, ["($M or $N)"] = 1, ["MIXED[$I % 4 + 1]"] = 1, ["(order($N, $N))"] = 1,
}

TEMPLATES.B = {
  ["($I < $I)"] = 4, ["($I <= $I)"] = 4, ["($i > $I)"] = 4, ["($i >= $I)"] = 4, ["($i == $I)"] = 2,
  ["($i ~= $I)"] = 2, ["($i < $k)"] = 2, ["($i >= $k)"] = 2, ["($i ~= $k)"] = 1, ["($i <= #$A)"] = 2,
  ["($N < $N)"] = 3, ["($N <= $N)"] = 3, ["($N == $N)"] = 2, ["($n > $k)"] = 1, ["($i1 + 0.0 == $i1)"] = 0.5,
  ["(not $B)"] = 3, ["($B and $B)"] = 4, ["($B or $B)"] = 4, ["($B == $B)"] = 1, ["($B ~= $I)"] = 0.2,
  ["($M == nil)"] = 1, ["($M ~= $M)"] = 1, ["(not $M)"] = 1, ["(not ($B and $N))"] = 0.5, ["($M == $N)"] = 0.5,
  ["math.ult($I, $I)"] = 1, ["gpu.isnan($N)"] = 0.5, ["gpu.isinf($N)"] = 0.3, ["gpu.isfinite($N)"] = 0.3,
  ["($n1 == $n1 and gpu.signbit($n1))"] = 1, ["(math.type($I) == 'integer')"] = 0.2,
  ["(math.type($F) == 'float')"] = 0.2, ["flags[$I % #flags + 1]"] = 1,
}

TEMPLATES.M = {
  ["($B and $I or nil)"] = 3, ["math.tointeger($N)"] = 2, ["($M or $M)"] = 1, ["($M and $I)"] = 1,
  ["positive($I)"] = 2, ["$I"] = 1,
}
-- stylua: ignore end

-- A generator of its own, since math.random is shared with other specs.
local Random = {}
Random.__index = Random

function expressions.random(seed)
  return setmetatable({ state = seed }, Random)
end

function Random:below(count)
  self.state = self.state * 6364136223846793005 + 1442695040888963407
  local bits = (self.state ~ self.state >> 29) * 0x2545f4914f6cdd1d
  return (bits >> 33) % count
end

function Random:pick(list)
  return list[self:below(#list) + 1]
end

local urns = {}

-- One of the keys, by their weights.
function Random:weighted(weights)
  if not urns[weights] then
    urns[weights] = {}
    for key, weight in pairs(weights) do
      for _ = 1, math.ceil(10 * weight) do
        table.insert(urns[weights], key)
      end
    end
    table.sort(urns[weights])
  end
  return self:pick(urns[weights])
end

function Random:integer()
  return self:below(2) == 0 and self:pick(expressions.INTEGERS) or self:below(12) - 3
end

function Random:float()
  return self:below(2) == 0 and self:pick(expressions.FLOATS) or (self:below(4000) - 1000) / 200
end

local function constant(random, kind)
  if kind == "B" or kind == "M" then
    return random:pick(kind == "B" and { "true", "false" } or { "positive(a)", "3" })
  end
  local is_integer = kind == "I" or kind == "N" and random:below(2) == 0
  return ("(%q)"):format(is_integer and random:integer() or random:float())
end

-- `scope` has a list of variables for each kind.
function expressions.fill(random, scope, template, depth)
  local repeated = {}
  local function make(kind)
    if kind == "k" then
      return tostring(random:pick { 0, 0, 1, 1, 1, 2, 3, -1, -2 })
    elseif kind == "A" then
      return random:pick { "ints", "narrow", "narrow", "grid" }
    elseif not TEMPLATES[kind] then
      return random:pick(scope[kind:upper()])
    elseif depth > 0 and random:below(4) > 0 then
      return expressions.fill(random, scope, random:weighted(TEMPLATES[kind]), depth - 1)
    end
    return random:below(4) > 0 and random:pick(scope[kind]) or constant(random, kind)
  end
  return (
    template:gsub("%$(%a)(%d?)", function(kind, digit)
      local text = digit ~= "" and repeated[kind .. digit] or make(kind)
      repeated[kind .. digit] = text
      return text
    end)
  )
end

return expressions
