--- cuda.loop_while and cuda.run_if. The kernel in lua_cuda/internal/condition.h makes each decision.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local format = require "cuda.support.format"
local kernels = require "cuda.math.kernels"
local on_close = require "cuda.support.on_close"
local program = require "cuda.kernels.program"
local scope = require "cuda.arrays.scope"
local variables = require "cuda.streams.variables"

local conditions = {}

local DEFAULT_MAX_ROUNDS = 100000

local LOOP_OPTIONS = {
  max_rounds = check.integer(0, math.maxinteger),
  on_limit = check.name { error = true, stop = true },
}

-- The steps and the struct of condition.h.
local BRANCH, FIRST_ROUND, NEXT_ROUND, IDLE = 0, 1, 2, 3
local PARAMETER = "=i8 i8 i8 c128 i4 i4 i4 i4 c256"
local LONGEST_PLACE = 128

local FLAG_DTYPES = {}
for dtype in ("bool int8 int16 int32 int64 uint8 uint16 uint32 uint64"):gmatch "%S+" do
  FLAG_DTYPES[dtype] = true
end

---@type table<string, cuda.Kernel> by architecture
local deciders = {}

---@return cuda.Kernel
local function decider()
  local arch = core.current_stream().device.arch
  if not deciders[arch] then
    local flag = kernels.array("flag", "uint8")
    flag.dtypes = {}
    local record = {
      name = "condition",
      symbol = "lua_cuda_condition",
      parameters = {
        flag,
        kernels.array("rounds", "int64", true),
        kernels.bytes("condition", "condition", PARAMETER:packsize()),
      },
      can_fail = true,
      is_operation = true,
    }
    local source = "#include <lua_cuda/internal/condition.h>"
    local built <close> =
      program.generated(source, { name = "lua_cuda_condition.cu", arch = arch }, record)
    deciders[arch] = core.kernel(built, record)
  end
  return deciders[arch]
end

---@param flag any
---@param what string
---@param expected string
---@return cuda.Array
local function check_flag(flag, what, expected)
  if core.class_of(flag) ~= "Array" then
    errors.expected(what .. ": condition", expected, flag)
  elseif #flag ~= 1 then
    errors.raise(
      "%s: the condition has %s, and needs one: reduce it, as in mask:any { keepdims = true }",
      what,
      format.count(#flag, "element")
    )
  elseif not FLAG_DTYPES[flag.dtype] then
    errors.raise(
      "%s: the condition is %s, and must be bool or an integer: compare it, as in x:gt(0)",
      what,
      flag.dtype
    )
  elseif flag.kind == "host" then
    errors.raise("%s: the condition is a host array, which the GPU cannot read", what)
  end
  return flag
end

--- Captures the work of a condition, if it has any, and gives its array.
---@param condition any
---@param what string
---@return cuda.Array
local function flag_of(condition, what)
  if type(condition) == "function" then
    return check_flag(condition(), what, "its function to return an array")
  end
  return check_flag(condition, what, "an array or a function")
end

--- What the launches of one loop or branch share.
---@class cuda.Decision
---@field what string
---@field handle integer?
---@field else_handle integer?
---@field rounds cuda.Array?
---@field max_rounds integer?
---@field failure string? what reaching that is reported as

---@param decision cuda.Decision
---@param step integer
---@param flag cuda.Array?
local function decide(decision, step, flag)
  local _, claims = core.captured_so_far(decision.what)
  local parameter = PARAMETER:pack(
    decision.handle,
    decision.else_handle or 0,
    decision.max_rounds or 0,
    claims,
    step,
    flag and core.dtypes[flag.dtype].size or 0,
    decision.else_handle and 1 or 0,
    decision.failure and 1 or 0,
    decision.failure or ""
  )
  decider()({ grid = 1, block = 1 }, flag or core.null, decision.rounds or core.null, parameter)
end

--- Captures a body, as a scope. Its Lua runs once, so `x = x + 1` would not carry over to the next
--- round, and is refused.
---@param what string
---@param functions any[] the user's, which `work` calls
---@param work function
local function run_body(what, functions, work)
  local watched = variables.holding_arrays(functions)
  scope.run(function()
    work() -- its results must not leave the scope
  end)
  local name = variables.first_reassigned(watched)
  if name then
    errors.raise(
      "%s: the body gives '%s' another array, which no replay would do: write %s[{}] = ...",
      what,
      name,
      name
    )
  end
end

---@param decision cuda.Decision
---@param flag cuda.Array
---@param body function
---@param otherwise function?
local function capture(decision, flag, body, otherwise)
  local repeats = decision.rounds ~= nil
  local function test(handle, else_handle)
    decision.handle, decision.else_handle = handle, else_handle
    decide(decision, repeats and FIRST_ROUND or BRANCH, flag)
  end
  -- A fused function's work must not be put off past the end of a body.
  local _ <close> = on_close(core.swap_tape, core.swap_tape(nil))
  core.capture_conditional(decision.what, repeats, test, body, otherwise)
end

---@param condition any
---@param body any
---@param options table?
---@return cuda.Array rounds
function conditions.loop_while(condition, body, options)
  local what = "loop_while"
  check.callable(body, what .. ": body")
  options = check.options(options, what, LOOP_OPTIONS)
  core.captured_so_far(what)
  -- In a report, control characters stand for values.
  local place = (core.caller(1) or "?"):sub(-LONGEST_PLACE):gsub("%c", "?")
  local flag = flag_of(condition, what)
  ---@type cuda.Decision
  local decision = {
    what = what,
    rounds = core.device_array("int64", { shape = 1, zeroed = false }),
    max_rounds = options.max_rounds or DEFAULT_MAX_ROUNDS,
  }
  if options.on_limit ~= "stop" then
    decision.failure = place .. ": loop_while: the condition still holds at max_rounds = \1"
  end
  capture(decision, flag, function()
    run_body(what, { body, condition }, function()
      body()
      decide(decision, NEXT_ROUND, flag_of(condition, what))
    end)
  end)
  return decision.rounds
end

---@param condition any
---@param body any
---@param otherwise any
function conditions.run_if(condition, body, otherwise)
  local what = "run_if"
  check.callable(body, what .. ": body")
  if otherwise ~= nil then
    check.callable(otherwise, what .. ": otherwise")
  end
  core.captured_so_far(what)
  local decision = { what = what }
  local function branch(work)
    return function()
      local operations = core.captured_so_far(what)
      run_body(what, { work }, work)
      if core.captured_so_far(what) == operations then
        decide(decision, IDLE) -- drivers before CUDA 12.8 hang on an empty body
      end
    end
  end
  capture(decision, flag_of(condition, what), branch(body), otherwise and branch(otherwise))
end

return conditions
