--- Sorting, matrix products and Fourier transforms.
local compare = require "bench.math.compare"

local KEYS, MATRICES = "67108864", "4096x4096,4096x4096"

--- Each has a title, shapes, our expression, PyTorch's and CuPy's.
-- stylua: ignore
local CASES = {
  { "sort", KEYS, "a:sort()", "a.sort(stable=True)", "xp.sort(a)" },
  { "argsort", KEYS, "a:argsort()", "a.argsort(stable=True)", "xp.argsort(a)" },
  { "sort, short rows", "65536x256", "a:sort()", "a.sort(stable=True)" },
  { "top 10", KEYS, "a:topk(10)", "a.topk(10)" },
  { "top 10", "1000000", "a:topk(10)", "a.topk(10)", repeats = 64 },
  { "matmul", MATRICES, "a:matmul(b)", "a@b", "a@b" },
  { "matmul", MATRICES, "a:matmul(b)", "a@b", dtype = "bfloat16", repeats = 32 },
  { "matmul, transposed", "64x1024x128,64x1024x128", "a:matmul(b:transpose())", "a@b.mT", dtype = "bfloat16" },
  { "matmul, small", "16x256,256x256", "a:matmul(b)", "a@b", dtype = "bfloat16", repeats = 5000 },
  { "fft", "16384x4096", "a:fft()", "xp.fft.fft(a)", "xp.fft.fft(a)", dtype = "complex64" },
  { "ifft", KEYS, "a:ifft()", "xp.fft.ifft(a)", "xp.fft.ifft(a)", dtype = "complex64" },
  { "rfft", "16384x4096", "a:rfft()", "xp.fft.rfft(a)", "xp.fft.rfft(a)" },
}

for _, case in ipairs(CASES) do
  compare {
    title = case[1],
    dtype = case.dtype,
    shapes = case[2],
    repeats = case.repeats or 4,
    work = assert(load("local a, b = ...; return " .. case[3])),
    peers = { { "PyTorch", "torch_math", case[4] }, case[5] and { "CuPy", "cupy_math", case[5] } },
  }
end
