--- Reads the compiler's answer to compiler/probe.lua. It is a mangled name whose 64-bit numbers are
--- the count of parameters, facts about each, and then the text of the function's type.
local errors = require "cuda.support.errors"
local members = require "cuda.support.members"
local signature = require "cuda.kernels.signature"

local probed = {}

local compile_for_type = members.on_demand("cuda.compiler.followup", "types")

---@param lowered string the compiler's answer
---@return cuda.Parameter[]
local function read_answer(lowered)
  local words, text, parameters = {}, {}, {}
  for digits in lowered:gmatch "Ly(%d+)E" do
    words[#words + 1] = tonumber(digits, 10) -- wraps, where plain tonumber would round
  end
  local count = words[1]
  for i = count + 2, #words do
    text[#text + 1] = ("<i8"):pack(words[i])
  end
  local spelled = table.concat(text):gsub("%f[%w_]__nv_bool%f[^%w_]", "bool")
  spelled = spelled:gsub("%f[%w_]signed ([sil])", "%1") -- it keeps a typedef's needless "signed"
  -- A character as a template's argument must not be taken for punctuation.
  spelled = spelled:gsub("'([,<>()%[%]*&])'", function(mark)
    return ("(char)%d"):format(mark:byte())
  end)
  local types = signature.split(spelled:match "= void ?%((.*)%)%]")
  for i = 1, count do
    local facts = words[i + 1]
    local enum_bits, alignment = 8 * (facts & 15), facts >> 8 & 0xffffff
    parameters[i] = signature.describe(types[i] or "?", {
      size = facts >> 32,
      alignment = alignment > 0 and alignment or nil,
      enum = enum_bits > 0 and (facts & 16 ~= 0 and "int" or "uint") .. enum_bits or nil,
    })
  end
  return parameters
end

--- The parameters of a kernel, or the address of a variable as one parameter.
---@param record cuda.ProgramRecord
---@param listing cuda.Listing
---@return cuda.Parameter[]?
function probed.parameters(record, listing)
  local key = "type " .. listing.name
  for _, part in ipairs(record.parts) do
    local answer = part.unit["signature " .. listing.symbol] or part.unit[key]
    if answer then
      return read_answer(answer)
    end
  end
  -- A header's variables, and kernels that exist only once linked, are worth a compile when asked for.
  local problem
  for _, part in ipairs(listing.name:find "^[%w_:]+$" and record.parts or {}) do
    local later, why = compile_for_type(part, listing.name)
    if later and later[key] then
      part.unit[key] = later[key]
      return read_answer(later[key])
    end
    problem = problem or why
  end
  if problem then
    errors.raise_as("other", "the type of %s is no longer known: %s", listing.name, problem)
  end
end

return probed
