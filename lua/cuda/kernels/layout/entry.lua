--- What a kernel's PTX shows about its parameters: their alignment, and how tensor maps are reached.
local entry = {}

local MAP_SIZE, MAP_ALIGNMENT = 128, 64
local STACK_POINTER = "%SP"
local ADDRESS_ARITHMETIC = { mov = true, add = true, ["or"] = true, cvta = true, selp = true }

local NOT_IN_PLACE = "the kernel uses a local copy of this tensor map, which would fault: "
  .. "declare the parameter as const __grid_constant__, and pass it on by reference"
local MISALIGNED = "a tensor map must be aligned to %d bytes, and this type is aligned to %d: "
  .. "declare it with alignas(%d)"

--- By the name of an instruction that takes a tensor map: the register with its address.
local MAP_OPERANDS = {
  cp = "%[%s*(%%[%w_]+)%s*,", -- the only address that coordinates follow
  prefetch = "^%[%s*(%%[%w_]+)",
}

---@type table<table, table<string, integer>>
local starts_by_holder = setmetatable({}, { __mode = "k" })

--- Where a kernel's list of parameters starts in the PTX of a program or a unit.
---@param holder { ptx: string? }
---@param symbol string
---@return integer?
function entry.start_in(holder, symbol)
  if not starts_by_holder[holder] then
    local starts = {}
    for name, at in (holder.ptx or ""):gmatch "%.entry ([%w_$]+)()%(" do
      starts[name] = starts[name] or at
    end
    starts_by_holder[holder] = starts
  end
  return starts_by_holder[holder][symbol]
end

---@param program cuda.ProgramRecord
---@param symbol string
---@return string? parameters
---@return string? body
function entry.find_code(program, symbol)
  for i = 0, #program.parts do
    local holder = i == 0 and program or program.parts[i].unit
    local at = entry.start_in(holder, symbol)
    if at then
      return holder.ptx:match("^(%b())[^{;]*(%b{})", at)
    end
  end
end

---@param list string
---@return { name: string, alignment: integer }[]
function entry.parameters_in(list)
  local parameters = {}
  for declaration in list:gmatch "%.param%f[%W]([^,)]*)" do
    parameters[#parameters + 1] = {
      name = declaration:match("^[^[]*"):match "%f[%w_$]([%w_$]+)%s*$",
      alignment = tonumber(declaration:match "%.align%s+(%d+)"),
    }
  end
  return parameters
end

---@param kernel cuda.KernelRecord
---@param position integer
---@return integer? # nil when there is no PTX
function entry.alignment(kernel, position)
  local list = entry.find_code(assert(kernel.program), kernel.symbol)
  return (entry.parameters_in(list or "")[position] or {}).alignment
end

--- Gives each instruction's name, its suffixes and its operands. Nothing after the first suffix has
--- to match, since a pattern that can fail there takes quadratic time on a long word.
---@param body string
---@return fun(): string, string, string
function entry.instructions(body)
  local code = body:gsub("//[^\n]*", "")
  return code:gmatch "%f[%w](%l%w*)(%.[%w_.:]+)%s*([^;]*)"
end

--- The names that the addresses of the kernel's tensor maps are computed from.
---@param body string
---@return table<string, true>
local function map_origins(body)
  local origins, sources, reached = {}, {}, {}
  for name, suffixes, operands in entry.instructions(body) do
    local target, rest = operands:match "^(%%[%w_]+),(.*)"
    if ADDRESS_ARITHMETIC[name] and target then
      sources[target] = sources[target] or {}
      table.insert(sources[target], rest)
    elseif MAP_OPERANDS[name] and suffixes:find(".tensor", 1, true) then
      reached[#reached + 1] = operands:match(MAP_OPERANDS[name])
    end
  end
  for _, name in ipairs(reached) do -- which grows meanwhile
    local operands = not origins[name] and sources[name] or {}
    origins[name] = true
    for source in table.concat(operands, " "):gmatch "[%%%a_$][%w_$]*" do
      reached[#reached + 1] = source
    end
  end
  return origins
end

--- Gives a `map_problem` to each parameter in which a tensor map would fault the device.
---@param kernel cuda.KernelRecord
function entry.note_map_problems(kernel)
  local list, body = entry.find_code(assert(kernel.program), kernel.symbol)
  if not (list and body and body:find(".tensor", 1, true)) then
    return
  end
  local origins = map_origins(body)
  for position, compiled in ipairs(entry.parameters_in(list)) do
    local parameter, alignment = kernel.parameters[position], compiled.alignment
    if parameter and parameter.size >= MAP_SIZE then
      if origins[STACK_POINTER] and not origins[compiled.name] then
        parameter.map_problem = NOT_IN_PLACE
      elseif origins[compiled.name] and alignment and alignment < MAP_ALIGNMENT then
        parameter.map_problem = MISALIGNED:format(MAP_ALIGNMENT, alignment, MAP_ALIGNMENT)
      end
    end
  end
end

return entry
