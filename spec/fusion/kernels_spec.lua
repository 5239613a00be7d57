-- Which kernels a fused function makes, and what it says of them.
local compiles = require "spec.support.compiles"
local cuda = require "cuda"
local support = require "spec.support"
local device, refuses = cuda.device_array, support.refuses

local ROWS = { axis = -1, keepdims = true }

local function report_of(work, ...)
  local fused = cuda.fuse(work)
  fused(...)
  return cuda.explain(fused)
end

local function operations_of(work, ...)
  local names = {}
  for i, kernel in ipairs(report_of(work, ...)) do
    names[i] = table.concat(kernel.operations, " ")
  end
  return names
end

describe("cuda.fuse", function()
  it("runs math on host arrays at once, and closes its temporaries", function()
    local doubled
    local fused = cuda.fuse(function(x, offset)
      doubled = x * 2
      return doubled + offset, "and more"
    end)
    local result, more = fused(cuda.host_array("int8", { 1, 2 }), 1)
    assert.same({ { 3, 5 }, "and more", true }, { result:to_table(), more, doubled.closed })
    assert.equal("0 kernels", tostring(cuda.explain(fused)))
  end)

  it("refuses what is no function, and explain one that has no report", function()
    refuses("fuse: expected a function, got", cuda.fuse, {})
    refuses("expected a function from cuda.fuse", cuda.explain, print)
    refuses("has not been called yet", cuda.explain, cuda.fuse(print))
  end)
end)

describe("#device a fused function", function()
  it("is one kernel, in which independent reductions share an exchange", function()
    local report = report_of(function(x)
      local centred = x - x:mean(ROWS)
      return centred / (x:max(ROWS) - x:min(ROWS)), (centred * centred):sum(-1)
    end, device("float32", 3, 65536))
    local kernel = report[1]
    assert.same({ 1, "cluster", 2, 1 }, { #report, kernel.form, kernel.exchanges, kernel.launches })
    assert.equal(65536, kernel.cluster * kernel.threads * kernel.values)
    assert.is_nil(kernel.reason)
    support.contains(kernel.source, "__global__")
    support.contains(tostring(report), "1 kernel\n1. mean, subtract", "{3, 65536}", "a cluster of")
  end)

  it("compiles nothing for other numbers and row counts", function()
    local scale, weight = 2, device("float16", 1001)
    local fused = cuda.fuse(function(x)
      return x * scale / (x * weight):sum(ROWS)
    end)
    assert.equal(1, compiles(fused, device("float16", 5, 1001)))
    for _, rows in ipairs { 5, 1, 2, 1001 } do
      scale = rows / 3
      assert.equal(0, compiles(fused, device("float16", rows, 1001)))
    end
  end)

  it("shares a kernel among short rows of about one uneven length", function()
    local fused = cuda.fuse(function(x)
      return x - x:min(ROWS) * 3
    end)
    assert.equal(1, compiles(fused, device("float16", 5, 129)))
    for columns = 131, 191, 2 do
      assert.equal(0, compiles(fused, device("float16", 5, columns)))
    end
  end)

  it("sees through views that add or drop an axis of extent 1, and nested calls", function()
    local inner = cuda.fuse(function(x)
      return x:max(-1):expand_dims(-1)
    end)
    local function outer(x)
      return x - inner(x)
    end
    assert.same({ "max subtract" }, operations_of(outer, device("int16", 4, 6)))
  end)

  it("does only the work that is needed, and only when it is", function()
    local function work(x)
      local _, later = x:exp(), x - 1
      local _ = (x * 2)[1]
      return later:abs()
    end
    assert.same({ "multiply", "subtract abs" }, operations_of(work, device("int16", 4, 6)))
  end)

  -- stylua: ignore
  for reason, work in pairs {
    ["values are needed, at spec/fusion/kernels_spec.lua:"] = function(x) return (x * 2):clone() end,
    ["an input may be written"] = function(x) local y = x * 2; x:fill(1); return y end,
    ["a view of a result is read"] = function(x) return (x * 2):transpose() * 2 end,
    ["max gives a Lua number"] = function(x) return (x * 2):max() end,
    ["max folds an axis that is not the last"] = function(x) return (x * 2):max(1) end,
    ["subtract takes its result along other rows"] = function(x) return x - x:max(-1) end,
  } do
    it("says when it is split because " .. reason, function()
      support.contains(report_of(work, device("int16", 6, 6))[1].reason, reason)
    end)
  end

  it("cuts a long loop into few kinds of kernel, of bounded size", function()
    local report = report_of(function(x, y)
      for _ = 1, 2500 do
        x = x * 0.5 + y
      end
      return x
    end, device("float32", 8), device("float32", 8))
    local operations = 0
    for _, kernel in ipairs(report) do
      assert.is_true(#kernel.operations <= 48)
      operations = operations + #kernel.operations * kernel.launches
    end
    assert.equal(5000, operations)
    assert.is_true(#report <= 3)
    support.contains(report[1].reason, "at most 48 operations")
  end)

  it("puts few costly operations in a kernel, as each takes long to compile", function()
    local operations = operations_of(function(x)
      for _ = 1, 12 do
        x = x:sin()
      end
      return x
    end, device("float32", 1))
    assert.equal("sin sin sin sin sin sin", operations[1])
  end)

  it("puts few transposed inputs in a kernel, by their rank and their dtype", function()
    local function first_cut(dtype, rank, is_transposed)
      local shape, reversed = {}, {}
      for axis = 1, rank do
        shape[axis], reversed[axis] = 2, rank + 1 - axis
      end
      local input = device(dtype, table.unpack(shape))
      local report = report_of(function(x, y)
        for _ = 1, 49 do
          x = x + y
        end
        return x
      end, input, is_transposed and input:permute(reversed) or input[{ 1 }])
      return #report[1].operations
    end
    assert.equal(8, first_cut("int16", 12, true))
    assert.equal(24, first_cut("int8", 2, true))
    assert.equal(48, first_cut("float32", 4, true))
    assert.equal(48, first_cut("int8", 12, false))
  end)

  it("does not go ever further back for what a loop carries", function()
    local report = report_of(function(x)
      for _ = 1, 100 do
        x = x * 2
        local _ = (x - 1)[1]
      end
    end, device("int16", 4, 6))
    for _, kernel in ipairs(report) do
      assert.is_true(#kernel.operations <= 3)
    end
  end)

  it("splits many results among kernels", function()
    local report = report_of(function(x)
      local results = {}
      for i = 1, 50 do
        results[i] = x * i
      end
      return results
    end, device("int16", 4, 6))
    assert.same({ 48, 2 }, { #report[1].operations, #report[2].operations })
  end)
end)
