local cuda = require "cuda"
local support = require "spec.support"
local refuses = support.refuses

local function new()
  return cuda.host_array("int32", { 1, 2, 3 })
end

describe("cuda.scope", function()
  it("passes arguments and results, nils included", function()
    local results = table.pack(cuda.scope(function(...)
      new()
      return select("#", ...), ...
    end, nil, true, nil))
    assert.same({ 3, nil, true, nil, n = 4 }, results)
  end)

  it("closes the arrays and views made inside, and no others", function()
    local before, array, view = new(), nil, nil
    cuda.scope(function()
      array, view = new(), before:slice(1, 2)
    end)
    local after = new()
    assert.same({ true, true }, { array.closed, view.closed })
    assert.same({ 3, 3 }, { before[3], after[3] })
  end)

  it("closes them on an error, which passes unchanged", function()
    local array
    local problem = {}
    local _, raised = pcall(cuda.scope, function()
      array = new()
      error(problem)
    end)
    assert.equal(problem, raised)
    assert.is_true(array.closed)
  end)

  it("leaves a returned view usable, though it closes the view's array", function()
    local array
    local view = cuda.scope(function()
      array = new()
      return array:slice(2, 3)
    end)
    assert.is_true(array.closed)
    assert.same({ 2, 3 }, view:to_table())
  end)

  it("finds returned arrays as keys and values, in cyclic tables, without metamethods", function()
    local key, value, dropped
    cuda.scope(function()
      key, value, dropped = new(), new(), new()
      local inner = { [key] = 0 / 0 }
      inner.outer = { value = value, [inner] = true }
      return nil, setmetatable(inner.outer, { __pairs = error, __index = error })
    end)
    assert.same({ false, false }, { key.closed, value.closed })
    assert.is_true(dropped.closed)
  end)

  it("finds one at the end of a very long chain of tables", function()
    local array
    cuda.scope(function()
      array = new()
      local chain = array
      for _ = 1, 300000 do
        chain = { chain }
      end
      return chain
    end)
    assert.is_false(array.closed)
  end)

  it("passes returned arrays to the enclosing scope, but not those that it did not make", function()
    local outside, inner = new(), nil
    cuda.scope(function()
      inner = cuda.scope(function()
        return new(), outside
      end)
      assert.is_false(inner.closed)
    end)
    assert.same({ true, false }, { inner.closed, outside.closed })
  end)

  it("spares a kept array, in every enclosing scope", function()
    local stored, returned
    cuda.scope(function()
      returned = cuda.scope(function()
        local array = new()
        stored = cuda.keep(array)
        assert.equal(array, stored)
        return cuda.keep(new())
      end)
    end)
    assert.same({ 1, 1 }, { stored[1], returned[1] })
  end)

  it("belongs to its coroutine, which may yield", function()
    local own, nested
    local step = coroutine.wrap(function()
      cuda.scope(function()
        coroutine.yield()
        own, nested = new(), coroutine.wrap(new)()
      end)
    end)
    step()
    local between = new()
    step()
    assert.same({ true, false, false }, { own.closed, nested.closed, between.closed })
  end)

  it("holds no garbage, and leaves an abandoned scope to the collector", function()
    local alive = setmetatable({}, { __mode = "k" })
    local function make()
      alive[new()] = true
    end
    cuda.scope(function()
      make()
      support.collect()
      assert.is_nil(next(alive))
    end)
    coroutine.wrap(cuda.scope)(function()
      local array = new()
      alive[array] = true
      coroutine.yield()
      return array
    end)
    support.collect()
    assert.is_nil(next(alive))
  end)

  it("refuses what is no function, as keep does what is no array", function()
    refuses("scope: expected a function", cuda.scope, 1)
    refuses("keep: expected a cuda.Array", cuda.keep, {})
  end)

  it("#device never closes a borrowed array", function()
    local owner <close> = cuda.device_array("int32", { 7 })
    local borrowed
    cuda.scope(function()
      borrowed = cuda.wrap(owner.ptr, "int32", 1)
    end)
    assert.is_false(borrowed.closed)
    borrowed:close()
  end)

  it("#device leaves a returned guarded array its guards", function()
    local testing = require "cuda.testing"
    local array = cuda.scope(testing.guarded, "int32", 4)
    assert.intact(array)
    assert.is_not.fully_written(array)
    assert.fully_written(array:fill(1))
  end)
end)
