local cuda = require "cuda"
local support = require "spec.support"
local gpu, refuses, ONE = cuda.gpu, support.refuses, support.ONE

local function saxpy(a, x, y)
  local i = gpu.index()
  if i <= #x then
    y[i] = y[i] + a * x[i]
  end
end

local function ignore(_) end

describe("cuda.kernel with a function", function()
  it("is named after its file and line, or as asked", function()
    assert.equal("lua_kernel_spec_lua_5", cuda.kernel(saxpy).name)
    assert.equal("LuaKernel: a b(a, x, y)", tostring(cuda.kernel(saxpy, { name = "a b" })))
    for chunk_name, name in pairs {
      ["=stdin"] = "stdin_1",
      ["@/a b/2d-é.lua"] = "chunk_2d_lua_1",
      ["return function() end"] = "chunk_1",
    } do
      assert.equal(name, cuda.kernel(load("return function() end", chunk_name)()).name)
    end
  end)

  it("compiles under any name", function()
    for _, name in ipairs { "int", "sin", "", '"); #error\n%s', ("é"):rep(500) } do
      local kernel = cuda.kernel(ignore, { name = name, arch = "sm_90" })
      assert.equal(name, kernel:compile(ONE, 1):kernel().name)
    end
  end)

  it("refuses at once what cannot be a kernel", function()
    refuses("a C function", cuda.kernel, print)
    refuses("one of lua-cuda's", cuda.kernel, gpu.index)
    refuses("stripped", cuda.kernel, load(string.dump(saxpy, true)))
    refuses("name each parameter", cuda.kernel, load "")
    refuses("C++ or a Lua function, got 5", cuda.kernel, 5)
    refuses("only options", cuda.kernel, saxpy, "saxpy")
    refuses("did you mean 'checked'", cuda.kernel, saxpy, { cheked = false })
  end)

  it("loads the translator only when it is needed", function()
    support.run [[
      for name in pairs(package.loaded) do
        assert(not name:find "translator" and not name:find "lua_kernel", name)
      end
      cuda.kernel(function() end)
      assert(not package.loaded["cuda.translator"])]]
  end)

  it("points to compile for what only a variant has", function()
    for _, member in ipairs { "ptx", "attributes", "max_active_clusters" } do
      refuses("k:compile(config, ...)", function()
        return cuda.kernel(saxpy)[member]
      end)
    end
  end)

  it("can be closed", function()
    local kernel = cuda.kernel(ignore)
    do
      local _ <close> = kernel
      assert.is_false(kernel.closed)
    end
    kernel:close()
    assert.same({ true, "LuaKernel (closed)" }, { kernel.closed, tostring(kernel) })
    for _, call in ipairs { kernel, kernel.compile, kernel.simulate } do
      refuses("this cuda.LuaKernel is closed", call, kernel, ONE, 1)
    end
  end)
end)

describe("compile", function()
  local x = cuda.host_array("float32", 4)

  it("needs no GPU with an arch", function()
    local program = cuda.kernel(saxpy, { arch = "sm_90", name = "saxpy" }):compile(ONE, 2, x, x)
    support.contains(program.source, "__global__", "kernel_saxpy(")
    support.contains(program.ptx, ".target sm_90", "fma.rn.f32", "lua_kernel_spec.lua")
    assert.same({ "", "a" }, { program.log, program:kernel().params[1].type })
  end)

  it("passes its options on", function()
    local options = { arch = "sm_90", fma = false, lineinfo = false, cache = false }
    local kernel = cuda.kernel(saxpy, options)
    assert.is_nil(kernel:compile(ONE, 2, x, x).ptx:find "fma%.")
    assert.is_nil(kernel:compile(ONE, 2, x, x).ptx:find "%.loc%s")
    assert.is_false(kernel:compile(ONE, 2, x, x).cached)
    local fast = cuda.kernel(saxpy, { arch = "sm_90", use_fast_math = true })
    support.contains(fast:compile(ONE, 2, x, x).ptx, ".ftz")
  end)

  it("goes through the cache on disk", function()
    local folder <close> = support.folder()
    local script = [[
      print(cuda.kernel(function() end, support.SM_90):compile(support.ONE).cached)]]
    for _, expected in ipairs { "false\n", "true\n" } do
      assert.equal(expected, (support.run(script, { LUA_CUDA_CACHE_DIR = folder.path })))
    end
  end)

  it("asks for an arch when there is no GPU", function()
    local script = "local k = cuda.kernel(function() end) print(pcall(k.compile, k, support.ONE))"
    support.contains(support.run(script, { LUA_CUDA_DRIVER = "/missing.so" }), "give an arch")
  end)
end)

for how, tag in pairs { launch = "#fake ", compile = "", simulate = "" } do
  describe(tag .. "a call to " .. how, function()
    local kernel = cuda.kernel(ignore, { name = "k", arch = "sm_90" })
    local function call(...)
      if how == "launch" then
        return kernel(...)
      end
      return kernel[how](kernel, ...)
    end

    it("is refused an argument by position and cause", function()
      local closed, long_list = cuda.host_array("int8", 1), {}
      closed:close()
      for i = 1, 1000 do
        long_list[i] = i
      end
      for expected, value in pairs {
        ['1: expected a number, a boolean, an array, a WorkQueue or a table of those, got "a"'] = "a",
        ["got a function (a kernel can use a function"] = print,
        ["got a light userdata"] = cuda.null,
        ["1: this cuda.Array is closed"] = closed,
        ['a:view("float32")'] = cuda.host_array("complex64", 1),
        ["got 281474976710657"] = cuda.host_array("int8", 1):broadcast_to((1 << 48) + 1),
        ["on each axis, got 562949953421312"] = cuda.host_array("int8", 1 << 49, 0),
        ['1, field "inner": a table argument cannot hold a table'] = { inner = {} },
        ["1, field 2: expected a number"] = { 1, "b" },
        ["for keys, got 0.5"] = { [0.5] = 1 },
        ["__index"] = setmetatable({}, { __index = { a = 1 } }),
        ["put a long list in an array"] = long_list,
      } do
        refuses({ "k: argument 1", expected }, call, ONE, value)
      end
      refuses("got nil", call, ONE, nil)
      refuses("k: expected 1 argument after the launch configuration, got 2", call, ONE, 1, 2)
      refuses("launch configuration: expected", call, 1)
    end)

    it("is refused a configuration that no GPU takes", function()
      refuses("gpu.shared", call, { grid = 1, block = 1, shmem_size = 64 }, 1)
      refuses("block of (64, 32, 1) threads", call, { grid = 1, block = { 64, 32 } }, 1)
      refuses("at most 64 in z", call, { grid = 1, block = { 1, 1, 65 } }, 1)
      refuses("cluster of 17 blocks", call, { grid = 1, block = 1, cluster = 17 }, 1)
    end)
  end)
end

describe("simulate", function()
  it("refuses a function that a launch would, even for no threads", function()
    local kernel = cuda.kernel(function(a)
      a[1] = "text" .. a[1]
    end)
    for _ = 1, 2 do
      refuses({}, kernel.simulate, kernel, { threads = 0 }, cuda.host_array("int8", 1))
    end
  end)

  it("gives the simulator the rounded grid and the fields of a table", function()
    local kernel = cuda.kernel(function(p)
      p.out[gpu.index()] = p[1] * gpu.cluster_count() + gpu.block_size()
    end)
    local out = cuda.host_array("int32", 12)
    kernel:simulate({ threads = 0 }, { 10, out = out })
    assert.equal(0, out[1])
    kernel:simulate({ threads = 7, block = 3, cluster = 2 }, { 10, out = out })
    assert.same({ 23, 23 }, { out[1], out[12] })
  end)
end)
