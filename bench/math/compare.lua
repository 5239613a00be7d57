--- Measures one expression of array math against the peers' own, on random arrays `a`, `b` and `c`.
local cuda = require "cuda"
local measure = require "bench.measure"
local peers = require "bench.peers"

---@class bench.Expression
---@field title string
---@field dtype cuda.Dtype? by default float32
---@field shapes string of the inputs, such as "16384x16384,16384"
---@field work fun(a: cuda.Array, b: cuda.Array, c: cuda.Array): any
---@field peers string[][] each one's name, function in math_peers.py, and Python without spaces
---@field moved number? the bytes that it must read and write, in sizes of `a`: adds a copy of as many
---@field repeats integer? in a turn

local device = cuda.Device()

---@param dtype cuda.Dtype
---@param shapes string
---@return cuda.Array[]
local function random_inputs(dtype, shapes)
  local random, inputs = cuda.Random(1), {}
  for text in shapes:gmatch "[^,]+" do
    local shape = {}
    for extent in text:gmatch "%d+" do
      shape[#shape + 1] = tonumber(extent)
    end
    local normal <close> = random:normal("float32", table.unpack(shape))
    inputs[#inputs + 1] = normal:astype(dtype)
  end
  return inputs
end

---@param digits string
---@return string? # for a large power of two
local function as_power(digits)
  local power = math.tointeger(math.log(tonumber(digits), 2))
  return power and power >= 20 and "2^" .. power or nil
end

---@param case bench.Expression
---@return table<string, number> # each rival's median turn, in seconds
local function compare(case)
  local dtype, repeats = case.dtype or "float32", case.repeats or 16
  local inputs = random_inputs(dtype, case.shapes)
  local row = {
    title = ("%s; %s, %s"):format(
      case.title,
      dtype,
      case.shapes:gsub("%d+", as_power):gsub("x", " × "):gsub(",", " and ")
    ),
    unit = "ms",
    per = repeats,
    rounds = 5,
    against = "lua-cuda",
    { "lua-cuda", measure.scoped(repeats, case.work, table.unpack(inputs)) },
  }
  for _, peer in ipairs(case.peers) do
    row[#row + 1] = peers.rival(peer[1], peer[2], dtype, case.shapes, peer[3], repeats)
  end
  if case.moved then
    local bytes = math.floor(case.moved * inputs[1].nbytes)
    local source = cuda.Random(2):uniform("float32", bytes // 8)
    local target = source:clone()
    row.unit, row.per, row.against = "GB/s", bytes * repeats, "a copy"
    row[#row + 1] =
      { "a copy", measure.scoped(repeats, target.copy_from, target, source, device.default_stream) }
  end
  return measure.row(row)
end

return function(case)
  if case.title:find(os.getenv "BENCH_ROWS" or "") then
    return cuda.scope(compare, case)
  end
end
