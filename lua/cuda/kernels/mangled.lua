--- What a kernel's mangled name says: its name with any template arguments, and its parameters.
local core = require "cuda.core"
local signature = require "cuda.kernels.signature"

local mangled = {}

--- "float const*" as the compiler prints it: "const float *".
---@param text string
---@return string
local function respell(text)
  text = text:gsub("^([%w_: ]+) const%f[^%w_]", "const %1")
  return (text:gsub("([%w_>])([*&][^<>]*)$", "%1 %2"))
end

--- The declaration that a symbol stands for, without what marks it as static in one compile.
---@param symbol string
---@return string? # nil if the symbol is not mangled
function mangled.declaration(symbol)
  local plain = symbol:match "^__nv_static_.-(_Z[NL%d].*)" or symbol
  local text = plain:find "^_Z" and core.demangle(plain)
  return text and (text:gsub("_INTERNAL_[%w_]+::", "")) or nil
end

---@param symbol string
---@return string? name nil if the symbol is not a mangled function's
---@return string? parameters the text between the parentheses
local function split(symbol)
  local text = (mangled.declaration(symbol) or ""):gsub("%(anonymous namespace%)::", "")
  local reversed = text:reverse():match "^%b)("
  if reversed then
    return text:sub(1, -#reversed - 1):gsub("^void ", ""), reversed:reverse():sub(2, -2)
  end
end

--- Such as "clear<int, 4>", without the suffixes of its numbers.
---@param symbol string
---@return string?
function mangled.instance_name(symbol)
  local name = split(symbol)
  return name and (name:gsub("%f[%w_](%d+)[ul]+%f[^%w_]", "%1"))
end

--- A type that a template names through another, such as `typename T::value`, is mangled as it was
--- written. It may be anything, so it cannot be checked.
---@param text string
---@return boolean
local function is_unresolved(text)
  return text:find ">%s*::" ~= nil or text:find "decltype" ~= nil
end

---@param symbol string
---@param sizes integer[] in the compiled kernel
---@return cuda.Parameter[]? # nil unless the name tells them all
function mangled.parameters(symbol, sizes)
  local name, list = split(symbol)
  if not (name and list) then
    return nil
  end
  local parameters = {}
  for position, text in ipairs(list ~= "" and signature.split(list) or {}) do
    -- In a symbol, "NT_" starts a name inside a template's parameter, as `T::value` is.
    if is_unresolved(text) or text:find "::" and symbol:find "NT%d*_%d" then
      return nil
    end
    parameters[position] = signature.describe(respell(text), { size = sizes[position] })
  end
  return #parameters == #sizes and parameters or nil
end

return mangled
