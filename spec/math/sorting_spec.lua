-- Sorting and searching. numpy_spec.lua has their dtypes and views.
local cuda = require "cuda"
local support = require "spec.support"
require "cuda.testing"

local gpu, refuses = cuda.gpu, support.refuses

local NAN = 0 / 0

for kind, tag in pairs { host = "", device = "#gpu " } do
  local new = cuda[kind .. "_array"]

  describe(tag .. "sorting of " .. kind .. " arrays", function()
    it("runs along the last axis, or another", function()
      local m = new("int32", { { 5, 2, 9 }, { 4, 8, 1 } })
      assert.array_equal({ { 2, 5, 9 }, { 1, 4, 8 } }, m:sort())
      assert.array_equal({ { 4, 2, 1 }, { 5, 8, 9 } }, m:sort(1))
      assert.array_equal({ { 2, 1, 2 }, { 1, 2, 1 } }, m:argsort { axis = -2 })
      assert.equal(m, m:sort { descending = true, out = m })
      assert.array_equal({ { 9, 5, 2 }, { 8, 4, 1 } }, m)
    end)

    it("keeps the order of equal elements, and puts NaN last in either direction", function()
      local a = new("float32", { NAN, 0.0, math.huge, -NAN, -0.0, -math.huge, 0.0 })
      assert.same({ 6, 2, 5, 7, 3, 1, 4 }, a:argsort():to_table())
      assert.same({ 3, 2, 5, 7, 6, 1, 4 }, a:argsort({ descending = true }):to_table())
      assert.same({ 3, 2, 5 }, select(2, a:topk(3)):to_table())
      assert.same({ 6, 2, 5 }, select(2, a:topk(3, { largest = false })):to_table())
      assert.equal(-math.huge, 1 / a:sort()[3])
    end)

    it("takes any byte but 0 as true", function()
      local flags = new("uint8", { 7, 0, 1, 0 }):view "bool"
      assert.same({ 2, 4, 1, 3 }, flags:argsort():to_table())
    end)

    it("gives empty results for no elements", function()
      assert.equal("{2, 0}", tostring(new("int8", 2, 0):argsort().shape))
      assert.equal("{2, 0}", tostring(new("int8", 2, 3):topk(0).shape))
      assert.equal(1, new("int8", 0):searchsorted(5))
      local counts, edges = new("int8", 0):histogram(2)
      assert.same({ { 0, 0 }, { 0, 0.5, 1 } }, { counts:to_table(), edges:to_table() })
    end)

    it("finds where each value goes, without rounding it to the array's dtype", function()
      local s = new("int8", { 10, 20, 20, 30 })
      assert.same({ 2, 4 }, { s:searchsorted(20), s:searchsorted(20, { side = "right" }) })
      assert.same({ 1, 4, 5 }, { s:searchsorted(-1000), s:searchsorted(20.5), s:searchsorted(NAN) })
      assert.array_equal({ { 5 }, { 2 } }, s:searchsorted(new("int8", { { 33 }, { 11 } })))
      assert.equal(2, new("float16", { 2048 }):searchsorted(2049))
    end)

    it("counts an element on an edge in the bin that starts there, or in the last", function()
      local a = new("float32", { 3, 1, 2, 1, NAN, -1 })
      local counts, edges = a:histogram(2, { range = { 0, 2 } })
      assert.same({ { 0, 3 }, { 0, 1, 2 } }, { counts:to_table(), edges:to_table() })
      assert.same({ 2, 0, 2 }, a:histogram(new("int32", { 1, 2, 2, 3 })):to_table())
      assert.same({ 2, 2 }, a:slice(1, 4):histogram(2):to_table())
    end)

    it("raises on a histogram with no finite range, or with edges out of order", function()
      local function fails(cause, array, bins)
        support.fails(cause, array.histogram, array, bins)
      end
      fails("is not finite: give a range", new("float32", { 1, math.huge }), 4)
      fails("is not finite: give a range", new("float32", { 1, NAN }), 4)
      fails("edges 2 and 3 do not", new("float32", 5), new("float32", { 1, 3, 2 }))
      fails("edges 1 and 2 do not", new("float32", 0), new("float32", { 1, NAN }))
    end)
  end)
end

describe("sorting", function()
  it("refuses what has no meaning", function()
    local a, list = cuda.host_array("float32", 2, 3), cuda.host_array("float32", 3)
    refuses("sort: there is no axis 3 in shape {2, 3}", a.sort, a, 3)
    refuses("sort: unknown option 'reverse'", a.sort, a, { reverse = true })
    refuses("sort: complex64 values have no order", a.sort, a:astype "complex64")
    refuses("only for storage", a.sort, a:astype "float8_e4m3")
    refuses("call methods with ':'", a.argsort)
    refuses("out has shape {3}, and the result {2, 3}", a.sort, a, { out = list })
    refuses("topk: k: expected an integer from 0 to 3, got 4", a.topk, a, 4)
    refuses("topk: k: expected an integer", a.topk, a)
    refuses("must have one axis, and has shape {2, 3}", a.searchsorted, a, 1)
    refuses("expected an array, a number or a boolean", a.searchsorted, list, "1")
    refuses("side", a.searchsorted, list, 1, { side = "middle" })
    refuses("histogram: bins: expected an integer from 1", a.histogram, a, 0)
    refuses("expected a count or an array of edges", a.histogram, a, { 1, 2 })
    refuses("finite and in that order, got {2, 1}", a.histogram, a, 4, { range = { 2, 1 } })
    refuses("finite and in that order", a.histogram, a, 4, { range = { 0, NAN } })
    refuses("edges, got shape {2, 3}", a.histogram, a, a)
    refuses("not with edges", a.histogram, a, list, { range = { 0, 1 } })
  end)

  it("#fake refuses to mix host and device arrays", function()
    local here, there = cuda.host_array("float32", 3), cuda.device_array("float32", 3)
    refuses("a host array cannot meet", here.searchsorted, here, there)
    refuses("a host array cannot meet", there.histogram, there, here)
  end)
end)

describe("#gpu sorting of large arrays", function()
  -- Pairs of an element and its index that strictly ascend cannot repeat, so none is missing.
  local function check_sorted(source, values, indices, length)
    local i = gpu.index()
    if i <= #values then
      local column = (i - 1) % length + 1
      assert(indices[i] >= 1 and indices[i] <= length, "an index is outside its row")
      assert(values[i] == source[i - column + indices[i]], "a value is not that of its index")
      if column > 1 then
        assert(values[i - 1] <= values[i], "out of order")
        assert(values[i - 1] < values[i] or indices[i - 1] < indices[i], "not stable")
      end
    end
  end

  local function sorts_stably(a)
    local values, indices = a:sort(), a:argsort()
    local flat = { a:reshape(-1), values:reshape(-1), indices:reshape(-1), a.shape[#a.shape] }
    cuda.kernel(check_sorted)({ threads = #a }, table.unpack(flat))
    local ok, problem = pcall(cuda.Device().sync, cuda.Device())
    assert(ok, ("%s %s: %s"):format(a.dtype, a.shape, problem))
    return values, indices
  end

  for dtype, widest in pairs { int16 = 0x7fff, float32 = 0x7fffffff, int64 = 0x7fffffff } do
    it("is stable for few long rows and many short ones, and topk agrees: " .. dtype, function()
      for _, length in ipairs { 1, 5, 300, 4096, 4097, 70001, 1000003, 9000001 } do
        for _, mask in ipairs { widest, 0x101, 0 } do
          cuda.scope(function()
            local bits = cuda.Random(1):integers(0, widest, 9000001 // length, length)
            local a = (bits & mask):astype(dtype)
            local values, indices = sorts_stably(a)
            for _, k in ipairs { 1, 10, 1024, 1025 } do
              local start = { {}, { 1, math.min(k, length) } }
              local least, places = a:topk(math.min(k, length), { largest = false })
              assert.array_equal(values[start], least)
              assert.array_equal(indices[start], places)
            end
          end)
        end
      end
    end)
  end

  it("counts as many in each bin as a search of the sorted elements finds", function()
    local a = cuda.Random(1):normal("float32", 5000003)
    for _, bins in ipairs { 1, 100, 12288, 100000 } do
      local counts, edges = a:histogram(bins)
      local starts = a:sort():searchsorted(edges)
      starts[bins + 1] = #a + 1
      assert.array_equal(starts:diff(), counts)
    end
  end)

  it("goes past 2^31 elements", function()
    cuda.scope(function()
      local length = (1 << 31) + 70
      local a = cuda.Random(1):integers(0, 0x7f, length, { dtype = "uint8" })
      a[length - 1], a[5] = 200, 199
      assert.same({ length - 1, 5 }, select(2, a:topk(2)):to_table())
      assert.same({ length - 2, 2 }, a:histogram(2, { range = { 0, 256 } }):to_table())
      assert.equal(length, sorts_stably(a):searchsorted(200))
      local last_pair = a:reshape(-1, 2):sort()[{ -1 }]
      assert.same({ a[length], 200 }, last_pair:to_table())
    end)
  end)

  it("runs on the current stream, and in a capture", function()
    local length, stream = 50000, cuda.Stream()
    local a = cuda.range(length, 1, -1, { dtype = "int32" })
    assert.equal(length, stream:run(a.argsort, a)[1])
    local sorted, largest, position, counts
    local graph <close> = stream:capture(function()
      local list = cuda.device_array("int32", 1)
      support.refuses("searchsorted: cannot give a Lua number", list.searchsorted, list, 1)
      sorted, largest, counts = a:sort(), a:topk(1), a:histogram(2)
      position = sorted:searchsorted(largest)
    end)
    for round = 1, 3 do
      a[round] = -round * 1000000
      graph:launch(stream)
      assert.same(
        { -round * 1000000, length - round, length, length },
        { sorted[1], largest[1], position[1], counts[1] + counts[2] }
      )
    end
  end)
end)
