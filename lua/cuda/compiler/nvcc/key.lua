--- The cache's key for a compile with nvcc.
---
--- Headers, search paths and the host compiler reach the code only through the preprocessed text,
--- and flags from anywhere only through the plan. So those two and the tools decide the result.
local files = require "cuda.support.files"
local questions = require "cuda.compiler.nvcc.questions"
local system = require("cuda.core").system
local tables = require "cuda.support.tables"

--- The programs and libraries that the plan uses, each with its size and times.
---@param nvcc string
---@param plan string
---@return string
local function tools_in(nvcc, plan)
  local paths, lines = { nvcc }, {}
  for folder in (plan:match "#%$ PATH=([^\n]*)" or ""):gmatch "[^:]+" do
    tables.extend(paths, { folder .. "/cicc", folder .. "/ptxas" })
  end
  for folder in plan:gmatch "#%$ CICC_PATH=([^\n]*)" do
    paths[#paths + 1] = folder .. "/cicc"
  end
  for folder in plan:gmatch "#%$ NVVMIR_LIBRARY_DIR=([^\n]*)" do
    tables.extend(paths, files.matching(folder, "*.bc"))
  end
  for _, path in ipairs(paths) do
    local status = system.stat(path)
    lines[#lines + 1] = status
      and ("%s %d %d %d"):format(path, status.size, status.modified, status.changed)
  end
  return table.concat(lines, "\n")
end

---@param job cuda.NvccJob
---@param plan string the commands that nvcc would run, as --dryrun prints them
---@param preprocessed string
---@return string? # nil when a stage reads a file that the key would not cover
return function(job, plan, preprocessed)
  if plan:find "%-options%-file" or plan:find "%-optf" or plan:find "%-apply%-controls" then
    return nil
  end
  return system.digest(job.place:without_path(table.concat({
    tools_in(job.place.nvcc, plan),
    plan,
    system.real_path "." or "", -- line information holds it
    questions.header(),
    table.concat(job.request.expressions, "\n"),
    preprocessed,
  }, "\0")))
end
