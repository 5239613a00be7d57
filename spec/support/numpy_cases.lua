-- Runs the cases that numpy_cases.py writes, and prints those that fail:
--   lua spec/support/numpy_cases.lua host|device [PATTERN [SHARD SHARDS]]
-- PATTERN is a regular expression for the start of "family/generator/number". It is one process, so
-- it can run under compute-sanitizer. On the fake driver, which computes nothing, it is a dry run:
-- kernels compile, and only dtypes and shapes are checked. A shape that depends on values fails there.
local cuda = require "cuda"
local support = require "spec.support"

local MOST_FAILURES, MOST_SHOWN = 8, 3

io.stdout:setvbuf "line" -- so that a run that is cut short still shows its failures

local kind, pattern, shard, shards = arg[1], arg[2] or "", arg[3] or 1, arg[4] or 1
local is_dry = support.fake and kind ~= "host"
if is_dry then
  require "spec.support.fake_libraries"
end

local function show(value)
  if type(value) == "table" then
    return ("(%s, %s)"):format(show(value.re), show(value.im))
  end
  return math.type(value) == "float" and ("%.17g"):format(value) or tostring(value)
end

local function agree(got, wanted, allowed, any_zero)
  if allowed == math.huge then
    return true
  elseif type(wanted) == "table" then
    return agree(got.re, wanted.re, allowed, any_zero)
      and agree(got.im, wanted.im, allowed, any_zero)
  elseif math.type(wanted) ~= "float" then
    return got == wanted
  elseif got == wanted then
    return any_zero or 1 / got == 1 / wanted
  end
  return got ~= got and wanted ~= wanted or math.abs(got - wanted) <= allowed
end

local function elements(dtype, bytes)
  local size = cuda.host_array(dtype, 1).nbytes
  return cuda.host_array(dtype, #bytes // size):copy_from(bytes):to_table()
end

-- The elements at a position of each array of the result's shape, which are usually its operands.
local function operands_at(names, shape, position)
  local shown = {}
  for name, array in pairs(names) do
    local fits, view = pcall(function()
      return name:find "^a%d+$" and array:broadcast_to(shape)
    end)
    shown[#shown + 1] = fits and view and ("%s = %s"):format(name, show(view[position])) or nil
  end
  table.sort(shown)
  return table.concat(shown, ", ")
end

local function check_elements(names, expected, got)
  local dtype, shape, bytes = table.unpack(expected)
  local allowances, wrong = expected.allowed and elements("float64", expected.allowed) or {}, {}
  for i, wanted in ipairs(elements(dtype, bytes)) do
    if not agree(got[i], wanted, allowances[i] or 0, expected.any_zero) then
      wrong[#wrong + 1] = #wrong < MOST_SHOWN
        and ("  [%d] is %s, not %s within %.3g; %s"):format(
          i,
          show(got[i]),
          show(wanted),
          allowances[i] or 0,
          operands_at(names, shape, i)
        )
    end
  end
  if #wrong > 0 then
    local shown = table.concat(wrong, "\n", 1, math.min(#wrong, MOST_SHOWN))
    error(("%d of %d elements differ:\n%s"):format(#wrong, #got, shown), 0)
  end
end

local function check_same(wanted, got)
  if wanted ~= got then
    error(("expected %s, got %s"):format(wanted, got), 0)
  end
end

local function check_result(names, expected, got)
  local dtype, shape, bytes = table.unpack(expected)
  if expected.as_value then
    local wanted = elements(dtype, bytes)[1]
    check_same(math.type(wanted) or type(wanted), math.type(got) or type(got))
    return is_dry or check_elements(names, expected, { got })
  end
  check_same("userdata", type(got))
  check_same(
    ("%s %s {%s}"):format(kind, dtype, table.concat(shape, ", ")),
    ("%s %s {%s}"):format(got.kind, got.dtype, table.concat(got.shape, ", "))
  )
  local held = is_dry and bytes or got:to_bytes()
  return held == bytes or check_elements(names, expected, elements(dtype, held))
end

-- What a case's statements can use.
local function vocabulary(data)
  local names = setmetatable({ cuda = cuda, kind = kind, data = data }, { __index = _G })
  function names.new(dtype, shape, bytes)
    return cuda[kind .. "_array"](dtype, { shape = shape }):copy_from(bytes)
  end
  function names.expect(results, ...)
    check_same(#results .. " results", select("#", ...) .. " results")
    for i, expected in ipairs(results) do
      check_result(names, expected, (select(i, ...)))
    end
  end
  function names.refuses(cause, action)
    local ok, message = pcall(function()
      action()
      return kind == "host" or cuda.Device():sync() -- a kernel's failure is raised by a wait
    end)
    if not (ok and is_dry) and (ok or not message:find(cause, 1, true)) then
      error(("expected an error with %q, got %s"):format(cause, ok and "none" or message), 0)
    end
  end
  return names
end

local function passes(name, program, ...)
  local ok, problem = pcall(function(names)
    cuda.scope(assert(load(program, "=case", "t", names)))
  end, vocabulary { ... })
  if not ok then
    print(("%s fails: %s\n%s"):format(name, problem, program))
    print(("Repeat it with: %s %s '%s$'\n"):format(arg[0], kind, name))
  end
  return ok
end

local seeds = os.getenv "SPEC_SEEDS" or 1
local written = support.numpy("numpy_cases.py", kind, pattern, seeds, shard, shards)
local count, failures, position = 0, 0, 1
while position <= #written and failures < MOST_FAILURES do
  local string_count, start = ("I4"):unpack(written, position)
  local strings = { ("s4"):rep(string_count):unpack(written, start) }
  count, position = count + 1, table.remove(strings)
  failures = failures + (passes(table.unpack(strings)) and 0 or 1)
end
print(("%d cases, %d failed"):format(count, failures))
os.exit(failures == 0, true)
