--- Turns the C types of a kernel's parameters into the descriptions that a launch converts by.
local KNOWN = require "cuda.kernels.known_types"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local members = require "cuda.support.members"
local tables = require "cuda.support.tables"

---@alias cuda.ParameterKind
---| "scalar"
---| "pointer"
---| "vector"
---| "dim3"
---| "struct"
---| "tensor_map"
---| "work_queue"
---| "texture"
---| "mdspan"
---| "list"
---| "view"
---| "bytes"

---@class cuda.Parameter
---@field type string as C spells it
---@field kind cuda.ParameterKind
---@field size integer
---@field alignment integer of what a pointer points to
---@field dtypes string[] those accepted, the usual one first; none means any
---@field writes boolean?
---@field takes_bytes boolean? a cuda.struct or a string will do too
---@field takes_complex boolean? a pair that { re = 1, im = 2 } can fill
---@field map_problem string? why the code would fault on a tensor map here
---@field texture cuda.TextureNeed? the textures or surfaces that it takes
---@field rank integer? of a view
---@field has_strides boolean? a pointer takes a strided array, or a view's axes end with its strides
---@field is_small boolean? as in cuda.ArgumentType
---@field position integer? of the argument that it comes from, in a kernel in Lua

--- What only the compiler knows about a type.
---@class cuda.TypeFacts
---@field size integer?
---@field alignment integer?
---@field enum string? the dtype beneath an enumeration
---@field declared boolean? the user spelled the type, not the compiler

local signature = {}

--- The types that can hold the handle of a texture or a surface. The compiler resolves typedefs, so
--- the last two come only from a declaration, or for a member.
---@type table<string, cuda.TextureNeed>
signature.HANDLES = {
  ["unsigned long long"] = { role = "either", text = "a cuda.Texture or a cuda.Surface" },
  cudaTextureObject_t = { role = "texture", text = "a cuda.Texture" },
  cudaSurfaceObject_t = { role = "surface", text = "a cuda.Surface" },
}

local TYPED_TEXTURES = { ["lua_cuda::texture<>"] = true, ["lua_cuda::surface<>"] = true }
local typed_texture = members.on_demand("cuda.textures.needs", "parameter")

local ADDRESSES = { dtypes = { "uint64", "int64" }, alignment = 8 }

local QUALIFIERS = { const = true, volatile = true, __restrict__ = true, __grid_constant__ = true }
local INTEGER_WORDS =
  { signed = true, unsigned = true, char = true, short = true, int = true, long = true }

--- Drops qualifiers, and gives each integer type one spelling: "long signed int" is "long".
---@param text string
---@return string
local function base_type(text)
  local words, counts, is_integer = {}, {}, text:find "%S" ~= nil
  for word in text:gmatch "%S+" do
    if not QUALIFIERS[word] then
      words[#words + 1], counts[word] = word, (counts[word] or 0) + 1
      is_integer = is_integer and INTEGER_WORDS[word]
    end
  end
  if not is_integer then
    return table.concat(words, " ")
  end
  local sign = counts.unsigned and "unsigned " or counts.char and counts.signed and "signed " or ""
  return sign
    .. (
      counts.char and "char"
      or counts.short and "short"
      or counts.long and ("long"):rep(counts.long, " ")
      or "int"
    )
end

--- The name of a template of libcu++, Thrust or the host's library, whatever inline namespaces it is in.
---@param text string
---@return string? name
---@return string? arguments
local function library_template(text)
  local qualified, arguments = text:match "%f[%w_:]([%w_:]+)%s*(%b<>)"
  qualified = (qualified or ""):gsub("^::", "")
  if qualified:find "^cuda::std::" or qualified:find "^thrust::" or qualified:find "^std::" then
    return qualified:match "^.*:(.*)", arguments:sub(2, -2)
  end
end

--- Splits "const float *const *" into "float", 2 and whether the outermost pointee is const.
---@param text string
---@return string base
---@return integer depth
---@return boolean read_only
local function dissect(text)
  local plain = text:gsub("%->", " "):gsub("%b<>", "<>"):gsub("%[%d*%]", ""):gsub("&+", "*")
  plain = plain:gsub("%(([%s*%a_]*%*[%s*%a_]*)%)", "%1", 1)
  local _, depth = plain:gsub("%b()", "()"):gsub("%*", "")
  local pointee = depth > 0 and plain:gsub("%b()", ""):match "%f[^*\0]([^*]*)%*[^*]*$" or ""
  local base = plain:find "%(" and "(function)" or base_type(plain:match "^[^*]*")
  local template, arguments = library_template(text)
  if template == "complex" and base:find "complex<>$" then
    base = ("cuda::std::complex<%s>"):format(arguments)
  end
  return base, depth, pointee:find "%f[%w_]const%f[^%w_]" ~= nil
end

---@param text string the inside of a parameter list
---@return string[]
function signature.split(text)
  local types, depth, from = {}, 0, 1
  for at, mark in (text:gsub("%->", "--") .. ","):gmatch "()([,<>()])" do
    if mark ~= "," then
      depth = depth + (mark:find "[<(]" and 1 or -1)
    elseif depth == 0 then
      types[#types + 1] = text:sub(from, at - 1):match "^%s*(.*)"
      from = at + 1
    end
  end
  return types
end

--- The compiler resolves typedefs, so to it `int8` or `float16` can only be a user's struct.
---@param base string
---@return boolean
local function is_only_a_dtype(base)
  return base ~= "bool" and core.dtypes[base] ~= nil or base:find "^cu%a*Complex$" ~= nil
end

--- The template's arguments, if the type is an mdspan.
---@param text string
---@return string[]?
function signature.mdspan_arguments(text)
  local template, arguments = library_template(text)
  if template == "mdspan" and text:find "^[^<]*%b<>%s*$" then
    return signature.split(arguments --[[@as string]])
  end
end

---@param text string
---@param known cuda.KnownType?
---@param size integer?
---@return cuda.Parameter
local function describe_value(text, known, size)
  if not known then
    local kind = signature.mdspan_arguments(text) and "mdspan" or "struct"
    return { type = text, kind = kind, size = size, alignment = 1, dtypes = {}, takes_bytes = true }
  end
  return {
    type = text,
    kind = known.kind,
    size = known.size,
    alignment = 1,
    dtypes = known.dtypes,
    takes_bytes = known.is_class,
    takes_complex = known.complex ~= nil,
  }
end

---@param text string
---@param facts cuda.TypeFacts
---@return cuda.Parameter
function signature.describe(text, facts)
  -- The stars in the compiler's names for these are no pointers.
  text = text:gsub(
    "%*%*128%-BIT (%u+) INTEGER%*%*",
    { SIGNED = "__int128", UNSIGNED = "unsigned __int128" }
  )
  local base, depth, read_only = dissect(text)
  ---@type cuda.KnownType?
  local known = KNOWN[facts.enum or base]
  if not (facts.declared or facts.enum) and is_only_a_dtype(base) then
    known = nil
  end
  -- A user's own type may take the name of a typedef, but hardly its size as well.
  if known and depth == 0 and facts.size and facts.size ~= known.size then
    known = nil
  end
  if depth == 0 and TYPED_TEXTURES[base] then
    return typed_texture(text)
  elseif depth == 0 then
    local value = describe_value(text, known, facts.size)
    value.texture = known and signature.HANDLES[base]
    return value
  end
  local pointee = depth > 1 and ADDRESSES or known or { dtypes = {}, alignment = 1 }
  local dtypes = pointee.dtypes
  if pointee.is_class and pointee.complex then
    dtypes = tables.extend({ pointee.complex }, dtypes)
  end
  return {
    type = text,
    kind = "pointer",
    size = 8,
    alignment = facts.alignment or pointee.alignment,
    dtypes = dtypes,
    writes = not read_only,
  }
end

--- A type that the user declared, for an image that carries none.
---@param text string
---@param compiled_size integer which is all that is known of a struct
---@return cuda.Parameter
function signature.declare(text, compiled_size)
  if not text:find "%(" then
    text = text:gsub("%s*%[[%d%s]*%]", " *", 1) -- an array parameter is a pointer
  end
  local base, depth = dissect(text)
  local is_struct = base:find "^struct%f[^%w_]"
  if not (KNOWN[base] or is_struct or TYPED_TEXTURES[base] or base == "void" and depth > 0) then
    errors.raise(
      "unknown parameter type '%s': use a C type such as 'const float *', with no name, or 'struct Name'",
      text
    )
  end
  return signature.describe(
    text,
    { declared = true, size = is_struct and depth == 0 and compiled_size or nil }
  )
end

--- The dtype and shape of a variable, from the type of its address. A struct or a class is bytes.
---@param address cuda.Parameter
---@param nbytes integer
---@return cuda.Dtype dtype
---@return integer[] shape
function signature.variable(address, nbytes)
  local base, depth = dissect(address.type)
  local known, shape = depth == 1 and KNOWN[base], {}
  if not address.dtypes[1] or known and known.is_class then
    return "uint8", { nbytes }
  end
  -- Extents elsewhere in the type belong to what an element points to.
  local extents = address.type:gsub("%b<>", ""):match "%(%*%)([%d%[%]]*)" or ""
  for extent in extents:gmatch "%[(%d*)%]" do
    shape[#shape + 1] = math.tointeger(tonumber(extent)) or 1
  end
  if known and known.kind ~= "scalar" and known.dtypes[1] then
    shape[#shape + 1] = known.size // KNOWN[known.dtypes[1]].size
  end
  if extents:find "^%[%]" then -- an extern declaration may leave out the first
    local rows = nbytes // KNOWN[address.dtypes[1]].size
    for _, extent in ipairs(shape) do
      rows = rows // extent
    end
    shape[1] = rows
  end
  return address.dtypes[1], shape[1] and shape or { 1 }
end

return signature
