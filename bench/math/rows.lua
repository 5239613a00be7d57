--- Fused functions of rows on 2^28 elements. It prints tables of its own, so it runs last.
local comparison = require "cuda.testing.comparison"
local cuda = require "cuda"
local measure = require "bench.measure"
local peers = require "bench.peers"
local row_functions = require "bench.math.row_functions"
local tables = require "cuda.support.tables"

local ELEMENTS, REPEATS = 1 << 28, 12
local WIDTHS = { 256, 1024, 4096, 16384, 32768, 50257, 65536, 100003, 131072, 262144 }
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
  local medians = measure.medians {
    rounds = 3,
    { "lua-cuda", measure.scoped(REPEATS, fused, table.unpack(inputs)) },
    { "copy", measure.scoped(REPEATS, target.copy_from, target, inputs[1], device.default_stream) },
    peers.rival("torch.compile", "torch_compiled_rows", case.name, dtype, rows, columns, REPEATS),
    peers.rival("PyTorch eager", "torch_rows", case.name, dtype, rows, columns, REPEATS),
  }
  local shares = {}
  for i, rival in ipairs(RIVALS) do
    shares[i] = medians[rival] and 100 * medians.copy / 2 * case.moved / medians[rival]
  end
  return shares
end

local function print_table(dtype)
  local sources = tables.map({ 1, 2, 3 }, function(seed)
    local normal <close> = cuda.Random(seed):normal("float32", ELEMENTS)
    return normal:astype(dtype)
  end)
  local names = tables.map(row_functions, function(case)
    return case.name
  end)
  print(
    ("\n| %s, columns | %s |\n|---|%s"):format(
      dtype,
      table.concat(names, " | "),
      ("---|"):rep(#names)
    )
  )
  for _, columns in ipairs(WIDTHS) do
    local cells = tables.map(row_functions, function(case)
      local shares = tables.map(cuda.scope(shares_of, case, sources, columns), function(share)
        return ("%.0f"):format(share)
      end)
      return table.concat(shares, " / ")
    end)
    print(("| %d | %s |"):format(columns, table.concat(cells, " | ")))
    io.flush()
  end
end

local limit = cuda.set_idle_limit(4 << 30) -- two results outgrow the default
for _, dtype in ipairs { "float32", "bfloat16" } do
  cuda.scope(print_table, dtype)
end
cuda.set_idle_limit(limit)
