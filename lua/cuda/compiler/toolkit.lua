--- Finds a CUDA toolkit: NVRTC, and the headers that came with it. Nothing is loaded to find it.
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local files = require "cuda.support.files"
local tables = require "cuda.support.tables"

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

---@param name string
---@return string?
local function variable(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

---@param program string
---@return string? prefix
local function prefix_of(program)
  for folder in (variable "PATH" or ""):gmatch "[^:]+" do
    if folder:sub(1, 1) == "/" and system.stat(folder .. "/" .. program) then
      local path = folder .. "/" .. program
      return files.parent(files.parent(program == "nvcc" and system.real_path(path) or path))
    end
  end
end

--- Visits the places to look, best first, until `visit` returns true.
---@param visit fun(root: string): boolean?
local function each_place(visit)
  local home, finished = variable "HOME", false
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
  for prefix in (home and files.read(home .. "/.conda/environments.txt") or ""):gmatch "[^\r\n]+" do
    try(prefix)
  end
  for _, name in ipairs { "*conda*", "mini*", "*mamba*", ".conda", ".local/share/mamba" } do
    try(home, name)
    try(home, name .. "/envs/*")
  end
  try "/opt/conda"
  try("/opt/conda", "envs/*")
  try(prefix_of "python3", WHEELS)
  try(home, ".local/" .. WHEELS)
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

local INSTALL = "install CUDA 12.4 or later (conda: cuda-nvrtc-dev cuda-cudart-dev cuda-cccl; "
  .. "pip: nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-cccl), or set CUDA_PATH"

--- A toolkit with all its headers beats an earlier one without, such as PyTorch's wheels, and one
--- that the driver can run beats both.
---@param driver_major integer?
---@return cuda.Toolkit?
---@return string? problem
local function search(driver_major)
  local best, best_rank, looked, seen = nil, 0, {}, {}
  local function visit(root)
    if seen[root] then
      return false
    end
    seen[root] = true
    looked[#looked + 1] = root
    for _, found in ipairs(toolkits_in(root)) do
      local complete = toolkit.has_header(found, "cooperative_groups.h")
        and toolkit.has_header(found, "cuda/std/type_traits")
      local rank = 1
        + (complete and 1 or 0)
        + (found.major <= (driver_major or math.huge) and 2 or 0)
      if is_too_old(found) then
        looked[#looked] = ("%s (NVRTC %d.%d is too old)"):format(
          root,
          found.major,
          found.minor or 0
        )
      elseif rank > best_rank then
        best, best_rank = found, rank
      end
    end
    return best_rank == 4
  end
  local chosen = variable "CUDA_PATH"
  if chosen then
    visit(chosen)
    return best,
      not best and ("no usable NVRTC in CUDA_PATH, %s: %s"):format(looked[1], INSTALL) or nil
  end
  each_place(visit)
  return best,
    not best and ("no NVRTC found in %s: %s"):format(table.concat(looked, ", "), INSTALL) or nil
end

---@type table<integer, cuda.Toolkit?>
local found_for = {}

---@return cuda.Toolkit?
---@return string? problem
function toolkit.find()
  local driver_major = core.started_driver_version() // 1000
  local problem
  if not found_for[driver_major] then
    found_for[driver_major], problem = search(driver_major > 0 and driver_major or nil)
  end
  return found_for[driver_major], problem
end

---@return cuda.Toolkit
function toolkit.get()
  local found, problem = toolkit.find()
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
toolkit.own_headers = files.matching(files.module_folder, "include")[1]
  or files.parent(files.parent(files.module_folder)) .. "/src/include"

return toolkit
