--- Asks nvcc for the types of kernels and variables, and for the symbols of name expressions.
---
--- A compile leaves a host stub that registers each symbol beside a C++ expression for it. A second
--- compile, of the preprocessed source with a question about each, has the answers in its PTX. So
--- the code that runs holds nothing of ours, and both compiles see the very same text.
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local files = require "cuda.support.files"
local probe = require "cuda.compiler.probe"
local scan = require "cuda.compiler.scan"
local tables = require "cuda.support.tables"
local toolkit = require "cuda.compiler.toolkit"

---@class cuda.Registration
---@field symbol string
---@field text string the stub's expression
---@field address string an expression that can follow the source

--- Compiles preprocessed text, and gives its PTX, the log of a failure, and its host stub.
---@alias cuda.TextCompiler fun(text: string): string?, string, string?

local questions = {}

--- As a host function this makes nvcc instantiate what an expression names. The second compile
--- makes it a kernel, whose code then shows the symbol.
local NAMER = "inline void __lua_cuda_name_"
local NAMER_AS_KERNEL = 'extern "C" __attribute__((global)) void __lua_cuda_name_'

local ANSWERS =
  "namespace __lua_cuda { template <int, class> __attribute__((device)) char __answer; }"
local QUESTION = "template __attribute__((device)) char "
  .. "__lua_cuda::__answer<%d, decltype(__lua_cuda::__probe::__take(%s))>;"

--- The first line of the epilogue, as the preprocessor leaves it.
questions.EPILOGUE_START = '# 1 "name_expressions"'

---@param expressions string[]
---@return string # to follow the source
function questions.epilogue(expressions)
  local lines = { '#line 1 "name_expressions"' }
  for i, expression in ipairs(expressions) do
    lines[i + 1] = ("%s%d(void **__out) { *__out = (void *)(%s); }"):format(NAMER, i, expression)
  end
  return table.concat(lines, "\n") .. "\n"
end

---@return string
function questions.header()
  local text = assert(files.read(toolkit.own_headers .. "/" .. toolkit.SIGNATURE_HEADER))
  return (text:gsub("%f[%w_]__device__%f[^%w_]", "__attribute__((device))"))
end

--- The stub spells some types by their mangled names.
---@param text string
---@return string
local function demangled(text)
  return (text:gsub("%f[%w_]_Z[%w_]+", core.demangle))
end

---@param text string
---@return string
local function as_in_source(text)
  return (demangled(text):gsub("%(anonymous namespace%)::", ""):gsub("_NV_ANON_NAMESPACE::", ""))
end

---@param stub string
---@return cuda.Registration[]
local function registrations_in(stub)
  local found = {}
  for call in stub:gmatch "__cudaRegisterEntry(%b())" do
    local text, symbol = call:match "^%([%w_]+, (.*), ([^%s,]+), %b()%)$"
    local cast, name = (text or ""):match "^%((%b())(.*)%)$"
    if cast then
      local address = as_in_source(("static_cast<%s>(%s)"):format(cast:sub(2, -2), name))
      found[#found + 1] = { symbol = symbol, text = text, address = address }
    end
  end
  for symbol, text in stub:gmatch "Variable%([%w_]+, __shadow_var%(([^,]+),(.-)%), %d+, %d+U" do
    found[#found + 1] = { symbol = symbol, text = text, address = "&" .. as_in_source(text) }
  end
  return found
end

--- The stub leaves out the namespace of an extern "C" variable, so those in the source are tried too.
---@param registration cuda.Registration
---@param declared table<string, string[]> the source's qualified names, by their last part
---@return string[]
local function addresses_of(registration, declared)
  local addresses = { registration.address }
  for _, name in ipairs(declared[registration.symbol] or {}) do
    addresses[#addresses + 1] = "&::" .. name
  end
  return addresses
end

---@param source string
---@return table<string, string[]>
local function qualified_names_in(source)
  local names = {}
  for _, guess in ipairs((scan.declarations(source))) do
    local last = guess.name:match "::([%w_]+)$"
    if last then
      names[last] = tables.extend(names[last] or {}, { guess.name })
    end
  end
  return names
end

--- No source can name a lambda's type, and a library's inner kernels are many and slow to spell.
---@param registration cuda.Registration
---@return boolean
local function is_worth_asking(registration)
  local text = registration.text
  return not (
    text:find "__nv_h?dl_"
    or text:find "%f[%w_]_ZZ"
    or registration.symbol:find "^_ZN3cub"
    or registration.symbol:find "^_ZN6thrust"
    or registration.symbol:find "^_ZN%d+_INTERNAL_.*%f[%d]4cuda"
    or registration.symbol:find "^_ZN%d+_INTERNAL_.*%f[%d]6thrust"
  )
end

--- Asks about the first address of each list. One that the compiler refuses, as it does where a
--- type is private, gives way to the next.
---@param preprocessed string
---@param addresses string[][]
---@param compile cuda.TextCompiler
---@return string? ptx
---@return string log
---@return string? stub
local function ask(preprocessed, addresses, compile)
  local head = table.concat({
    (preprocessed:gsub(NAMER, NAMER_AS_KERNEL)),
    ('# 1 "%s"'):format(toolkit.SIGNATURE_HEADER),
    questions.header(),
    ANSWERS,
    ('# 1 "%s"\n'):format(probe.MARK),
  }, "\n")
  while true do
    local lines = {}
    for i, list in ipairs(addresses) do
      lines[i] = list[1] and QUESTION:format(i, list[1]) or ""
    end
    local ptx, log, stub = compile(head .. table.concat(lines, "\n") .. "\n")
    local has_refused = false
    for i, list in ipairs(addresses) do
      if list[1] and log:find(("%s(%d)"):format(probe.MARK, i), 1, true) then
        table.remove(list, 1)
        has_refused = true
      end
    end
    if not has_refused then
      return ptx, log, stub
    end
  end
end

--- Symbols with internal linkage can differ between two compiles, while their expressions do not.
---@param first cuda.Registration[]
---@param second cuda.Registration[]
---@return table<string, string> # the first compile's symbols, by the second's
local function match_symbols(first, second)
  local by_text, symbols = {}, {}
  for _, each in ipairs(first) do
    by_text[demangled(each.text)] = each.symbol
  end
  for _, each in ipairs(second) do
    symbols[each.symbol] = by_text[demangled(each.text)]
  end
  return symbols
end

---@param ptx string
---@param symbols table<string, string>
---@return table<integer, string> # by the number of the name expression
local function symbols_named(ptx, symbols)
  local named = {}
  for digits, body in ptx:gmatch "%.entry __lua_cuda_name_(%d+)%b()[^{]*(%b{})" do
    local number = tonumber(digits, 10)
    for operand in body:gmatch ",%s*([%w_$]+);" do
      named[number] = named[number] or symbols[operand]
    end
  end
  return named
end

---@param request cuda.Request
---@param preprocessed string
---@param stub string
---@param compile cuda.TextCompiler
---@return cuda.Unit # `signature SYMBOL` and `symbol EXPRESSION`
function questions.answers(request, preprocessed, stub, compile)
  local registrations, asked, addresses, answers = registrations_in(stub), {}, {}, {}
  local declared = qualified_names_in(request.source)
  for _, each in ipairs(registrations) do
    if is_worth_asking(each) then
      asked[#asked + 1] = each.symbol
      addresses[#asked] = addresses_of(each, declared)
    end
  end
  if not (asked[1] or request.expressions[1]) then
    return answers
  end
  local ptx, log, second_stub = ask(preprocessed, addresses, compile)
  if not ptx then
    return errors.raise_as("compile", "nvcc cannot tell the types in %s:\n%s", request.name, log)
  end
  for number, words in ptx:gmatch "_ZN10__lua_cuda8__answerILi(%d+)E([%w_]+)" do
    answers["signature " .. asked[tonumber(number)]] = probe.answered(words) and words or nil
  end
  local symbols = match_symbols(registrations, registrations_in(second_stub or ""))
  local named = symbols_named(ptx, symbols)
  for i, expression in ipairs(request.expressions) do
    answers["symbol " .. expression] = named[i]
      or errors.raise_as(
        "compile",
        "cannot compile %s: '%s' does not name a kernel or a variable",
        request.name,
        expression
      )
  end
  return answers
end

return questions
