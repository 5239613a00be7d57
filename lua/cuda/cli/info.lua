--- lua-cuda info
local cache = require "cuda.compiler.cache"
local cuda = require "cuda"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local hints = require "cuda.compiler.diagnostics.hints"
local home = require "cuda.support.home"
local loader = require "cuda.libraries"
local nccl = require "cuda.collectives.library"
local toolkit = require "cuda.compiler.toolkit"
local workspace = require "cuda.compiler.nvcc.workspace"

local HEADERS = { "cooperative_groups.h", "cuda/std/type_traits" }
local PORTABLE_CLUSTER_SIZE, BLOCK = 8, 1024

---@param label string
---@param text string
---@param ... any
local function row(label, text, ...)
  print(("%-11s%s"):format(label, text:format(...)))
end

--- One part that fails must not hide the others.
---@param label string
---@param show function
---@param ... any
local function attempt(label, show, ...)
  local ok, problem = errors.attempt(show, ...)
  if not ok then
    row(label, "missing: %s", format.cause(problem))
  end
end

---@param found cuda.Toolkit
local function show_linker(found)
  row("nvJitLink", "%s", toolkit.linker(found))
end

---@param label string
---@param name cuda.LibraryName|"profiler"
local function show_library(label, name)
  row(label, "%s", loader.locate(name))
end

local function show_nvcc()
  row("nvcc", "%s", workspace.try())
end

local function show_toolkit()
  local found = toolkit.get()
  local version = toolkit.load(found)
  row("NVRTC", "%d.%d, %s", version // 100, version % 100, found.nvrtc)
  local label = "headers"
  for _, folder in ipairs(found.include_path) do
    row(label, "%s", folder)
    label = ""
  end
  for _, header in ipairs(HEADERS) do
    if not toolkit.has_header(found, header) then
      row(label, "missing: %s", hints.missing_toolkit_header(header, found))
      label = ""
    end
  end
  attempt("nvJitLink", show_linker, found)
  attempt("nvcc", show_nvcc)
  attempt("cuBLASLt", show_library, "cuBLASLt", "blas")
  attempt("cuFFT", show_library, "cuFFT", "fft")
  attempt("CUPTI", show_library, "CUPTI", "profiler")
end

local function show_nccl()
  local path, version = nccl.open()
  row("NCCL", "%d.%d.%d, %s", version // 10000, version // 100 % 100, version % 100, path)
end

--- The driver tells cluster limits only for a kernel, so this asks about an empty one.
---@param device cuda.Device
local function show_clusters(device)
  if not device.properties.cluster_launch then
    return row("", "clusters: none; they need compute capability 9.0")
  elseif not toolkit.find() then
    return row("", "clusters: up to %d blocks; finding more needs NVRTC", PORTABLE_CLUSTER_SIZE)
  end
  device:set_current()
  local kernel <close> = cuda.kernel "__global__ void empty() {}"
  local largest, resident, size = kernel:max_cluster_size { block = BLOCK }, {}, 2
  row("", "clusters: up to %d blocks (%d is portable)", largest, PORTABLE_CLUSTER_SIZE)
  while size <= largest do
    local count = kernel:max_active_clusters { cluster = size, block = BLOCK }
    resident[#resident + 1], size = ("%d of %d"):format(count, size), 2 * size
  end
  row("", "clusters at once, with blocks of %d threads: %s", BLOCK, table.concat(resident, ", "))
end

---@param device cuda.Device
local function show_device(device)
  local properties = device.properties
  row(
    "device " .. device.ordinal,
    "%s, %s, %s",
    device.name,
    device.arch,
    format.bytes(device.total_memory)
  )
  row(
    "",
    "%s, up to %s of shared memory in a block",
    format.count(properties.multiprocessor_count, "multiprocessor"),
    format.bytes(properties.max_shared_memory_per_block_optin)
  )
  show_clusters(device)
end

---@param arguments string[]
return function(arguments)
  if arguments[1] then
    error("usage: lua-cuda info", 0)
  end
  local info, available, reason = cuda.info(), cuda.available()
  row("lua-cuda", "%s on %s, %s", info.version, _VERSION, home.folder)
  if info.driver then
    row("driver", "CUDA %s, %s", info.driver.version, info.driver.path)
  end
  if not available then
    row(info.driver and "devices" or "driver", "missing: %s", reason)
  end
  if not info.driver then
    row("", "to run kernels, install NVIDIA driver 550 or later; compiling needs none")
  end
  attempt("NVRTC", show_toolkit)
  attempt("NCCL", show_nccl)
  local has_png, why_not = cuda.has "png"
  row("libpng", "%s", has_png and "found" or "missing: " .. why_not)
  local folder, problem = cache.folder()
  row("cache", "%s", folder or ("none: " .. problem))
  for _, device in ipairs(info.devices or {}) do
    attempt("", show_device, device)
  end
end
