local cuda = require "cuda"
local support = require "spec.support"
local contains, refuses = support.contains, support.refuses

describe("exploring", function()
  it("names the nearest field or method", function()
    for right, case in pairs {
      device_array = { cuda, "device_aray" },
      to_table = { cuda.host_array("int8", 1), "totable" },
      cluster = { cuda.LaunchConfig(support.ONE), "clusters" },
      isolated = { require "cuda.testing", "isolate" },
    } do
      refuses(("did you mean '%s'"):format(right), function()
        return case[1][case[2]]
      end)
    end
  end)

  it("lists an object's fields, and an array's elements", function()
    local merge = require("cuda.support.tables").merge
    local fields = merge({}, cuda.LaunchConfig { grid = 4, cluster = 2, block = 32 })
    assert.same({ { 4, 1, 1 }, { 8, 1, 1 } }, { fields.grid, fields.grid_blocks })
    assert.same({ 5, 6 }, merge({}, cuda.host_array("int8", { 5, 6 })))
  end)
end)

describe("#fake the interactive interpreter, while a kernel runs", function()
  local function type_in(lines)
    local folder <close> = support.folder()
    local input = folder:write("input", [[
      fake, a = require("spec.support").fake, cuda.device_array("int32", { 1, 2 })
      kernel = cuda.kernel "__global__ void f(int *a) {}"
      function ctrl_c_soon() os.execute "(sleep 0.5; kill -INT $PPID) &" end
      fake.hold(true) kernel({ grid = 1, block = 1 }, a)
      ]] .. lines .. "\nfake.hold(false)\na\n")
    local words = { "sh", "-c", 'exec timeout 30 "$0" -l cuda -i <"$1"', support.lua, input }
    local _, result = support.succeeds(words, support.environment())
    contains(result.stdout, "device array int32[2]: {1, 2}")
    return result.output
  end

  it("returns to the prompt on Ctrl-C", function()
    contains(type_in "ctrl_c_soon() cuda.Device():sync()", "interrupted!")
    contains(type_in "ctrl_c_soon() print(a)", "interrupted!")
  end)

  it("echoes an array without waiting for long", function()
    contains(type_in "a", "the GPU is still writing it")
  end)

  it("ends an isolated process on Ctrl-C", function()
    local output = type_in 'ctrl_c_soon() require("cuda.testing").isolated "while true do end"'
    contains(output, "interrupted!")
  end)
end)
