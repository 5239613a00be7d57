local cuda = require "cuda"
local support = require "spec.support"
local cli, contains = support.cli, support.contains

describe("lua-cuda", function()
  it("has --help and --version", function()
    contains(cli({ "--help" }).stdout, "  info ", "  sample ", "  compile ", "  cache ")
    local result = cli { "--version" }
    assert.same({ 0, "lua-cuda " .. cuda._VERSION .. "\n" }, { result.status, result.stdout })
  end)

  it("takes --help and -h after any command", function()
    for _, command in ipairs { "info", "compile", "cache" } do
      assert.same(cli { "--help" }, cli { command, "--help" })
    end
    assert.same(cli { "sample", "heat", "--help" }, cli { "sample", "heat", "-h" })
  end)

  it("fails on a bad command line, and says why", function()
    for message, arguments in pairs {
      ["no command given"] = {},
      ["did you mean 'info'"] = { "inf" },
      ["usage: lua-cuda info"] = { "info", "more" },
    } do
      local result = cli(arguments)
      assert.same({ 1, "" }, { result.status, result.stdout })
      contains(result.stderr, message)
    end
  end)

  it("lists the samples", function()
    contains(cli({ "sample" }).stdout, "thread_block_cluster", "vector_add")
  end)
end)

describe("lua-cuda info", function()
  it("shows where the toolkit is", function()
    local info = cuda.info()
    contains(
      cli({ "info" }).stdout,
      info.nvrtc.version .. ", " .. info.nvrtc.path,
      info.include_path[1]
    )
  end)

  it("has a row for each optional library", function()
    contains(cli({ "info" }).stdout, "\ncuBLASLt ", "\ncuFFT ", "\nCUPTI ", "\nNCCL ", "\nlibpng ")
    contains(cli({ "info" }, { LUA_CUDA_NCCL = "/nonexistent" }).stdout, "\nNCCL       missing: ")
  end)

  it("says what to install", function()
    local empty <close> = support.folder()
    local result = cli({ "info" }, { LUA_CUDA_DRIVER = "/nonexistent", CUDA_PATH = empty.path })
    assert.equal(0, result.status)
    contains(result.stdout, "install NVIDIA driver 550", "no usable NVRTC", "cuda-nvrtc-dev")
  end)

  it("#device shows each device's cluster limits", function()
    local output = cli({ "info" }).stdout
    contains(output, cuda.Device().name, "(8 is portable)", " of 2, ", cuda.info().driver.path)
  end)

  it("#fake says when a device has no clusters", function()
    contains(cli({ "info" }, { FAKE_DRIVER_DEVICES = "80" }).stdout, "sm_80", "clusters: none")
  end)
end)
