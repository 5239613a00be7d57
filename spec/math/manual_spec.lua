-- Evaluates the tables of the pages on array math. Each row starts from the arrays that its section
-- names.
local cuda = require "cuda"
local files = require "cuda.support.files"
local support = require "spec.support"
local tables = require "cuda.support.tables"
require "cuda.testing"

local pages = {}
for i, name in ipairs { "array-math", "array-functions", "matmul-fft", "from-numpy" } do
  pages[i] = assert(files.read("docs/" .. name .. ".md"))
end
local PAGE = table.concat(pages, "\n")

local function code_in(cell)
  local pieces = {}
  for piece in cell:gmatch "`([^`]+)`" do
    pieces[#pieces + 1] = piece
  end
  return table.concat(pieces, ", ")
end

-- The module, with its ranges and random numbers made in this kind of memory.
local function module_for(kind)
  local module = setmetatable({}, { __index = cuda })
  for _, name in ipairs { "range", "linspace", "eye", "Random" } do
    module[name] = function(...)
      return cuda[name](table.unpack(tables.extend({ ... }, { { kind = kind } })))
    end
  end
  return module
end

-- An assignment gives the array that it wrote.
local function evaluate(kind, section, code)
  local names = setmetatable({ cuda = module_for(kind) }, { __index = _G })
  for name, list in section:gmatch "`(%a+)` as%s+`(%b{})`" do
    names[name] = cuda[kind .. "_array"]("int64", load("return " .. list)())
  end
  local chunk = load("return " .. code, code, "t", names)
    or assert(load(("%s return %s"):format(code, code:match "%a+"), code, "t", names))
  return { chunk() }
end

local function check_row(kind, section, code, gives)
  gives = gives:gsub("(%-?%d+)%+?(%-?%d)i", "{ re = %1, im = %2 }")
  local expected, got = { assert(load("return " .. gives))() }, evaluate(kind, section, code)
  assert.equal(#expected, #got)
  for i, wanted in ipairs(expected) do
    if type(wanted) == "table" then
      assert.array_near(wanted, got[i], { atol = 0.005 })
    else
      assert.equal(wanted, got[i])
    end
  end
end

for kind, tag in pairs { host = "", device = "#gpu " } do
  describe(tag .. "the manual of array math is right for " .. kind .. " arrays:", function()
    for section in PAGE:gsub("\n## ", "\n\0"):gmatch "\0([^\0]*)" do
      for rows in section:gmatch "| Expression | Gives [^\n]*\n[^\n]*(\n.-)\n\n" do
        for code, gives in rows:gmatch "\n| (.-) | (.-) |" do
          if kind ~= "host" or not code:find "fft" then
            it(code, function()
              if code:find "fft" then
                support.needs "fft"
              end
              check_row(kind, section, code_in(code), code_in(gives))
            end)
          end
        end
      end
    end
  end)
end

describe("the manual of array math", function()
  it("names every method", function()
    for name in pairs(require "cuda.math.methods") do
      assert(PAGE:find("[`: ]" .. name .. "%f[^%w_]"), name)
    end
  end)
end)
