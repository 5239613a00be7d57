--- Tidying up when a block ends, however it ends. Unlike pcall, this leaves an error's traceback
--- whole, and it works when a coroutine is closed:
---
---   local _ <close> = on_close(os.remove, path)
local Cleanup = {
  __close = function(self)
    self.action(self.argument)
  end,
}

---@param action function
---@param argument any
---@return table
return function(action, argument)
  return setmetatable({ action = action, argument = argument }, Cleanup)
end
