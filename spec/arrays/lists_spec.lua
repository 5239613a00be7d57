-- A table that is read as a list is read whole, or refused.
local cuda = require "cuda"
local support = require "spec.support"
local refuses = support.refuses

local function proxy(items)
  return setmetatable({}, {
    __index = items,
    __len = function()
      return #items
    end,
  })
end

-- Each reader takes the list { 2, 1 }, and gives it back.
local READERS = {
  ["a constructor"] = function(list)
    return cuda.host_array("int8", list):to_table()
  end,
  ["a first row"] = function(list)
    return cuda.host_array("int8", { list }):to_table()[1]
  end,
  ["a later row"] = function(list)
    return cuda.host_array("int8", { { 0, 0 }, list }):to_table()[2]
  end,
  ["a complex array"] = function(list)
    return cuda.host_array("complex64", { list }):real():to_table()[1]
  end,
  copy_from = function(list)
    return cuda.host_array("int8", 2):copy_from(list):to_table()
  end,
  ["an assigned value"] = function(list)
    local array = cuda.host_array("int8", 2)
    array[{}] = list
    return array:to_table()
  end,
  ["a shape"] = function(list)
    return cuda.host_array("int8", { shape = list }).shape
  end,
  reshape = function(list)
    return cuda.host_array("int8", 2):reshape(list).shape
  end,
  broadcast_to = function(list)
    return cuda.host_array("int8", { shape = {} }):broadcast_to(list).shape
  end,
  permute = function(list)
    return cuda.host_array("int8", 1, 2):permute(list).shape
  end,
  ["a selection"] = function(list)
    return cuda.host_array("int8", { { { 0, 0 } }, { { 2, 1 } } })[list]:to_table()
  end,
}

for name, read in pairs(READERS) do
  describe("a list for " .. name, function()
    it("may come from table.pack, or have a class", function()
      assert.same({ 2, 1 }, read(table.pack(2, 1)))
      assert.same({ 2, 1 }, read(setmetatable({ 2, 1 }, { __index = table })))
      assert.same({ 2, 1 }, read { [2] = 1, [1] = 2 })
    end)

    it("is refused with a hole, another key or items in its metatable", function()
      refuses({ "hole", "index 9", "none at 3" }, read, { 2, 1, [9] = 1 })
      refuses("index 0", read, { [0] = 1, 2, 1 })
      refuses('the key "shap"', read, { 2, 1, shap = { 2 } })
      refuses("the key -1", read, { [-1] = 1, 2, 1 })
      refuses("the key 1.5", read, { [1.5] = 1, 2, 1 })
      refuses('the key "n"', read, { 2, 1, n = 3 })
      refuses("metatable", read, proxy { 2, 1 })
      refuses("metatable", read, setmetatable({}, { __index = { 2, 1 } }))
    end)

    it("is refused with nil among its items", function()
      -- The words depend on what # gives for such a table, which differs between versions of Lua.
      for _, list in ipairs { { nil, 1 }, table.pack(nil, 1), { nil, 1, stray = 2 } } do
        local message = refuses({}, read, list)
        local names_it = message:find "none at 1"
          or message:find "got nil"
          or message:find "starts at index 1"
          or message:find "stray"
        assert.is_truthy(names_it, message)
      end
    end)
  end)
end

describe("a list", function()
  it("of records is not an empty array", function()
    refuses({ "values[1]", "the key" }, cuda.host_array, "int8", { { x = 1, y = 2 } })
  end)

  it("may be an empty table.pack", function()
    assert.same({ 0 }, cuda.host_array("int8", table.pack()).shape)
    assert.same({ 1, 0 }, cuda.host_array("int8", { table.pack() }).shape)
  end)

  it("for a range is refused when it is a proxy, which would select a whole axis", function()
    local array = cuda.host_array("int8", 3)
    refuses("metatable", function()
      array[{ proxy { 1, 2 } }] = 1
    end)
  end)

  it("in an option is read whole or refused", function()
    local function compile(flags)
      local options = { arch = "sm_90", flags = flags }
      return cuda.Program("__global__ void k(int *x) { *x = A + B; }", options):kernels()
    end
    assert.same({ "k" }, compile(table.pack("-DA=1", "-DB=2")))
    refuses("metatable", compile, proxy { "-DA=1", "-DB=2" })
    refuses("other keys or a hole", compile, { "-DA=1", [3] = "-DB=2" })
  end)
end)
