--- Finds a program's kernels and variables by the names that they have in the source.
local compiler = require "cuda.compiler"
local core = require "cuda.core"
local dependencies = require "cuda.compiler.dependencies"
local errors = require "cuda.support.errors"
local image = require "cuda.compiler.image"
local probe = require "cuda.compiler.probe"
local scan = require "cuda.compiler.scan"
local tables = require "cuda.support.tables"

--- What a Program remembers. A linked program has the parts of all its inputs.
---@class cuda.ProgramRecord
---@field name string
---@field image cuda.Image?
---@field parts { request: cuda.Request, unit: cuda.Unit }[]
---@field ptx string?
---@field ltoir string?
---@field arch string?
---@field log string
---@field cached boolean

---@class cuda.Listing
---@field name string
---@field symbol string
---@field entry cuda.Entry?
---@field unnamed boolean? an instance or an overload that no name expression singles out

local catalog = {}

--- "f< float, 4 >" and "&f<float,4>" are the same name.
---@param name string
---@return string
local function canonical(name)
  return (name:gsub("%s+", " "):gsub(" ?([^%w_ ]) ?", "%1"):gsub("^[ &:]+", ""):gsub(" $", ""))
end

---@param record cuda.ProgramRecord
---@param entries cuda.Entry[]
---@return cuda.Listing[]
local function list(record, entries)
  local expressions, counts, listings = {}, {}, {}
  for _, part in ipairs(record.parts) do
    for _, expression in ipairs(part.request.expressions) do
      local symbol = part.unit["symbol " .. expression]
      expressions[symbol] = tables.extend(expressions[symbol] or {}, { expression })
    end
  end
  for _, entry in ipairs(entries) do
    local name, is_instance = image.source_name(entry.symbol)
    counts[name] = (counts[name] or 0) + (is_instance and 2 or 1)
  end
  for _, entry in ipairs(entries) do
    local name = image.source_name(entry.symbol)
    for _, known_as in ipairs(expressions[entry.symbol] or { name }) do
      listings[#listings + 1] = {
        name = known_as,
        symbol = entry.symbol,
        entry = entry,
        unnamed = not expressions[entry.symbol] and counts[name] > 1,
      }
    end
  end
  return listings
end

---@param record cuda.ProgramRecord
---@return cuda.Image
local function image_of(record)
  return record.image
    or errors.raise(
      "%s was compiled for link-time optimization: pass it to cuda.link first",
      record.name
    )
end

---@param program cuda.Program
---@return cuda.Listing[]
local function kernels_of(program)
  local record = core.program_record(program)
  local built = image_of(record)
  if not built.kernels then
    local entries = {}
    repeat
      local symbol = core.program_symbol(program, #entries + 1)
      entries[#entries + 1] = symbol and (built.members[symbol] or { symbol = symbol })
    until not symbol
    built.kernels = entries
  end
  return list(record, built.kernels)
end

--- The names that `find` accepts. An unnamed kernel of a binary has only its symbol.
---@param listings cuda.Listing[]
---@param record cuda.ProgramRecord
---@return table<string, true>
local function names_in(listings, record)
  local names = {}
  for _, listing in ipairs(listings) do
    if not listing.unnamed or not record.parts[1] then
      names[listing.unnamed and listing.symbol or listing.name] = true
    end
  end
  return names
end

---@param program cuda.Program
---@return string[]
function catalog.kernel_names(program)
  return tables.sorted_keys(names_in(kernels_of(program), core.program_record(program)))
end

--- Those with exactly this name or symbol, or else those that have it inside a namespace.
---@param listings cuda.Listing[]
---@param name string
---@return cuda.Listing[]
local function find(listings, name)
  local wanted, exact, nested = canonical(name), {}, {}
  for _, listing in ipairs(listings) do
    local own = canonical(listing.name)
    if listing.symbol == name then
      return { { name = listing.name, symbol = name, entry = listing.entry } }
    elseif own == wanted and not (exact[1] and exact[1].symbol == listing.symbol) then
      exact[#exact + 1] = listing
    elseif
      own:sub(-#wanted - 2) == "::" .. wanted
      or wanted:sub(-#own - 2) == "::" .. own and own == listing.symbol
    then
      nested[#nested + 1] = listing
    end
  end
  return exact[1] and exact or nested
end

---@param record cuda.ProgramRecord
---@return table<string, true>
local function templates_of(record)
  local names = {}
  for _, part in ipairs(record.parts) do
    for name in pairs(select(2, scan.declarations(part.request.source))) do
      names[name] = true
    end
  end
  return names
end

---@param listings cuda.Listing[]
---@return string
local function symbols_of(listings)
  local symbols = {}
  for i, listing in ipairs(listings) do
    symbols[i] = listing.symbol
  end
  return table.concat(symbols, ", ")
end

---@param record cuda.ProgramRecord
---@param name string
---@param found cuda.Listing[]
---@param names table<string, true>
local function refuse_kernel(record, name, found, names)
  local known = next(names) and "the kernels are " .. table.concat(tables.sorted_keys(names), ", ")
    or "the program has no kernels"
  local base = name:match "^[^<]*"
  local is_template = found[1] and select(2, image.source_name(found[1].symbol))
  for template in pairs(templates_of(record)) do
    is_template = is_template or template == base or template:sub(-#base - 2) == "::" .. base
  end
  if found[1] and found[1].unnamed and not record.parts[1] then
    errors.raise(
      "kernel '%s' is a template or is overloaded: name it by its symbol, one of %s",
      name,
      symbols_of(found)
    )
  elseif is_template or name:find "<" then
    local instance = name:find "<" and name or name .. "<float>"
    errors.raise(
      "kernel '%s' is a template: name an instance, as in cuda.kernel(source, %q), or list it in name_expressions%s",
      base,
      instance,
      next(names) and "; " .. known or ""
    )
  elseif found[1] and found[1].unnamed then
    errors.raise(
      "kernel '%s' is overloaded: pick one with a cast, as in cuda.kernel(source, %q), "
        .. "or list that in name_expressions",
      name,
      ("(void (*)(float *))%s"):format(name)
    )
  elseif found[1] then
    errors.raise("kernel '%s' is in several namespaces: %s", name, known)
  end
  local hint = core.suggest(name, names):match "^ %(did.*" or ""
  errors.raise("no kernel named '%s'%s: %s", name, hint, known)
end

---@param program cuda.Program
---@param name string? may be left out when there is just one
---@return cuda.Listing
function catalog.kernel(program, name)
  local record, listings = core.program_record(program), kernels_of(program)
  local names = names_in(listings, record)
  if not name then
    local all = tables.sorted_keys(names)
    name = all[1] or next(templates_of(record)) or listings[1] and listings[1].name
    if all[2] then
      errors.raise("the source has %d kernels, so name one: %s", #all, table.concat(all, ", "))
    elseif not name then
      errors.raise "the source has no kernel: a kernel is a __global__ function"
    end
  end
  local found = find(listings, name)
  if #found ~= 1 or found[1].unnamed then
    refuse_kernel(record, name, found, names)
  end
  return found[1]
end

---@param program cuda.Program
---@param name string
---@return cuda.Listing
function catalog.variable(program, name)
  local record, entries = core.program_record(program), {}
  for _, symbol in ipairs(image_of(record).variables) do
    entries[#entries + 1] = not (
          symbol:find "^[$.]"
          or symbol:find "__lua_cuda"
          or symbol:find "^__nv"
        )
        and { symbol = symbol }
      or nil
  end
  local listings = list(record, entries)
  local found = find(listings, name)
  if image_of(record).format == "fatbin" then
    return { name = name, symbol = name }
  elseif #found ~= 1 then
    local names = tables.sorted_keys(names_in(listings, record))
    errors.raise(
      "%s variable named '%s': %s",
      found[1] and "more than one" or "no",
      name,
      names[1] and "the variables are " .. table.concat(names, ", ")
        or "the program has no __device__ or __constant__ variables"
    )
  end
  return found[1]
end

--- The parameters of a kernel, or the address of a variable as one parameter.
---@param record cuda.ProgramRecord
---@param listing cuda.Listing
---@return cuda.Parameter[]?
function catalog.parameters(record, listing)
  local key = "type " .. listing.name
  for _, part in ipairs(record.parts) do
    local answer = part.unit[key]
    if answer then
      return probe.parameters(answer)
    end
  end
  -- A header's variables, and kernels that exist only once linked, are worth a compile when asked for.
  for _, part in ipairs(listing.name:find "^[%w_:]+$" and record.parts or {}) do
    if not dependencies.unchanged(part.unit.dependencies or "") then
      errors.raise_as(
        "other",
        "the type of %s is no longer known: a header of %s has changed or moved since it was compiled",
        listing.name,
        part.request.name
      )
    end
    local answer = compiler.compile(part.request, listing.name)[key]
    if answer then
      part.unit[key] = answer
      return probe.parameters(answer)
    end
  end
end

return catalog
