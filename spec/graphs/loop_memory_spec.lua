-- Which closed arrays give their memory to later ones, around loops and branches.
local checked = require "spec.support.checked"
local cuda = require "cuda"
local graphs = require "spec.support.graphs"
local support = require "spec.support"
local capture, countdown, FEW = graphs.capture, graphs.countdown, graphs.FEW
local int, ints = checked.int, support.ints

local function scribble()
  ints("device", 1):fill(-1):close()
end

describe("#device memory in a loop", function()
  it("stays with an array whose address is first asked for in the body that closes it", function()
    local flag, step = countdown(2)
    local write, read = graphs.log()
    local six = int(6)
    capture(function()
      scribble()
      local older = cuda.device_array("int32", { shape = 1, zeroed = false })
      cuda.loop_while(flag, function()
        assert.is_userdata(older.ptr)
        step()
        cuda.run_if(flag, function() -- only in the first round
          older:copy_from(six)
        end)
        write(older)
        older:close()
        scribble()
      end, FEW)
    end):launch()
    assert.same({ 6, 6 }, read())
  end)

  it("stays with a branch's kept array through the rounds that skip the branch", function()
    for _, is_free_before in ipairs { false, true } do
      local flag, step = countdown(2)
      local taken, skipped = int(1), int(0)
      local first, second
      capture(function()
        if is_free_before then
          scribble()
        end
        cuda.loop_while(flag, function()
          scribble()
          cuda.run_if(skipped, scribble, function()
            first = cuda.keep(ints("device", 1):fill(5))
          end)
          cuda.run_if(taken, function()
            second = cuda.keep(ints("device", 1):fill(6))
          end, scribble)
          scribble()
          taken:fill(0)
          skipped:fill(1)
          step()
        end, FEW)
      end):launch()
      assert.same({ 5, 6 }, { first[1], second[1] })
    end
  end)

  it("stays with a branch's kept array that the loop closes", function()
    local flag, step = countdown(2)
    local write, read = graphs.log()
    capture(function()
      cuda.loop_while(flag, function()
        local kept
        step()
        cuda.run_if(flag, function() -- only in the first round
          kept = cuda.keep(ints("device", 1):fill(7))
        end)
        write(kept)
        kept:close()
        scribble()
      end, FEW)
    end):launch()
    assert.same({ 7, 7 }, read())
  end)
end)
