local cuda = require "cuda"
local support = require "spec.support"
local testing = require "cuda.testing"
local refuses = support.refuses

describe("#device testing.cluster_shapes", function()
  it("gives a kernel in Lua the shapes of one in C++", function()
    local out = cuda.device_array("int32", 1)
    local in_lua = cuda.kernel(function(size)
      size[1] = cuda.gpu.cluster_size()
    end, { checked = false })
    local function shapes(...)
      local found = {}
      for i, config in ipairs(testing.cluster_shapes(...)) do
        found[i] = config.cluster
      end
      return found
    end
    local expected = shapes(cuda.kernel "__global__ void k() {}", { block = 1 })
    assert.same(expected, shapes(in_lua, { block = 1 }, out))
    support.refuses("expected 1 argument", testing.cluster_shapes, in_lua, { block = 1 })
  end)
end)

describe("#fake testing.cluster_shapes", function()
  local function shapes(qualifier, config)
    local kernel = cuda.kernel(("__global__ void %s f() {}"):format(qualifier))
    local configs, names = testing.cluster_shapes(kernel, config), {}
    for i, each in ipairs(configs) do
      kernel(each)
      names[i] = table.concat(each.cluster, "x")
    end
    return names, configs
  end

  it("gives every shape up to the kernel's limit, keeping the rest of the config", function()
    local names, configs =
      shapes("", cuda.LaunchConfig { grid = 3, cluster = 2, block = 64, shmem_size = 16 })
    assert.equal(110, #names) -- the ordered triples whose product is at most 16
    assert.same({ "1x1x1", "2x1x1", "1x2x1", "1x1x2" }, { table.unpack(names, 1, 4) })
    assert.same(
      { 3, 64, 16 },
      { configs[110].grid[1], configs[110].block[1], configs[110].shmem_size }
    )
    assert.equal(7, #shapes("__launch_bounds__(32, 1, 3)", { block = 32 }))
    assert.same({ "2x2x1" }, (shapes("__cluster_dims__(2, 2, 1)", { block = 32 })))
  end)

  it("leaves out what cannot launch, and never gives an empty list", function()
    for _, name in ipairs((shapes("", { grid = { 1, 65535 }, block = 1 }))) do
      assert.matches("x1x", name)
    end
    refuses("no cluster shape", shapes, "", { grid = 100000, block = 32, is_cooperative = true })
    refuses("did you mean 'block'", shapes, "", { blocks = 32 })
  end)
end)
