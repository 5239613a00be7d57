-- Follows the tutorial after its installation: saves each file, runs each command, and compares
-- what it prints.
local pages = require "spec.support.pages"
local support = require "spec.support"

-- Each step is { path, source } or { command, expected }, with the lines that the command prints.
local function read_steps()
  local steps = {}
  for _, block in ipairs((pages.read "docs/tutorial.md")) do
    local path = block.info:match "^lua file (.+)"
    if path then
      table.insert(steps, { path = path, source = block.source })
    elseif block.info == "console" then
      for line in block.source:gmatch "[^\n]+" do
        local command = line:match "^%$ (.*)"
        if command then
          table.insert(steps, { command = command, expected = {} })
        else
          table.insert(steps[#steps].expected, line)
        end
      end
    end
  end
  return steps
end

-- The page's Lua and busted become those that run the specs, which find this checkout.
local function run(command, folder, variables)
  local environment = support.environment(variables)
  environment.LUA_PATH = "./?.lua;" .. environment.LUA_PATH
  environment.LUA, environment.ROOT = support.lua, support.root
  local line = command
    :gsub("lua5%.4", '"$LUA"')
    :gsub("/usr/bin/busted", '"$ROOT/spec/support/run.lua" --busted')
  return support.execute({ "sh", "-c", line }, environment, folder)
end

local function has_line(output, line)
  local pattern = line:gsub("%p", "%%%0"):gsub(" ?%%%.%%%.%%%. ?", "[^\n]*")
  return ("\n" .. output):find("\n" .. pattern .. "\n") ~= nil
end

-- Returns how many lines of output were compared.
local function follow(steps, variables)
  local folder <close> = support.folder()
  local compared = 0
  for _, step in ipairs(steps) do
    if step.path then
      folder:write(step.path, step.source)
    else
      local result = run(step.command, folder.path, variables)
      assert.is_true(result.status == 0 or #step.expected > 0, result.output)
      for _, line in ipairs(step.expected) do
        assert.is_true(has_line(result.output, line), ("no %q in:\n%s"):format(line, result.output))
        compared = compared + 1
      end
    end
  end
  return compared
end

describe("the tutorial", function()
  it("prints what it says with no GPU", function()
    local no_gpu = { LUA_CUDA_DRIVER = "/nonexistent/libcuda.so.1", LUA_CUDA_REQUIRE_GPU = false }
    assert.is_true(follow(read_steps(), no_gpu) > 0)
  end)

  it("#gpu prints the same on a GPU, up to the planted mistake", function()
    local steps = {}
    for _, step in ipairs(read_steps()) do
      if step.command and step.command:find "^sed " then
        break
      elseif step.command and step.command:find "busted" then
        assert.matches("in the simulator", table.remove(step.expected))
      end
      table.insert(steps, step)
    end
    assert.is_true(follow(steps, { LUA_CUDA_REQUIRE_GPU = "1" }) > 0)
  end)
end)
