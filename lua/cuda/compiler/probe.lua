--- Asks the compiler for the types of kernels and variables, through lua_cuda/signature.cuh.
--- kernels/probed.lua reads the answers.
local probe = {}

--- In a compiler's log, this marks an error in what we added to the source.
probe.MARK = "__lua_cuda"

local QUESTION = "&__lua_cuda::__signature<decltype(%s)>"

--- Keeps a question about a name that may not exist from being an error. A qualified name finds a
--- real declaration before this one, which is brought in by `using namespace`.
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

return probe
