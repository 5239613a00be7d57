local cuda = require "cuda"
local files = require "cuda.support.files"
local pages = require "spec.support.pages"
local support = require "spec.support"
local tables = require "cuda.support.tables"

local AT_ONCE, MOST_SECONDS = 8, 120

-- Blank lines in front make an error give the line in the page.
local function script_of(example)
  return ("\n"):rep(example.line) .. example.source
end

local function start(example, folder, name)
  local words = { "timeout", MOST_SECONDS, support.lua }
  if
    example.source:find "%f[^\n\0]%s*describe%s*%(" or example.source:find "%f[^\n\0]%s*it%s*%("
  then
    tables.extend(words, { support.root .. "/spec/support/run.lua", "--busted" })
  end
  local script = folder:write(name .. "/example_spec.lua", script_of(example))
  local shell = { "sh", "-c", 'cd "$0" && exec "$@"', files.parent(script) }
  tables.extend(tables.extend(shell, words), { script })
  return assert(io.popen(support.command_line(shell, support.environment()) .. " 2>&1 </dev/null"))
end

-- Most of a process's time goes on starting the driver, so several run together.
local function run_all(examples)
  local folder <close> = support.folder()
  local pipes, results = {}, {}
  for i = 1, #examples + AT_ONCE do
    local oldest = pipes[i - AT_ONCE]
    if oldest then
      local output = oldest:read "a"
      results[i - AT_ONCE] = { output = output, ok = oldest:close() == true }
    end
    pipes[i] = examples[i] and start(examples[i], folder, i)
  end
  return results
end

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
      assert(load(script_of(example), "@" .. example.path))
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
    local results = run_all {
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
    return run_all(scripts)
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
