-- The forms of arguments that all of array math shares.
local cuda = require "cuda"
local support = require "spec.support"
local refuses = support.refuses

describe("an axis", function()
  local function matrix()
    return cuda.host_array("int64", { { 3, 1 }, { 2, 4 } })
  end

  it("may come before the options", function()
    local m, out, indices = matrix(), matrix(), cuda.host_array("int64", { 1, 0 })
    assert.same({ { 3, 4 }, { 2, 1 } }, m:sort(1, { descending = true }):to_table())
    assert.same({ { 3, 1 }, { 5, 5 } }, m:cumsum(1, { out = out }) == out and out:to_table())
    assert.same({ { 1, 3 }, { 4, 2 } }, m:take(indices, 2, { base = 0 }):to_table())
    assert.same({ { 2, 1 } }, m:topk(1, 1, { largest = false }):to_table())
    assert.equal("int8", m:scan(math.max, 1, { dtype = "int8" }).dtype)
    assert.equal("int8", m:reduce(math.max, 0, { axis = 1, dtype = "int8" }, nil).dtype)
    assert.same({ { 4, 2 }, { 3, 5 } }, m:scatter_add(indices, 1, 2, { base = 0 }):to_table())
  end)

  it("is refused twice, or where there is none", function()
    local m = matrix()
    refuses("sort: the axis is given twice", m.sort, m, 1, { axis = 2 })
    refuses("roll: a list of axes is an option", m.roll, m, 1, { 1, 2 })
    refuses("add: unexpected extra argument, a table", m.add, m, m, nil, {})
  end)
end)

describe("#device a capture", function()
  it("says how to keep a reduction on the device", function()
    local a, stream = support.ints("device", 4), cuda.Stream()
    refuses({ "sum: cannot give a Lua number", "keepdims" }, stream.capture, stream, function()
      a:sum()
    end)
  end)

  it("takes a pinned operand that overlaps out", function()
    local a = support.ints("pinned", { 1, 2, 4 })
    local graph = cuda.Stream():capture(function()
      a:add(a:flip(), { out = a })
    end)
    graph:launch()
    assert.same(support.fake and { 1, 2, 4 } or { 5, 4, 5 }, a:to_table())
  end)
end)

describe("#device a broadcast far beyond any memory", function()
  it("is refused by its shapes", function()
    local column = cuda.device_array("int32", 1):broadcast_to(1 << 25, 1)
    local row = column:transpose()
    refuses({ "add: too many elements", "{33554432, 1} and {1, 33554432}" }, row.add, column, row)
    local all = column:broadcast_to(1 << 25, 1 << 25)
    for _, name in ipairs { "sum", "cumsum", "nonzero" } do
      refuses({ name .. ": too many elements", "{33554432, 33554432}" }, all[name], all)
    end
    refuses({ "too many elements", "{33554432, 33554432}" }, cuda.fuse(row.add), column, row)
  end)
end)

describe("#fake pinned arrays", function()
  it("go to the device of an array in a list or an option", function()
    support.run [[
      local out = cuda.pinned_array("int8", 4)
      cuda.Device(1):set_current()
      local a = cuda.device_array("int8", { 1, 2 })
      cuda.Device(0):set_current()
      assert(cuda.concat({ a, a }, { out = out })[4] == 2)]]
  end)
end)
