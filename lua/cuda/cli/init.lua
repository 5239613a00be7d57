--- The `lua-cuda` command.
local core = require "cuda.core"
local cuda = require "cuda"
local format = require "cuda.support.format"

local cli = {}

local USAGE = [=[
usage: lua-cuda COMMAND

  info                     show the driver, toolkit and devices, and what is missing
  sample [NAME [OPTIONS]]  run a sample, or list them
  compile FILE [OPTIONS]   compile CUDA source, and list its kernels
    --arch A                 for an architecture such as sm_90
    --compiler nvrtc|nvcc    nvcc takes host code too
    -I FOLDER                search it for headers
    -D NAME[=VALUE]          define a macro
    -o OUT                   write a .cubin or .ptx file
  cache [clear]            show or empty the cache of compiled kernels
  --help, --version

Exits with 0 on success, 1 on failure, and 2 when a sample cannot run on this machine.]=]

---@type table<string, fun(arguments: string[])>
local COMMANDS = {
  ["--help"] = function()
    print(USAGE)
  end,
  ["--version"] = function()
    print("lua-cuda " .. cuda._VERSION)
  end,
}
COMMANDS["-h"], COMMANDS.help = COMMANDS["--help"], COMMANDS["--help"]

for _, name in ipairs { "info", "sample", "compile", "cache" } do
  COMMANDS[name] = function(arguments)
    require("cuda.cli." .. name)(arguments)
  end
end

---@param arguments string[]
local function run(arguments)
  local name = arguments[1] or error("no command given\n" .. USAGE, 0)
  local command = COMMANDS[name]
    or error(("unknown command '%s'%s"):format(name, core.suggest(name, COMMANDS)), 0)
  local asks_for_help = arguments[2] == "--help" or arguments[2] == "-h"
  if asks_for_help and name ~= "sample" then -- which lists the samples
    command = COMMANDS.help
  end
  command { table.unpack(arguments, 2) }
end

---@param arguments string[]
---@return integer status
function cli.main(arguments)
  local ok, problem = pcall(run, arguments)
  if ok then
    return 0
  end
  local verdict = type(problem) == "table" and problem
  -- A position in our own files would tell the user nothing.
  local message = verdict and verdict.message or format.cause(problem)
  io.stdout:flush()
  io.stderr:write("lua-cuda: ", message, "\n")
  return verdict and verdict.status or 1
end

return cli
