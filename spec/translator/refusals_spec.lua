-- What a kernel cannot do is refused when compiling, with the line and what to write instead.
local bytecode = require "cuda.translator.bytecode"
local cuda = require "cuda"
local support = require "spec.support"
local translate = require "spec.support.oracle.translate"

local FRAME = [[
local count, list, outside, stripped, computed = ...
local function recurse(n) return n < 1 and 0 or recurse(n - 1) end
return function(i, x, flag, reals, bytes, flags, grid)
%s
end]]
local FIRST_LINE = 4

local function translate_body(body)
  local long = cuda.host_array("int8", 4097):to_table()
  local globals = setmetatable({ cuda = cuda, gpu = cuda.gpu, LONG = long }, { __index = _G })
  local main = assert(load(FRAME:format(body), "@blur.lua", "t", globals))(
    0,
    { 1, 2, rows = { { 1 }, { 1, 2 } }, none = {}, odd = { {}, 1, {} } },
    cuda.host_array("float32", 1),
    load(string.dump(function() end, true)),
    setmetatable({}, { __index = function() end })
  )
  local array = cuda.host_array
  local arrays = { array("float32", 4), array("uint8", 4), array("bool", 4), array("int32", 2, 2) }
  return translate(main, { 1, 0.5, true, table.unpack(arrays) })
end

-- Each has a kernel's body, whose last line is refused unless `line` says which, and parts of the message.
-- stylua: ignore
local REFUSALS = {
  { "local t = {}", "cannot make a table", "gpu.scratch" },
  { "print('a' .. i)", "cannot join strings with '..'", "give print its values one by one" },
  { "local c <close> = nil", "cannot have a <close> variable" },
  { "for k in recurse do end", "cannot use 'for ... in'", "for i = 1, #a do" },
  { "local function f(...)\nreturn ... end f(1)", "cannot use '...'", "name each parameter" },
  { "count = 1", "cannot assign to 'count'", "use a local, or an array" },
  { "total = 1", "cannot assign to 'total'", "use a local, or an array" },
  { "list[i] = 1", "cannot assign to a table", "use a local, or an array" },
  { "return i", "cannot return a value", "store it in an array" },

  { "recurse(i)", "cannot call a function recursively", "write a loop", line = 2 },
  { "local function f(g) g(g) end f(f)", "cannot call a function recursively" },
  { "stripped()", "stripped of its debug information" },
  { "missing(i)", "attempt to call nil", "'missing' is not defined" },
  { "math.sine(x)", "attempt to call nil", "'sine' is not defined" },
  { "i()", "attempt to call an integer" },
  { "for k in ipairs(reals) do end", "cannot call ipairs", "for i = 1, #a do" },
  { "for k in pairs(list) do end", "cannot call pairs", "for i = 1, #a do" },
  { "math.random()", "cannot call math.random", "pass an array of random numbers" },
  { "string.format('%d', i)", "cannot call string.format", "give print its values one by one" },
  { "tostring(i)", "cannot call tostring", "give print its values one by one" },
  { "io.write(i)", "cannot call io.write", "use print" },
  { "pcall(error)", "cannot call pcall", "test for the failure beforehand" },
  { "os.time()", "cannot call os.time", "it can call Lua functions, those of math and cuda.gpu" },
  { "local function make() local n = i return function() return n end end\nmake()()",
    "has outlived a variable", "define it where it is called" },

  { "local v = i + missing", "attempt to perform arithmetic on nil", "'missing' is not defined" },
  { "local v = i + flag", "attempt to perform arithmetic on a boolean", "a number is needed" },
  { "local v = reals * 2", "a 1-dimensional float32 array in global memory", "a number is needed" },
  { "local v = i + '1'", "attempt to perform arithmetic on", "a number is needed" },
  { "local v\nfor k = 1, i do\nreals[k] = v * 2 end", "attempt to perform arithmetic on nil" },
  { "if flag < i then end", "attempt to compare a boolean" },
  { "if reals == bytes then end", "cannot compare a 1-dimensional float32 array", "compare numbers" },
  { "math.sqrt()", "attempt to call math.sqrt with nil" },
  { "for k = flag, 2 do end", "attempt to start a 'for' at a boolean" },
  { "for k = 1, nil do end", "attempt to end a 'for' at nil" },
  { "for k = 1, 2, reals do end", "attempt to step a 'for' by a 1-dimensional" },
  { "for k = math.max(1, x), 9 do end", "the start of this 'for' is an integer on one path", "x + 0.0" },
  { "for k = 1, 9, flag and 1 or 0.5 do end", "the step of this 'for'", "math.floor(x)" },
  { "math.type(flag and 1 or x)", "math.type would differ from path to path", "keep a boolean" },
  { "local v = i if flag then v = true end\nprint(v)",
    "a value here is", "on one path and", "give each its own variable" },
  { "local a = flag and reals or bytes\na[1] = 0", "float32 array", "uint8 array", "give each its own variable" },
  { "local f = flag and math.sin or math.cos\nf(x)", "on one path and a different one", "variable or call" },
  { "print(list.odd[i])", "a table on one path and 1 on another" },

  { "outside[1] = 0", "cannot use an array from outside", "pass it as an argument" },
  { "local v = missing[1]", "attempt to index nil", "'missing' is not defined" },
  { "local v = #i", "attempt to get the length of an integer" },
  { "x[1] = 0", "attempt to assign to an element of a float" },
  { "local v = reals[flag]", "attempt to index with a boolean" },
  { "reals:fill(0)", "an array has no 'fill' in a kernel", "it has a[i], #a, get, set, shape and dtype" },
  { "grid:get(1)", "get: 'grid' has 2 dimensions, got 1 indices" },
  { "grid:set(1, 2, 3, 4)", "set: 'grid' has 2 dimensions, got 3 indices" },
  { "grid.get(1, 1)", "get: expected an array, got 1" },
  { "reals[1] = flag", "an element of float32 takes a number, got a boolean" },
  { "flags[1] = 1", "an element of bool takes true or false, got 1" },
  { "local v = LONG[i]", "must be a list of 1 to 4096 items, and this has 4097", "pass an array" },
  { "local v = list.none[i]", "must be a list of 1 to 4096 items, and this has 0" },
  { "local v = list.rows[i][i]", "the rows of this table have 1 and 2 items", "give them one length" },
  { "local v = computed.size", "cannot use the field", "size", "copy its value to a local first" },
  { "local v = #computed", "metatable computes its items", "copy them to a plain list first" },
  { "cuda.device_array('int32', 1)", "cannot use cuda.device_array", "outside the kernel" },

  { "error(reals)", "an error's message must be a string or a number" },
  { "assert(flag, flag and 1 or nil)", "an error's message must be a string or a number" },
  { "print(reals)", "can print numbers, booleans and strings" },
  { "print(" .. ("i, "):rep(16) .. "i)", "print takes at most 16 values" },
  { "local v = flag and 1 or x print(v, v, v, v, v)", "at most 4 values whose type differs", "several calls" },

  { "gpu.idex()", "cuda.gpu has no field 'idex'", "index" },
  { "gpu.index(4)", "gpu.index: the axis must be a constant from 1 to 3", "got 4" },
  { "gpu.thread(i)", "gpu.thread: the axis must be a constant", "such as an upvalue" },
  { "gpu.shared('float', 4)", 'gpu.shared: expected a real dtype such as "float32"' },
  { "gpu.scratch('complex64', 4)", "gpu.scratch: expected a real dtype" },
  { "gpu.shared('int32', i)", "gpu.shared: each extent must be a constant", "such as an upvalue" },
  { "gpu.shared('int32')", "gpu.shared: each extent must be a constant", "got nil" },
  { "gpu.scratch('int64', 256, 256)", "scratch arrays take more than 262144 bytes" },
  { "if flag then\ngpu.shared('int32', 1) end", "cannot be in a loop or a condition", "at the top of the kernel" },
  { "for k = 1, 2 do\ngpu.scratch('int32', 1) end", "cannot be in a loop or a condition" },
  { "gpu.atomic_add(bytes, 1, 1)", "gpu.atomic_add takes", "of 32-bit or 64-bit numbers" },
  { "gpu.atomic_or(reals, 1, 1)", "gpu.atomic_or takes", "of 32-bit or 64-bit integers" },
  { "gpu.atomic_add(gpu.scratch('int32', 1), 1, 1)", "takes a shared array or an argument" },
  { "gpu.atomic_add(i, 1, 1)", "gpu.atomic_add: expected an array, got an integer" },
  { "gpu.peer(reals, 1)", "gpu.peer: expected an array from gpu.shared" },
  { "gpu.shuffle(reals, 1)", "gpu.shuffle: expected a number or a boolean" },
  { "gpu.block_reduce(i, function(a, b)\ngpu.sync() return a end)", "that combines values cannot call gpu.sync" },
  { "gpu.warp_reduce(x, function(a, b)\ni = a return b end)", "cannot assign to 'i'", "return the result" },
  { "gpu.warp_reduce(i, function(a, b) return a < b end)", "the function gives a boolean for two of an integer" },
  { "gpu.warp_reduce(i)", "a function that combines two", "got nil" },
  { "gpu.for_each_cluster(i, print)", "expected a cuda.WorkQueue argument, got an integer" },
}

if _VERSION ~= "Lua 5.4" then
  table.insert(REFUSALS, { "global total = 1", "cannot declare a global", "use a local" })
  table.insert(
    REFUSALS,
    { "local function f(...rest)\nreturn rest[1] end f(1)", "cannot use '...'" }
  )
end

describe("the translator refuses", function()
  for _, refusal in ipairs(REFUSALS) do
    local body = refusal[1]
    it(body:gsub("\n", " "):gsub("#", "length of "), function()
      local line = refusal.line or FIRST_LINE + select(2, body:gsub("\n", ""))
      local parts =
        { ("cannot compile the kernel: blur.lua:%d: "):format(line), table.unpack(refusal, 2) }
      assert.equal("compile", cuda.error_kind(support.refuses(parts, translate_body, body)))
    end)
  end

  it("the first of several faults", function()
    support.refuses("blur.lua:4: ", translate_body, "if flag then count = 1 end\ntotal = 1")
  end)

  for name, change in pairs {
    ["Lua 5.3, format 0"] = "\x53\0",
    ["Lua 5.6, format 0"] = "\x56\0",
    ["Lua 5.4, format 1"] = "\x54\1",
  } do
    it("the bytecode of " .. name, function()
      local bytes = string.dump(translate_body)
      local expected = "kernels can be written in Lua 5.4 or 5.5, and this bytecode is of " .. name
      support.refuses(expected, bytecode.read, bytes:sub(1, 4) .. change .. bytes:sub(7))
    end)
  end
end)

describe("the translator accepts", function()
  for name, body in pairs {
    ["what it would refuse, on a path that a constant rules out"] = "if count > 0 then io.write({}) end",
    ["a variable of two kinds that is never used"] = "local v = i if flag then v = reals end",
    ["a local that is nil until a loop sets it"] = [[
      local last
      for k = 1, #reals do
        if k > 1 then reals[k] = reals[k] - last end
        last = reals[k]
      end]],
    ["a helper that is called from its own callback"] = [[
      local function each(n, f) for k = 1, n do f(k) end end
      each(2, function(row) each(2, function(column) grid:set(row, column, 0) end) end)]],
  } do
    it(name, function()
      support.contains(translate_body(body).source, "__global__")
    end)
  end
end)
