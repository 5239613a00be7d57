-- The examples in the last release's README and docs, with today's module.
local examples = require "spec.support.examples"
local files = require "cuda.support.files"
local support = require "spec.support"

local TEXT = assert(files.read "spec/release/vendor/examples.txt")

local released = {}
for section in TEXT:gsub("%f[^\n\0]%-%- from ", "\0"):gmatch "[^\0]+" do
  local path, line, source = section:match "^(%S+):(%d+)\n(.*)"
  released[#released + 1] = { path = path, line = tonumber(line), source = source }
end
assert(released[1], "there are no examples")

describe("#gpu the last release's example", function()
  local results = support.once(function()
    return examples.run_all(released)
  end)

  for i, example in ipairs(released) do
    it(("at %s:%d runs"):format(example.path, example.line), function()
      assert.is_true(results()[i].ok, results()[i].output)
    end)
  end
end)

describe("#fake the last release's examples", function()
  -- No kernel runs here, so their assertions are dropped. One process saves starting the compiler anew.
  it("make only calls that are still accepted", function()
    local lines = { "assert = function(...) return ... end" }
    for _, example in ipairs(released) do
      if not examples.needs_busted(example) then
        local call = "load(%q, %q)()"
        lines[#lines + 1] = call:format(examples.script_of(example), "@" .. example.path)
      end
    end
    local result = examples.run_all({ { line = 0, source = table.concat(lines, "\n") } })[1]
    assert.is_true(result.ok, result.output)
    support.contains(result.output, "LaunchConfig: (2, 3) clusters x (2, 2) blocks")
  end)
end)
