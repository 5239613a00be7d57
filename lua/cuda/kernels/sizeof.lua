--- program:sizeof, which costs a compile.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local followup = require "cuda.compiler.followup"

local SIZE_QUESTION = '#line 1 "sizeof"\n__device__ char __lua_cuda_size[sizeof(%s)];\n'
  .. "__global__ void __lua_cuda_keep(char **__out) { *__out = __lua_cuda_size; }\n"

---@param ptx string
---@return { size: string }
local function read_size(ptx)
  return { size = ptx:match "__lua_cuda_size%[(%d+)%]" }
end

--- Of a linked program, the first source that knows the type answers.
---@param self cuda.Program
---@param type_name string
---@return integer
return function(self, type_name, ...)
  local program = core.program_record(self)
  check.no_more("sizeof", ...)
  check.text(type_name, "sizeof")
  local outside_brackets = type_name:gsub("%b()", ""):gsub("%b[]", "")
  if
    not type_name:find "%S"
    or type_name:find "[%c;#\\]"
    or type_name:find "/[/*]"
    or outside_brackets:find "[][()]"
  then
    errors.expected("sizeof", 'a type such as "Tile<float, 4>"', type_name)
  elseif not program.parts[1] then
    errors.raise("sizeof: %s has no source, so its types are not known", program.name)
  end
  local question = { text = SIZE_QUESTION:format(type_name), read = read_size }
  local function ask(part)
    local answer, problem = followup.ask(part, question)
    return answer or errors.raise_as("other", "sizeof: %s", problem)
  end
  local first_error
  for _, part in ipairs(program.parts) do
    local ok, result = errors.attempt(ask, part)
    if ok then
      return math.tointeger(tonumber(result.size)) or 0
    end
    first_error = first_error or result
  end
  error(first_error, 0)
end
