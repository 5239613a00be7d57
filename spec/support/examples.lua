-- Runs examples from a manual, each as a script of its own. An example is { line, source }.
local files = require "cuda.support.files"
local support = require "spec.support"
local tables = require "cuda.support.tables"

local AT_ONCE, MOST_SECONDS = 8, 120

local examples = {}

-- Blank lines in front make an error give the line in the page.
function examples.script_of(example)
  return ("\n"):rep(example.line) .. example.source
end

function examples.needs_busted(example)
  return example.source:find "%f[^\n\0]%s*describe%s*%("
    or example.source:find "%f[^\n\0]%s*it%s*%("
end

local function start(example, folder, name)
  local words = { "timeout", MOST_SECONDS, support.lua }
  if examples.needs_busted(example) then
    tables.extend(words, { support.root .. "/spec/support/run.lua", "--busted" })
  end
  local script = folder:write(name .. "/example_spec.lua", examples.script_of(example))
  local shell = { "sh", "-c", 'cd "$0" && exec "$@"', files.parent(script) }
  tables.extend(tables.extend(shell, words), { script })
  return assert(io.popen(support.command_line(shell, support.environment()) .. " 2>&1 </dev/null"))
end

-- Returns { ok, output } for each. Most of a process's time goes on starting the driver, so several
-- run together.
function examples.run_all(list)
  local folder <close> = support.folder()
  local pipes, results = {}, {}
  for i = 1, #list + AT_ONCE do
    local oldest = pipes[i - AT_ONCE]
    if oldest then
      local output = oldest:read "a"
      results[i - AT_ONCE] = { output = output, ok = oldest:close() == true }
    end
    pipes[i] = list[i] and start(list[i], folder, i)
  end
  return results
end

return examples
