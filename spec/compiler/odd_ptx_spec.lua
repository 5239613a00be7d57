-- PTX that no compiler would write is read in proportional time, or refused for its cause.
local cuda = require "cuda"
local support = require "spec.support"

local LONG = 1 << 17 -- a pattern that is quadratic in this takes minutes
local MAP = ".param .align 64 .b8 map[128]"
local USES = "tex.1d.v4.f32.f32 {%f1}, [%rd9, {%f0}]; prefetch.tensormap [%rd1];"

local function program_of(text)
  local folder <close> = support.folder()
  return cuda.Program.from_file(folder:write("k.ptx", ".version 8.0\n.target sm_90\n" .. text))
end

local function kernel_of(parameters, body)
  local text = (".entry k(%s) { %s %s }"):format(parameters, USES, body)
  return program_of(text):kernel("k", { "struct S" })
end

describe("odd PTX", function()
  it("takes no long time, whatever is repeated", function()
    local start = os.clock()
    for _, piece in ipairs { "a", "a.", "\n", "mov.b64 %rd1,%rd1;", "cp.async.bulk.tensor " } do
      assert.equal(128, kernel_of(MAP, piece:rep(LONG // #piece)).params[1].size)
    end
    for _, odd in ipairs { ("a"):rep(LONG) .. " ", ("["):rep(LONG) } do
      assert.equal(128, kernel_of(MAP:gsub("map", odd .. "map"), "").params[1].size)
    end
    for _, piece in ipairs { "a", " .entry a" } do
      assert.same({}, program_of(".entry a" .. piece:rep(LONG // #piece)):kernels())
    end
    assert.is_true(os.clock() - start < 5)
  end)

  it("takes no long time over a declared type with a long name", function()
    local program, start = program_of ".entry k(.param .u64 p) {}", os.clock()
    local name = "struct " .. ("a"):rep(LONG)
    for _, declared in ipairs { name, name .. " **" } do
      assert.same({ { type = declared, size = 8 } }, program:kernel("k", { declared }).params)
    end
    assert.is_true(os.clock() - start < 5)
  end)

  it("is refused when a parameter has no possible size", function()
    for _, count in ipairs { 0, 32765, ("9"):rep(30) } do
      local parameters = (".param .b8 p[%s]"):format(count)
      support.refuses("k.ptx is damaged: parameter 1 of k", kernel_of, parameters, "")
    end
  end)

  it("may load a texture's handle from past the end of a parameter", function()
    for _, offset in ipairs { 1 << 20, math.maxinteger } do
      local load = ("ld.param.v2.b64 {%%rd8, %%rd9}, [map+%d];"):format(offset)
      assert.equal("k", kernel_of(MAP, load).name)
    end
  end)
end)
