local cuda = require "cuda"
local support = require "spec.support"
local gpu, refuses, fake, ONE = cuda.gpu, support.refuses, support.fake, support.ONE

local function saxpy(a, x, y)
  local i = gpu.index()
  if i <= #x then
    y[i] = y[i] + a * x[i]
  end
end

local function ignore(_) end

local function with_shared(count)
  return cuda.kernel(function(out)
    local tile = gpu.shared("float32", count)
    tile[count] = 7
    out[1] = tile[count]
  end)
end

local function floats(...)
  return cuda.device_array("float32", ...)
end

-- Counts the variants that are translated from now until it is closed.
local function count_translations()
  local compiler = require "cuda.compiler"
  local compile, counter = compiler.compile, { count = 0 }
  compiler.compile = function(...)
    counter.count = counter.count + 1
    return compile(...)
  end
  return setmetatable(counter, {
    __close = function()
      compiler.compile = compile
    end,
  })
end

describe("#fake a launch of a kernel in Lua", function()
  it("passes scalars in 64 bits, and arrays with their shapes", function()
    local matrix = floats(3, 4)
    local kernel = cuda.kernel(function(_, _, _, _, _, _) end)
    local row = matrix[{ { 2, 2 }, { -1, 1, -2 } }]
    kernel({ threads = 300 }, -5, 0.1, true, matrix, matrix:transpose(), row)
    local launch = fake.last_launch()
    assert.same({ { 2, 1, 1 }, { 256, 1, 1 } }, { launch.grid, launch.block })
    assert.same({
      ("j"):pack(-5),
      ("d"):pack(0.1),
      "\1",
      ("jjjj"):pack(matrix.address, 12, 3, 4),
      ("jjjjjj"):pack(matrix.address, 12, 4, 3, 1, 4),
      ("jjjjjj"):pack(matrix.address + 7 * 4, 2, 1, 2, 0, -2),
    }, launch.arguments)
  end)

  it("spreads a table out in the order of its keys", function()
    cuda.kernel(ignore)(ONE, { b = 6, ab = 5, a = 4, [10] = 3, [2] = 2, [-1] = 1 })
    assert.equal(("jjjjjj"):pack(1, 2, 3, 4, 5, 6), table.concat(fake.last_launch().arguments))
  end)

  it("compiles once for each variant", function()
    local kernel, matrix, long = cuda.kernel(ignore), floats(2, 2), ("k"):rep(2000)
    local calls = {
      { ONE, 1 },
      { ONE, 1.0 },
      { ONE, false },
      { { grid = 1, block = 2 }, 1 },
      { { grid = 1, block = { 1, 2 } }, 1 },
      { { grid = 1, block = 1, cluster = 2 }, 1 },
      { ONE, floats(4) },
      { ONE, matrix },
      { ONE, matrix:transpose() },
      { ONE, matrix:view "int32" },
      { ONE, cuda.WorkQueue() },
      { ONE, {} },
      { ONE, { 1 } },
      { ONE, { 1.5 } },
      { ONE, { ["1"] = 1 } },
      { ONE, { [long .. "a"] = 1 } },
      { ONE, { [long .. "b"] = 1 } },
    }
    local translations <close> = count_translations()
    for round = 1, 2 do
      for i, call in ipairs(calls) do
        kernel(call[1], call[2])
        assert.equal(round == 1 and i or #calls, translations.count)
      end
    end
    kernel({ grid = 9, block = 1 }, cuda.pinned_array("float32", 5, 7))
    kernel(ONE, { [long .. "a"] = 2 })
    assert.equal(#calls, translations.count)
  end)

  it("goes to a named stream, and into a capture even the first time", function()
    local stream, x = cuda.Stream(), floats(4)
    cuda.launch(stream, { threads = 4 }, cuda.kernel(saxpy), 2, x, x)
    assert.equal(stream.handle, fake.last_launch().stream)
    local graph = stream:capture(function()
      cuda.kernel(saxpy, { cache = false })({ threads = 4 }, 2, x, x)
    end)
    assert.equal(1, graph.operations)
  end)

  it("refuses memory that it cannot use, by the argument's own position", function()
    local kernel = cuda.kernel(function(p, y)
      y[1] = p.x[1] + p.a
    end, { name = "k" })
    local x, same = floats(4), floats(1):broadcast_to(4)
    kernel(ONE, { a = 1, x = same }, x)
    refuses({ "k: argument 2 (y)", "read-only" }, kernel, ONE, { a = 1, x = x }, same)
    local host = cuda.host_array("float32", 4)
    refuses(
      { "k: argument 1 (p.x)", "host array" },
      kernel,
      { threads = 0 },
      { a = 1, x = host },
      x
    )
    refuses("only one work queue", cuda.kernel(ignore), ONE, { cuda.WorkQueue(), cuda.WorkQueue() })
  end)

  it("asks for its own shared memory", function()
    with_shared(25000)(ONE, floats(1))
    assert.equal(100000, fake.last_launch().shmem_size)
    local message = refuses("gpu.shared", with_shared(60000), ONE, floats(1))
    assert.is_nil(message:find "shmem_size")
  end)

  it("has a plain Kernel for each variant, which takes nothing else", function()
    local matrix, config = floats(2, 2), { grid = 1, block = 32, cluster = 2 }
    local kernel = cuda.kernel(ignore):compile(config, matrix):kernel()
    kernel(config, matrix)
    assert.is_true(kernel:max_active_clusters(config) > 0)
    refuses("compiled for blocks of 32", kernel, { grid = 1, block = 1, cluster = 2 }, matrix)
    refuses("compiled for clusters of 2", kernel, { grid = 2, block = 32 }, matrix)
    refuses("has one block size", kernel.best_block_size, kernel)
    refuses("rank 2, got one of rank 1", kernel, config, floats(4))
    refuses("contiguous", kernel, config, matrix:transpose())
  end)

  it("unloads its code when closed", function()
    local x = floats(1)
    cuda.kernel(saxpy)(ONE, 1, x, x)
    local before, kernel = support.settle(), cuda.kernel(saxpy)
    kernel(ONE, 1, x, x)
    kernel(ONE, 1.5, x, x)
    kernel:close()
    assert.same(before, support.settle())
  end)

  it("survives a finalizer that changes its table or closes it", function()
    support.run [[
      local function on_collection(action)
        setmetatable({}, { __gc = action })
      end
      local compiler = require "cuda.compiler"
      local kernel, fields, compile = cuda.kernel(function(_) end), { a = 1 }, compiler.compile
      function compiler.compile(...)
        collectgarbage()
        return compile(...)
      end
      collectgarbage "stop"
      on_collection(function() fields.a, fields.b = "text", 2 end)
      kernel(support.ONE, fields)
      assert(fields.b and table.concat(fake.last_launch().arguments) == ("j"):pack(1))
      on_collection(function() kernel:close() end)
      assert(select(2, pcall(kernel, support.ONE, true)):find "LuaKernel is closed")]]
  end)
end)

describe("#gpu a kernel in Lua", function()
  it("runs each variant", function()
    local kernel = cuda.kernel(saxpy)
    local x, y = floats { 1, 2, 3 }, floats { 10, 20, 30 }
    kernel({ threads = #x }, 2, x, y)
    kernel({ threads = #x, block = 2 }, 0.5, x[{ { -1, 1, -1 } }], y)
    kernel({ threads = 0 }, 2, x, y)
    assert.same({ 13.5, 25, 36.5 }, y:to_table())
  end)

  it("reads the fields of a table, and a strided matrix", function()
    local matrix = cuda.device_array("int32", { { 1, 2, 3 }, { 4, 5, 6 } })
    local out = cuda.device_array("int64", 2)
    cuda.kernel(function(p, m)
      if p.is_on then
        p.out[1], p.out[2] = m:get(3, 1) + p[1], m.shape[1]
      end
    end)(ONE, { 1 << 40, is_on = true, out = out }, matrix:transpose())
    assert.same({ (1 << 40) + 3, 3 }, out:to_table())
  end)

  it("has more than 48 KiB of shared memory", function()
    local out = floats(1)
    with_shared(25000)(ONE, out)
    assert.equal(7, out[1])
    refuses("gpu.shared", with_shared(60000), ONE, out)
  end)

  it("is compiled inside a capture", function()
    local x, y, stream = floats { 1, 2 }, floats(2), cuda.Stream()
    local graph = stream:capture(function()
      cuda.kernel(saxpy, { cache = false })({ threads = 2 }, 3, x, y)
    end)
    graph:launch(stream)
    graph:launch(stream)
    assert.same({ 6, 12 }, y:to_table())
  end)
end)
