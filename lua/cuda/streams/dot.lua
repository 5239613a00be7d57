--- Graph:to_dot. The driver writes its description only to a file.
local check = require "cuda.support.check"
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local files = require "cuda.support.files"
local on_close = require "cuda.support.on_close"

local check_graph = check.object "Graph"
local OPTIONS = { verbose = check.boolean }

---@param graph cuda.Graph
---@param options table?
---@return string
return function(graph, options)
  check_graph(graph, "to_dot")
  local verbose = check.options(options, "to_dot", OPTIONS).verbose
  local path = os.tmpname()
  local _ <close> = on_close(os.remove, path)
  core.write_dot(graph, path, verbose)
  local text, problem = files.read(path)
  return text or errors.raise_as("other", "to_dot: %s", problem)
end
