--- Finds a program's kernels and variables by the names that they have in the source.
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local image = require "cuda.compiler.image"
local mangled = require "cuda.kernels.mangled"
local members = require "cuda.support.members"
local tables = require "cuda.support.tables"

--- What a Program remembers. A linked program has the parts of all its inputs.
---@class cuda.ProgramRecord
---@field name string
---@field image cuda.Image?
---@field parts cuda.Part[]
---@field source string?
---@field generated cuda.KernelRecord? its one kernel, if lua-cuda wrote the source
---@field ptx string?
---@field ltoir string?
---@field arch string?
---@field log string
---@field cached boolean
---@field kernels cuda.Index? made when first needed
---@field variables cuda.Index?

---@class cuda.Listing
---@field name string
---@field symbol string
---@field entry cuda.Entry?
---@field unnamed boolean? an instance or an overload that no name expression singles out
---@field from_symbol boolean? an instance, named as its symbol spells it

---@class cuda.Index
---@field listings cuda.Listing[]
---@field by_symbol table<string, cuda.Listing>
---@field by_name table<string, cuda.Listing[]> by what `canonical` gives for each name
---@field by_key table<string, cuda.Listing[]> by what `key_of` gives for each name

local catalog = {}

local scan_declarations = members.on_demand("cuda.compiler.scan", "declarations")

--- "f< float, 4 >" and "&f<float,4>" are the same name.
---@param name string
---@return string
local function canonical(name)
  return (name:gsub("%s+", " "):gsub(" ?([^%w_ ]) ?", "%1"):gsub("^[ &:]+", ""):gsub(" $", ""))
end

--- A name without its namespaces, which the user may leave out.
---@param name string
---@return string
local function key_of(name)
  return (canonical(name):gsub("^[%w_:]*::", ""))
end

---@param listings cuda.Listing[]
---@return cuda.Index
local function index_of(listings)
  local by_symbol, by_name, by_key = {}, {}, {}
  for _, listing in ipairs(listings) do
    local name, key = canonical(listing.name), key_of(listing.name)
    by_symbol[listing.symbol] = by_symbol[listing.symbol] or listing
    by_name[name] = tables.extend(by_name[name] or {}, { listing })
    by_key[key] = tables.extend(by_key[key] or {}, { listing })
  end
  return { listings = listings, by_symbol = by_symbol, by_name = by_name, by_key = by_key }
end

---@param record cuda.ProgramRecord
---@param entries cuda.Entry[]
---@return cuda.Index
local function list(record, entries)
  local expressions, is_ambiguous, listings = {}, {}, {}
  for _, part in ipairs(record.parts) do
    for _, expression in ipairs(part.request.expressions) do
      local symbol = part.unit["symbol " .. expression]
      expressions[symbol] = tables.extend(expressions[symbol] or {}, { expression })
    end
  end
  for _, entry in ipairs(entries) do
    local name, is_instance = image.source_name(entry.symbol)
    is_ambiguous[name] = is_instance or is_ambiguous[name] ~= nil
  end
  for _, entry in ipairs(entries) do
    local name, is_instance = image.source_name(entry.symbol)
    local instance = is_instance
      and not expressions[entry.symbol]
      and mangled.instance_name(entry.symbol)
    if instance then
      listings[#listings + 1] =
        { name = instance, symbol = entry.symbol, entry = entry, from_symbol = true }
    end
    for _, known_as in ipairs(expressions[entry.symbol] or { name }) do
      listings[#listings + 1] = {
        name = known_as,
        symbol = entry.symbol,
        entry = entry,
        unnamed = not expressions[entry.symbol] and is_ambiguous[name],
      }
    end
  end
  return index_of(listings)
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
---@return cuda.Index
local function kernels_of(program)
  local record = core.program_record(program)
  local built = image_of(record)
  if not built.kernels then
    local entries = {}
    for i, symbol in ipairs(core.program_symbols(program)) do
      entries[i] = built.members[symbol] or { symbol = symbol }
    end
    built.kernels = entries
  end
  record.kernels = record.kernels or list(record, built.kernels)
  return record.kernels
end

--- Names that `find` accepts for a kernel. A binary's unnamed kernels go by their symbols.
---@param index cuda.Index
---@param record cuda.ProgramRecord
---@return table<string, cuda.Listing>
local function names_in(index, record)
  local names, has_source = {}, record.parts[1] ~= nil
  for _, listing in ipairs(index.listings) do
    if listing.unnamed and not has_source then
      names[listing.symbol] = listing
    elseif not listing.unnamed and (has_source or not listing.from_symbol) then
      names[listing.name] = listing
    end
  end
  return names
end

--- The same, and the symbol of each kernel that has no name of its own, as an overload has not.
---@param index cuda.Index
---@param record cuda.ProgramRecord
---@return table<string, cuda.Listing>
local function all_names_in(index, record)
  local names, is_named = names_in(index, record), {}
  for name, listing in pairs(names) do
    for _, other in ipairs(index.by_name[canonical(name)] or {}) do
      if other.name == name and other.symbol ~= listing.symbol and not other.unnamed then
        names[name] = nil -- instances of overloaded templates
      end
    end
    is_named[listing.symbol] = is_named[listing.symbol] or names[name] ~= nil
  end
  for symbol, listing in pairs(index.by_symbol) do
    if not is_named[symbol] then
      names[symbol] = listing
    end
  end
  return names
end

---@param program cuda.Program
---@return string[]
function catalog.kernel_names(program)
  return tables.sorted_keys(all_names_in(kernels_of(program), core.program_record(program)))
end

--- Those with exactly this name or symbol, or else those that have it inside a namespace.
---@param index cuda.Index
---@param name string
---@return cuda.Listing[]
local function find(index, name)
  local by_symbol = index.by_symbol[name]
  if by_symbol then
    return { { name = by_symbol.name, symbol = name, entry = by_symbol.entry } }
  end
  local wanted, found = canonical(name), {}
  for _, listing in ipairs(index.by_name[wanted] or {}) do
    if not (found[1] and found[1].symbol == listing.symbol) then
      found[#found + 1] = listing
    end
  end
  for _, listing in ipairs(not found[1] and index.by_key[key_of(name)] or {}) do
    local own = canonical(listing.name)
    local is_extern_c = own == listing.symbol -- so it has lost the namespace that `name` may give
    if
      own:sub(-#wanted - 2) == "::" .. wanted
      or is_extern_c and wanted:sub(-#own - 2) == "::" .. own
    then
      found[#found + 1] = listing
    end
  end
  return found
end

---@param record cuda.ProgramRecord
---@return table<string, true>
local function templates_of(record)
  local names = {}
  for _, part in ipairs(record.parts) do
    for name in pairs(select(2, scan_declarations(part.request.source))) do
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
---@param names table<string, cuda.Listing>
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
      "kernel '%s' is a template or is overloaded: name an instance, or name it by its symbol, one of %s",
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
        .. "or name it by its symbol, one of %s",
      name,
      ("(void (*)(float *))%s"):format(name),
      symbols_of(found)
    )
  elseif found[1] then
    errors.raise("kernel '%s' is in several namespaces: %s", name, known)
  end
  local hint = core.suggest(name, names):match "^ %(did.*" or ""
  errors.raise("no kernel named '%s'%s: %s", name, hint, known)
end

--- The name of the program's only kernel. Instances that nobody named count only if it has no other.
---@param index cuda.Index
---@param record cuda.ProgramRecord
---@return string
local function only_name(index, record)
  local names, chosen = names_in(index, record), {}
  for name, listing in pairs(names) do
    chosen[name] = not listing.from_symbol or nil
  end
  local all = tables.sorted_keys(next(chosen) and chosen or names)
  if all[2] then
    errors.raise("the source has %d kernels, so name one: %s", #all, table.concat(all, ", "))
  end
  return all[1]
    or next(templates_of(record))
    or index.listings[1] and index.listings[1].name
    or errors.raise "the source has no kernel: a kernel is a __global__ function"
end

---@param program cuda.Program
---@param name string? may be left out when there is just one
---@return cuda.Listing
function catalog.kernel(program, name)
  local record, index = core.program_record(program), kernels_of(program)
  name = name or only_name(index, record)
  local found = find(index, name)
  if #found ~= 1 or found[1].unnamed then
    refuse_kernel(record, name, found, all_names_in(index, record))
  end
  return found[1]
end

---@param record cuda.ProgramRecord
---@return cuda.Index
local function variables_of(record)
  local entries = {}
  for _, symbol in ipairs(image_of(record).variables) do
    if not (symbol:find "^[$.]" or symbol:find "__lua_cuda" or symbol:find "^__nv") then
      entries[#entries + 1] = { symbol = symbol }
    end
  end
  return list(record, entries)
end

---@param program cuda.Program
---@param name string
---@return cuda.Listing
function catalog.variable(program, name)
  local record = core.program_record(program)
  record.variables = record.variables or variables_of(record)
  local found = find(record.variables, name)
  if image_of(record).format == "fatbin" then
    return { name = name, symbol = name }
  elseif #found ~= 1 then
    local names = tables.sorted_keys(names_in(record.variables, record))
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

return catalog
