-- Every function, method, field and operator that the module offers.
local classes = require("cuda.core").classes
local cuda = require "cuda"
local reference = require "cuda.repl.reference"
local tables = require "cuda.support.tables"

local targets = {}

-- `isolated` would run any string as a program, and `it` needs busted.
local LEFT_OUT = { ["testing.isolated"] = true, ["testing.it"] = true }

-- Each has a `name` as in the reference, the `action`, its `class` if any, and the `owner` that holds
-- it under `key`. The functions of `cuda.gpu` are known by identity, so they have no owner.
function targets.list()
  local list = {}
  local function add_all(prefix, owner, class)
    for _, key in ipairs(tables.sorted_keys(owner)) do
      local name, member = prefix .. key, owner[key]
      if type(member) == "function" and key ~= "__gc" and not LEFT_OUT[name] then
        local holder = owner ~= cuda.gpu and owner or nil
        list[#list + 1] = { name = name, action = member, class = class, owner = holder, key = key }
      elseif owner == cuda and type(member) == "table" and key ~= "gpu" then
        local metatable = getmetatable(member)
        local function construct(...)
          return member(...)
        end
        list[#list + 1] = { name = name, action = construct, constructor = metatable }
        add_all(name .. ".", member)
      end
    end
  end
  local _ = classes.Array.methods.sum -- array math adds its methods when one is first missed
  add_all("cuda.", cuda)
  for _, name in ipairs(tables.sorted_keys(reference.modules)) do
    local found, module = pcall(require, reference.modules[name]) -- luv is optional
    add_all(name .. ".", found and module or {})
  end
  for _, class in ipairs(tables.sorted_keys(classes)) do
    add_all(class .. ":", classes[class].methods, class)
    local readers = {} -- a field's own function is out of a program's reach
    for field in pairs(classes[class].fields) do
      readers[field] = function(object)
        return object[field]
      end
    end
    add_all(class .. ".", readers, class)
    add_all(class .. ".", classes[class].metatable, class)
  end
  return list
end

local function is_in_workload(level)
  local frame = debug.getinfo(level + 1, "Sf")
  if frame and frame.func == pcall then
    frame = debug.getinfo(level + 2, "S")
  end
  return frame and frame.source:find "spec/support/workloads/" ~= nil
end

-- From now on, `before(target, arguments)` runs ahead of each call that a workload makes.
function targets.intercept(list, before)
  local is_busy = false
  local function announce(target, ...)
    if not is_busy and is_in_workload(3) then
      is_busy = true
      local ok, problem = pcall(before, target, table.pack(...))
      is_busy = false
      assert(ok, problem)
    end
  end
  for _, target in ipairs(list) do
    if target.constructor then
      local call = target.constructor.__call
      function target.constructor.__call(self, ...)
        announce(target, ...)
        return call(self, ...)
      end
    elseif target.owner then
      target.owner[target.key] = function(...)
        announce(target, ...)
        return target.action(...)
      end
    end
  end
end

return targets
