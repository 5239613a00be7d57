local reference = require "cuda.repl.reference"
local slips = require "spec.support.slips"
local tables = require "cuda.support.tables"

local function set_of(words)
  local set = {}
  for word in words:gmatch "%S+" do
    set[word] = true
  end
  return set
end

-- Release 0.1 let these ignore an extra argument. `error_kind` never raises.
local IGNORE_EXTRAS = set_of [[
  cuda.available cuda.info cuda.help cuda.device_count cuda.ceil_div cuda.Program cuda.Program.from_file cuda.link
  cuda.kernel cuda.TensorMap cuda.WorkQueue cuda.load_npy cuda.Stream cuda.Event cuda.bench cuda.tune Resource:close
  Device:set_current Device:memory_info Device:trim Program:kernel Program:kernels Program:variable
  Kernel:max_active_blocks Kernel:max_active_clusters Kernel:max_cluster_size Kernel:best_block_size
  Array:unsynchronized Array:save_npy Stream:sync Stream:done Event:sync Event:done
  testing.meets testing.random testing.isolated cuda.error_kind
]]

local TAKE_CLOSED = set_of "Resource:close cuda.keep Event:events Event:timeout"

-- Asserts that `holds` is true of every outcome of a slip, and that there were many.
local function for_all(slip, holds)
  local count, wrong = 0, {}
  for _, call in ipairs(slips.outcomes()) do
    if call.slip == slip then
      count = count + 1
      wrong[#wrong + 1] = not holds(call) and ("%s: %q"):format(call.name, call.outcome) or nil
    end
  end
  assert.equal("", table.concat(wrong, "\n"))
  assert.is_true(count > 100)
end

local function is_refused(call, words)
  return call.outcome:find "^argument: [^\n]-%.lua:%d+: " and call.outcome:find(words, 1, true)
end

describe("#fake every function of the reference", function()
  it("takes all the arguments that it declares", function()
    for_all("none", function(call)
      return call.outcome == "" or call.outcome:find "^nil: " -- a library, or the fake driver, lacks something
    end)
  end)

  it("refuses one more, in the same words", function()
    for_all("extra", function(call)
      if IGNORE_EXTRAS[call.name] then
        return call.outcome == ""
      elseif call.name == "Array:transpose" then
        return is_refused(call, "permute reorders them all")
      end
      return is_refused(call, call.name:match "[%w_]+$" .. ': unexpected extra argument, "extra"')
    end)
  end)

  it("refuses a method that is called with a dot", function()
    for_all("dot", function(call)
      return is_refused(call, "")
    end)
  end)

  it("refuses an object that is closed", function()
    for_all("closed", function(call)
      return TAKE_CLOSED[call.name] and call.outcome == "" or is_refused(call, " is closed")
    end)
  end)

  it("names an option that is unknown, or has a wrong value", function()
    for_all("option", function(call)
      return is_refused(call, call.key)
    end)
  end)

  it("takes exactly the options that are declared", function()
    local accepted = {}
    for _, call in ipairs(slips.outcomes()) do
      if call.key and call.key ~= "misspelt" then
        local type = slips.options_type(call.name)
        accepted[type] = tables.merge(accepted[type] or {}, { [call.key] = true })
      end
    end
    for type, keys in pairs(accepted) do
      local declared, class = {}, reference.by_name[type:match "^cuda%.(%w+)$"]
      for _, field in ipairs(class and class.fields or {}) do
        declared[field.name] = true
      end
      for name in type:gmatch "([%w_]+)%??:" do
        declared[name] = true
      end
      assert.same(declared, keys, type)
    end
  end)
end)
