rockspec_format = "3.0"
package = "lua-cuda"
version = "0.2.0-1"

-- Install from a checkout with `luarocks make`, which does not read this address.
source = { url = "git+file://." }

description = {
  summary = "Drive NVIDIA GPUs from Lua: array math, kernels in Lua or C++, and clusters",
  detailed = [[
A binding of the CUDA Driver API and NVRTC. Arrays have NumPy's math, and wait for the work that
writes them. Kernels are Lua functions or CUDA C++, compiled at run time and cached, and every
launch is checked. Includes a simulator, and a kit for testing kernels with busted.]],
  license = "MIT",
  labels = { "cuda", "gpu" },
}

supported_platforms = { "linux" }

dependencies = { "lua >= 5.4, < 5.6" }

build = {
  type = "make",
  -- A folder of its own, so that a build for another Lua is never installed.
  variables = { BUILD = "build/rock", LUA_INCDIR = "$(LUA_INCDIR)" },
  build_target = "rebuild",
  -- LuaRocks warns when it has no LDFLAGS, and passes "". Under another name, that does not hide
  -- the LDFLAGS of the environment.
  build_variables = { CFLAGS = "$(CFLAGS)", LIBFLAG = "$(LIBFLAG)", ROCK_LDFLAGS = "$(LDFLAGS)" },
  install_variables = { LUADIR = "$(LUADIR)", LIBDIR = "$(LIBDIR)" },
  install = { bin = { ["lua-cuda"] = "lua/lua-cuda.lua" } },
  copy_directories = { "docs" },
}

test = { type = "command", command = "make test" }
