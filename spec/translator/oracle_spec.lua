-- Random kernels give what the interpreter gives, and fail where it fails. SPEC_SEEDS runs more.
local cuda = require "cuda"
local host = require "spec.support.oracle.host"
local oracle = require "spec.support.oracle"
local programs = require "spec.support.oracle.programs"
local support = require "spec.support"

local ROUNDS = tonumber(os.getenv "SPEC_SEEDS") or 1
local HOST_PROGRAMS, GPU_PROGRAMS, LAUNCHES = 100, 50, 16

local function assert_agrees(difference, seed, launch)
  if difference then
    local text = oracle.numbered(programs.text(seed))
    error(("seed %d, launch %d: %s\n%s"):format(seed, launch, difference, text), 0)
  end
end

describe("random kernels, built for the processor,", function()
  for round = 1, ROUNDS do
    it("agree with the interpreter in round " .. round, function()
      local jobs, failures = {}, 0
      for i = 1, HOST_PROGRAMS do
        local seed = (round - 1) * HOST_PROGRAMS + i
        local text = programs.text(seed)
        jobs[i] = {
          seed = seed,
          text = text,
          main = oracle.load(text),
          launches = {},
          is_large = seed % 4 == 0,
        }
        for launch = 1, LAUNCHES do
          jobs[i].launches[launch] = programs.arguments(seed, launch)
        end
      end
      host.run(jobs)
      for _, job in ipairs(jobs) do
        for launch, found in ipairs(job.launches) do
          local expected = programs.arguments(job.seed, launch)
          local failure = oracle.interpret(job.text, expected)
          assert_agrees(oracle.compare_failures(failure, found.failure), job.seed, launch)
          assert_agrees(oracle.compare_arrays(expected, found, 1e-15), job.seed, launch)
          failures = failures + (failure and 1 or 0)
        end
      end
      local share = failures / (HOST_PROGRAMS * LAUNCHES)
      assert.is_true(share > 0.05 and share < 0.6, "too few launches fail, or too few finish")
    end)
  end
end)

describe("random kernels", function()
  local function on_device(seed, arguments)
    local copies = {}
    for i, argument in ipairs(arguments) do
      if type(argument) ~= "userdata" then
        copies[i] = argument
      elseif #argument.shape == 2 then
        copies[i] = programs.grid(seed, cuda.device_array(programs.grid(seed, argument)))
      else
        copies[i] = cuda.device_array(argument)
      end
    end
    return copies
  end

  local function on_host(arguments)
    local copies = {}
    for i, argument in ipairs(arguments) do
      copies[i] = type(argument) == "userdata" and cuda.host_array(argument) or argument
    end
    return copies
  end

  -- One variant serves all of a seed's launches, since compiling takes most of the time.
  local function kernel_for(seed)
    local kernel = cuda.kernel(oracle.load(programs.text(seed)), { fma = false })
    return kernel
      :compile(support.ONE, table.unpack(on_device(seed, programs.arguments(seed, 1))))
      :kernel()
  end

  it("compile and launch #fake", function()
    for seed = 1, 3 do
      local kernel, before = kernel_for(seed), support.fake.calls "cuLaunchKernelEx"
      for launch = 1, LAUNCHES do
        local arguments = on_device(seed, programs.arguments(seed, launch))
        kernel(support.ONE, table.unpack(arguments))
        assert.is_nil(
          oracle.compare_arrays(programs.arguments(seed, launch), on_host(arguments), 0)
        )
      end
      assert.is_true(support.fake.calls "cuLaunchKernelEx" >= before + LAUNCHES)
    end
  end)

  for seed = 1, GPU_PROGRAMS * ROUNDS do
    it(("agree with the interpreter for seed %d #gpu"):format(seed), function()
      local text, kernel, device = programs.text(seed), kernel_for(seed), cuda.Device()
      for launch = 1, LAUNCHES do
        local expected = programs.arguments(seed, launch)
        local found = on_device(seed, expected)
        local failure = oracle.interpret(text, expected)
        kernel(support.ONE, table.unpack(found))
        local ok, message = pcall(device.sync, device)
        assert_agrees(oracle.compare_failures(failure, not ok and message), seed, launch)
        if ok then -- a failed launch's arrays cannot be read
          assert_agrees(oracle.compare_arrays(expected, on_host(found), 1e-14), seed, launch)
        end
      end
    end)
  end
end)
