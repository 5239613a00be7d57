local core = require "cuda.core"
local cuda = require "cuda"
local dwarf = require "cuda.kernels.layout.dwarf"
local followup = require "cuda.compiler.followup"
local support = require "spec.support"
local types = require "cuda.kernels.layout.types"

local SOURCE = [[
  enum Mode : short { ON };
  typedef const float Real;
  struct Base { int count; };
  template <class T> struct complex { T _parts[2]; };
  struct Node : Base {
    Node *next; Real *values; float2 pair; Mode mode; char grid[2][3]; unsigned low : 3, high : 9;
    union { int whole; struct { short a, b; }; };
    complex<float> z; void (*call)(int);
  };
  __global__ void walk(Node node, int *out) { *out = node.next->count; }]]

local PART = core.program_record(cuda.Program(SOURCE, support.SM_90)).parts[1]
local PTX = assert(followup.ask(PART, {
  text = "// as text", -- an answer is cached by its question's text
  needs_debug_info = true,
  read = function(ptx)
    return { sections = ptx:match "%.section%s+%.debug_abbrev.*" }
  end,
})).sections
local CAUSES = { "debug information is not" }
local SECTIONS = dwarf.sections(PTX)

local function lay_out(sections)
  for _, entry in pairs(dwarf.functions(sections)) do
    for _, parameter in ipairs(entry) do
      types.layout(parameter.type)
    end
  end
end

local function section_case(name, rounds)
  local function try(bytes)
    lay_out(setmetatable({ [name] = bytes }, { __index = SECTIONS }))
  end
  -- Unmatched brackets in a name take quadratic time, and no compiler writes thousands of them.
  return {
    bytes = SECTIONS[name],
    rounds = rounds,
    try = try,
    causes = CAUSES,
    stretched_bytes = 4096,
  }
end

return {
  section_case("entries", 400),
  section_case("abbreviations", 300),
  {
    bytes = PTX,
    rounds = 50,
    is_text = true,
    words = { "{", "}", ",", "\n.b8 ", "\n.b64 ", ".section .debug_info " },
    try = function(text)
      lay_out(dwarf.sections(text))
    end,
    causes = CAUSES,
  },
}
