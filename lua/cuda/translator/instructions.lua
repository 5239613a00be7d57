--- Decodes Lua's many opcodes, in either version, into the few instructions that the translator has.
---
--- An operand is a register's number, `{ value = v }` for a constant or `{ upvalue = n }`. A jump
--- names the `pc` to go to. What a kernel cannot do becomes `refuse`, as it may be in dead code.

---@alias cuda.InstructionOperand integer|{ value: any }|{ upvalue: integer }

---@class cuda.Instruction
---@field op string
---@field pc integer
---@field target integer? the register that it sets
---@field jump integer?
---@field otherwise integer? where a conditional jump goes on
---@field [string] any
---@field [integer] cuda.InstructionOperand

local instructions = {}

local OPCODES = {}
OPCODES[0x54] = [[MOVE LOADI LOADF LOADK LOADKX LOADFALSE LFALSESKIP LOADTRUE LOADNIL GETUPVAL
  SETUPVAL GETTABUP GETTABLE GETI GETFIELD SETTABUP SETTABLE SETI SETFIELD NEWTABLE SELF ADDI ADDK
  SUBK MULK MODK POWK DIVK IDIVK BANDK BORK BXORK SHRI SHLI ADD SUB MUL MOD POW DIV IDIV BAND BOR
  BXOR SHL SHR MMBIN MMBINI MMBINK UNM BNOT NOT LEN CONCAT CLOSE TBC JMP EQ LT LE EQK EQI LTI LEI
  GTI GEI TEST TESTSET CALL TAILCALL RETURN RETURN0 RETURN1 FORLOOP FORPREP TFORPREP TFORCALL
  TFORLOOP SETLIST CLOSURE VARARG VARARGPREP EXTRAARG]]
OPCODES[0x55] = OPCODES[0x54]:gsub("SHRI SHLI", "SHLI SHRI"):gsub("VARARG ", "%0GETVARG ERRNNIL ")

local NAMES = {}
for version, text in pairs(OPCODES) do
  NAMES[version] = {}
  for name in text:gmatch "%S+" do
    table.insert(NAMES[version], name)
  end
end

--- The fields of one 32-bit word. `k` is a flag, and the fields that start with `s` are signed.
---@class cuda.Word
---@field [string] any

---@type table<string, fun(w: cuda.Word, prototype: cuda.Prototype): table?>
local DECODE = {}

---@param w cuda.Word
---@param operand cuda.InstructionOperand
---@return table
local function move(w, operand)
  return { op = "move", target = w.a, operand }
end

---@param w cuda.Word
---@param prototype cuda.Prototype
---@return cuda.InstructionOperand
local function register_or_constant(w, prototype)
  return w.k and { value = prototype.constants[w.c] } or w.c
end

-- stylua: ignore start
function DECODE.MOVE(w) return move(w, w.b) end
function DECODE.LOADI(w) return move(w, { value = w.sbx }) end
function DECODE.LOADF(w) return move(w, { value = w.sbx + 0.0 }) end
function DECODE.LOADK(w, p) return move(w, { value = p.constants[w.bx] }) end
function DECODE.LOADKX(w, p) return move(w, { value = p.constants[p.code[w.pc + 1] >> 7] }) end
function DECODE.LOADFALSE(w) return move(w, { value = false }) end
function DECODE.LFALSESKIP(w) return { op = "move", target = w.a, jump = w.pc + 2, { value = false } } end
function DECODE.LOADTRUE(w) return move(w, { value = true }) end
function DECODE.LOADNIL(w) return { op = "clear", first = w.a, last = w.a + w.b } end
function DECODE.GETUPVAL(w) return move(w, { upvalue = w.b + 1 }) end
function DECODE.SETUPVAL(w) return { op = "set_upvalue", upvalue = w.b + 1, w.a } end

function DECODE.GETTABUP(w, p)
  return { op = "index", target = w.a, { upvalue = w.b + 1 }, { value = p.constants[w.c] } }
end
function DECODE.GETTABLE(w) return { op = "index", target = w.a, w.b, w.c } end
function DECODE.GETI(w) return { op = "index", target = w.a, w.b, { value = w.c } } end
function DECODE.GETFIELD(w, p) return { op = "index", target = w.a, w.b, { value = p.constants[w.c] } } end
function DECODE.SETTABUP(w, p)
  return { op = "store", { upvalue = w.a + 1 }, { value = p.constants[w.b] }, register_or_constant(w, p) }
end
function DECODE.SETTABLE(w, p) return { op = "store", w.a, w.b, register_or_constant(w, p) } end
function DECODE.SETI(w, p) return { op = "store", w.a, { value = w.b }, register_or_constant(w, p) } end
function DECODE.SETFIELD(w, p)
  return { op = "store", w.a, { value = p.constants[w.b] }, register_or_constant(w, p) }
end
function DECODE.SELF(w, p)
  w.k = w.k or p.version == 0x55
  return { op = "method", target = w.a, w.b, register_or_constant(w, p) }
end

local function operate(w, operator, left, right)
  return { op = "operate", operator = operator, target = w.a, left, right }
end
for name, operator in pairs {
  ADD = "+", SUB = "-", MUL = "*", MOD = "%", POW = "^", DIV = "/", IDIV = "//",
  BAND = "&", BOR = "|", BXOR = "~", SHL = "<<", SHR = ">>",
} do
  DECODE[name] = function(w) return operate(w, operator, w.b, w.c) end
  DECODE[name .. "K"] = function(w, p) return operate(w, operator, w.b, { value = p.constants[w.c] }) end
end
function DECODE.ADDI(w) return operate(w, "+", w.b, { value = w.sc }) end
function DECODE.SHRI(w) return operate(w, ">>", w.b, { value = w.sc }) end
function DECODE.SHLI(w) return operate(w, "<<", { value = w.sc }, w.b) end
function DECODE.UNM(w) return operate(w, "negate", w.b) end
function DECODE.BNOT(w) return operate(w, "~", w.b, { value = -1 }) end
function DECODE.NOT(w) return operate(w, "not", w.b) end
function DECODE.LEN(w) return { op = "length", target = w.a, w.b } end

--- A test skips the next instruction, which is a jump, unless its outcome is `k`.
local function test(w, operator, left, right)
  return { op = "test", operator = operator, when = w.k, jump = w.pc + 1, otherwise = w.pc + 2, left, right }
end
function DECODE.EQ(w) return test(w, "==", w.a, w.b) end
function DECODE.LT(w) return test(w, "<", w.a, w.b) end
function DECODE.LE(w) return test(w, "<=", w.a, w.b) end
function DECODE.EQK(w, p) return test(w, "==", w.a, { value = p.constants[w.b] }) end
function DECODE.EQI(w) return test(w, "==", w.a, { value = w.sb }) end
function DECODE.LTI(w) return test(w, "<", w.a, { value = w.sb }) end
function DECODE.LEI(w) return test(w, "<=", w.a, { value = w.sb }) end
function DECODE.GTI(w) return test(w, "<", { value = w.sb }, w.a) end
function DECODE.GEI(w) return test(w, "<=", { value = w.sb }, w.a) end
function DECODE.TEST(w) return test(w, nil, w.a) end
function DECODE.TESTSET(w)
  local instruction = test(w, nil, w.b)
  instruction.target = w.a
  return instruction
end
function DECODE.JMP(w) return { op = "nothing", jump = w.pc + 1 + w.sj } end

-- A count of -1 means all the values up to the last result of the call before.
function DECODE.CALL(w) return { op = "call", first = w.a, arguments = w.b - 1, results = w.c - 1 } end
function DECODE.TAILCALL(w) return { op = "call", first = w.a, arguments = w.b - 1, results = -1 } end
function DECODE.RETURN(w) return { op = "return", first = w.a, count = w.b - 1 } end
function DECODE.RETURN0(w) return { op = "return", first = w.a, count = 0 } end
function DECODE.RETURN1(w) return { op = "return", first = w.a, count = 1 } end
function DECODE.CLOSURE(w, p) return { op = "closure", target = w.a, prototype = p.children[w.bx + 1] } end
function DECODE.CLOSE(w) return { op = "close", first = w.a } end
-- stylua: ignore end

--- The registers of a numeric loop, which starts with its three values from `first` on.
---@param first integer
---@param version integer
---@return table<string, integer>
local function loop_registers(first, version)
  if version == 0x54 then
    return {
      first = first,
      counter = first,
      limit = first + 1,
      step = first + 2,
      variable = first + 3,
    }
  end
  return {
    first = first,
    limit = first,
    step = first + 1,
    counter = first + 2,
    variable = first + 2,
  }
end

function DECODE.FORPREP(w, p)
  local loop = loop_registers(w.a, p.version)
  return { op = "start_loop", loop = loop, jump = w.pc + 1, otherwise = w.pc + w.bx + 2 }
end

function DECODE.FORLOOP(w, p)
  local loop = loop_registers(w.a, p.version)
  return { op = "repeat_loop", loop = loop, jump = w.pc + 1 - w.bx, otherwise = w.pc + 1 }
end

for name, reason in pairs {
  NEWTABLE = 'a kernel cannot make a table: use locals, or an array such as gpu.scratch("float32", 4)',
  CONCAT = "a kernel cannot join strings with '..': give print its values one by one",
  TBC = "a kernel cannot have a <close> variable",
  TFORPREP = "a kernel cannot use 'for ... in': write 'for i = 1, #a do'",
  VARARG = "a kernel cannot use '...': name each parameter",
  GETVARG = "a kernel cannot use '...': name each parameter",
  ERRNNIL = "a kernel cannot declare a global: use a local",
} do
  DECODE[name] = function()
    return { op = "refuse", reason = reason }
  end
end

--- The opcodes with no entry call metamethods, carry another's operand or follow a refusal.
---@param prototype cuda.Prototype
---@return cuda.Instruction[]
function instructions.decode(prototype)
  local list = {}
  for pc, word in ipairs(prototype.code) do
    local b, c, bx = word >> 16 & 0xff, word >> 24, word >> 15
    local w = { pc = pc, a = word >> 7 & 0xff, k = word >> 15 & 1 == 1, b = b, c = c, bx = bx }
    w.sb, w.sc, w.sbx, w.sj = b - 0x7f, c - 0x7f, bx - 0xffff, (word >> 7) - 0xffffff
    local decode = DECODE[NAMES[prototype.version][(word & 0x7f) + 1]]
    list[pc] = decode and decode(w, prototype) or { op = "nothing" }
    list[pc].pc = pc
  end
  return list
end

return instructions
