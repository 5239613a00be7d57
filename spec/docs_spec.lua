local files = require "cuda.support.files"
local support = require "spec.support"
local tables = require "cuda.support.tables"

local AT_ONCE, MOST_SECONDS = 8, 120

local function examples_in(path, text)
  local examples, open, number = {}, nil, 0
  for line in text:gmatch "[^\n]*" do
    number = number + 1
    local info = line:match "^%s*```(.*)"
    if info and open then
      local source = table.concat(open.lines, "\n")
      examples[#examples + 1] = (open.info .. " "):find "^lua "
          and { path = path, line = open.line, source = source, runs = open.info ~= "lua fragment" }
        or nil
      open = nil
    elseif info then
      open = { info = info, line = number, lines = {} }
    elseif open then
      table.insert(open.lines, line)
    end
  end
  assert(not open, path .. " ends inside a code block")
  return examples
end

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
for _, path in ipairs(tables.extend({ "README.md" }, files.matching("docs", "*.md"))) do
  tables.extend(examples, examples_in(path, assert(files.read(path))))
end
for _, example in ipairs(examples) do
  scripts[#scripts + 1] = example.runs and example or nil
end

describe("the examples in the docs", function()
  it("are valid Lua", function()
    assert.is_true(#scripts > 0)
    for _, example in ipairs(examples) do
      assert(load(script_of(example), "@" .. example.path))
    end
  end)

  it("are told from fragments and other languages", function()
    local found = examples_in("x", "```lua\na()\n```\n```sh\nls\n```\n```lua fragment\nb()\n```\n")
    assert.same({
      { path = "x", line = 1, source = "a()", runs = true },
      { path = "x", line = 7, source = "b()", runs = false },
    }, found)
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
      assert.is_true(results()[i].ok, results()[i].output)
    end)
  end
end)

describe("the troubleshooting page", function()
  it("quotes only errors that the code has", function()
    local sources = {}
    for _, pattern in ipairs {
      "src/*/*.c",
      "src/*/*/*.c",
      "src/*/*/*.h",
      "lua/cuda/*.lua",
      "lua/cuda/*/*.lua",
      "lua/cuda/*/*/*.lua",
      "rockspec/*.sh",
    } do
      for _, path in ipairs(files.matching(".", pattern)) do
        sources[#sources + 1] = files.read(path)
      end
    end
    local code = table.concat(sources):gsub('"%s+"', ""):gsub('"%s+%.%. "', "")
    local count, missing = 0, {}
    for cell in files.read("docs/troubleshooting.md"):gmatch "\n| (`[^|]*)" do
      for part in cell:gsub("%.%.%.+", "``"):gmatch "`([^`]*)`" do
        count = count + 1
        missing[#missing + 1] = not code:find(part, 1, true) and part or nil
      end
    end
    assert.is_true(count > 0)
    assert.same({}, missing)
  end)
end)
