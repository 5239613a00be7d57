local cuda = require "cuda"
local files = require "cuda.support.files"
local remembered = require "cuda.tuning.remembered"
local support = require "spec.support"
local system = require("cuda.core").system

local SWEEP = [[
  local x = cuda.device_array("int32", 1)
  local function sweep(key, values, wrong)
    local tried = 0
    local best, results = cuda.tune {
      space = { n = values },
      cache_key = key,
      runs = 1,
      setup = function(c)
        tried = tried + 1
        return function(stream)
          for _ = 1, c.n do x:fill(1, stream) end
        end
      end,
      verify = function(c) return c.n ~= wrong end,
    }
    io.write(("%d of %d%s; "):format(best.n, tried, results[1].remembered and " again" or ""))
  end
]]

describe("#fake cache_key", function()
  local folder
  before_each(function()
    folder = support.folder()
  end)
  after_each(function()
    folder:__close()
  end)

  local function run(source, cache)
    return (support.run(SWEEP .. source, { LUA_CUDA_CACHE_DIR = cache or folder.path }))
  end

  it("serves the next process, whatever text it holds", function()
    local source = [[sweep("../a\0\n\"]=os.exit()", { 3, 2, 4 })]]
    assert.equal("2 of 3; ", run(source))
    assert.equal("2 of 1 again; ", run(source))
    for _, name in ipairs(system.list(folder.path)) do
      assert.matches("^%x+%.unit$", name)
    end
    assert.equal("2 of 3; 2 of 3; ", run(source .. source, "off"))
  end)

  it("keeps a winner for each size of confined stream", function()
    assert.equal(
      "2 of 2; 2 of 2; 2 of 1 again; 2 of 2; 2 of 1 again; ",
      run [[
        for _, count in ipairs { 132, 8, 8, 16, 132 } do
          cuda.Stream({ multiprocessors = count }):run(sweep, "a", { 3, 2 })
        end]]
    )
  end)

  it("misses for another key or space, and for a winner that is now wrong", function()
    assert.equal(
      "2 of 2; 2 of 2; 1 of 3; 3 of 2; 3 of 3; 3 of 1 again; ",
      run [[
        sweep("a", { 3, 2 })
        sweep("b", { 3, 2 })
        sweep("a", { 3, 2, 1 })
        sweep("a", { 3, 4 })
        sweep("a", { 3, 2 }, 2)
        sweep("a", { 3, 2 })]]
    )
  end)

  it("misses for a damaged entry, another's, or one that names no candidate", function()
    local source = [[sweep("a", { 3, 2 })]]
    run(source .. [[sweep("b", { 2, 3 })]])
    local names = {}
    for _, name in ipairs(system.list(folder.path)) do
      names[#names + 1] = files.read(folder.path .. "/" .. name):find "winner" and name or nil
    end
    local first = files.read(folder.path .. "/" .. names[1])
    local second = files.read(folder.path .. "/" .. names[2])
    folder:write(names[1], second)
    folder:write(names[2], first)
    assert.equal("2 of 2; ", run(source))
    folder:write(names[1], first:sub(1, -2) .. "7")
    folder:write(names[2], second:sub(1, -2))
    local outside = [[
      local remembered = require "cuda.tuning.remembered"
      remembered.put(remembered.key({ { n = 3 }, { n = 2 } }, { cache_key = "a" }), 3)]]
    assert.equal("2 of 2; 2 of 2; ", run(source .. outside .. source))
  end)

  it("tells cards, flushing and similar values apart", function()
    local function key(value, card, flush_l2)
      local stream = { device = { name = "card", uuid = card or "1" } }
      return remembered.key(
        { { n = value } },
        { cache_key = "", stream = stream, flush_l2 = flush_l2 }
      )
    end
    local seen = {}
    for _, text in ipairs { key(1), key(1.0), key "1", key { 1 }, key(1, "2"), key(1, "1", true) } do
      assert.is_nil(seen[text])
      seen[text] = true
    end
    assert.is_true(seen[key(1)])
  end)

  it("refuses candidates that another process could not know again", function()
    local sweep = { space = { f = { print } }, setup = print, cache_key = "a" }
    support.refuses("of a cache_key: expected only booleans, numbers, strings", cuda.tune, sweep)
  end)
end)
