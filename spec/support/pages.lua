-- Reads the manual's Markdown.
local files = require "cuda.support.files"
local tables = require "cuda.support.tables"

local pages = {}

pages.paths = { "README.md" }
tables.extend(pages.paths, files.matching("docs", "*.md"))
tables.extend(pages.paths, files.matching("docs", "*/*.md"))

-- Returns the code blocks as { line, info, source }, where `info` is what follows the opening
-- fence, and then the text outside them.
function pages.split(text)
  local blocks, prose, open, number = {}, {}, nil, 0
  for line in text:gmatch "[^\n]*" do
    number = number + 1
    local info = line:match "^%s*```(.*)"
    if info and open then
      local source = table.concat(open.lines, "\n")
      blocks[#blocks + 1] = { line = open.line, info = open.info, source = source }
      open = nil
    elseif info then
      open = { line = number, info = info, lines = {} }
    else
      table.insert(open and open.lines or prose, line)
    end
  end
  assert(not open, "the page ends inside a code block")
  return blocks, table.concat(prose, "\n")
end

function pages.read(path)
  return pages.split(assert(files.read(path)))
end

return pages
