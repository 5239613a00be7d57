--- Finds a CUDA toolkit: NVRTC, and the headers that came with it. Nothing is loaded to find it.
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local files = require "cuda.support.files"
local home = require "cuda.support.home"
local tables = require "cuda.support.tables"
local variable = require("cuda.support.environment").variable

local system = core.system

---@class cuda.Toolkit
---@field root string
---@field nvrtc string the library's path
---@field builtins string? the library that NVRTC opens by name
---@field major integer
---@field minor integer?
---@field include_path string[]
---@field loaded { version: integer, architectures: integer[] }?

local toolkit = {}

--- From this version on, NVRTC and nvJitLink have caches of their own, which must be turned off:
--- they would start the driver before a device is needed.
toolkit.FIRST_WITH_OWN_CACHE = 1209

-- Where each kind of installation keeps NVRTC, and its headers as seen from there.
local LAYOUTS = {
  { library = "targets/*-linux/lib", headers = { "include" } }, -- NVIDIA's installer, conda
  { library = "lib64", headers = { "include" } },
  { library = "lib", headers = { "include" } },
  { library = "lib/*-linux-gnu", up = 2, headers = { "include" } }, -- Debian, Ubuntu
  { library = "cu1*/lib", headers = { "include" } }, -- wheels from CUDA 13
  {
    library = "cuda_nvrtc/lib", -- wheels for CUDA 12
    up = 2,
    headers = { "cuda_runtime/include", "cuda_cccl/include", "cuda_nvcc/include" },
  },
}

local WHEELS = "lib*/python3*/*-packages/nvidia"

---@param program string
---@return string? path
function toolkit.on_path(program)
  for folder in (variable "PATH" or ""):gmatch "[^:]+" do
    if folder:sub(1, 1) == "/" and system.stat(folder .. "/" .. program) then
      return folder .. "/" .. program
    end
  end
end

---@param program string
---@return string? prefix
local function prefix_of(program)
  local path = toolkit.on_path(program)
  return path and files.parent(files.parent(program == "nvcc" and system.real_path(path) or path))
end

--- Visits the places to look, best first, until `visit` returns true.
---@param visit fun(root: string): boolean?
function toolkit.each_place(visit)
  local user_folder, finished = variable "HOME", false
  ---@param folder string?
  ---@param pattern string?
  local function try(folder, pattern)
    if finished or not folder then
      return
    end
    for _, root in ipairs(pattern and files.matching(folder, pattern) or { folder }) do
      finished = finished or visit(root) == true
    end
  end
  try(variable "CUDA_HOME")
  try(variable "CONDA_PREFIX")
  try(variable "CONDA_PREFIX", WHEELS)
  try(variable "VIRTUAL_ENV", WHEELS)
  try(core.build_toolkit)
  try(not finished and prefix_of "nvcc" or nil)
  try "/usr/local/cuda"
  try("/usr/local", "cuda-*")
  try "/opt/cuda"
  try "/usr"
  if finished then
    return
  end
  try(files.parent(files.parent(system.real_path "/proc/self/exe" or "/")))
  for prefix in
    (user_folder and files.read(user_folder .. "/.conda/environments.txt") or ""):gmatch "[^\r\n]+"
  do
    try(prefix)
  end
  for _, name in ipairs { "*conda*", "mini*", "*mamba*", ".conda", ".local/share/mamba" } do
    try(user_folder, name)
    try(user_folder, name .. "/envs/*")
  end
  try "/opt/conda"
  try("/opt/conda", "envs/*")
  try(prefix_of "python3", WHEELS)
  try(user_folder, ".local/" .. WHEELS)
  try("/usr/local", WHEELS)
end

---@param root string
---@return cuda.Toolkit[]
local function toolkits_in(root)
  local found = {}
  for _, layout in ipairs(LAYOUTS) do
    for _, nvrtc in ipairs(files.matching(root, layout.library .. "/libnvrtc.so.*")) do
      local major = nvrtc:match "%.so%.(%d+)$" or nvrtc:match "%.so%.(11)%.2$"
      if major then
        local folder = files.parent(nvrtc)
        local base = layout.up and files.parent(files.parent(folder)) or files.parent(folder)
        local builtins = files.matching(folder, ("libnvrtc-builtins.so.%s.*"):format(major))[1]
        local include_path = {}
        for _, headers in ipairs(layout.headers) do
          tables.extend(include_path, files.matching(base, headers))
          tables.extend(include_path, files.matching(base, headers .. "/cccl"))
        end
        found[#found + 1] = {
          root = root,
          nvrtc = nvrtc,
          builtins = builtins,
          major = math.tointeger(major),
          minor = builtins and math.tointeger(builtins:match "%.so%.%d+%.(%d+)"),
          include_path = include_path,
        }
      end
    end
  end
  return found
end

---@param found cuda.Toolkit
---@param header string
---@return boolean
function toolkit.has_header(found, header)
  for _, folder in ipairs(found.include_path) do
    if system.stat(folder .. "/" .. header) then
      return true
    end
  end
  return false
end

---@param found cuda.Toolkit
---@return boolean
local function is_too_old(found)
  return found.major < 12 or found.major == 12 and (found.minor or 4) < 4
end

--- The first and last versions that compile for the architectures that not all from 12.4 do.
--- NVRTC knows its own list, but asking would load each library that the search comes across.
local VERSIONS_FOR = {
  [88] = { 1300 },
  [100] = { 1208 },
  [101] = { 1208, 1299 },
  [103] = { 1209 },
  [110] = { 1300 },
  [120] = { 1208 },
  [121] = { 1209 },
}
local FIRST_WITH_FAMILIES = 1209 -- such as sm_100f

--- How well a toolkit suits an architecture: 1 if it can compile for it, and 0 if not. For one newer
--- than any here, a fraction that is higher for a newer toolkit.
---@param found cuda.Toolkit
---@param arch string?
---@return number
local function fitness(found, arch)
  if not arch then
    return 1
  end
  local number, version = tonumber(arch:match "%d+"), 100 * found.major + (found.minor or 4)
  local first, last = table.unpack(VERSIONS_FOR[number] or {})
  if number > 90 and not first then
    return version / 10000
  elseif number < 50 then
    return 0
  elseif number < 75 then
    last = 1299
  elseif arch:find "f$" then
    first = math.max(first or 0, FIRST_WITH_FAMILIES)
  end
  return version >= (first or 0) and version <= (last or version) and 1 or 0
end

local INSTALL = "install CUDA 12.4 or later (conda: cuda-nvrtc-dev cuda-cudart-dev cuda-cccl; "
  .. "pip: nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-cccl), or set CUDA_PATH"

--- A toolkit with all its headers beats an earlier one without, such as PyTorch's wheels. One that
--- the driver can run beats both, and one that can compile for the architecture beats all.
---@param driver_major integer?
---@param arch string?
---@return cuda.Toolkit?
---@return string? problem
local function search(driver_major, arch)
  local best, best_fit, best_rank, looked, seen = nil, 0, 0, {}, {}
  local function visit(root)
    if seen[root] then
      return false
    end
    seen[root] = true
    looked[#looked + 1] = root
    for _, found in ipairs(toolkits_in(root)) do
      local complete = toolkit.has_header(found, "cooperative_groups.h")
        and toolkit.has_header(found, "cuda/std/type_traits")
      local suits_driver = found.major <= (driver_major or math.huge)
      local rank = 1 + (complete and 1 or 0) + (suits_driver and 2 or 0)
      local fit = fitness(found, arch)
      if is_too_old(found) then
        looked[#looked] = ("%s (NVRTC %d.%d is too old)"):format(
          root,
          found.major,
          found.minor or 0
        )
      elseif fit > best_fit or fit == best_fit and rank > best_rank then
        best, best_fit, best_rank = found, fit, rank
      end
    end
    return best_fit == 1 and best_rank == 4 -- none could be better
  end
  local chosen = variable "CUDA_PATH"
  if chosen then
    visit(chosen)
    return best,
      not best and ("no usable NVRTC in CUDA_PATH, %s: %s"):format(looked[1], INSTALL) or nil
  end
  toolkit.each_place(visit)
  return best,
    not best and ("no NVRTC found in %s: %s"):format(table.concat(looked, ", "), INSTALL) or nil
end

---@type table<string, cuda.Toolkit?>
local found_for = {}

---@param arch string? by default the current device's, if the driver has started
---@return cuda.Toolkit?
---@return string? problem
function toolkit.find(arch)
  local driver_major = core.started_driver_version() // 1000
  if not arch and driver_major > 0 then
    local ok, device = errors.attempt(core.Device)
    arch = ok and device.arch or nil
  end
  local key, problem = ("%d %s"):format(driver_major, arch), nil
  if not found_for[key] then
    found_for[key], problem = search(driver_major > 0 and driver_major or nil, arch)
  end
  return found_for[key], problem
end

---@param arch string? as for `find`
---@return cuda.Toolkit
function toolkit.get(arch)
  local found, problem = toolkit.find(arch)
  return found or errors.raise_as("other", "%s", problem)
end

--- Loads NVRTC, the first time.
---@param found cuda.Toolkit
---@return integer version such as 1204
---@return integer[] architectures
function toolkit.load(found)
  if not found.loaded then
    if found.builtins then
      core.preload(found.builtins) -- NVRTC looks only where the system's loader does
    end
    local major, minor, architectures = core.nvrtc_info(found.nvrtc)
    found.loaded = { version = 100 * major + minor, architectures = architectures }
  end
  return found.loaded.version, found.loaded.architectures
end

---@param found cuda.Toolkit
---@param name string
---@return string? path
function toolkit.program(found, name)
  return files.matching(found.root, "bin/" .. name)[1]
    or files.matching(files.parent(files.parent(found.nvrtc)), "bin/" .. name)[1]
end

---@param found cuda.Toolkit
---@return string path
function toolkit.linker(found)
  local name = "libnvJitLink.so." .. found.major
  return files.matching(files.parent(found.nvrtc), name)[1]
    or files.matching(found.root, "nvjitlink/lib/" .. name)[1]
    or errors.raise_as(
      "other",
      "linking needs %s, which is not in %s: install it (conda, apt: libnvjitlink; pip: nvidia-nvjitlink)",
      name,
      files.parent(found.nvrtc)
    )
end

--- The folder with lua_cuda.h and the headers for kernels: in the rock, or else in a checkout.
toolkit.own_headers = files.matching(home.folder, "include")[1]
  or files.parent(files.parent(home.folder)) .. "/src/include"

--- Among those, the one that comes before every source that a user wrote. See probe.lua.
toolkit.SIGNATURE_HEADER = "lua_cuda/signature.cuh"

return toolkit
