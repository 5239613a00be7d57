local cuda = require "cuda"
local pages = require "spec.support.pages"
local runner = require "spec.support.examples"
local support = require "spec.support"

local examples, scripts = {}, {}
for _, path in ipairs(pages.paths) do
  for _, block in ipairs((pages.read(path))) do
    block.path, block.feature = path, block.info:match "^lua needs (%w+)$"
    if block.info:find "^lua" then
      table.insert(examples, block)
    end
    if block.info == "lua" or block.feature then
      table.insert(scripts, block)
    end
  end
end

describe("the examples in the docs", function()
  it("are valid Lua", function()
    assert.is_true(#scripts > 0)
    for _, example in ipairs(examples) do
      assert(load(runner.script_of(example), "@" .. example.path))
    end
  end)

  it("are left out only on purpose", function()
    for _, example in ipairs(examples) do
      local is_known = example.info == "lua"
        or example.info == "lua fragment"
        or example.feature and pcall(cuda.has, example.feature)
        or example.info:find "^lua file " and example.path == "docs/tutorial.md"
      assert(is_known, ("%s:%d: %s"):format(example.path, example.line, example.info))
    end
  end)

  it("are told from each other and from the text", function()
    local blocks, prose = pages.split "```lua\na()\n```\nsome\n```sh\nls\n\ncd\n```\ntext"
    assert.same({
      { line = 1, info = "lua", source = "a()" },
      { line = 5, info = "sh", source = "ls\n\ncd" },
    }, blocks)
    assert.equal("some\ntext", prose)
  end)

  it("fail when a script or a busted test does", function()
    local results = runner.run_all {
      { line = 1, source = 'require "cuda"' },
      { line = 41, source = 'error "planted"' },
      { line = 1, source = 'it("passes", function() assert.equal(1, 1) end)' },
      { line = 1, source = 'it("fails", function() assert.equal(1, 2) end)' },
    }
    for i, ok in ipairs { true, false, true, false } do
      assert.equal(ok, results[i].ok, results[i].output)
    end
    support.contains(results[2].output, ":42: planted")
    support.contains(results[4].output, "1 failure")
  end)
end)

describe("#gpu the example", function()
  local results = support.once(function()
    return runner.run_all(scripts)
  end)

  for i, example in ipairs(scripts) do
    it(("at %s:%d runs"):format(example.path, example.line), function()
      if example.feature then
        support.needs(example.feature)
      end
      assert.is_true(results()[i].ok, results()[i].output)
    end)
  end
end)
