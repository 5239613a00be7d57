--- Makes the compiler's log point at the user's own lines, and explains why a compile failed.
local errors = require "cuda.support.errors"
local origin = require "cuda.compiler.origin"
local probe = require "cuda.compiler.probe"
local toolkit = require "cuda.compiler.toolkit"

local diagnostics = {}

-- The first pattern that matches a header names the packages that have it.
local PACKAGES = {
  { "^crt/", "cuda-crt", "nvidia-cuda-crt" },
  { "^cuda/", "cuda-cccl", "nvidia-cuda-cccl" },
  { "^cub/", "cuda-cccl", "nvidia-cuda-cccl" },
  { "^thrust/", "cuda-cccl", "nvidia-cuda-cccl" },
  { "^nv/", "cuda-cccl", "nvidia-cuda-cccl" },
  { "^curand", "libcurand-dev", "nvidia-curand" },
  { "^cooperative_groups", "cuda-cudart-dev", "nvidia-cuda-runtime" },
  { "^cuda[_.]", "cuda-cudart-dev", "nvidia-cuda-runtime" },
  { "^cuComplex%.h", "cuda-cudart-dev", "nvidia-cuda-runtime" },
  { "^mma%.h", "cuda-cudart-dev", "nvidia-cuda-runtime" },
  { "^math_constants%.h", "cuda-cudart-dev", "nvidia-cuda-runtime" },
  { "^vector_%a+%.h", "cuda-cudart-dev", "nvidia-cuda-runtime" },
}

---@param header string
---@param found cuda.Toolkit
---@return string?
function diagnostics.missing_toolkit_header(header, found)
  for _, row in ipairs(PACKAGES) do
    if header:find(row[1]) then
      return ("%s is not in %s: install the package that has it (conda and NVIDIA's apt: %s; pip: %s)"):format(
        header,
        found.include_path[1] and table.concat(found.include_path, " or ")
          or found.root .. "/include",
        row[2],
        row[3]
      )
    end
  end
end

---@param header string
---@param request cuda.Request
---@return string
local function missing_header(header, request)
  if toolkit.has_header(request.toolkit, "cuda/std/" .. header) then
    return ("a kernel cannot use the host's <%s>: use <cuda/std/%s>"):format(header, header)
  end
  return diagnostics.missing_toolkit_header(header, request.toolkit)
    or ("%s is not in %s: add its folder to include_path (a kernel cannot use the host's headers)"):format(
      header,
      table.concat(request.user_folders, " or ")
    )
end

---@param request cuda.Request
---@param failure string
---@param log string
---@return string?
local function likely_cause(request, failure, log)
  local header = log:match 'open source file "([^"]+)"'
  if header then
    return missing_header(header, request)
  elseif failure == "NVRTC_ERROR_INVALID_OPTION" and log:find "gpu%-architecture" then
    local version, archs = toolkit.load(request.toolkit)
    return ("NVRTC %d.%d cannot compile for %s; it knows sm_%s"):format(
      version // 100,
      version % 100,
      request.arch,
      table.concat(archs, ", sm_")
    )
  elseif failure == "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE" then
    return "libnvrtc-builtins is missing beside " .. request.toolkit.nvrtc
  elseif log:find "\xef\xbb\xbf" then
    return "a header starts with a byte-order mark and shares its name with another; save it as plain UTF-8"
  elseif log:find "__nv_name_map" then
    return "a kernel name or an entry of name_expressions does not name a kernel or a variable"
  elseif log:find "Unresolved extern function" then
    return "to call a function of another program, compile with relocatable_device_code and use cuda.link"
  end
end

--- Drops the messages about what we added to the source; a blank line ends each message.
---@param log string
---@return string
local function without_our_messages(log)
  local kept = {}
  for message in (log .. "\n\n"):gmatch "(.-)\n\n" do
    -- libcu++ defines some standard macros too, to the same values in other words.
    local names_ours = message:find(probe.MARK, 1, true)
      or message:find(toolkit.own_headers .. "/std/", 1, true)
        and message:find "redefinition of macro"
    local is_ours = names_ours and not message:find ": error"
    if
      message:find "%S"
      and not is_ours
      and not message:find "^Remark: The warnings can be suppressed"
    then
      kept[#kept + 1] = message
    end
  end
  return table.concat(kept, "\n\n")
end

---@param source string
---@param number integer
---@return string
local function line_of(source, number)
  for line in source:gmatch "[^\n]*" do
    number = number - 1
    if number == 0 then
      return line
    end
  end
  return ""
end

--- The log, with `kernel.cu(3)` turned into `script.lua:42` where the source stands in a Lua file.
---@param request cuda.Request
---@param log string?
---@return string
function diagnostics.present(request, log)
  log =
    without_our_messages((log or ""):gsub("[^\n]*: [%a]+ing precompiled header file[^\n]*\n", ""))
  if request.named or log == "" then
    return log
  end
  local path, first = origin.find(request.source)
  log = log:gsub("%f[^%s\0]" .. request.name:gsub("%p", "%%%0") .. "%((%d+)%)", function(digits)
    local number = math.tointeger(digits) or 0
    if path then
      return ("%s:%d"):format(path, first + number - 1)
    end
    -- A source that was pieced together can still have this line in one piece.
    local holder, line = origin.find(line_of(request.source, number), true)
    return holder and ("%s:%d"):format(holder, line)
  end)
  return (log:gsub("%.lua%((%d+)%)", ".lua:%1"))
end

---@param request cuda.Request
---@param failure string
---@param log string?
---@return any # never returns
function diagnostics.raise(request, failure, log)
  local cause = likely_cause(request, failure, log or "")
  return errors.raise_as(
    "compile",
    "cannot compile %s (%s)%s\n%s",
    request.named and request.name or "the CUDA source",
    failure,
    cause and ": " .. cause or ":",
    (diagnostics.present(request, log):gsub("%s+$", ""))
  )
end

return diagnostics
