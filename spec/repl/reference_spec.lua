local core = require "cuda.core"
local cuda = require "cuda"
local files = require "cuda.support.files"
local reference = require "cuda.repl.reference"
local support = require "spec.support"
local tables = require "cuda.support.tables"
local refuses = support.refuses

local function only_in(names, others)
  local found = {}
  for _, name in ipairs(tables.sorted_keys(names)) do
    found[#found + 1] = not others[name] and name or nil
  end
  return table.concat(found, " ")
end

local function assert_same_names(declared, real)
  assert.same(
    { undeclared = "", absent = "" },
    { undeclared = only_in(real, declared), absent = only_in(declared, real) }
  )
end

local function declared_in(owner)
  local names = {}
  for _, entry in ipairs(reference.entries) do
    local name = entry.name:match("^" .. owner .. "%.(.*)")
    if name then
      names[name] = true
    end
  end
  return names
end

describe("the declared types", function()
  it("name exactly what cuda.testing has", function()
    assert_same_names(declared_in "testing", require "cuda.testing")
  end)

  it("name exactly the assertions that cuda.testing adds", function()
    local added = support.run [[
      require "luassert"
      local assertions, before = require("luassert.namespaces").assertion, {}
      for name in pairs(assertions) do before[name] = true end
      require "cuda.testing"
      for name in pairs(assertions) do print(before[name] and "" or name) end]]
    local real = {}
    for name in added:gmatch "%S+" do
      real[name] = true
    end
    assert_same_names(declared_in "assert", real)
  end)

  it("name exactly what cuda.luv has", function()
    support.needs_module "luv"
    assert_same_names(declared_in "luv", require "cuda.luv")
  end)

  it("name exactly what the module has", function()
    local declared, real = {}, {}
    for _, entry in ipairs(reference.entries) do
      local name = entry.name:gsub("^gpu%.", "cuda.%0")
      declared[name] = name:find "^cuda%."
    end
    for _, field in ipairs(reference.by_name.cuda.fields) do
      declared["cuda." .. field.name] = true
    end
    for name, member in pairs(cuda) do
      real["cuda." .. name] = true
      for variant in pairs(type(member) == "table" and member or {}) do
        real[("cuda.%s.%s"):format(name, variant)] = true
      end
    end
    assert_same_names(declared, real)
  end)

  it("name exactly the fields and methods of each class", function()
    local declared, real = {}, {}
    for _, entry in ipairs(reference.entries) do
      if core.classes[entry.name] or entry.parent then
        local fields, methods = reference.members(entry)
        for _, field in ipairs(fields) do
          declared[entry.name .. "." .. field.name] = true
        end
        for _, method in ipairs(methods) do
          declared[entry.name .. method.name:match ":.*"] = true
        end
      end
    end
    assert.is_function(cuda.host_array("int8", 1).abs) -- the first use of array math adds its methods
    for class_name, class in pairs(core.classes) do
      for mark, members in pairs { ["."] = class.fields, [":"] = class.methods } do
        for name in pairs(members) do
          real[class_name .. mark .. name] = true
        end
      end
    end
    assert_same_names(declared, real)
  end)

  it("name exactly the dtypes", function()
    local declared = {}
    for _, choice in ipairs(reference.by_name.Dtype.choices) do
      declared[choice:match "[%w_]+"] = true
    end
    assert_same_names(declared, core.dtypes)
  end)

  -- slips_spec.lua compares the options that a function's own parameter declares.
  it("name only options that are accepted, where an overload or an assertion takes them", function()
    local takers = {
      LuaKernelOptions = function(options)
        cuda.kernel(function() end, options)
      end,
      Tolerance = function(options)
        require("cuda.testing.comparison").array_near({}, {}, options)
      end,
      Sweep = cuda.tune,
    }
    for class, take in pairs(takers) do
      refuses("unknown", take, { no_such_option = print })
      for _, field in ipairs(reference.by_name[class].fields) do
        refuses({ field.name, "expected" }, take, { [field.name] = coroutine.running() })
      end
    end
  end)

  it("describe every declaration and field", function()
    for _, entry in ipairs(reference.entries) do
      assert.not_equal("", entry.text, entry.name)
      for _, field in ipairs(entry.fields) do
        assert.not_equal("", field.text, entry.name .. "." .. field.name)
      end
    end
  end)

  it("are what docs/reference.md was made from", function()
    assert.is_true(
      support.succeeds { support.lua, ".ci/reference.lua" } == files.read "docs/reference.md",
      "run: lua5.4 .ci/reference.lua >docs/reference.md"
    )
  end)
end)
