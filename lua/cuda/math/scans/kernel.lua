--- Compiles a loop of the scans around the function that combines two totals.
local formula = require "cuda.math.formula"
local kernels = require "cuda.math.kernels"
local tables = require "cuda.support.tables"

--- Once the function has failed, its result is garbage, so `later` is passed on in its place. Other
--- threads give that total to the function again, which might loop for ever on garbage.
local BODY = [[
%s
  %s, [&](lua::value<%s> earlier, lua::value<%s> later) {
%s
    return thread.has_failed ? later : %s;
  });]]

--- The kernel takes the parameters, and then the numbers that the function uses.
---@param call cuda.math.Call
---@param typed cuda.math.Function
---@param loop { header: string, step: string, threads: integer, callee: string, parameters: cuda.math.Parameter[] }
---@return cuda.Kernel
return function(call, typed, loop)
  local dtype, written = typed.gives[1], formula.new()
  local numbers, names = kernels.numbers(typed.number_dtypes)
  local totals = { formula.read("earlier", dtype), formula.read("later", dtype) }
  local total, c_type = written:call(typed, totals, names)[1], kernels.type_of(dtype)
  local statements = written:take_statements()
  return kernels.compile(call, loop.header, written:functions(), {
    step = loop.step,
    threads = loop.threads,
    parameters = tables.extended(loop.parameters, numbers),
    can_fail = written.can_fail,
    body = BODY:format(written:opening(), loop.callee, c_type, c_type, statements, total.text),
  })
end
