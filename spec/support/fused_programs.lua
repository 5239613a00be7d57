-- Random array math whose results are exact in any order of evaluation: every value is a small whole
-- number. A program makes the same choices on each run, as they come from its seed alone.
local cuda = require "cuda"

local DTYPES = { "float32", "float32", "bfloat16", "float16", "float64", "int32", "int8" }
local SHAPES = {
  { 5 },
  { 7, 7 },
  { 33, 3 },
  { 2, 3, 64 },
  { 9, 100 },
  { 1, 1000 },
  { 5, 1027 },
  { 3, 4096 },
  { 2, 2, 5003 },
  { 3, 16384 },
  { 3, 50257 },
  { 2, 131072 },
}

local function tamed(a)
  return a:clip(-9, 9)
end

local function leaky(x, y)
  return x > y and x or -y, x == y
end

-- Each takes the program and two of its arrays, and may give more.
-- stylua: ignore
local MATH = {
  function(_, a, b) return tamed(a + b) end,
  function(_, a, b) return tamed(a * b) end,
  function(p, a) return tamed(p.random(5) - a) end,
  function(_, a, b) return a:maximum(b) end,
  function(_, a, b) return cuda.where(a:gt(b), a, -b) end,
  function(p, a) return a:astype(p.pick(DTYPES)) end,
  function(_, a, b) return (a / (b:abs() + 1)):floor() end,
  function(_, a, b)
    local chosen, same = cuda.map(leaky, a, b)
    return cuda.where(same, 1, chosen)
  end,
  function(p, a) return a[p.pick { "max", "min" }](a, { axis = -1, keepdims = true }) end,
  function(_, a) return a:sum { axis = -1, keepdims = true, dtype = "float32" } % 7 end,
  function(_, a) return a:argmax(-1):expand_dims(-1) % 5 end,
  function(_, a) return a:gt(0):count_nonzero { axis = -1, keepdims = true } % 3 end,
  function(_, a, b) return tamed(b - a:max { axis = -1, keepdims = true }) end,
}

-- stylua: ignore
local INTERRUPTIONS = {
  function(p, a) p.see(a[#a]) end,
  function(p, a) p.see(a:sum { dtype = "float64" }) end,
  function(p) p.inputs[1]:fill(p.random(5)) end,
  function(p) p.inputs[2][1] = p.random(5) end,
  function(p, a) p.inputs[1][{}] = a:astype(p.inputs[1].dtype) end,
  function(_, a) return a:add(1, { out = a * 1 }):minimum(9) end,
  function(_, a) return a:flip(-1) * 1 end,
  function(_, a) return a:max { axis = 1, keepdims = true } end,
  function(_, a) return a:cumsum(-1, { dtype = "float64" }) % 4 end,
  function(p, a) p.see(coroutine.yield(a)) end,
  function(p, a) p.see((pcall(a.add, a, p.stranger))) end,
  function(_, a) return cuda.scope(function() return tamed((a + 1) * 2) end) end,
}

-- For a capture, in which nothing can be read.
local SILENT = { INTERRUPTIONS[3], table.unpack(INTERRUPTIONS, 5, 9) }

local function new_inputs(p, seed)
  local shape, generator = p.pick(SHAPES), cuda.Random(seed)
  local function new(...)
    return generator:integers(-9, 9, ...):astype(p.pick(DTYPES))
  end
  local columns, outer = shape[#shape], { table.unpack(shape, 1, #shape - 1) }
  local function with_columns(count)
    return table.unpack(table.move({ count }, 1, 1, #shape, { table.unpack(outer) }))
  end
  local part = { {}, {} }
  part[#shape] = p.pick { { 2, columns + 1 }, { 1, 2 * columns, 2 }, { columns, 1, -1 } }
  return {
    new(table.unpack(shape)),
    new(columns),
    new(with_columns(1)),
    new(with_columns(2 * columns))[{ table.unpack(part, 1, #shape) }],
  }
end

local function body_of(p, interruptions)
  return function()
    local arrays = { table.unpack(p.inputs) }
    local function recent()
      return arrays[math.max(p.random(#arrays), p.random(#arrays))]
    end
    for _ = 1, 3 + p.random(8) do
      local action = p.pick(p.random(5) == 1 and interruptions or MATH)
      arrays[#arrays + 1] = action(p, recent(), p.pick(arrays))
    end
    p.kept = cuda.keep(recent() + 1)
    if interruptions ~= SILENT and p.random(6) == 1 then
      error "on purpose"
    end
    return arrays[#arrays], { recent() }
  end
end

-- Gives all that can be seen of a run: numbers and arrays, in a list. `wrap` is cuda.fuse or its like.
return function(seed, wrap, is_captured)
  local p, seen, state = {}, {}, seed
  function p.random(count)
    state = state * 6364136223846793005 + 1442695040888963407
    return (state >> 33) % count + 1
  end
  function p.pick(list)
    return list[p.random(#list)]
  end
  function p.see(value)
    seen[#seen + 1] = value
  end
  p.inputs, p.stranger = new_inputs(p, seed), cuda.device_array("int8", 11, 13, 17)
  local work = wrap(body_of(p, is_captured and SILENT or INTERRUPTIONS))
  local function finish(first, others)
    p.see(first)
    p.see(others[1])
  end
  if is_captured then
    local graph <close> = cuda.Stream():capture(function()
      finish(work())
    end)
    graph:launch()
    graph:launch()
  else
    local thread = coroutine.create(work)
    local ok, first, others = coroutine.resume(thread)
    while coroutine.status(thread) == "suspended" do
      p.see(first * 1)
      p.inputs[3]:fill(2)
      ok, first, others = coroutine.resume(thread, 1)
    end
    if ok then
      finish(first, others)
    else
      assert(tostring(first):find "on purpose", first)
      coroutine.close(thread)
    end
  end
  return table.move({ p.kept, table.unpack(p.inputs) }, 1, 5, #seen + 1, seen)
end
