-- Users' strings, names and file names stay text in the generated source.
local cuda = require "cuda"
local host = require "spec.support.oracle.host"
local support = require "spec.support"

local AWKWARD = {
  '"); }\n#error broken\n',
  "ends in a backslash \\",
  "%s %n %d %%",
  "??/ */ /* // $body",
  "é \255 \r\t\0277",
}

local function source_of(main, ...)
  return cuda.kernel(main, support.SM_90):compile(support.ONE, ...).source
end

local function run(main, ...)
  local launch = { ... }
  return host.run { { main = main, launches = { launch } } }, launch.failure
end

describe("the generated source", function()
  it("prints and raises any string as it is", function()
    local a, b, c, d, e = table.unpack(AWKWARD)
    local all = table.concat(AWKWARD)
    local function main(flag)
      print(a, b, c, d, e)
      assert(flag, all)
    end
    assert.is_nil(source_of(main, false):find "\n#error")
    local printed, failure = run(main, false)
    assert.equal(table.concat(AWKWARD, "\t") .. "\n", printed)
    assert.equal(all, failure:match "source_spec.lua:%d+: (.*)")
  end)

  it("does not take a message's bytes for the places of values, and cuts a long one", function()
    local message = "a\0b\1c\2d" .. ("e"):rep(1000)
    local _, failure = run(function()
      error(message)
    end)
    assert.equal("a?b?c?d" .. ("e"):rep(293), failure:match ":%d+: (.*)")
  end)

  it("takes any file name, and a failure gives it", function()
    local jobs, names = {}, { "@" .. ("long/"):rep(2000) .. "end.lua", "=", "@" }
    for _, text in ipairs(AWKWARD) do
      names[#names + 1] = "@" .. text
    end
    for i, name in ipairs(names) do
      jobs[i] =
        { main = load("\nreturn function(n) assert(n > 1) end", name)(), launches = { { 1 } } }
      assert.is_nil(source_of(jobs[i].main, 1):find "\n#error")
    end
    host.run(jobs)
    for i, name in ipairs(names) do
      assert.equal(
        (name:sub(2) .. ":2"):sub(-150) .. ": assertion failed!",
        jobs[i].launches[1].failure
      )
    end
  end)

  it("takes any key in a table argument", function()
    local key = table.concat(AWKWARD)
    local source = source_of(function(t, i)
      t[key][i] = t[-1]
    end, { [key] = cuda.host_array("int8", 1), [-1] = 1 }, 1)
    assert.is_nil(source:find "\n#error")
  end)

  it("lets a variable have any name", function()
    local names =
      [[argument argument1 int double NULL threadIdx thread reporter lua failed block_1 t
      shared_memory __device__ _ _1 next_t items errno printf kernel]]
    local jobs = {}
    for name in names:gmatch "%S+" do
      local text = "return function(@, n) local out = @ for @ = 1, n do out[@] = @ * 2 end end"
      local main = load((text:gsub("@", name)))()
      jobs[#jobs + 1] = { main = main, launches = { { cuda.host_array("int32", 2), 2 } } }
    end
    host.run(jobs)
    for _, job in ipairs(jobs) do
      assert.same({ 2, 4 }, job.launches[1][1]:to_table())
    end
  end)

  it("has the user's names and lines", function()
    local text = "return function(x)\nlocal doubled = x[1] * 2\n"
      .. ("\n"):rep(300)
      .. "x[2] = doubled end"
    local source = source_of(load(text, "@blur.lua")(), cuda.host_array("float32", 2))
    assert.matches(
      '"blur.lua"\n.*#line 2\n[^\n]* doubled_%d+ = .*#line 303\n[^\n]* = doubled_%d+;',
      source
    )
  end)

  it("comes from a graph that can be printed", function()
    local core, translator = require "cuda.core", require "cuda.translator"
    local kernel = cuda.kernel(function(n)
      local twice = n + n
      print(twice > 0 and twice or 1)
    end)
    local variant = core.lua_kernel_call(kernel, support.ONE, 1)
    local graph = translator.specialize(core.lua_kernel_record(kernel).snapshot, variant)
    support.contains(
      translator.print(graph),
      "%2 = integer add %1 %1 -- twice",
      "branch %3 -> ",
      "phi"
    )
  end)

  it("is the same each time", function()
    local oracle, programs = require "spec.support.oracle", require "spec.support.oracle.programs"
    local translate = require "spec.support.oracle.translate"
    for seed = 1, 5 do
      local text, arguments = programs.text(seed), programs.arguments(seed, 1)
      assert.equal(
        translate(oracle.load(text), arguments).source,
        translate(oracle.load(text), arguments).source
      )
    end
  end)
end)
