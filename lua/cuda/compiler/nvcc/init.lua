--- Compiles a request with nvcc, which takes host code and the host's headers too.
local cache = require "cuda.compiler.cache"
local diagnostics = require "cuda.compiler.diagnostics"
local files = require "cuda.support.files"
local inputs = require "cuda.compiler.nvcc.inputs"
local key_of = require "cuda.compiler.nvcc.key"
local questions = require "cuda.compiler.nvcc.questions"
local system = require("cuda.core").system
local tables = require "cuda.support.tables"
local workspace = require "cuda.compiler.nvcc.workspace"

---@class cuda.NvccJob
---@field request cuda.Request
---@field place cuda.Workspace
---@field flags string[] for any source
---@field input string[] the arguments that name the source, its macros and its target

local nvcc = {}

--- What nvcc's --generate-code calls each kind of code.
local CODE_NAMES = { cubin = "sm", ptx = "compute", ltoir = "lto" }

---@param ... string[]
---@return string[]
local function joined(...)
  local all = {}
  for _, list in ipairs { ... } do
    tables.extend(all, list)
  end
  return all
end

--- Gives the host preprocessor's messages the form of the others, and drops mention of our files.
---@param job cuda.NvccJob
---@param log string
---@return string
local function tidy(job, log)
  local lines = {}
  for line in job.place:without_path(log):gmatch "[^\n]*" do
    local is_noise = line:find "^In file included from "
      or line:find "^ +from .*[,:]$"
      or line:find "^ +%d* | "
      or line:find "^compilation terminated"
    if not is_noise then
      local text = line:gsub("^(%S.-):(%d+):%d*:? ([%l ]+):", "\n%1(%2): %3:")
      text = text:gsub("%f[%S]%S*lua%-cuda%-main%.ptx", "input")
      lines[#lines + 1] = text:gsub('"[^"]*lua%-cuda%-main%.cu"', "the source")
    end
  end
  return (table.concat(lines, "\n"):gsub("^\n+", ""):gsub("\n\n\n+", "\n\n"))
end

---@param job cuda.NvccJob
---@param step string[]
---@return string log
local function run(job, step)
  local failure, log = job.place:run(joined(job.flags, job.input, step))
  if failure then
    diagnostics.raise(job.request, failure, tidy(job, log))
  end
  return log
end

---@param request cuda.Request
---@return "ltoir"|"ptx"|"cubin"
local function product_of(request)
  if request.options.link_time_optimization then
    return "ltoir"
  end
  return request.arch:find "^compute_" and "ptx" or "cubin"
end

---@param arch string
---@param product string
---@return string flag
local function target_for(arch, product)
  local number = arch:match "_(.*)"
  return ("--generate-code=arch=compute_%s,code=%s_%s"):format(number, CODE_NAMES[product], number)
end

--- Only on its way to a fatbin does nvcc leave a host stub beside every kind of code.
---@param place cuda.Workspace
---@param folder string where the files of each stage are kept
---@return string[]
local function build_step(place, folder)
  local output = place:write(folder .. "/fatbin", "")
  return { "--fatbin", "--keep", "--keep-dir", files.parent(output), "-o", output }
end

---@param program string
---@param plan string the commands that nvcc would run
---@return integer
local function runs_of(program, plan)
  return select(2, plan:gsub("#%$ %S*" .. program .. '"? ', ""))
end

--- Compiles text that is already preprocessed. nvcc preprocesses it again, so the flags stop it from
--- including cuda_runtime.h or expanding a macro a second time.
---@param job cuda.NvccJob
---@param plan string
---@return cuda.TextCompiler
local function text_compiler(job, plan)
  local place, target = job.place, target_for(job.request.arch, "ptx")
  local flags = joined(job.flags, { target, "--disable-warnings", "-D__CUDA_RUNTIME_H__" })
  if not plan:find " %-%-clang" then
    flags[#flags + 1] = "--compiler-options=-fpreprocessed"
  end
  return function(text)
    local source = place:write("lua-cuda-types.cu", text)
    local failure, log = place:run(joined(flags, { source }, build_step(place, "types")))
    if failure then
      return nil, tidy(job, log)
    end
    return place:read "types/*.ptx", "", place:read "types/*.stub.c"
  end
end

--- The bytes of a file that nvcc kept from one of its stages.
---@param job cuda.NvccJob
---@param pattern string
---@return string
local function kept(job, pattern)
  return job.place:read("code/" .. pattern)
    or diagnostics.raise(job.request, "nvcc made no " .. pattern, "a flag may have stopped it")
end

---@param place cuda.Workspace
---@param request cuda.Request
---@param epilogue string
---@return cuda.NvccJob
local function new_job(place, request, epilogue)
  local flags, input = inputs.write(place, request, epilogue)
  input[#input + 1] = target_for(request.arch, product_of(request))
  return { request = request, place = place, flags = flags, input = input }
end

--- A digest of all that comes before the epilogue.
---@param place cuda.Workspace
---@param preprocessed string
---@return string
local function text_digest(place, preprocessed)
  local epilogue = preprocessed:find(questions.EPILOGUE_START, 1, true) or 0
  return system.digest(place:without_path(preprocessed:sub(1, epilogue - 1)))
end

--- Compiles a source again, to PTX, with more text after it.
---@param part cuda.Part
---@param question string
---@param flags string[]
---@return string? ptx nil if the source no longer comes to the same text
function nvcc.recompile(part, question, flags)
  local request = part.request
  local place = workspace.new(request.toolkit)
  local _ <close> = place.guard
  local epilogue = questions.epilogue(request.expressions) .. question
  local job = new_job(place, request, epilogue)
  local step = build_step(place, "code")
  local failure =
    place:run(joined(job.flags, job.input, { "--preprocess", "-o", place.path .. "/code/preview" }))
  local preprocessed = not failure and kept(job, "preview")
  if not preprocessed or text_digest(place, preprocessed) ~= part.unit.text then
    return nil
  end
  local plan = run(job, joined(step, { "--dryrun" }))
  job.flags = joined(job.flags, flags)
  local ptx, log = text_compiler(job, plan)(preprocessed)
  return ptx or diagnostics.raise(request, "nvcc failed", log)
end

---@param request cuda.Request
---@return cuda.Unit unit
---@return boolean cached
function nvcc.compile(request)
  local place, product = workspace.new(request.toolkit), product_of(request)
  local _ <close> = place.guard
  local job = new_job(place, request, questions.epilogue(request.expressions))
  local step = build_step(place, "code")
  local plan = run(job, joined(step, { "--dryrun" }))
  if runs_of("cicc", plan) > 1 or runs_of("ptxas", plan) > 1 then
    diagnostics.raise(request, "nvcc has several targets", "give one in arch, and none in flags")
  end
  local key
  if request.cache and cache.enabled() then
    run(job, { "--preprocess", "-o", place.path .. "/code/preview" })
    key = key_of(job, plan, kept(job, "preview"))
    local unit = key and cache.get(key)
    if unit and unit.text then
      return unit, true
    end
  end
  local log, preprocessed = run(job, step), kept(job, "*.cpp1.ii")
  local unit =
    questions.answers(request, preprocessed, kept(job, "*.stub.c"), text_compiler(job, plan))
  unit.log, unit[product] = tidy(job, log), kept(job, "*." .. product)
  unit.text = text_digest(place, preprocessed)
  if product == "cubin" then
    unit.ptx = kept(job, "*.ptx")
  end
  -- The keys differ if a header or a tool changed meanwhile.
  if key and key == key_of(job, plan, preprocessed) then
    unit.dependencies = "" -- the key covers the headers
    cache.put(key, unit)
  end
  return unit, false
end

return nvcc
