--- Turns a type in the debug information into the layout that a launch converts a table by.
local core = require "cuda.core"
local signature = require "cuda.kernels.signature"

--- A list has one member, its first item.
---@class cuda.Layout: cuda.Parameter
---@field members cuda.LayoutMember[]?
---@field pointee_size integer?
---@field has_either_sign boolean?
---@field mdspan_arguments string[]?
---@field mdspan table?

---@class cuda.LayoutMember
---@field name string
---@field layout cuda.Layout
---@field first_bit integer
---@field bit_count integer
---@field is_bit_field boolean?
---@field in_union cuda.UnionPlace?
---@field base string? the class that it is inherited from

--- Which of a struct's unions a member is in, and which of that union's own members holds it.
---@alias cuda.UnionPlace { number: integer, choice: integer }

local types = {}

--- The type without its aliases and qualifiers.
---@param entry cuda.DebugEntry?
---@return cuda.DebugEntry
---@return boolean is_const
local function resolve(entry)
  local is_const = false
  while entry and (entry.tag == "alias" or entry.tag == "const") do
    is_const = is_const or entry.tag == "const"
    entry = entry.type
  end
  return entry or { name = "void" }, is_const
end

---@param array cuda.DebugEntry
---@return integer[]
local function extents_of(array)
  local extents = {}
  for i, extent in ipairs(array) do
    extents[i] = math.max(extent.count or (extent.upper_bound or -1) + 1, 0)
  end
  return extents
end

---@param entry cuda.DebugEntry?
---@return integer
local function size_of(entry)
  entry = resolve(entry)
  if entry.tag ~= "array" then
    return entry.tag == "pointer" and 8 or entry.size or 0
  end
  local size = size_of(entry.type)
  for _, extent in ipairs(extents_of(entry)) do
    size = size * extent
  end
  return size
end

--- The debug information gives an enumeration's size and not its sign, so either will do.
---@param text string
---@param size integer
---@param innermost cuda.DebugEntry the type itself, or what it points to
---@return cuda.Layout
local function describe(text, size, innermost)
  local enum = innermost.tag == "enum" and "int" .. 8 * size_of(innermost) or nil
  local layout = signature.describe(text, { size = size, enum = enum }) --[[@as cuda.Layout]]
  if enum then
    layout.dtypes, layout.has_either_sign = { enum, "u" .. enum }, true
  end
  return layout
end

--- Some names are mangled, depending on the kind of type and on the compiler's version.
---@param entry cuda.DebugEntry
---@return string
local function name_of(entry)
  local name = entry.name or "unnamed"
  name = name:find "^_Z" and core.demangle(name) or name
  return (name:gsub("%(anonymous namespace%)::", ""))
end

---@param entry cuda.DebugEntry
---@return cuda.DebugEntry
local function first_scalar(entry)
  local seen = {} -- a struct may start with an alias of itself
  while (entry.tag == "array" or entry.tag == "struct") and entry[1] and not seen[entry] do
    if signature.describe(name_of(entry), {}).kind == "scalar" then
      break -- such as __half, which is a struct
    end
    seen[entry], entry = true, resolve(entry.type or entry[1].type)
  end
  return entry
end

--- Whether a struct is what CUDA means by its name, if that is a name such as float2. One that the
--- code never reads through a pointer has no members listed, and so only its name to go by.
---@param entry cuda.DebugEntry
---@return boolean
local function is_vector(entry)
  local described = signature.describe(name_of(entry), {})
  local dtype, count = described.dtypes[1], 0
  for _, member in ipairs(entry) do
    if member.offset then
      count = count + 1
      local own = signature.describe(name_of(resolve(member.type)), {}).dtypes[1]
      if member.name ~= ("xyzw"):sub(count, count) or own ~= dtype then
        return false
      end
    end
  end
  return dtype ~= nil and (count == 0 or count * core.dtypes[dtype].size == described.size)
end

--- The debug information may have no namespaces, so a library's class is known by its members too.
---@param entry cuda.DebugEntry
---@return string
local function class_name(entry)
  local name, first = name_of(entry), entry[1] and entry[1].name or ""
  local component = name:match "^[%w_:]-%f[%w_]complex<(.*)>$"
  -- A template that is only pointed to has no members, and its argument may be an alias.
  if component and (first == "" or first:find "^_" or first == "data") then
    return ("cuda::std::complex<%s>"):format(
      first == "" and component or name_of(first_scalar(entry))
    )
  elseif name:find "work_queue$" and first == "tickets" then
    return "lua_cuda::work_queue"
  elseif
    (first == "x" or size_of(entry) == 0) and is_vector(entry)
    or name:find "^__"
    or name == "CUtensorMap_st"
  then
    return name
  end
  return "struct " .. name
end

---@param entry cuda.DebugEntry?
---@param is_const boolean?
---@return string # as C spells it, but with an array's extents left out
local function spell(entry, is_const)
  local type, has_const = resolve(entry)
  is_const = is_const or has_const
  if type.tag == "array" then
    return spell(type.type, is_const)
  elseif type.tag == "pointer" then
    local pointee = spell(type.type)
    return pointee .. (pointee:find "%*$" and "*" or " *") .. (is_const and "const" or "")
  end
  local name = name_of(type)
  if type.tag == "struct" or type.tag == "union" then
    name = class_name(type)
  elseif type.tag == "function_type" then
    name = "function"
  end
  return (is_const and "const " or "") .. name:gsub("^__nv_bool$", "bool")
end

---@param entry cuda.DebugEntry
---@return cuda.Layout
local function pointer_layout(entry)
  local pointee = resolve(entry.type)
  while pointee.tag == "array" do
    pointee = resolve(pointee.type)
  end
  local layout = describe(spell(entry), 8, pointee)
  layout.pointee_size = size_of(entry.type)
  return layout
end

---@param entry cuda.DebugEntry
---@return cuda.Layout
local function list_layout(entry)
  local layout, extents = types.layout(entry.type), extents_of(entry)
  for axis = #extents, 1, -1 do
    local name, inner = layout.type:match "^(.-)([%d%[%]]*%])$"
    if layout.kind ~= "list" then
      name, inner = layout.type, ""
    end
    layout = {
      type = ("%s[%d]%s"):format(name, extents[axis], inner),
      kind = "list",
      size = layout.size * extents[axis],
      alignment = 1,
      dtypes = {},
      members = { { name = "", layout = layout, first_bit = 0, bit_count = 8 * layout.size } },
    }
  end
  return layout
end

---@param entry cuda.DebugEntry
---@param first_bit integer of the struct that it is in
---@return cuda.LayoutMember
local function new_member(entry, first_bit)
  local layout = types.layout(entry.type)
  local member = {
    name = entry.name,
    layout = layout,
    first_bit = first_bit + 8 * entry.offset,
    bit_count = 8 * layout.size,
  }
  if entry.bit_size then
    member.is_bit_field, member.bit_count = true, entry.bit_size
    layout.texture = nil
    member.first_bit = member.first_bit + 8 * entry.size - entry.bit_offset - entry.bit_size
  elseif layout.kind == "struct" and layout.members and not layout.members[1] then
    member.bit_count = 0
  end
  return member
end

--- Older compilers make a base class a member, and name that after the class's mangled name.
---@param member_name string
---@return string
local function base_name(member_name)
  local call = core.demangle("_Z1f" .. member_name:sub(#"__b_" + 1)) or ""
  return call:match "^f%((.*)%)$" or member_name
end

--- The members of base classes, and of unnamed structs and unions, count as the type's own.
---@param members cuda.LayoutMember[]
---@param type cuda.DebugEntry
---@param first_bit integer
---@param outer_place cuda.UnionPlace?
---@param base string?
local function add_members(members, type, first_bit, outer_place, base)
  local number = #members + 1
  for choice, entry in ipairs(type) do
    local inner, name, in_union = resolve(entry.type), entry.name or "", outer_place
    if entry.tag == "member" and type.tag == "union" then
      entry.offset = entry.offset or 0
      in_union = outer_place or { number = number, choice = choice }
    end
    if entry.offset and size_of(inner) > 0 then
      local is_base = entry.tag == "base" or name:find "^__b_"
      if is_base or name == "" and (inner.tag == "struct" or inner.tag == "union") then
        local from = is_base and name_of(inner):gsub("^[%w_:]*::", "") or base
        add_members(members, inner, first_bit + 8 * entry.offset, in_union, from)
      elseif name ~= "" then
        local member = new_member(entry, first_bit)
        member.in_union, member.base = in_union, base
        members[#members + 1] = member
      end
    end
  end
end

--- An inherited member whose name is not unique goes by "Base::name".
---@param type cuda.DebugEntry
---@return cuda.LayoutMember[]
local function members_of(type)
  local members, counts = {}, {}
  add_members(members, type, 0)
  for _, member in ipairs(members) do
    counts[member.name] = (counts[member.name] or 0) + 1
  end
  for _, member in ipairs(members) do
    if member.base and counts[member.name] > 1 then
      member.name = member.base .. "::" .. member.name
    end
  end
  return members
end

--- The template's arguments, if the type is an mdspan that shows them. Where its own name has aliases
--- for them, the name of its base class may have the pointer, the mapping and the accessor in full.
---@param type cuda.DebugEntry
---@return string[]?
local function mdspan_arguments(type)
  local name, first = name_of(type), type[1] and type[1].name or ""
  if not (name:find "^mdspan<" and first:find "^__b_") then
    return signature.mdspan_arguments(name)
  end
  local held = signature.split(base_name(first):match "__mdspan_ebco<(.*)>" or "")
  local policy, extents = (held[2] or ""):match "^(.*)::mapping<(.*)>"
  return policy and { held[1], extents, policy, held[3] }
end

--- The full name of a type of texture.cuh. Its own may have aliases, so a member tells its arguments.
---@param type cuda.DebugEntry
---@return string?
local function texture_name(type)
  local role = name_of(type):gsub("^lua_cuda::", ""):match "^(%l+)<"
  for _, member in ipairs((role == "texture" or role == "surface") and type or {}) do
    if member.name == "declared_type" then
      local array = resolve(resolve(member.type).type)
      return ("lua_cuda::%s<%s, %d>"):format(role, spell(array.type), extents_of(array)[1] or 0)
    end
  end
end

--- A plain handle's typedef says whether it is a texture's or a surface's.
---@param entry cuda.DebugEntry?
---@return cuda.TextureNeed?
local function handle_need(entry)
  while entry and (entry.tag == "alias" or entry.tag == "const") do
    if signature.HANDLES[entry.name] then
      return signature.HANDLES[entry.name]
    end
    entry = entry.type
  end
end

---@param entry cuda.DebugEntry?
---@return cuda.Layout
function types.layout(entry)
  local type = resolve(entry)
  local texture = texture_name(type)
  local layout
  if type.tag == "array" then
    return list_layout(type)
  elseif texture then
    layout = describe(texture, size_of(type), type)
  elseif type.tag == "pointer" then
    layout = pointer_layout(type)
  else
    layout = describe(spell(type), size_of(type), type)
    layout.texture = layout.texture and handle_need(entry) or layout.texture
    if layout.kind == "mdspan" then
      layout.kind = "struct" -- until mdspan.lua has found its parts
    end
    if layout.kind == "struct" and (type.tag == "struct" or type.tag == "union") then
      layout.members, layout.mdspan_arguments = members_of(type), mdspan_arguments(type)
    end
  end
  layout.type = layout.type:gsub("struct ", "")
  -- cuda::std::array is a struct around a C array.
  local only = layout.members and not layout.members[2] and layout.members[1]
  if
    only
    and layout.type:find "^[%w_:]-%f[%w_]array<"
    and only.name:find "^_"
    and only.layout.kind == "list"
  then
    return only.layout
  end
  return layout
end

--- Calls `visit` for each part that has no parts, in the order of the declarations.
---@param layout cuda.Layout
---@param visit fun(member: cuda.LayoutMember)
function types.each_leaf(layout, visit)
  local function walk(whole, path, first_bit, in_union)
    local is_list = whole.kind == "list"
    for i = 1, is_list and whole.size // whole.members[1].layout.size or #whole.members do
      local member = whole.members[is_list and 1 or i]
      local leaf = {
        name = is_list and ("%s[%d]"):format(path, i)
          or path .. (path == "" and "" or ".") .. member.name,
        layout = member.layout,
        first_bit = first_bit + (is_list and (i - 1) * member.bit_count or member.first_bit),
        bit_count = member.bit_count,
        in_union = in_union or member.in_union,
      }
      if member.layout.members then
        walk(member.layout, leaf.name, leaf.first_bit, leaf.in_union)
      else
        visit(leaf)
      end
    end
  end
  if layout.members then
    walk(layout, "", 0, nil)
  end
end

return types
