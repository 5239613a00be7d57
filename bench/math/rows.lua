--- Fused functions of rows on 2^28 elements.
local comparison = require "cuda.testing.comparison"
local cuda = require "cuda"
local measure = require "bench.measure"
local peers = require "bench.peers"
local report = require "bench.report"
local row_functions = require "bench.math.row_functions"
local tables = require "cuda.support.tables"

local ELEMENTS, REPEATS = 1 << 28, 12
local WIDTHS = { 256, 1024, 4096, 16384, 32768, 50257, 65536, 100003, 131072, 262144 }
local DTYPES = { "float32", "bfloat16" }
local RIVALS = { "lua-cuda", "torch.compile", "PyTorch eager" }

local device = cuda.Device()

--- Against the same function in float64, not fused.
local function check_last_row(case, fused, inputs)
  local exact = tables.map(inputs, function(input)
    return (#input.shape == 2 and input:slice(-1) or input):astype "float64"
  end)
  local expected, actual = case.work(table.unpack(exact)), fused(table.unpack(inputs)):slice(-1)
  local tolerance = actual.dtype == "float32" and 1e-4 or 1e-2
  local fault = comparison.array_near(
    expected,
    actual,
    { rtol = tolerance, atol = case.name == "softmax" and 0 or 1e-4 }
  )
  assert(not fault, fault)
end

--- Each rival's bandwidth, as a share of a copy's.
local function shares_of(case, sources, columns)
  local rows, fused, inputs = ELEMENTS // columns, cuda.fuse(case.work), {}
  for sort in case.inputs:gmatch "." do
    local source = sources[#inputs + 1]
    inputs[#inputs + 1] = sort == "M" and source:slice(1, rows * columns):reshape(rows, columns)
      or source:slice(1, columns)
  end
  check_last_row(case, fused, inputs)
  local target, dtype = inputs[1]:clone(), inputs[1].dtype
  local medians, rivals = measure.medians {
    rounds = 3,
    { "lua-cuda", measure.scoped(REPEATS, fused, table.unpack(inputs)) },
    { "copy", measure.scoped(REPEATS, target.copy_from, target, inputs[1], device.default_stream) },
    peers.rival("torch.compile", "torch_compiled_rows", case.name, dtype, rows, columns, REPEATS),
    peers.rival("PyTorch eager", "torch_rows", case.name, dtype, rows, columns, REPEATS),
  }
  measure.race(("fused %s; %s, %d columns"):format(case.name, dtype, columns), rivals)
  local shares = {}
  for i, rival in ipairs(RIVALS) do
    shares[i] = medians[rival] and 100 * medians.copy / 2 * case.moved / medians[rival]
  end
  return shares
end

---@type { dtype: cuda.Dtype, columns: integer, shares: number[] }[]
local cells = {}

local function report_table(dtype)
  local sources = tables.map({ 1, 2, 3 }, function(seed)
    local normal <close> = cuda.Random(seed):normal("float32", ELEMENTS)
    return normal:astype(dtype)
  end)
  local rows = { { dtype .. ", columns" } }
  for i, case in ipairs(row_functions) do
    rows[1][i + 1] = case.name
  end
  for _, columns in ipairs(WIDTHS) do
    local row = { tostring(columns) }
    for i, case in ipairs(row_functions) do
      local shares = cuda.scope(shares_of, case, sources, columns)
      cells[#cells + 1] = { dtype = dtype, columns = columns, shares = shares }
      row[i + 1] = ("%.0f"):rep(#shares, " / "):format(table.unpack(shares))
    end
    rows[#rows + 1] = row
  end
  report.table(rows)
end

--- The geometric mean, and the least, of what `value_of` gives for the cells that it does not skip.
local function summarize(title, format, value_of)
  local logarithm, count, least = 0, 0, math.huge
  for _, cell in ipairs(cells) do
    local value = value_of(cell)
    if value then
      logarithm, count, least = logarithm + math.log(value), count + 1, math.min(least, value)
    end
  end
  if count > 0 then
    local text = ("%s as a geometric mean, and at least %s"):format(format, format)
    report.figure(title, text, math.exp(logarithm / count), least)
  end
end

local limit = cuda.set_idle_limit(4 << 30) -- two results outgrow the default
for _, dtype in ipairs(DTYPES) do
  cuda.scope(report_table, dtype)
end
cuda.set_idle_limit(limit)

for _, dtype in ipairs(DTYPES) do
  summarize(dtype .. " up to 131,072 columns, against a copy", "%.0f%%", function(cell)
    return cell.dtype == dtype and cell.columns <= 131072 and cell.shares[1]
  end)
end
summarize("both from 65,536 columns: speed against `torch.compile`", "%.2f times", function(cell)
  return cell.columns >= 65536 and cell.shares[2] and cell.shares[1] / cell.shares[2]
end)
