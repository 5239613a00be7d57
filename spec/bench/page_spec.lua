local PARTS = require "bench.parts"
local chart = require "bench.chart"
local files = require "cuda.support.files"
local page = require "bench.page"
local support = require "spec.support"

describe("the page of results", function()
  local text = assert(files.read "docs/performance.md")

  it("has one place for each part, whose old results go", function()
    local sections = { machine = "100% new", losses = "100% new" }
    for _, part in ipairs(PARTS) do
      sections[part.name] = "100% new"
    end
    local filled = page.fill(text, sections)
    assert.equal(#PARTS + 2, select(2, filled:gsub("%-%->\n100%% new\n\n<!%-%- end", "")))
    assert.equal(filled, page.fill(filled, sections))
  end)

  it("refuses results that it has no place for, and to keep old ones", function()
    support.contains(select(2, pcall(page.fill, "", { extra = "" })), "no place for 'extra'")
    support.contains(select(2, pcall(page.fill, text, {})), "nothing fills the place 'machine'")
  end)

  it("is saved over the old one", function()
    local folder <close> = support.folder()
    local path = folder:write("page.md", "old")
    page.save(path, text)
    assert.equal(text, files.read(path))
  end)

  it("agrees with its chart", function()
    assert.equal(
      files.read "docs/fusion.svg",
      chart(text:match "<!%-%- math%.rows %-%->(.-)<!%-%- end")
    )
  end)
end)
