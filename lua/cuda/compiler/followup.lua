--- Compiles a source again, to learn what its first compile was not asked. An answer counts only
--- if it comes from the same text as the code.
local cache = require "cuda.compiler.cache"
local compiler = require "cuda.compiler"
local dependencies = require "cuda.compiler.dependencies"
local diagnostics = require "cuda.compiler.diagnostics"
local nvrtc = require "cuda.compiler.nvrtc"
local tables = require "cuda.support.tables"

--- One compile of those that make up a program.
---@class cuda.Part
---@field request cuda.Request
---@field unit cuda.Unit

--- Text to put after a source, and what to keep of the PTX that results.
---@class cuda.Question
---@field text string
---@field needs_debug_info boolean?
---@field read fun(ptx: string): table<string, string>

local followup = {}

---@param part cuda.Part
---@return nil
---@return string problem
local function changed(part)
  return nil,
    ("a header of %s has changed or moved since it was compiled"):format(part.request.name)
end

--- Runs NVRTC through `compile`, and keeps the result if it read what the part's compile did.
---@param part cuda.Part
---@param compile fun(): cuda.Unit, boolean
---@return cuda.Unit?
---@return string? problem
local function from_same_text(part, compile)
  local unit = part.unit
  local record = unit.dependencies or unit.headers_read
  if not record then
    return nil,
      ("a header of %s changed during its compile, or the headers could not be listed"):format(
        part.request.name
      )
  elseif not dependencies.unchanged(record) then
    return changed(part)
  end
  local later = compile()
  local is_same = later.headers_read == record
  if unit.dependencies then
    is_same = later.dependencies ~= nil and dependencies.unchanged(record)
  end
  if is_same then
    return later
  end
  return changed(part)
end

--- A unit with the type of a name that the first compile did not look for.
---@param part cuda.Part
---@param name string
---@return cuda.Unit?
---@return string? problem
function followup.types(part, name)
  if part.request.compiler == "nvcc" then
    return {} -- it has told all the types that it can
  end
  return from_same_text(part, function()
    return compiler.compile(part.request, name)
  end)
end

--- The request for PTX alone. Only NVRTC's front end is asked for debug information: the usual flag
--- defines a macro that headers can test, and needs a second copy of the library in memory.
---@param request cuda.Request
---@param question cuda.Question
---@return cuda.Request
local function for_ptx(request, question)
  local flags = {}
  for _, flag in ipairs(request.flags) do
    if not (flag:find "^%-%-dlink%-time%-opt" or flag == "-dlto") then
      flags[#flags + 1] = flag:gsub("^(%-%-gpu%-architecture=)sm", "%1compute")
    end
  end
  flags[#flags + 1] = question.needs_debug_info and "-Xcudafe=--device-debug" or nil
  return tables.merged(request, { flags = flags })
end

---@param part cuda.Part
---@param question cuda.Question
---@return cuda.Unit?
local function ask_nvcc(part, question)
  local flags = { question.needs_debug_info and "--device-debug" or nil }
  local key = table.concat({ "question", part.unit.key or "", question.text, flags[1] }, "\0")
  local request = tables.merged(part.request, { cache = part.unit.key ~= nil })
  local answer = cache.through(request, key, function()
    local ptx = require("cuda.compiler.nvcc").recompile(part, question.text, flags)
    return ptx and tables.merge(question.read(ptx), { dependencies = "" }) -- the key covers them
  end)
  return answer
end

--- Raises if the compile fails.
---@param part cuda.Part
---@param question cuda.Question
---@return table<string, string>? answer
---@return string? problem
function followup.ask(part, question)
  if part.request.compiler == "nvcc" then
    local answer = ask_nvcc(part, question)
    if answer then
      return answer
    end
    return changed(part)
  end
  local request = for_ptx(part.request, question)
  local source = ("%s\n\n%s"):format(request.positioned, question.text)
  return from_same_text(part, function()
    return cache.through(request, source .. "\0\0question", function()
      local result = nvrtc.run(request, source, request.expressions)
      if result.failure then
        diagnostics.raise(request, result.failure, result.log)
      end
      local answer = question.read(result.ptx)
      answer.dependencies, answer.headers_read = result.dependencies, result.headers_read
      return answer
    end)
  end)
end

return followup
