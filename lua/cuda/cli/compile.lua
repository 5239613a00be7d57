--- lua-cuda compile FILE [OPTIONS]
local cuda = require "cuda"
local errors = require "cuda.support.errors"
local save_file = require "cuda.support.save_file"
local system = require("cuda.core").system

local USAGE = "usage: lua-cuda compile FILE.cu [--arch sm_90] [--compiler nvrtc|nvcc]\n"
  .. "         [-I FOLDER]... [-D NAME[=VALUE]]... [-o OUT.cubin|OUT.ptx]"

local TAKES_VALUE =
  { ["--arch"] = true, ["--compiler"] = true, ["-o"] = true, ["-I"] = true, ["-D"] = true }

--- Takes an option with its value, or the file, from the front of the list.
---@param arguments string[]
---@return string? name
---@return string? value
local function take(arguments)
  local word = table.remove(arguments, 1)
  if TAKES_VALUE[word] then
    return word, table.remove(arguments, 1)
  elseif not word:find "^%-" then
    return "file", word
  elseif word:find "^%-[ID]" then
    return word:sub(1, 2), word:sub(3)
  end
  local name, value = word:match "^(%-%-%l+)=(.*)"
  return name, TAKES_VALUE[name] and value
end

---@param arguments string[]
---@return table<string, string> given
---@return cuda.ProgramOptions
local function parse(arguments)
  local given, folders, macros = {}, {}, {}
  while arguments[1] do
    local word = arguments[1]
    local name, value = take(arguments)
    if not (name and value) or given[name] then
      error(("unexpected or incomplete '%s'\n%s"):format(word, USAGE), 0)
    elseif name == "-I" then
      folders[#folders + 1] = value
    elseif name == "-D" then
      macros[value:match "^[^=]*"] = value:match "=(.*)" or "1"
    else
      given[name] = value
    end
  end
  if not (given.file and given.file:lower():find "%.cuh?$") then
    error(USAGE, 0)
  end
  return given,
    {
      arch = given["--arch"] or not cuda.available() and "sm_90" or nil,
      compiler = given["--compiler"],
      include_path = folders,
      define_macro = macros,
    }
end

---@param arguments string[]
return function(arguments)
  local given, options = parse(arguments)
  local output = given["-o"]
  if output and system.real_path(output) == (system.real_path(given.file) or "") then
    error("the output would replace the source, " .. given.file, 0)
  end
  local program = cuda.Program.from_file(given.file, options)
  if program.log ~= "" then
    io.stderr:write(program.log, "\n")
  end
  print(("Compiled %s for %s"):format(given.file, program.arch))
  for _, name in ipairs(program:kernels()) do
    local ok, kernel = errors.attempt(program.kernel, program, name)
    print("  " .. (ok and tostring(kernel) or "Kernel: " .. name))
  end
  if output then
    local bytes = output:find "%.ptx$" and program.ptx
      or program.cubin
      or error(program.arch .. " gives only PTX: name a .ptx file", 0)
    local written, problem = save_file(output, function(file)
      return file:write(bytes)
    end)
    print(written and "Wrote " .. output or error("cannot write " .. problem, 0))
  end
end
