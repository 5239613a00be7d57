-- Finalizers and failures of the driver, at every point of ordinary work.
local cuda = require "cuda"
local failing = require "spec.support.failing"
local support = require "spec.support"

describe("#fake a finalizer that closes an argument", function()
  it("gives a result or an error, wherever in the call it runs", function()
    local output = support.run [[
      local kernel, outcomes = support.delayed_copy(), {}
      local calls = {
        function(a) return a:to_table()[40][1] end,
        function(a) return a:to_bytes():byte() end,
        function(a) return a:slice(1):reshape(-1):view("int8")[1] end,
        function(a) return cuda.device_array(a)[1] end,
        function(a, s) return a:copy_from(a:to_table(), s)[1] end,
        function(a, s) s:record():sync(); s:capture(function() a:fill(7) end):launch(s); return a[1] end,
        function(a, s) return s:run(cuda.scope, function() return cuda.device_array(a:slice(1)) end)[1] end,
        function(a, s) local b; s:capture(function() b = cuda.device_array(a) end):launch(s); return b[1] end,
        function(a, s) cuda.launch(s, { grid = { 1 }, block = { 1 } }, kernel, a, a, 0, 0); return a[1] end,
      }
      support.collect_at_every_allocation()
      for _, call in ipairs(calls) do
        for delay = 0, 12 do
          local array, stream = cuda.pinned_array("int64", 40, 30):fill(7), cuda.Stream()
          local function arm(left)
            setmetatable({}, { __gc = function()
              if left > 0 then return arm(left - 1) end
              array:close()
              stream:close()
              pcall(cuda.Device().trim, cuda.Device())
            end })
          end
          arm(delay)
          local ok, result = pcall(call, array, stream)
          assert(ok and result == 7 or result:find "closed", result)
          outcomes[ok] = true
        end
      end
      print(outcomes[true], outcomes[false])]]
    assert.equal("true\ttrue\n", output)
  end)
end)

describe("#fake failing each driver call in turn", function()
  local function scenario()
    local kernel = cuda.kernel "__global__ void scenario(int *) {}"
    local stream, side = cuda.Stream(), cuda.Stream()
    local device, pinned = cuda.device_array("int32", 4), cuda.pinned_array("int32", { 1, 2, 3, 4 })
    local start = stream:record()
    cuda.launch(stream, { grid = 1, cluster = 16, block = 1, shmem_size = 100000 }, kernel, device)
    local graph = stream:capture(function()
      side:wait(stream)
      local made <close> = cuda.device_array("int32", 4)
      device:copy_from(made:copy_from(pinned, side), side)
    end)
    graph:launch(stream)
    device:slice(1, 2):copy_from({ 5, 6 }, stream)
    local managed = cuda.managed_array("int64", 2):fill(1 << 40, side)
    local reused = stream:run(cuda.scope, function()
      cuda.device_array("int32", { shape = 2, zeroed = false }):fill(7, stream):close()
      local zeroed = cuda.device_array("int32", 2)
      kernel:load()
      kernel(support.ONE, zeroed)
      zeroed:slice(2):fill(8, side)
      cuda.device_array("int32", 2):fill(9, stream):close()
      return { zeroed, cuda.device_array("int32", 2) }
    end)
    local result = { device:to_table(), managed[2], stream:record() - start > 0 }
    result[4], result[5] = reused[1]:to_table(), reused[2]:to_table()
    for _, object in ipairs { kernel, stream, side, device, pinned, graph, managed, start } do
      object:close()
    end
    cuda.Device():trim()
    return result
  end

  for _, result in ipairs { "UNKNOWN", "OUT_OF_MEMORY" } do
    it("with " .. result .. " leaves no leak and a usable state", function()
      local expected = { { 5, 6, 3, 4 }, 1 << 40, true, { 0, 8 }, { 0, 0 } }
      local refusals = failing.each_call(result, scenario, function(ok, outcome)
        if ok then
          assert.same(expected, outcome)
        end
      end)
      assert.is_true(refusals > (result == "UNKNOWN" and 50 or 0), refusals)
    end)
  end
end)
