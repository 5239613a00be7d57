local support = require "spec.support"
local contains = support.contains

-- Finding loads nothing, so empty files will do.
local function install(folder, library, headers, version)
  version = version or "12.6"
  folder:write(("%s/libnvrtc.so.%s"):format(library, version:match "^%d+"), "")
  folder:write(("%s/libnvrtc-builtins.so.%s"):format(library, version), "")
  for i, name in ipairs { "cooperative_groups.h", "cuda/std/type_traits" } do
    if headers[i] then
      folder:write(headers[i] .. "/" .. name, "")
    end
  end
end

-- Hides this machine's own toolkits from the search.
local function find(folder, variables, prelude)
  local environment = {
    CUDA_PATH = false,
    CUDA_HOME = false,
    CONDA_PREFIX = false,
    VIRTUAL_ENV = false,
    HOME = folder.path,
  }
  for name, value in pairs(variables) do
    environment[name] = name:find "^LUA_CUDA" and value
      or name:find "^FAKE" and value
      or folder.path .. "/" .. value
  end
  local output = support.run(
    (prelude or "")
      .. [[
    local system, home = require("cuda.core").system, os.getenv "HOME"
    local stat = system.stat
    system.stat = function(path) return path:find(home, 1, true) == 1 and stat(path) or nil end
    local found, problem = require("cuda.compiler.toolkit").find(ARCH)
    io.write(found and found.nvrtc .. " " .. table.concat(found.include_path, " ") or problem)]],
    environment
  )
  return (output:gsub(folder.path:gsub("%p", "%%%0") .. "/", ""))
end

describe("the toolkit search", function()
  local SITE = "lib/python3.12/site-packages/nvidia/"
  for name, case in pairs {
    ["NVIDIA's installer"] = {
      { CUDA_HOME = "cuda" },
      "cuda/lib64",
      { "cuda/include", "cuda/include/cccl" },
    },
    ["Debian and Ubuntu"] = {
      { CUDA_PATH = "usr" },
      "usr/lib/x86_64-linux-gnu",
      { "usr/include", "usr/include" },
    },
    ["an active conda environment"] = {
      { CONDA_PREFIX = "env" },
      "env/targets/x86_64-linux/lib",
      { "env/targets/x86_64-linux/include", "env/targets/x86_64-linux/include" },
    },
    ["a conda environment that is not active"] = {
      {},
      "miniforge3/envs/gpu/targets/sbsa-linux/lib",
      {
        "miniforge3/envs/gpu/targets/sbsa-linux/include",
        "miniforge3/envs/gpu/targets/sbsa-linux/include",
      },
    },
    ["CUDA 12 wheels"] = {
      { VIRTUAL_ENV = "v" },
      "v/" .. SITE .. "cuda_nvrtc/lib",
      { "v/" .. SITE .. "cuda_runtime/include", "v/" .. SITE .. "cuda_cccl/include" },
    },
    ["CUDA 13 wheels, installed for the user"] = {
      {},
      ".local/" .. SITE .. "cu13/lib",
      { ".local/" .. SITE .. "cu13/include", ".local/" .. SITE .. "cu13/include/cccl" },
    },
  } do
    it("knows the layout of " .. name, function()
      local folder <close> = support.folder()
      local headers = case[3]
      install(folder, case[2], headers)
      local expected = headers[1] .. (headers[2] ~= headers[1] and " " .. headers[2] or "")
      assert.equal(case[2] .. "/libnvrtc.so.12 " .. expected, find(folder, case[1]))
    end)
  end

  it("passes over a toolkit that is too old or lacks headers, and never mixes two", function()
    local folder <close> = support.folder()
    install(folder, "old/lib64", { "old/include", "old/include" }, "12.1")
    install(folder, "bare/lib", {})
    local variables = { CUDA_HOME = "old", CONDA_PREFIX = "bare" }
    assert.equal("bare/lib/libnvrtc.so.12 ", find(folder, variables))
    install(folder, "elsewhere/lib", { "elsewhere/include", "elsewhere/include" })
    folder:write(".conda/environments.txt", folder.path .. "/elsewhere\r\n")
    assert.equal("elsewhere/lib/libnvrtc.so.12 elsewhere/include", find(folder, variables))
  end)

  it("prefers a toolkit that can compile for the architecture", function()
    local folder <close> = support.folder()
    local versions = { "12.4", "12.8", "12.9", "13.0", "13.2" }
    for _, version in ipairs(versions) do
      install(folder, version .. "/lib", { version .. "/include", version .. "/include" }, version)
    end
    local function chosen(arch)
      return find(folder, {}, ("ARCH = %q "):format(arch)):match "^[^/]*"
    end
    local function list(...)
      local prefix = folder.path .. "/"
      folder:write(".conda/environments.txt", prefix .. table.concat({ ... }, "\n" .. prefix))
    end
    list(table.unpack(versions))
    for arch, version in pairs {
      sm_70 = "12.4",
      sm_90a = "12.4",
      sm_120 = "12.8",
      compute_100a = "12.8",
      sm_100f = "12.9",
      sm_121 = "12.9",
      sm_110 = "13.0",
      sm_990 = "13.2",
    } do
      assert.equal(version, chosen(arch), arch)
    end
    list("13.0", "12.8")
    assert.same({ "12.8", "13.0", "12.8" }, { chosen "sm_70", chosen "sm_75", chosen "sm_101" })
    assert.equal("13.0", chosen "sm_35")
    list "13.0"
    assert.equal("13.0", chosen "sm_70") -- whose error then lists what it knows
  end)

  it("obeys CUDA_PATH, and says where it looked", function()
    local folder <close> = support.folder()
    install(folder, "old/lib64", {}, "12.1")
    contains(
      find(folder, { CUDA_HOME = "old" }),
      "no NVRTC found in old (NVRTC 12.1 is too old)",
      "/usr/local/cuda",
      "nvidia-cuda-nvrtc"
    )
    install(folder, "good/lib64", { "good/include", "good/include" })
    contains(
      find(folder, { CUDA_PATH = "typo", CUDA_HOME = "good" }),
      "no usable NVRTC in CUDA_PATH, typo"
    )
  end)

  it("needs no variable on this machine", function()
    local source =
      'print(cuda.kernel("__global__ void k() {}", { arch = "sm_90", cache = false }).name)'
    assert.equal(
      "k\n",
      (support.run(source, { CUDA_PATH = false, CUDA_HOME = false, CONDA_PREFIX = false }))
    )
  end)
end)

describe("#fake the toolkit search", function()
  it("prefers a toolkit whose cubins the driver can load", function()
    local folder <close> = support.folder()
    install(folder, "new/lib64", { "new/include", "new/include" }, "13.0")
    install(folder, "env/lib", { "env/include", "env/include" })
    local variables = { CUDA_HOME = "new", CONDA_PREFIX = "env", FAKE_DRIVER_VERSION = "12080" }
    contains(find(folder, variables, "cuda.Device()"), "env/lib/libnvrtc.so.12")
  end)

  for card, case in pairs { [70] = { "13.0", "12.8" }, [120] = { "12.4", "13.0" } } do
    it(("gives an sm_%d card %s in place of %s"):format(card, case[2], case[1]), function()
      local folder <close> = support.folder()
      install(folder, "first/lib", { "first/include", "first/include" }, case[1])
      install(folder, "later/lib", { "later/include", "later/include" }, case[2])
      local variables =
        { CUDA_HOME = "first", CONDA_PREFIX = "later", FAKE_DRIVER_DEVICES = tostring(card) }
      contains(find(folder, variables, "cuda.Device()"), "later/lib/libnvrtc")
      local compile = 'print(select(2, pcall(cuda.Program, "", { cache = false })))'
      contains(find(folder, variables, compile), "a toolkit library: later/lib/libnvrtc-builtins")
    end)
  end
end)
