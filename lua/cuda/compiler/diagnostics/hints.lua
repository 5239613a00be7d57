--- Reads the log of a failed compile, and says what to do about it.
local files = require "cuda.support.files"
local messages = require "cuda.compiler.diagnostics.messages"
local origin = require "cuda.compiler.origin"
local system = require("cuda.core").system
local tables = require "cuda.support.tables"
local toolkit = require "cuda.compiler.toolkit"

local hints = {}

---@alias cuda.Hint fun(request: cuda.Request, log: string, failure: string): string?

local USE_NVCC = 'compile with compiler = "nvcc"'

---@param words string
---@return table<string, true>
local function set_of(words)
  local set = {}
  for word in words:gmatch "%S+" do
    set[word] = true
  end
  return set
end

--- The first row whose first item, a pattern, matches.
---@param rows string[][]
---@param text string
---@return string[]?
local function row_for(rows, text)
  for _, row in ipairs(rows) do
    if text:find(row[1]) then
      return row
    end
  end
end

-- Headers, and the packages that have them.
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
function hints.missing_toolkit_header(header, found)
  local row = row_for(PACKAGES, header)
  return row
    and ("%s is not in %s: install the package that has it (conda and NVIDIA's apt: %s; pip: %s)"):format(
      header,
      found.include_path[1] and table.concat(found.include_path, " or ") or found.root .. "/include",
      row[2],
      row[3]
    )
end

local HOST_HEADERS = set_of [[
  complex.h ctype.h dirent.h dlfcn.h errno.h fcntl.h fenv.h getopt.h immintrin.h inttypes.h locale.h
  malloc.h memory.h omp.h pthread.h sched.h setjmp.h signal.h stdarg.h strings.h time.h unistd.h
  wchar.h wctype.h sys/ bits/ linux/ arpa/ netinet/]]

---@type cuda.Hint
local function missing_header(request, log)
  local header = log:match 'open source file "([^"]+)"'
    or log:match "error: ([^\n]+): No such file or directory"
  if not header then
    return nil
  end
  -- The C++ library's headers are those with a bare name.
  local is_hosts = header:find "^[%l_]+$" or HOST_HEADERS[header:match "^%l+/" or header]
  if request.compiler == "nvcc" or not is_hosts then
    return hints.missing_toolkit_header(header, request.toolkit)
      or ("%s is not in %s: add its folder to include_path"):format(
        header,
        table.concat(request.user_folders, " or ")
      )
  end
  local advice = USE_NVCC
  if
    request.source:find("<" .. header .. ">", 1, true)
    and toolkit.has_header(request.toolkit, "cuda/std/" .. header)
  then
    advice = ("use <cuda/std/%s>, or %s"):format(header, advice)
  end
  return ("<%s> is a host header, which NVRTC cannot use: %s"):format(header, advice)
end

-- Names that sources often use without their header.
local HEADERS = {
  { "^u?int%d+_t$", "stdint.h" },
  { "^u?int_%l+%d+_t$", "stdint.h" },
  { "^u?intptr_t$", "stdint.h" },
  { "^u?intmax_t$", "stdint.h" },
  { "^U?INT%d+_%u+$", "stdint.h" },
  { "^SIZE_MAX$", "stdint.h" },
  { "^FLT_%u+$", "float.h" },
  { "^DBL_%u+$", "float.h" },
  { "^_*half2?$", "cuda_fp16.h" },
  { "^_*n?v?_?bfloat162?$", "cuda_bf16.h" },
  { "^__.*bfloat16", "cuda_bf16.h" },
  { "^__.*half", "cuda_fp16.h" },
  { "^__nv_fp8", "cuda_fp8.h" },
  { "^cu%a*Complex$", "cuComplex.h" },
  { "^curandState", "curand_kernel.h" },
  { "^CUDART_%u+_F$", "math_constants.h" },
  { "^CUtensorMap$", "cuda.h" },
  { "^cooperative_groups$", "cooperative_groups.h" },
  { "^nvcuda$", "mma.h" },
}

---@param name string
---@return string?
local function header_of(name)
  local member = name:match "^std::(.*)"
  if not member then
    return (row_for(HEADERS, name) or {})[2]
  end
  for _, path in ipairs(files.matching(toolkit.own_headers, "std/c*")) do
    if (files.read(path) or ""):find("::" .. member .. "[,;]") then
      return path:match "[^/]*$"
    end
  end
end

---@param log string
---@return string[] # in the order of the errors
local function undefined_names(log)
  local names = {}
  for _, message in ipairs(messages.errors(log)) do
    local member = message.text:match 'namespace "std" has no member "([%w_]+)"'
    local name = member and "std::" .. member
      or message.text:match 'identifier "([%w_]+)" is undefined'
    if message.text:find "must be a[%l ]* namespace name" then
      name = message.at_caret:match "^[%w_]+"
    end
    names[#names + 1] = name
  end
  return names
end

---@type cuda.Hint
local function missing_includes(_, log)
  local needs, seen = {}, {}
  for _, name in ipairs(undefined_names(log)) do
    local header = header_of(name)
    if header and not seen[header] then
      needs[#needs + 1], seen[header] = ("%s needs #include <%s>"):format(name, header), true
    end
  end
  return needs[1] and table.concat(needs, "; ")
end

local HOST_NAMES = set_of [[
  FILE abort atof atoi calloc exit fclose fflush fopen fprintf fputs fread fwrite getenv memcmp perror
  puts rand realloc scanf snprintf sprintf srand stderr stdin stdout strcmp strcpy strlen time std]]

---@param log string
---@return string? # what the log complains of that only a host has
local function host_feature(log)
  if log:find "host[^\n]*not allowed in JIT mode" then
    return "a __host__ function or variable"
  end
  for _, name in ipairs(undefined_names(log)) do
    local is_hosts = HOST_NAMES[name] or name:find "^std::" or name:find "^cuda%u"
    if is_hosts and not header_of(name) then
      return name
    end
  end
  return log:match "Unresolved extern function '(cuda%u%w*)"
end

---@type cuda.Hint
local function host_code(request, log)
  local feature = request.compiler ~= "nvcc" and host_feature(log)
  if feature then
    return ("NVRTC cannot compile host code, such as %s: %s"):format(feature, USE_NVCC)
  end
end

---@type cuda.Hint
local function kernel_launch(request, log)
  local from_kernel =
    "to launch a kernel from a kernel, compile with relocatable_device_code and use cuda.link"
  if log:find "kernel launch from [^\n]* requires separate compilation" then
    return from_kernel
  elseif log:find "device%-side kernel launch" and not host_code(request, log, "") then
    -- NVRTC takes every function for a device function, so it cannot tell the two apart.
    return ("%s; if the launch is in host code, %s"):format(from_kernel, USE_NVCC)
  end
end

---@type cuda.Hint
local function other_program(_, log)
  local name = log:match "Unresolved extern function '([^']*)"
  if name and not (name:find "^cuda%u" or name:find "^__cuda_ptx_") then
    return "to call a function of another program, compile with relocatable_device_code and use cuda.link"
  end
end

-- Instructions, and the first architecture that has them.
local SPECIFIC_INSTRUCTIONS = {
  { "^wgmma", "sm_90a" },
  { "^setmaxnreg", "sm_90a" },
  { "^tensormap%.replace", "sm_90a" },
  { "^tcgen05", "sm_100a" },
}

---@type cuda.Hint
local function specific_architecture(request, log)
  local instruction, needed = log:match "__cuda_ptx_([%w_]-)_is_[%l_]*supported_%l+_SM_(%d+a?)"
  needed = needed and "sm_" .. needed
  for name in log:gmatch "'([^'\n]+)' not supported on %.target" do
    local row = row_for(SPECIFIC_INSTRUCTIONS, name)
    if row and not needed then
      instruction, needed = name, row[2]
    end
  end
  if needed then
    return ('%s needs an architecture such as arch = "%s", and this compile is for %s'):format(
      instruction,
      needed,
      request.arch
    )
  end
end

---@type cuda.Hint
local function odd_character(request, log)
  for _, message in ipairs(messages.errors(log)) do
    local is_header_start = message.text:find "^[^\n]*%(1%): "
      and message.text:sub(1, #request.name + 1) ~= request.name .. "("
    if is_header_start and message.quoted:find "^ *\xef\xbb\xbf" then
      return "a header starts with a byte-order mark and shares its name with another; save it as plain UTF-8"
    end
    local character = messages.odd_character(message)
    if character then
      return ("the code holds %s: retype it, as it may have come with pasted text"):format(
        character
      )
    end
  end
end

--- Line information puts paths in the PTX, whose strings have no way to hold a quotation mark.
---@type cuda.Hint
local function quoted_path(request, log)
  local has_lines = request.options.lineinfo or request.options.debug
  if not (has_lines and log:find "Parsing error near") then
    return nil
  end
  local paths =
    tables.extend({ request.name, ".", origin.find(request.source) or "." }, request.user_folders)
  for _, path in ipairs(tables.extend(paths, tables.sorted_keys(request.headers))) do
    local full = system.real_path(path) or path
    if full:find '"' then
      return ("lineinfo and debug cannot record a path with a quotation mark: rename %s"):format(
        full
      )
    end
  end
end

---@type cuda.Hint
local function nvrtc_itself(request, log, failure)
  if failure == "NVRTC_ERROR_INVALID_OPTION" and log:find "gpu%-architecture" then
    local version, archs = toolkit.load(request.toolkit)
    return ("NVRTC %d.%d cannot compile for %s; it knows sm_%s"):format(
      version // 100,
      version % 100,
      request.arch,
      table.concat(archs, ", sm_")
    )
  elseif failure == "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE" then
    return "libnvrtc-builtins is missing beside " .. request.toolkit.nvrtc
  elseif log:find "__nv_name_map" then
    return "a kernel name or an entry of name_expressions does not name a kernel or a variable"
  end
end

local ALL = {
  odd_character,
  missing_header,
  missing_includes,
  host_code,
  kernel_launch,
  specific_architecture,
  other_program,
  quoted_path,
  nvrtc_itself,
}

---@param request cuda.Request
---@param failure string
---@param log string
---@return string[]
function hints.for_failure(request, failure, log)
  local found = {}
  for _, hint in ipairs(ALL) do
    found[#found + 1] = hint(request, log, failure)
  end
  return found
end

return hints
