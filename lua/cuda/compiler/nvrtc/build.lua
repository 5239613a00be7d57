--- Compiles a request with NVRTC, and learns the type of each kernel and variable on the way.
local compiler = require "cuda.compiler"
local diagnostics = require "cuda.compiler.diagnostics"
local image = require "cuda.compiler.image"
local nvrtc = require "cuda.compiler.nvrtc"
local probe = require "cuda.compiler.probe"
local scan = require "cuda.compiler.scan"
local tables = require "cuda.support.tables"

---@param result cuda.NvrtcResult
---@return cuda.Unit
local function unit_of(result)
  return {
    cubin = result.cubin,
    ptx = result.ptx,
    ltoir = result.ltoir,
    log = result.log,
    dependencies = result.dependencies,
    headers_read = result.headers_read,
  }
end

--- One compile, with a question about each guess after the source. With no list, nothing is asked.
---@param request cuda.Request
---@param guesses cuda.Guess[]?
---@return cuda.Unit? unit
---@return cuda.NvrtcResult result
local function pass(request, guesses)
  local epilogue, expressions = probe.guesses(guesses or {})
  local keys = {}
  for i, guess in ipairs(guesses or {}) do
    keys[i] = "type " .. guess.name
  end
  for _, expression in ipairs(request.expressions) do
    tables.extend(expressions, { expression, guesses and probe.expression(expression) })
    tables.extend(keys, { "symbol " .. expression, guesses and "type " .. expression })
  end
  local result = nvrtc.run(request, request.positioned .. epilogue, expressions)
  if result.failure then
    return nil, result
  end
  local unit = unit_of(result)
  for i, key in ipairs(keys) do
    unit[key] = (key:find "^symbol" or probe.answered(result.lowered[i])) and result.lowered[i]
      or nil
  end
  return unit, result
end

--- An extern "C" symbol has lost its namespace, so it takes the type that no other symbol claims.
---@param unit cuda.Unit
---@param built cuda.Image
local function type_c_symbols(unit, built)
  local symbols, claimed = tables.extend({}, built.variables), {}
  for _, entry in ipairs(built.kernels) do
    symbols[#symbols + 1] = entry.symbol
  end
  for _, symbol in ipairs(symbols) do
    claimed[image.source_name(symbol)] = true
  end
  for _, key in ipairs(tables.sorted_keys(unit)) do
    local name, bare = key:match "^type ([%w_:]*::([%w_]+))$"
    if name and not claimed[name] then
      unit["type " .. bare] = unit["type " .. bare] or unit[key]
    end
  end
end

--- The kernels whose types the first pass missed, as macros or headers define them.
---@param unit cuda.Unit
---@param built cuda.Image
---@return cuda.Guess[]
local function untyped_kernels(unit, built)
  local named, found, missing = {}, {}, {}
  for key, value in pairs(unit) do
    if key:find "^symbol " then
      named[value] = true
    end
  end
  for _, entry in ipairs(built.kernels) do
    local name, is_instance = image.source_name(entry.symbol)
    local is_wanted = not (is_instance or unit["type " .. name] or named[entry.symbol])
    if is_wanted and found[name] == nil then
      -- An extern "C" kernel may be in some namespace, so the question must allow for its absence.
      found[name] = { name = name, scopes = name == entry.symbol and {} or nil }
    else
      found[name] = false -- also for a name that comes twice, as overloads have no one type
    end
  end
  for _, name in ipairs(tables.sorted_keys(found)) do
    missing[#missing + 1] = found[name] or nil
  end
  return missing
end

---@param request cuda.Request
---@param guesses cuda.Guess[]
---@return cuda.Unit
local function build_with_types(request, guesses)
  local unit, result = pass(request, guesses)
  local retried = not unit and (result.log or ""):find(probe.MARK, 1, true)
  if retried then
    unit, result = pass(request, nil)
  end
  if not unit then
    return diagnostics.raise(request, result.failure, result.log)
  end
  local built, missing = compiler.image_of(unit, request.name), {}
  if built then
    type_c_symbols(unit, built)
    missing = untyped_kernels(unit, built)
  end
  if missing[1] or retried and request.expressions[1] then
    local second = pass(request, missing) or {}
    if second.dependencies == unit.dependencies and second.headers_read == unit.headers_read then
      for key, value in pairs(second) do
        unit[key] = unit[key] or key:find "^type " and value or nil
      end
    elseif next(second) then
      unit.dependencies, unit.headers_read = nil, nil -- a header changed between the passes
    end
  end
  return unit
end

---@param request cuda.Request
---@param name string? as for compiler.compile
---@return cuda.Unit
return function(request, name)
  if not request.options.generated then
    local guesses = name and { { name = name } } or scan.declarations(request.source)
    return build_with_types(request, guesses)
  end
  local result = nvrtc.run_minimal(request) -- whoever generated the source knows its types
  if result.failure then
    diagnostics.raise(request, result.failure, result.log)
  end
  return unit_of(result)
end
