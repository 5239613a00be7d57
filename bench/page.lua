--- Puts results in their places on a page: between `<!-- NAME -->` and the next `<!-- end -->`.
local save_file = require "cuda.support.save_file"

local page = {}

local PLACE = "(<!%-%- ([%w._]+) %-%->\n).-(<!%-%- end %-%->)"

---@param text string
---@param sections table<string, string> by name; one for each place, and a place for each
---@return string
function page.fill(text, sections)
  local placed = {}
  local filled = text:gsub(PLACE, function(opening, name, closing)
    placed[name] = true
    local section = sections[name] or error(("nothing fills the place '%s'"):format(name))
    return opening .. section .. "\n\n" .. closing
  end)
  for name in pairs(sections) do
    assert(placed[name], ("the page has no place for '%s'"):format(name))
  end
  return filled
end

---@param path string
---@param text string
function page.save(path, text)
  assert(save_file(path, function(file)
    return file:write(text)
  end))
end

return page
