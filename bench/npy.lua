--- Loading a large .npy file from the page cache, against NumPy.
local cuda = require "cuda"
local measure = require "bench.measure"
local support = require "spec.support"

local BYTES = 1 << 30
local NUMPY_TURN = [[
import numpy, sys, time
start = time.perf_counter()
array = numpy.load(sys.argv[1])
print(time.perf_counter() - start)
]]

local folder <close> = support.folder()
local path = folder.path .. "/large.npy"
do
  local array <close> = cuda.host_array("float32", BYTES // 4):fill(1)
  array:save_npy(path)
end

local function in_numpy()
  return tonumber((support.succeeds { "python3", "-c", NUMPY_TURN, path }))
end

local loaded
measure.row {
  title = "load a 1 GiB .npy file",
  unit = "GB/s",
  per = BYTES,
  rounds = 7,
  against = "NumPy",
  between = function()
    loaded = loaded and loaded:close()
  end,
  {
    "lua-cuda",
    measure.timed(function()
      loaded = cuda.load_npy(path)
    end),
  },
  {
    "NumPy",
    support.execute({ "python3", "-c", "import numpy" }).status == 0 and in_numpy or nil,
    is_peer = true,
  },
}
