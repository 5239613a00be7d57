-- What the pages and the code say about each other's files must be so.
local cuda = require "cuda"
local files = require "cuda.support.files"
local pages = require "spec.support.pages"
local support = require "spec.support"
local system = require("cuda.core").system

local CODE_FOLDERS = { "src", "lua", "spec", "bench", "rockspec", ".ci" }

local function prose_of(path)
  return (select(2, pages.read(path)))
end

-- The anchor of each heading, as GitHub makes it.
local function anchors_in(prose)
  local anchors = {}
  for title in ("\n" .. prose):gmatch "\n#+ ([^\n]*)" do
    anchors[title:lower():gsub("[^%w_ -]", ""):gsub(" ", "-")] = true
  end
  return anchors
end

local anchors_by_path = {}

-- The real path of the file that a link leads to, if that and its anchor exist.
local function follow(from, link)
  local name, anchor = link:match "^([^#]*)#?(.*)$"
  local path = system.real_path(name == "" and from or files.parent("./" .. from) .. "/" .. name)
  if not path or anchor == "" then
    return path
  end
  anchors_by_path[path] = anchors_by_path[path] or anchors_in(prose_of(path))
  return anchors_by_path[path][anchor] and path or nil
end

local function links_in(path)
  return prose_of(path):gsub("`[^`]*`", ""):gmatch "%]%(([^:)]+)%)"
end

describe("the manual", function()
  it("has no broken link", function()
    assert.is_string(follow("README.md", "docs/guide.md#streams-and-events"))
    assert.is_nil(follow("README.md", "docs/guide.md#no-such-heading"))
    local broken = {}
    for _, path in ipairs(pages.paths) do
      for link in links_in(path) do
        if not follow(path, link) then
          table.insert(broken, path .. ": " .. link)
        end
      end
    end
    assert.same({}, broken)
  end)

  it("lists every page, in the README or for contributors", function()
    local is_listed = { [system.real_path "README.md"] = true }
    for _, index in ipairs { "README.md", "docs/architecture.md" } do
      for link in links_in(index) do
        is_listed[follow(index, link) or link] = true
      end
    end
    for _, path in ipairs(pages.paths) do
      assert.is_true(is_listed[system.real_path(path)], path)
    end
  end)

  it("has every page that the code names", function()
    local pattern = "\\bdocs/[a-z/-]+\\.md(#[a-z-]+)?"
    local found = support.succeeds { "grep", "-rIoE", pattern, "src", "lua", "bench", ".ci" }
    for place, link in found:gmatch "([^\n:]+):([^\n]+)" do
      assert.is_string(follow("README.md", link), place .. ": " .. link)
    end
  end)

  it("sends contributors only to files and folders that exist", function()
    local tree = "\n" .. support.succeeds { "find", table.unpack(CODE_FOLDERS) }
    tree = tree:gsub("\n", "\n/")
    local missing = {}
    for _, path in ipairs(pages.paths) do
      if path:find "architecture" or path:find "development" or path:find "internals/" then
        for name in prose_of(path):gmatch "`([%w_./-]+)`" do
          local suffix = name:match "%.(%a+)$"
          local is_path = name:find "/$" or (" c h cuh lua sh "):find(" " .. (suffix or "") .. " ")
          if is_path and not tree:find("/" .. name:gsub("/$", "") .. "\n", 1, true) then
            table.insert(missing, path .. ": " .. name)
          end
        end
      end
    end
    assert.same({}, missing)
  end)
end)

describe("the rockspec", function()
  it("has the module's version", function()
    local path = ("rockspec/lua-cuda-%s-1.rockspec"):format(cuda._VERSION)
    local rockspec = {}
    assert(loadfile(path, "t", rockspec))()
    assert.equal(cuda._VERSION .. "-1", rockspec.version)
  end)
end)
