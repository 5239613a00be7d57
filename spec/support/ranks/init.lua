-- What the specs of collectives share.
local core = require "cuda.core"
local cuda = require "cuda"
local stand_in = require "spec.support.fake_nccl"
local support = require "spec.support"
local tables = require "cuda.support.tables"

local ranks = { stand_in = stand_in }

local MOST_SECONDS = 90

ranks.ON_LOOPBACK = { NCCL_SOCKET_IFNAME = "lo", NCCL_IB_DISABLE = "1" }

-- A world of one, on the stand-in or on the real NCCL. A GPU without NCCL skips the test.
function ranks.alone()
  support.needs "nccl"
  return cuda.Communicator { rank = 0, size = 1 }
end

-- On the stand-in, one rank of a larger world.
function ranks.one_of(rank, size, timeout)
  local id = cuda.Communicator.unique_id()
  return cuda.Communicator { rank = rank, size = size, id = id, timeout_seconds = timeout }
end

-- Waits for what other threads do, and fails the test if it never comes true.
function ranks.eventually(is_true)
  local deadline = core.system.monotonic() + 20
  while not is_true() do
    assert(core.system.monotonic() < deadline, "it never came true")
    core.sleep(0.002)
  end
end

-- Puts the fake driver and the stand-in back as they were, with no communicator left.
function ranks.reset()
  if stand_in then
    support.fake.hold(false)
    stand_in.steer()
    cuda.Device(0):set_current()
    support.settle()
    ranks.eventually(function()
      return stand_in.counts() == 0
    end)
    stand_in.take_calls()
  end
end

-- Starts a process for each environment, all at once, and gives what each printed.
function ranks.together(source, environments)
  local prelude = 'local cuda, stand_in = require "cuda", require "spec.support.fake_nccl"; '
  local pipes, outputs = {}, {}
  for i, environment in ipairs(environments) do
    local variables = support.environment(tables.merge({ SPEC_BUILD = support.build }, environment))
    local words = { "timeout", "-k", 5, MOST_SECONDS, support.lua, "-e", prelude .. source }
    pipes[i] = assert(io.popen(support.command_line(words, variables) .. " 2>&1 </dev/null"))
  end
  for i, pipe in ipairs(pipes) do
    outputs[i] = pipe:read "a"
    pipe:close()
  end
  return outputs
end

-- Runs the interpreter with these arguments as `count` ranks, which share one card by posing as
-- hosts. Asserts that all end well, and gives their output.
function ranks.under_mpirun(count, arguments)
  if not support.has_program "mpirun" then
    support.skip "needs mpirun"
  end
  local as_host = 'NCCL_HOSTID=rank${OMPI_COMM_WORLD_RANK:-$PMI_RANK} exec "$0" "$@"'
  local words = { "timeout", "-k", 5, MOST_SECONDS + 5, "mpirun", "-n", count, "sh", "-c", as_host }
  -- Each rank has its own limit, so that none stays on the card if the launcher is killed.
  tables.extend(words, { "timeout", "--foreground", "-s", "KILL", MOST_SECONDS })
  tables.extend(words, { support.lua, "-l", "spec.support.fake_nccl", table.unpack(arguments) })
  local variables = tables.merge({
    SPEC_BUILD = support.build,
    NCCL_DEBUG = "WARN",
    OMPI_ALLOW_RUN_AS_ROOT = "1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = "1",
    OMPI_MCA_plm_rsh_agent = "false", -- Open MPI 4 otherwise insists on finding ssh
    OMPI_MCA_oob_tcp_if_include = "lo",
    OMPI_MCA_rmaps_base_oversubscribe = "1",
    OMPI_MCA_hwloc_base_binding_policy = "none",
    PRTE_MCA_rmaps_default_mapping_policy = ":oversubscribe", -- Open MPI 5
    PRTE_MCA_prte_if_include = "lo",
    HYDRA_IFACE = "lo", -- MPICH
  }, ranks.ON_LOOPBACK)
  return select(2, support.succeeds(words, support.environment(variables))).output
end

return ranks
