--- The one way in which the core's classes gain members that are written in Lua.
local members = {}

--- What a module adds, by class. A field is a function of the object.
---@alias cuda.Members table<string, { methods: table?, fields: table?, metatable: table? }>

--- For each stand-in that is a metamethod, its place. The real function takes that place once it is
--- loaded, which saves a call in every `a + b`.
---@type table<function, { metatable: table, event: string }>
local events = setmetatable({}, { __mode = "k" })

--- A function that loads its module when first called, as most programs never call it.
---@param module string
---@param name string? left out when the module is itself the function
---@return function
function members.on_demand(module, name)
  local loaded
  local function stand_in(...)
    if not loaded then
      loaded = name and require(module)[name] or require(module)
      if events[stand_in] then
        events[stand_in].metatable[events[stand_in].event] = loaded
      end
    end
    return loaded(...)
  end
  return stand_in
end

---@param class cuda.core.Class
---@param class_name string
---@param part string
---@param name string
---@param member function
local function add(class, class_name, part, name, member)
  if class.methods[name] or class.fields[name] or class.metatable[name] then
    error(("cuda.%s already has a member named '%s'"):format(class_name, name))
  end
  class[part][name], class.installed[name] = member, part
  events[member] = part == "metatable" and { metatable = class.metatable, event = name } or nil
end

--- The core outlives a reload of the Lua layer, so this replaces what an earlier call installed.
---@param classes table<string, cuda.core.Class>
---@param additions cuda.Members[]
function members.install(classes, additions)
  for _, class in pairs(classes) do
    for name, part in pairs(class.installed or {}) do
      class[part][name] = nil
    end
    class.installed = {}
    setmetatable(class.methods, nil)
  end
  for _, addition in ipairs(additions) do
    for class_name, parts in pairs(addition) do
      for part, named in pairs(parts) do
        for name, member in pairs(named) do
          add(classes[class_name], class_name, part, name, member)
        end
      end
    end
  end
end

--- Gives a class more methods, from a module that is loaded when a name is first missed.
---@param class cuda.core.Class
---@param class_name string
---@param module string
function members.install_late(class, class_name, module)
  setmetatable(class.methods, {
    __index = function(methods, key)
      local late = require(module)
      setmetatable(methods, nil)
      for name, method in pairs(late) do
        add(class, class_name, "methods", name, method)
      end
      return methods[key]
    end,
  })
end

return members
