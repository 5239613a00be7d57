-- Our parsers on damaged inputs: see spec/support/fuzzing/run.lua. SPEC_SEEDS runs more of them.
local support = require "spec.support"

local SEEDS = tonumber(os.getenv "SPEC_SEEDS") or 1
local MOST_SECONDS = 120
local KEPT = support.build .. "/fuzzing"

-- In a process of its own, so that a crash or a hang is one failure. Its inputs stay in KEPT.
local function fuzz(target, seed, environment)
  local folder = ("%s/%s"):format(KEPT, target)
  support.succeeds { "sh", "-c", 'rm -rf "$0" && mkdir -p "$0"', folder }
  local words =
    { "timeout", MOST_SECONDS, support.lua, "spec/support/fuzzing/run.lua", target, seed, folder }
  local result = support.execute(words, support.environment(environment))
  local context = ("seed %d, with its last input in %s:\n%s"):format(seed, folder, result.output)
  assert.equal(0, result.status, context)
  local accepted, refused, faults =
    result.stdout:match "accepted (%d+), refused (%d+), faults (%d+)"
  return { accepted = tonumber(accepted), refused = tonumber(refused), faults = tonumber(faults) },
    context
end

local function survives(target, environment)
  local counts, context
  for seed = 1, SEEDS do
    counts, context = fuzz(target, seed, environment)
    assert.equal(0, counts.faults, context)
    assert.is_true(counts.accepted > 0, context) -- so the damage reaches the parser's last steps
  end
  return counts
end

describe("a damaged input gives a result, or an error that names the cause:", function()
  for _, target in ipairs { "npy", "npz", "cubin", "ptx", "dwarf", "bytecode" } do
    it(target, function()
      assert.is_true(survives(target).refused > 0)
    end)
  end

  it("safetensors", function()
    support.needs_module "cjson"
    assert.is_true(survives("safetensors").refused > 0)
  end)

  it("#fake a token", function()
    assert.is_true(survives("token").refused > 0)
  end)

  it("an entry of the cache", function()
    assert.equal(0, survives("cache", { LUA_CUDA_CACHE_DIR = KEPT .. "/cache/entries" }).refused)
  end)
end)

describe("the fuzzer", function()
  it("notices Lua's own errors, other causes, and too much time or memory", function()
    local counts, context = fuzz("planted", 1)
    support.contains(context, "attempt to get length", "ceil_div", "much time", "much memory")
    assert.equal(2, counts.refused)
  end)
end)
