--- Finds in a kernel's PTX what it does with the handles among its parameters. To the compiler they
--- are plain integers, so only the instructions tell a texture from a surface, or 2-D from 3-D.
---
--- A use that went unseen might allow another texture. So a handle has no needs if it, or its
--- parameter's address, reaches any instruction that is not understood here.
local entry = require "cuda.kernels.layout.entry"

---@class cuda.HandleUse
---@field position integer of the parameter
---@field offset integer in bytes, within it
---@field need cuda.TextureNeed

local ROLES = { tex = "texture", tld4 = "texture", suld = "surface", sust = "surface" }
local INTEGERS = { "int8", "uint8", "int16", "uint16", "int32", "uint32" }
local NAME = "[%%%a_$][%w_$]*" -- of a register or a parameter

---@param what string
---@return cuda.TextureNeed
local function unsupported(what)
  return { role = "none", text = ("a handle for %s, which no cuda.Texture has"):format(what) }
end

---@param name string such as "tex"
---@param suffixes string such as ".2d.v4.f32.f32"
---@return cuda.TextureNeed
local function need_of(name, suffixes)
  local rank = math.tointeger(tonumber(suffixes:match "%.([123])d%."))
  local result, coordinates = suffixes:match "%.(%a)%w+%.(%a)%w+$"
  if not rank then
    return unsupported "layers or a cube map"
  elseif ROLES[name] == "surface" then
    local text = ("a %d-D cuda.Surface, as the kernel uses one here"):format(rank)
    return { role = "surface", rank = rank, text = text }
  elseif name == "tld4" then
    return unsupported "tex2Dgather"
  elseif rank == 1 and coordinates == "s" then
    return unsupported "tex1Dfetch from linear memory"
  end
  return {
    role = "texture",
    rank = rank,
    dtypes = result == "f" and { "float32" } or INTEGERS,
    text = ("a %d-D cuda.Texture that reads as %s, as the kernel samples one here"):format(
      rank,
      result == "f" and "floats" or "integers"
    ),
  }
end

--- What one instruction does with a register or a parameter.
---@class cuda.PtxStep
---@field copy string? the register that it is copied to
---@field load { offset: integer, register: string }? from the address that it stands for
---@field need cuda.TextureNeed?
---@field is_lost boolean? it goes out of sight

---@param body string
---@return table<string, cuda.PtxStep[]> by name
local function read_steps(body)
  local steps = {}
  local function note(names, step)
    for name in names:gmatch(NAME) do
      steps[name] = steps[name] or {}
      table.insert(steps[name], step)
    end
  end
  for name, suffixes, operands in entry.instructions(body) do
    local target, sources = operands:match("^(" .. NAME .. ")%s*,(.*)$")
    local loaded, address, start = operands:match("^(.-)%[%s*(" .. NAME .. ")%+?(%d*)")
    local loaded_bits = name == "ld" and tonumber(suffixes:match "^%.param.-(%d%d?%d?)$" or "")
    if ROLES[name] and address then
      note(address, { need = need_of(name, suffixes) })
    elseif loaded_bits and address then
      local offset = math.tointeger(tonumber(start)) or 0
      for register in loaded:gmatch(NAME) do
        note(address, { load = { offset = offset, register = register } })
        offset = offset + loaded_bits // 8
      end
    elseif (name == "mov" or name == "selp") and target then
      note(sources, { copy = target })
    elseif name ~= "setp" then
      note(operands, { is_lost = true })
    end
  end
  return steps
end

--- The steps of these names and of all their copies, or none if any is lost.
---@param steps table<string, cuda.PtxStep[]>
---@param names string[] which gains the copies
---@return cuda.PtxStep[]
local function follow(steps, names)
  local found, seen = {}, {}
  for _, name in ipairs(names) do
    for _, step in ipairs(not seen[name] and steps[name] or {}) do
      if step.is_lost then
        return {}
      end
      found[#found + 1], names[#names + 1] = step, step.copy
    end
    seen[name] = true
  end
  return found
end

--- The registers that hold each eight bytes of a parameter, or a part of them.
---@param steps table<string, cuda.PtxStep[]>
---@param parameter string
---@return table<integer, string[]> by offset
local function loaded_words(steps, parameter)
  local words = {}
  for _, step in ipairs(follow(steps, { parameter })) do
    if step.load then
      local offset = step.load.offset // 8 * 8
      words[offset] = words[offset] or {}
      table.insert(words[offset], step.load.register)
    end
  end
  return words
end

---@param body string
---@return boolean
local function uses_handles(body)
  for name in pairs(ROLES) do
    if body:find(name .. ".", 1, true) then
      return true
    end
  end
  return false
end

---@param kernel cuda.KernelRecord
---@return cuda.HandleUse[]?
return function(kernel)
  local list, body = entry.find_code(assert(kernel.program), kernel.symbol)
  if not (list and body and uses_handles(body)) then
    return nil
  end
  local steps, uses = read_steps(body), {}
  for position, parameter in ipairs(entry.parameters_in(list)) do
    for offset, registers in pairs(loaded_words(steps, parameter.name)) do
      local is_listed, declared = {}, kernel.parameters[position]
      local is_inside = declared and offset >= 0 and offset < declared.size
      for _, step in ipairs(follow(steps, registers)) do
        if step.need and is_inside and not is_listed[step.need.text] then
          is_listed[step.need.text] = true
          uses[#uses + 1] = { position = position, offset = offset, need = step.need }
        end
      end
    end
  end
  return uses
end
