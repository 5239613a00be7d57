local members = require "cuda.support.members"
local support = require "spec.support"

describe("members written in Lua", function()
  local function classes()
    return { Thing = { methods = { close = print }, fields = {}, metatable = {} } }
  end
  local SIZE = { Thing = { fields = { size = rawlen } } }

  it("join those of the core, and replace those of an earlier load", function()
    local all = classes()
    members.install(all, { SIZE, { Thing = { methods = { old = type } } } })
    members.install(all, { SIZE, { Thing = { methods = { new = next } } } })
    assert.same({ close = print, new = next }, all.Thing.methods)
    assert.same({ size = rawlen }, all.Thing.fields)
  end)

  it("cannot take a name twice, as a method or as a field", function()
    for _, name in ipairs { "close", "size" } do
      assert.error_matches(function()
        members.install(classes(), { SIZE, { Thing = { methods = { [name] = type } } } })
      end, "cuda.Thing already has a member named '" .. name)
    end
  end)

  it("can wait for their first call to be loaded", function()
    support.run [[
      local array = cuda.host_array("int8", 1)
      assert(array.save_npy and not package.loaded["cuda.interop.npy"])
      assert(not pcall(array.save_npy, array) and package.loaded["cuda.interop.npy"])]]
  end)
end)
