--- Array math that memory should bound, on 2^28 elements.
local compare = require "bench.math.compare"

local FLAT, SQUARE, ODD = "268435456", "16384x16384", "16381x16387"

--- Each has a title, shapes, the sizes of `a` that it moves, our expression, PyTorch's and CuPy's.
-- stylua: ignore
local CASES = {
  { "a + b", FLAT .. "," .. FLAT, 3, "a + b", "a+b" },
  { "a + b", FLAT .. "," .. FLAT, 3, "a + b", "a+b", dtype = "bfloat16" },
  { "a + b", FLAT .. "," .. FLAT, 3, "a + b", "a+b", dtype = "int8" },
  { "exp", FLAT, 2, "a:exp()", "xp.exp(a)" },
  { "matrix - row", SQUARE .. ",16384", 2, "a - b", "a-b" },
  { "matrix - row", ODD .. ",16387", 2, "a - b", "a-b" },
  { "matrix - row", ODD .. ",16387", 2, "a - b", "a-b", dtype = "bfloat16" },
  { "matrix - column", ODD .. ",16381x1", 2, "a - b", "a-b" },
  { "interior of a matrix * 2", SQUARE, 2, "a[{ { 2, -2 }, { 2, -2 } }] * 2", "a[1:-1,1:-1]*2" },
  { "cast to float16", FLAT, 1.5, "a:astype 'float16'", "a.half()", "a.astype('float16')" },
  { "cast to int8", FLAT, 1.25, "a:astype 'int8'", "a.char()", "a.astype('int8')" },
  { "cast to float32", FLAT, 3, "a:astype 'float32'", "a.float()", "a.astype('float32')", dtype = "float16" },
  { "transposed copy", SQUARE, 2, "a:transpose():clone()", "a.T.contiguous()", "a.T.copy()" },
  { "transposed copy", ODD, 2, "a:transpose():clone()", "a.T.contiguous()", "a.T.copy()" },
  { "transposed copy", SQUARE, 2, "a:transpose():clone()", "a.T.contiguous()", "a.T.copy()", dtype = "float16" },
  { "sum", FLAT, 1, "a:sum(1)", "a.sum()" },
  { "sum", FLAT, 1, "a:sum(1)", "a.sum()", dtype = "bfloat16" },
  { "argmax", FLAT, 1, "a:argmax(1)", "a.argmax()" },
  { "var", FLAT, 1, "a:var(1)", "a.var()" },
  { "row sums", SQUARE, 1, "a:sum(2)", "a.sum(1)" },
  { "row sums", ODD, 1, "a:sum(2)", "a.sum(1)" },
  { "row sums", "1052689x255", 1 + 1 / 255, "a:sum(2)", "a.sum(1)" },
  { "row sums", "15790321x17", 1 + 1 / 17, "a:sum(2)", "a.sum(1)" },
  { "row sums", "89478485x3", 1 + 1 / 3, "a:sum(2)", "a.sum(1)" },
  { "column sums", SQUARE, 1, "a:sum(1)", "a.sum(0)" },
  { "column sums", ODD, 1, "a:sum(1)", "a.sum(0)" },
  { "column sums", ODD, 1, "a:sum(1)", "a.sum(0)", dtype = "bfloat16" },
  { "column sums", "89478485x3", 1, "a:sum(1)", "a.sum(0)" },
  { "column sums", "3x89478485", 1 + 1 / 3, "a:sum(1)", "a.sum(0)" },
  { "middle sums", "645x645x645", 1, "a:sum(2)", "a.sum(1)" },
  { "outer and inner sums", "645x645x645", 1, "a:sum { axis = { 1, 3 } }", "a.sum((0,2))" },
  { "cumsum", FLAT, 2, "a:cumsum()", "a.cumsum(0)" },
  { "cumsum of rows", ODD, 2, "a:cumsum(2)", "a.cumsum(1)" },
  { "cumsum of columns", ODD, 2, "a:cumsum(1)", "a.cumsum(0)" },
}

for _, case in ipairs(CASES) do
  compare {
    title = case[1],
    dtype = case.dtype,
    shapes = case[2],
    moved = case[3],
    work = assert(load("local a, b = ...; return " .. case[4])),
    peers = {
      { "PyTorch", "torch_math", case[5] },
      case.dtype ~= "bfloat16" and { "CuPy", "cupy_math", case[6] or case[5] } or nil,
    },
  }
end
