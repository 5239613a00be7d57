-- An empty array takes no memory, so nothing bounds the length of its other axes.
local cuda = require "cuda"
local support = require "spec.support"
local targets = require "spec.support.abuse.targets"

local LONG, MOST_INSTRUCTIONS = 1 << 40, 2000000
local SHAPES = { { LONG, 0 }, { 0, LONG }, { LONG, 0, 2 }, { 2, LONG, 0 } }

-- Whether the call ends, with a result or an error, before a loop over a long axis could.
local function ends(action, ...)
  local thread, is_endless = coroutine.create(action), false
  debug.sethook(thread, function()
    is_endless = true
    error "stopped"
  end, "", MOST_INSTRUCTIONS)
  coroutine.resume(thread, ...)
  coroutine.close(thread)
  return not is_endless
end

describe("an empty array with a very long axis", function()
  it("keeps no method busy", function()
    local endless = {}
    for _, shape in ipairs(SHAPES) do
      local array = cuda.host_array("int32", { shape = shape })
      local others = {
        {},
        { 1 },
        { 2 },
        { 1, 1 },
        { 1, 2 },
        { array },
        { array, 1 },
        { array, 2 },
        { array:transpose() },
      }
      for _, target in ipairs(targets.list()) do
        if
          target.class == "Array"
          and not target.name:find "close"
          and target.key ~= "to_dlpack"
        then
          for _, arguments in ipairs(others) do
            if not ends(target.action, array, table.unpack(arguments)) then
              endless[("%s of %s"):format(target.name, array.shape)] = true
            end
          end
        end
      end
    end
    assert.same({}, endless)
  end)

  it("is refused by unstack, which would give an array for each position", function()
    local array = cuda.host_array("int8", LONG, 0)
    support.refuses(
      "unstack: it would give 1099511627776 arrays, and the limit is 16777216",
      array.unstack,
      array
    )
    assert.same({}, array:unstack(2))
  end)
end)
