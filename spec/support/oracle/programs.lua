-- Random kernels over the whole language, and arguments for them. A seed always gives the same.
local cuda = require "cuda"
local expressions = require "spec.support.oracle.expressions"

local programs = {}

-- Every loop burns fuel, so that it ends. `exact` and `reals` keep what the kernel computes, and
-- `rough` what the GPU may round otherwise.
local HEAD = [[
local PRIMES, ROWS, MIXED = { 2, 3, 5, 1 << 40 }, { { 1, -2, 3 }, { 4, 5, -6 } }, { 0, 0.5, math.maxinteger, -0.0 }
local function order(p, q) if q < p then return q, p end return p, q end
local function twice(f, v) return f(f(v)) end
local function positive(v) if v > 0 then return v end return nil end
local function tame(v) return v > -1e15 and v < 1e15 and v or 0.5 end
local function fraction(v) local _, rest = math.modf(v) return rest end
local function wide(v) return gpu.float64(gpu.float32(v)) end
return function(a, b, c, x, flag, ints, others, narrow, grid, floats, singles, flags, exact, reals, rough)
local own, fuel = gpu.scratch("int64", 4), 40
for at = 1, 4 do own[at] = at end
local sum, best, seen = 0, nil, a + b
best = positive(b)]]

local TAIL = [[
exact[1], exact[2], exact[3] = exact[1] + seen, exact[2] + a + c, exact[3] + (best or b)
reals[1] = sum
end]]

local BURN = "fuel = fuel - 1 if fuel < 0 then break end"

-- Beyond those of expressions.lua: $S is a block of statements, $L one in a loop, and $T a number of
-- its own. `$+I name` declares a variable for the rest of the block, and `$=I` is one to assign to.
-- stylua: ignore
local STATEMENTS = {
  ["local i$T = $I $+I i$T"] = 8, ["local f$T = $F $+F f$T"] = 2, ["local n$T = $N $+N n$T"] = 3,
  ["local n$T = $k $+N n$T"] = 1, ["local b$T = $B $+B b$T"] = 2, ["local m$T = $M $+M m$T"] = 1,
  ["local i$T, j$T = order($I, $I) $+I i$T $+I j$T"] = 1,
  ["$=I = $I"] = 5, ["$=F = $F"] = 1, ["$=N = $N"] = 3, ["$=B = $B"] = 1, ["$=M = $M"] = 1,
  ["$=I1 = $=I1 + $k"] = 4, ["$=N1 = $=N1 + $N"] = 2, ["$=N1 = $=N1 * $=N1 - $F"] = 1,
  ["$=I1, $=I2 = $=I2, $=I1"] = 1, ["$=I1, $=N1 = $I, $=I1"] = 1, ["$=M1 = $=M1 or $I"] = 0.5,
  ["if best == nil or $i1 < best then best = $i1 end"] = 1,
  ["exact[$P1] = exact[$P1] * 31 + $I"] = 8, ["reals[$P] = $N"] = 6, ["flags[$I % #flags + 1] = $B"] = 1,
  ["singles[$I % 2 + 1] = $N"] = 0.5, ["$A1[$I % #$A1 + 1] = $I & 127"] = 2, ["$A1[$I % #$A1 + 1] = $I"] = 0.5,
  ["$A[1] = $N"] = 0.3, ["$A[$I] = 1"] = 0.2, ["own[($I & 3) + 1] = $I"] = 1,
  ["grid:set($I % grid.shape[1] + 1, 1, $I % 100)"] = 1, ["rough[$P] = $R"] = 2,
  ["seen = seen * 3 + ($I1 < $I1 + 0.0 and 1 or $I1 + 0.0 == $I1 and 2 or 0)"] = 1.5,
  ["assert($B or $B or $B)"] = 0.3, ["assert($I ~= $k, 'it was so')"] = 0.3,
  ["if $I == $k then error('gave up') end"] = 0.3,
}

local AGAIN = "\nfuel = fuel - 1\nif fuel > 0 and $B then goto again$T end\nend"

-- stylua: ignore
local COMPOUND = {
  ["if $B then\n$S\nend"] = 5, ["if $B then\n$S\nelse\n$S\nend"] = 4, ["if $M then\n$S\nend"] = 0.5,
  ["if $B then\n$S\nelseif $B then\n$S\nelse\n$S\nend"] = 1, ["if $B and $B then\n$S\nreturn\nend"] = 0.3,
  ["if $i1 >= $k and $i1 <= #$A1 + $k then\nseen = seen + $A1[$i1 + $k]\n$S\nend"] = 2,
  ["if $i1 + $k1 > 0 and $i1 + $k1 <= #$A1 then\nseen = seen + $A1[$i1 + $k1]\n$S\nend"] = 1,
  ["for at$T = 1, #$A1 do $+R at$T\nseen = seen + $A1[at$T]\n$L\nend"] = 2,
  ["for at$T = 2 + $k, #$A1 - $k do $+R at$T\nseen = seen + $A1[at$T + $k]\n$L\nend"] = 1,
  ["for at$T = #$A1 - $k, 1, -1 do $+R at$T\nseen = seen + $A1[at$T]\n$L\nend"] = 1,
  ["for at$T = $I, $I do $+R at$T\n$L\nend"] = 2, ["for at$T = $I, $N, $I | 1 do $+R at$T\n$L\nend"] = 2,
  ["for at$T = $I, $I, $I do $+R at$T\n$L\nend"] = 0.5, ["for at$T = $i1, $i1 + 3 do $+R at$T\n$L\nend"] = 1,
  ["for at$T = math.maxinteger - ($I & 3), math.maxinteger, $I % 3 + 1 do $+R at$T\n$L\nend"] = 0.7,
  ["for at$T = math.mininteger + ($I & 3), math.mininteger, -2 do $+R at$T\n$L\nend"] = 0.5,
  ["for at$T = 2147483645, 2147483647 - ($I & 1), $I % 2 + 1 do $+R at$T\n$L\nend"] = 0.5,
  ["for by$T = $F, $N, $N do\nreals[$P] = by$T\n$L\nend"] = 0.7,
  ["for by$T = $N, $N, -0.5 do\nsum = sum + by$T\n$L\nend"] = 0.5,
  ["for _ = 1, $I % 4 do\n$=I1, $=I2 = $=I2, $=I1\nend\nseen = seen * 3 + $=I1 - $=I2"] = 2,
  ["while $B do\n$L\nend"] = 1.5, ["repeat\n$L\nuntil $B"] = 1.5,
  ["while $=I1 < $I do\n$L\n$=I1 = $=I1 + 1\nend"] = 1,
  ["local at$T = 1 $+I at$T\nwhile at$T <= #$A1 do\nseen = seen + $A1[at$T]\n$L\nat$T = at$T + 1 + $k\nend"] = 1,
  ["local last$T\nfor at$T = 1, 3 do\nif at$T > 1 then seen = seen + last$T end\nlast$T = $I\nend"] = 0.5,
  ["do\nif $B then goto past$T end\n$S\n::past$T::\nend"] = 1,
  ["do\n::again$T::\n$S" .. AGAIN] = 1,
  ["do\nif $B then goto into$T end\n::again$T::\n$S\n::into$T::\n$S" .. AGAIN] = 1,
  ["do\ngoto into$T\n::again$T::\n$S\n::into$T::" .. AGAIN] = 0.5,
  ["do\nlocal function step$T(v$T)\n$C\nif $B then return v$T, $N end\nreturn $I, v$T\nend\n"
    .. "$=I, $=N = step$T($I)\nseen = seen + step$T($I)\nend"] = 2,
}

-- stylua: ignore
local ROUGH = {
  "math.exp($N)", "math.log($N)", "math.log($N, 2)", "math.log($N, 10)", "math.log($N, $N)", "math.sin($N)",
  "math.cos($N)", "math.tan($N)", "math.asin($N)", "math.acos($N)", "math.atan($N)", "math.atan($N, $N)",
  "$N ^ $N", "gpu.tanh($N)", "gpu.erf($N)", "gpu.log1p($N)", "gpu.hypot($N, $N)", "gpu.rsqrt($N)", "gpu.cbrt($N)",
}

local SLOTS = 12

local function copy_scope(scope)
  local copy = {}
  for key, list in pairs(scope) do
    copy[key] = type(list) == "table" and table.move(list, 1, #list, 1, {}) or list
  end
  return copy
end

local Writer = {}
Writer.__index = Writer

-- A loop's own variable, $+R, can be read but not assigned.
local function declare(scope, kind, name)
  table.insert(scope[kind == "R" and "I" or kind], name)
  table.insert(scope["=" .. kind] or {}, name)
end

function Writer:statement(scope, depth)
  local random, chosen = self.random, {}
  local is_compound = depth > 0 and self.budget > 0 and random:below(3) == 0
  self.count, self.budget = self.count + 1, self.budget - 1
  local text = random:weighted(is_compound and COMPOUND or STATEMENTS):gsub("%$T", self.count)
  text = text:gsub("%$R", random:pick(ROUGH)):gsub("%$(=?%u)(%d?)", function(kind, digit)
    if kind == "P" or scope[kind] and kind:find "=" then
      local fresh = kind == "P" and random:below(SLOTS) + 1 or random:pick(scope[kind])
      chosen[kind .. digit] = digit ~= "" and chosen[kind .. digit] or fresh
      return chosen[kind .. digit]
    end
  end)
  text = expressions.fill(random, scope, text:gsub("%$([SLC])", "@%1"), random:below(3) + 1)
  local inner = copy_scope(scope)
  text = text:gsub(" %$%+(%u) (%w+)", function(kind, name)
    declare(inner, kind, name)
    declare(kind == "R" and copy_scope(scope) or scope, kind, name)
    return ""
  end)
  return (
    text:gsub("@(%u)", function(kind)
      return self:block(copy_scope(inner), depth - 1, kind)
    end)
  )
end

-- Keeps the block's newest variables, or the translator would drop what computes them.
function Writer:block(scope, depth, kind, length)
  local random, lines = self.random, { kind == "L" and BURN .. " do" or "do" }
  scope.in_loop = kind == "L" or kind ~= "C" and scope.in_loop
  for _ = 1, length or random:below(3) + 1 do
    lines[#lines + 1] = self:statement(scope, depth)
    if scope.in_loop and random:below(8) == 0 then
      lines[#lines + 1] = expressions.fill(random, scope, "if $B then break end", 1)
    end
  end
  lines[#lines + 1] = ("seen = seen * 3 + %s reals[%d] = %s"):format(
    scope.I[#scope.I],
    random:below(SLOTS) + 1,
    scope.N[#scope.N]
  )
  return table.concat(lines, "\n") .. "\nend"
end

function programs.text(seed)
  local writer = setmetatable({ random = expressions.random(seed), count = 0, budget = 14 }, Writer)
  local scope =
    { I = { "a", "b", "c" }, F = { "x" }, N = { "sum" }, B = { "flag" }, M = { "best" } }
  for kind, list in pairs(copy_scope(scope)) do
    scope["=" .. kind] = list
  end
  return table.concat({ HEAD, writer:block(scope, 3, "S", 8), TAIL }, "\n")
end

local NARROW = { "int8", "uint8", "int16", "uint16", "int32", "uint32", "uint64" }

local function filled(dtype, length, make)
  local array = cuda.host_array(dtype, length)
  for i = 1, length do
    array[i] = make()
  end
  return array
end

-- The launches of one seed all have the same types: `a` and `b` are small, and `c` is not at first.
function programs.arguments(seed, launch)
  local random = expressions.random(seed << 20 | launch)
  local function integer()
    return random:integer()
  end
  local function small()
    return math.max(1 - (1 << 30), math.min(integer(), (1 << 30) - 1))
  end
  local function integers(dtype, length)
    return filled("int64", length, integer):astype(dtype)
  end
  local rows, columns = random:below(3) + 2, random:below(3) + 2
  return {
    small(),
    small(),
    launch == 1 and random:pick { math.mininteger, math.maxinteger, 1 << 30 } or integer(),
    random:float(),
    random:below(2) == 0,
    integers("int64", random:below(6) + 1),
    integers("int64", 2),
    integers(NARROW[seed % #NARROW + 1], launch % 8 == 0 and 0 or random:below(8) + 1),
    programs.grid(seed, integers("int32", rows * columns):reshape(rows, columns)),
    filled("float64", 5, function()
      return random:float()
    end),
    cuda.host_array(({ "float32", "float16", "bfloat16" })[seed % 3 + 1], 2),
    integers("bool", 3),
    cuda.host_array("int64", SLOTS),
    cuda.host_array("float64", SLOTS),
    cuda.host_array("float64", SLOTS),
  }
end

-- The view that a seed takes of its matrix. Taking it twice gives the matrix again.
function programs.grid(seed, matrix)
  if seed % 3 == 0 then
    return matrix:transpose()
  end
  return seed % 3 == 1 and matrix[{ {}, { -1, 1, -1 } }] or matrix
end

return programs
