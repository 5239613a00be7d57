--- Which simulated thread is running, if any. It is apart so that `cuda.gpu` loads no simulator.
---@type { thread: table? }
return {}
