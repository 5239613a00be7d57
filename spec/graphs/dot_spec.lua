local checked = require "spec.support.checked"
local cuda = require "cuda"
local graphs = require "spec.support.graphs"
local support = require "spec.support"
local capture, int, refuses = graphs.capture, checked.int, support.refuses

describe("#device a graph's DOT text", function()
  it("names its kernels and has its edges, also in bodies and after an update", function()
    local program = cuda.Program [[
      extern "C" __global__ void alpha(int *) {}
      extern "C" __global__ void beta(int *) {}
      extern "C" __global__ void gamma_(int *) {}]]
    local flag = int()
    local function launching(name)
      return function()
        program:kernel(name)(support.ONE, flag)
        program:kernel "beta"(support.ONE, flag)
      end
    end
    local graph = capture(launching "alpha")
    support.contains(graph:to_dot(), "digraph", "alpha", "beta", "->")
    assert.is_true(#graph:to_dot { verbose = true } > #graph:to_dot())
    support.contains(graph:update(launching "gamma_"):to_dot(), "gamma_")
    local branching = capture(function()
      cuda.run_if(flag, launching "alpha")
    end)
    support.contains(branching:to_dot(), "lua_cuda_condition", "alpha")
  end)

  it("refuses an unknown option and a closed graph", function()
    local graph = capture(function() end)
    refuses("unknown option 'verbos'", graph.to_dot, graph, { verbos = true })
    graph:close()
    refuses("closed", graph.to_dot, graph)
  end)
end)
