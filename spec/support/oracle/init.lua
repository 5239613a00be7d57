-- The interpreter as the oracle for translated kernels: runs a kernel's text on host arrays, and
-- compares what another run of it gave.
local cuda = require "cuda"

local oracle = {}

local CHUNK = "=program"

local function extended(base, members)
  return setmetatable(members, { __index = base })
end

local function load_with(text, globals)
  return assert(load(text, CHUNK, "t", extended(_G, globals)))()
end

-- The function that a text returns, for cuda.kernel.
function oracle.load(text)
  return load_with(text, { cuda = cuda, gpu = cuda.gpu })
end

-- In a kernel, reading past an array's end fails, where the host gives nil.
local function strict(array)
  local methods = { shape = array.shape, dtype = array.dtype }
  function methods.get(_, ...)
    return array:get(...)
  end
  function methods.set(_, ...)
    array:set(...)
  end
  return setmetatable(methods, {
    __index = function(_, index)
      local element = array[index]
      assert(element ~= nil, "the index is out of range")
      return element
    end,
    __newindex = function(_, index, value)
      array[index] = value
    end,
    __len = function()
      return #array
    end,
  })
end

-- In a kernel, these fail where Lua gives a float.
local function strict_rounding(round)
  return function(number)
    return round(number) | 0
  end
end

local GLOBALS = {
  cuda = cuda,
  math = extended(math, { floor = strict_rounding(math.floor), ceil = strict_rounding(math.ceil) }),
  gpu = extended(cuda.gpu, {
    scratch = function(...)
      return strict(cuda.host_array(...))
    end,
    index = function()
      return 1
    end,
  }),
}

-- The host and a kernel word their failures differently. The first match counts.
local CAUSES = {
  { "ceil_div", "ceil_div" },
  { "out of range", "a bad index" },
  { "integer representation", "no such integer" },
  { "expected an integer", "no such integer" },
  { "does not fit", "no such integer" },
  { "nil", "nil" },
}

local function cause_of(message)
  for _, cause in ipairs(CAUSES) do
    if message:find(cause[1], 1, true) then
      return cause[2]
    end
  end
  return (message:gsub("^program:%d+: ", ""):gsub("'math%.", "'"))
end

local function line_of(thread)
  for level = 0, math.maxinteger do
    local frame = debug.getinfo(thread, level, "Sl")
    if frame.source == CHUNK then
      return frame.currentline
    end
  end
end

-- Updates the arrays among the arguments, and returns the failure, if there is one.
function oracle.interpret(text, arguments)
  local wrapped = {}
  for i, argument in ipairs(arguments) do
    wrapped[i] = type(argument) == "userdata" and strict(argument) or argument
  end
  local thread = coroutine.create(load_with(text, GLOBALS))
  debug.sethook(thread, function() end, "l") -- without one, Lua 5.4.4 misplaces a division by zero
  local ok, message = coroutine.resume(thread, table.unpack(wrapped))
  return not ok and { line = line_of(thread), cause = cause_of(message) } or nil
end

local function is_same(expected, found, tolerance)
  if math.type(expected) ~= "float" then
    return expected == found
  elseif expected ~= expected or found ~= found then
    return expected ~= expected and found ~= found
  elseif expected == found then
    return tolerance > 0 or 1 / expected == 1 / found
  end
  return math.abs(expected - found) <= tolerance * math.max(math.abs(found), 1e-300)
    and math.abs(found) < math.huge
end

-- How a kernel's failure, a message or false, differs from the interpreter's. Nil if it does not.
function oracle.compare_failures(expected, message)
  local line, rest = (message or ""):match "program:(%d+): (.*)"
  if not expected and not message then
    return nil
  elseif
    expected
    and tonumber(line) == expected.line
    and cause_of(rest):find(expected.cause, 1, true)
  then
    return nil
  end
  return ("Lua gives %s, and the kernel %s"):format(
    expected and ("%q on line %d"):format(expected.cause, expected.line) or "no failure",
    message or "no failure"
  )
end

-- The same for two lists of arguments. The last array may be off by a relative `tolerance`.
function oracle.compare_arrays(expected, found, tolerance)
  for position, array in ipairs(expected) do
    for i = 1, type(array) == "userdata" and #array or 0 do
      if not is_same(array[i], found[position][i], position == #expected and tolerance or 0) then
        return ("in element %d of argument %d, Lua gives %q, and the kernel %q"):format(
          i,
          position,
          array[i],
          found[position][i]
        )
      end
    end
  end
end

function oracle.numbered(text)
  local line = 0
  return (
    text:gsub("[^\n]+", function(code)
      line = line + 1
      return ("%3d  %s"):format(line, code)
    end)
  )
end

return oracle
