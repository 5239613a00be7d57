--- Asks the compiler for the types of kernels and variables, through lua_cuda/signature.cuh.
local signature = require "cuda.kernels.signature"

local probe = {}

probe.HEADER = "lua_cuda/signature.cuh"

--- In a compiler's log, this marks an error in what we added to the source.
probe.MARK = "__lua_cuda"

local QUESTION = "&__lua_cuda::__signature<decltype(%s)>"

--- A qualified name finds a real declaration before one brought in by `using namespace`.
local FALLBACK = "namespace __lua_cuda_absent { __device__ void %s(::__lua_cuda::__absent *); } "
  .. "using namespace __lua_cuda_absent;"

--- The call depends on _T, so an overloaded name picks the second declaration and is no error.
local ATTEMPT = "namespace __lua_cuda { template <class _T> __device__ decltype(_T::__take(&::%s)) "
  .. "__guess%d(_T); __device__ __words<> __guess%d(...); }"

--- The name expression that reveals the type of one of the user's.
---@param expression string
---@return string
function probe.expression(expression)
  return QUESTION:format(("__lua_cuda::__probe::__take(%s)"):format(expression))
end

---@param guesses cuda.Guess[]
---@return string epilogue to follow the source
---@return string[] expressions one for each guess
function probe.guesses(guesses)
  local lines, expressions = { "", "", ('#line 1 "%s"'):format(probe.MARK) }, {}
  -- NVRTC warns of push_macro, and the user may have made warnings errors.
  lines[#lines + 1] = "#pragma nv_diag_suppress 161"
  for i, guess in ipairs(guesses) do
    -- A macro defined after the kernel could turn its name into another's.
    local bare = guess.name:match "[^:]*$"
    lines[#lines + 1] = ('#pragma push_macro("%s")\n#undef %s'):format(bare, bare)
    if guess.scopes then
      local text = FALLBACK:format(bare)
      for depth = #guess.scopes, 1, -1 do
        text = ("%s { %s }"):format(guess.scopes[depth], text)
      end
      lines[#lines + 1] = text
    end
    lines[#lines + 1] = ATTEMPT:format(guess.name, i, i)
    lines[#lines + 1] = ('#pragma pop_macro("%s")'):format(bare)
    expressions[i] = QUESTION:format(("__lua_cuda::__guess%d(__lua_cuda::__probe())"):format(i))
  end
  return guesses[1] and table.concat(lines, "\n") .. "\n" or "", expressions
end

---@param lowered string
---@return boolean
function probe.answered(lowered)
  return lowered:find "Ly%d+E" ~= nil
end

---@param lowered string the compiler's answer
---@return cuda.Parameter[]
function probe.parameters(lowered)
  local words, text, parameters = {}, {}, {}
  for digits in lowered:gmatch "Ly(%d+)E" do
    words[#words + 1] = tonumber(digits, 10) -- wraps, where plain tonumber would round
  end
  local count = words[1]
  for i = count + 2, #words do
    text[#text + 1] = ("<i8"):pack(words[i])
  end
  local spelled = table.concat(text):gsub("%f[%w_]__nv_bool%f[^%w_]", "bool")
  spelled = spelled:gsub("%f[%w_]signed ([sil])", "%1") -- it keeps a typedef's needless "signed"
  -- A character as a template's argument must not be taken for punctuation.
  spelled = spelled:gsub("'([,<>()%[%]*&])'", function(mark)
    return ("(char)%d"):format(mark:byte())
  end)
  local types = signature.split(spelled:match "= void ?%((.*)%)%]")
  for i = 1, count do
    local facts = words[i + 1]
    local enum_bits, alignment = 8 * (facts & 15), facts >> 8 & 0xffffff
    parameters[i] = signature.describe(types[i] or "?", {
      size = facts >> 32,
      alignment = alignment > 0 and alignment or nil,
      enum = enum_bits > 0 and (facts & 16 ~= 0 and "int" or "uint") .. enum_bits or nil,
    })
  end
  return parameters
end

return probe
