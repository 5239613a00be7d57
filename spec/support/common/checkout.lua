-- Where this checkout and its build are, and the fake driver if this process runs on it.
local system = require("cuda.core").system

local checkout = {}

checkout.root = system.real_path "."
checkout.build = os.getenv "SPEC_BUILD" or checkout.root .. "/build"
checkout.lua = system.real_path "/proc/self/exe"
checkout.fake_path = checkout.build .. "/fake_driver.so"

if os.getenv "LUA_CUDA_DRIVER" == checkout.fake_path then
  checkout.fake = assert(package.loadlib(checkout.fake_path, "luaopen_fake_driver"))()
  -- It runs no array math, whose verdict would be any old memory, so only the host compares arrays.
  package.preload["cuda.testing.on_device"] = function()
    return function()
      return false
    end
  end
end

return checkout
