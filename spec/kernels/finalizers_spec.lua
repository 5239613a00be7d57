local support = require "spec.support"

-- Looking into a table's metatable lets the collector run, in the middle of the call.
describe("#fake a finalizer that runs while a configuration is read", function()
  local PRELUDE = [[
    local program, metatable = cuda.Program "__global__ void k(int n) {}", {}
    local function config()
      local made = setmetatable({}, metatable)
      made.grid, made.block = 1, 32 -- growing it brings the collector's next step closer
      return made
    end
    collectgarbage "incremental"
  ]]

  it("may close the kernel", function()
    local output = support.run(PRELUDE .. [[
      for _, use in ipairs {
        function(kernel, config) kernel(config, 1) end,
        function(kernel, config) cuda.launch(cuda.Device().default_stream, config, kernel, 1) end,
        function(kernel, config) kernel:max_active_blocks(config) end,
      } do
        for _ = 1, 40 do
          local own = cuda.Program "__global__ void k(int n) {}"
          local kernel = own:kernel "k"
          own:close()
          use(kernel, config())
          setmetatable({}, { __gc = function() kernel:close(); cuda.Device():trim() end })
          local ok, problem
          repeat ok, problem = pcall(use, kernel, config()) until not ok
          assert(problem:find "this cuda.Kernel is closed", problem)
        end
        io.write "refused "
      end]])
    assert.equal(("refused "):rep(3), output)
  end)

  it("may move Lua's stack", function()
    local output = support.run(PRELUDE .. [[
      local kernel, sum = program:kernel "k", 0
      local function deepen(depth) return depth > 0 and deepen(depth - 1) + 1 or 0 end
      for _ = 1, 10 do
        setmetatable({}, { __gc = function() deepen(20000) end })
        for i = 1, 20000 do
          kernel(config(), i)
        end
        sum = sum + ("i4"):unpack(fake.last_launch().arguments[1])
      end
      io.write(sum)]])
    assert.equal("200000", output)
  end)
end)
