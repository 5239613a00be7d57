--- lua-cuda compile FILE [--arch A] [-o OUT]
local cuda = require "cuda"
local errors = require "cuda.support.errors"
local files = require "cuda.support.files"
local system = require("cuda.core").system

local USAGE = "usage: lua-cuda compile FILE.cu [--arch sm_90] [-o OUT.cubin|OUT.ptx]"

---@param arguments string[]
---@return table<string, string>
local function parse(arguments)
  local given = {}
  while arguments[1] do
    local word = table.remove(arguments, 1)
    local name, value = word:match "^(%-%-arch)=(.*)"
    if word == "--arch" or word == "-o" then
      name, value = word, table.remove(arguments, 1)
    elseif not word:find "^%-" then
      name, value = "file", word
    end
    if not value or given[name] then
      error(("unexpected or incomplete '%s'\n%s"):format(word, USAGE), 0)
    end
    given[name] = value
  end
  return given.file and given.file:lower():find "%.cuh?$" and given or error(USAGE, 0)
end

---@param arguments string[]
return function(arguments)
  local given = parse(arguments)
  local output = given["-o"]
  if output and system.real_path(output) == (system.real_path(given.file) or "") then
    error("the output would replace the source, " .. given.file, 0)
  end
  local program = cuda.Program.from_file(
    given.file,
    { arch = given["--arch"] or not cuda.available() and "sm_90" or nil }
  )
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
    local written, problem = files.replace(output, function(file)
      return file:write(bytes)
    end)
    print(written and "Wrote " .. output or error("cannot write " .. problem, 0))
  end
end
