--- Finds and opens the toolkit's optional libraries. Each is large, and so waits for its first use.
local core = require "cuda.core"
local device = require "cuda.device"
local errors = require "cuda.support.errors"
local files = require "cuda.support.files"
local format = require "cuda.support.format"
local toolkit = require "cuda.compiler.toolkit"

---@alias cuda.LibraryName "blas"|"fft"

local loader = {}

--- `lag` is CUDA's major version less the number in the file's name: CUDA 13 has libcufft.so.12.
--- One that `links` may need nvJitLink. `package` is pip's name for it, and `system` is conda's and apt's.
local LIBRARIES = {
  blas = {
    title = "cuBLASLt",
    file = "libcublasLt",
    package = "cublas",
    system = "libcublas",
    lag = 0,
  },
  fft = {
    title = "cuFFT",
    file = "libcufft",
    package = "cufft",
    system = "libcufft",
    lag = 1,
    links = true,
  },
  profiler = {
    title = "CUPTI",
    file = "libcupti",
    package = "cuda-cupti",
    system = "cuda-cupti",
    lag = 0,
  },
}

--- The library beside the toolkit, or else a name by which the system's loader finds one.
---@param name cuda.LibraryName|"profiler"
---@return string
function loader.locate(name)
  local library, found = LIBRARIES[name], toolkit.get()
  local function file_for(major)
    return ("%s.so.%d"):format(library.file, major - library.lag)
  end
  local file, folder = file_for(found.major), files.parent(found.nvrtc)
  local wheel = library.package:gsub("-", "_")
  local path = files.matching(folder, file)[1]
    or files.matching(found.root, ("%s/lib/%s"):format(wheel, file))[1] -- wheels for CUDA 12
    or files.matching(found.root, ("extras/%s/lib64/%s"):format(library.title, file))[1]
  if path then
    return path
  end
  for major = found.major, math.max(found.major, core.started_driver_version() // 1000) do
    if errors.attempt(core.preload, file_for(major)) then
      return file_for(major)
    end
  end
  return errors.raise_as(
    "other",
    "%s is not in %s, nor on the loader's path: install %s (conda, apt: %s; pip: nvidia-%s%s)",
    file,
    folder,
    library.title,
    library.system,
    library.package,
    found.major == 12 and "-cu12" or ""
  )
end

local function preload_linker()
  core.preload(toolkit.linker(toolkit.get()))
end

--- A library opens libcuda.so.1 for itself. If we use another driver, our streams and memory would
--- mean nothing to it.
function loader.require_our_driver()
  if not core.libraries_share_driver() then
    errors.raise_as("other", "it works only with libcuda.so.1, and LUA_CUDA_DRIVER names another")
  end
end

--- As `locate`, once it is known that the library would use our driver.
---@param name cuda.LibraryName|"profiler"
---@return string
function loader.find(name)
  loader.require_our_driver()
  return loader.locate(name)
end

---@param name cuda.LibraryName
local function open(name)
  local path = loader.find(name)
  if LIBRARIES[name].links then
    errors.attempt(preload_linker) -- some versions look for it by name, and others need none
  end
  core.open_library(name, path)
end

---@type table<string, true> by title
local opened = {}

--- Opens a library if it can be used, and otherwise says why not.
---@param title string
---@param opener function raises if it cannot, and is not called again once it has succeeded
---@param ... any its arguments
---@return boolean
---@return string? reason
function loader.try_with(title, opener, ...)
  local available, reason = device.available()
  if not available then
    return false, reason
  elseif not opened[title] then
    local ok, problem = errors.attempt(opener, ...)
    if not ok then
      return false, ("cannot use %s: %s"):format(title, format.cause(problem))
    end
    opened[title] = true
  end
  return true
end

--- The same for one of the toolkit's.
---@param name cuda.LibraryName
---@return boolean
---@return string? reason
function loader.try(name)
  return loader.try_with(LIBRARIES[name].title, open, name)
end

---@param call cuda.math.Call
---@param name cuda.LibraryName
function loader.require(call, name)
  local usable, reason = loader.try(name)
  if not usable then
    errors.raise_as("other", "%s: %s", call.name, reason)
  end
end

return loader
