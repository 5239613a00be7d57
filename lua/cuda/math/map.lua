--- cuda.map: a user's function at every position of some arrays.
local check = require "cuda.support.check"
local core = require "cuda.core"
local elementwise = require "cuda.math.elementwise"
local errors = require "cuda.support.errors"
local operation = require "cuda.math.operation"
local plan = require "cuda.math.elementwise.plan"
local tables = require "cuda.support.tables"
local user_function = require "cuda.math.user_function"

local OPTIONS = { out = operation.check_out, dtype = check.dtype }

--- Each is a parameter of the kernel, and on the host a local of the loop.
local MOST_OPERANDS, MOST_RESULTS = 64, 64

--- By the number of operands: a function that checks them, and gives their types and a key of those.
--- It is an operation, so that a steady loop finds the answer by the call's signature.
---@type table<integer, fun(...: any): cuda.ScalarArgument[], string>
local type_readers = setmetatable({}, {
  __index = function(readers, count)
    readers[count] = operation.define {
      name = "map",
      operands = count,
      arguments = count,
      plan = function(call)
        local takes = tables.map(elementwise.check_operands(call, count), function(operand)
          return user_function.argument_type("map", operand)
        end)
        local key = table.concat(takes, " ")
        return function()
          return takes, key
        end
      end,
    }
    return readers[count]
  end,
})

--- One function on one list of types.
---@class cuda.math.Mapping
---@field typed cuda.math.UserFunction
---@field run function takes the operands, the numbers and the options

---@type table<string, cuda.math.Mapping>
local mappings = tables.bounded(1024)

---@param taken cuda.Snapshot
---@param takes cuda.ScalarArgument[]
---@param dtype cuda.Dtype?
---@return cuda.math.Mapping
local function new_mapping(taken, takes, dtype)
  local gives = user_function.infer(taken, takes)
  if #gives > MOST_RESULTS then
    errors.raise("map: the function gives %d results, and the limit is %d", #gives, MOST_RESULTS)
  elseif dtype and core.dtypes[dtype].component then
    errors.raise(
      "map: the function gives real numbers, not %s: write to b:real() or b:imag()",
      dtype
    )
  end
  for i = 1, #gives do
    gives[i] = dtype or gives[i]
  end
  local typed = user_function.translate("map", taken, takes, gives)
  local count = #takes + #typed.number_dtypes
  local run = operation.define {
    name = "map",
    operands = count,
    arguments = count + 1,
    plan = function(call)
      if call:options(count + 1, OPTIONS).out and #gives > 1 then
        call:refuse("out takes one result, and the function gives %d", #gives)
      end
      local operands = { table.unpack(call.arguments, 1, #takes) }
      return plan(call, { typed = typed, operands = operands })
    end,
  }
  return { typed = typed, run = run }
end

---@param compute function
---@param ... any the operands, and maybe options
---@return cuda.Array ...
return function(compute, ...)
  local taken, arguments = user_function.snapshot("map", compute), table.pack(...)
  local count, last = arguments.n, arguments[arguments.n]
  local options = type(last) == "table" and check.options(last, "map", OPTIONS) or nil
  if options or last == nil and count > 1 then -- options that are left out may be passed on as nil
    count = count - 1
  end
  if count > MOST_OPERANDS then
    errors.raise("map: got %d operands, and the limit is %d", count, MOST_OPERANDS)
  end
  local takes, types = type_readers[count](table.unpack(arguments, 1, count))
  local dtype = options and (options.dtype or options.out and options.out.dtype)
  local key = ("%s>%s "):format(types, dtype) .. taken.key
  mappings[key] = mappings[key] or new_mapping(taken, takes, dtype)
  local mapping = mappings[key]
  local given = tables.extend(
    { table.unpack(arguments, 1, count) },
    user_function.numbers(mapping.typed, taken)
  )
  given[#given + 1], mapping.typed.compute = options, compute
  return mapping.run(table.unpack(given))
end
