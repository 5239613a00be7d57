local cuda = require "cuda"
local files = require "cuda.support.files"
local ranks = require "spec.support.ranks"
local support = require "spec.support"
local system = require("cuda.core").system
local tables = require "cuda.support.tables"
local contains, refuses = support.contains, support.refuses

local function joining(options)
  return ([[
    local world = cuda.Communicator { %s }
    local id = require("cuda.core").system.digest(stand_in.last_id())
    print(("%%d of %%d on %%d: %%s"):format(world.rank, world.size, cuda.Device().ordinal, id))]]):format(
    options or "timeout_seconds = 60"
  )
end

local function alone_with(environment, options)
  return ranks.together(joining(options), { environment })[1]
end

local function assert_met(outputs, devices)
  local id = outputs[1]:match ": (%x+)\n$"
  for i, output in ipairs(outputs) do
    assert.equal(("%d of %d on %d: %s\n"):format(i - 1, #outputs, devices[i], id), output)
  end
  return id
end

local function two_ranks(make, shared)
  return { tables.merge(make "0", shared), tables.merge(make "1", shared) }
end

local function bare(rank)
  return { RANK = rank, WORLD_SIZE = "2" }
end

describe("the options of a communicator", function()
  it("are checked before anything is opened", function()
    for cause, options in pairs {
      ["did you mean 'rank'"] = { rnak = 0 },
      ["both rank and size"] = { rank = 0 },
      ["a size of 2 has no rank 2"] = { rank = 2, size = 2 },
      ["256 hexadecimal digits"] = { rank = 0, size = 2, id = "abc" },
      ["either id or file"] = { id = ("0"):rep(256), file = "x" },
      ["so give rank and size too"] = { file = "x" },
      ["seconds above 0"] = { timeout_seconds = 0 },
      ["a cuda.Device or its ordinal"] = { device = "0" },
      ["expected a path"] = { file = "" },
    } do
      refuses(cause, cuda.Communicator, options)
    end
    refuses("a table of options", cuda.Communicator, 2)
  end)
end)

describe("#fake a communicator", function()
  after_each(ranks.reset)

  it("is a world of one when no launcher started the process", function()
    contains(alone_with {}, "0 of 1 on 0")
    contains(
      alone_with { SLURM_PROCID = "0", SLURM_NTASKS = "4", SLURM_JOB_ID = "7" },
      "0 of 1 on 0"
    )
  end)

  for name, make in pairs {
    torchrun = function(rank)
      return {
        RANK = rank,
        WORLD_SIZE = "2",
        LOCAL_RANK = rank,
        LOCAL_WORLD_SIZE = "2",
        MASTER_PORT = "1",
        SLURM_PROCID = "0",
        SLURM_STEP_NUM_TASKS = "1",
      }
    end,
    ["Open MPI"] = function(rank)
      return {
        OMPI_COMM_WORLD_RANK = rank,
        OMPI_COMM_WORLD_SIZE = "2",
        OMPI_COMM_WORLD_LOCAL_RANK = rank,
        OMPI_COMM_WORLD_LOCAL_SIZE = "2",
        PMIX_NAMESPACE = "../a b",
      }
    end,
    srun = function(rank)
      return {
        SLURM_PROCID = rank,
        SLURM_STEP_NUM_TASKS = "2",
        SLURM_LOCALID = rank,
        SLURM_STEP_NUM_NODES = "1",
        SLURM_JOB_ID = "7",
        PMI_RANK = rank,
        PMI_SIZE = "2",
      }
    end,
  } do
    it(("meets unaided on one host under %s, and leaves nothing"):format(name), function()
      local folder <close> = support.folder()
      assert_met(ranks.together(joining(), two_ranks(make, { TMPDIR = folder.path })), { 0, 1 })
      assert.same({}, system.list(folder.path))
    end)
  end

  it("meets unaided under MPICH's launcher, with a script in between", function()
    local start = [[for r in 0 1; do
      PMI_RANK=$r MPI_LOCALRANKID=$r sh -c '"$0" -l cuda -e "$1"; exit' "$0" "$1" &
    done; wait]]
    local source = 'local stand_in = require "spec.support.fake_nccl"' .. joining()
    local variables = { PMI_SIZE = "2", MPI_LOCALNRANKS = "2", SPEC_BUILD = support.build }
    local output =
      support.succeeds({ "sh", "-c", start, support.lua, source }, support.environment(variables))
    contains(output, "1 of 2 on 1: " .. tostring(output:match "0 of 2 on 0: (%x+)"))
  end)

  it("says what to set when the ranks are on several hosts", function()
    local output = alone_with {
      SLURM_PROCID = "1",
      SLURM_STEP_NUM_TASKS = "2",
      SLURM_STEP_NUM_NODES = "2",
      SLURM_JOB_ID = "7",
    }
    contains(
      output,
      "rank 1 of 2 has no way to find the others",
      "NCCL_COMM_ID",
      "LUA_CUDA_MEETING_FILE"
    )
  end)

  it("refuses a launcher's nonsense, and more ranks than devices", function()
    contains(alone_with(bare "2"), "RANK is '2', and must be from 0 to 1")
    local third = { RANK = "2", WORLD_SIZE = "3", LOCAL_RANK = "2", NCCL_COMM_ID = "localhost:1" }
    contains(alone_with(third), "at least 3 ranks on this host, which has 2 devices")
    contains(alone_with(third, "device = 1"), "2 of 3 on 1")
    contains(alone_with(tables.merge({ FAKE_DRIVER_DEVICES = "90" }, third)), "2 of 3 on 0")
  end)

  it("meets through NCCL_COMM_ID, or an id as text", function()
    assert_met(
      ranks.together(joining(), two_ranks(bare, { NCCL_COMM_ID = "localhost:1" })),
      { 0, 0 }
    )
    local id = cuda.Communicator.unique_id()
    cuda.Communicator({ rank = 1, size = 2, id = id .. "\n" }):close()
    assert.equal(id, support.hex(ranks.stand_in.last_id()))
  end)

  for name, stale in pairs {
    request = "lua-cuda meeting\nrequest\n",
    answer = "lua-cuda meeting\nsize 2 id " .. ("0"):rep(256) .. "\n",
  } do
    it(("is not misled by an earlier run's %s, whoever comes first"):format(name), function()
      for late = 0, 1 do
        local folder <close> = support.folder()
        folder:write("job.rank1", stale)
        local delay = ('if os.getenv "RANK" == "%d" then require("cuda.core").sleep(0.3) end '):format(
          late
        )
        local environments = two_ranks(bare, { LUA_CUDA_MEETING_FILE = folder.path .. "/job" })
        local id = assert_met(ranks.together(delay .. joining(), environments), { 0, 0 })
        assert.are_not.equal(system.digest(("\0"):rep(128)), id)
        assert.same({}, system.list(folder.path))
      end
    end)
  end

  for name, variables in pairs {
    srun = { "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID" },
    ["Open MPI"] = { "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE" },
  } do
    it(("does not join another job of %s at the same path"):format(name), function()
      local folder <close> = support.folder()
      local rank, size, job = table.unpack(variables)
      local function member(number, of_job)
        local path = folder.path .. "/job"
        return { [rank] = number, [size] = "2", [job] = of_job, LUA_CUDA_MEETING_FILE = path }
      end
      local strangers =
        ranks.together(joining "timeout_seconds = 1", { member("0", "7"), member("1", "8") })
      contains(strangers[1], "for rank 1 at")
      contains(strangers[2], "for rank 0 at")
      assert_met(ranks.together(joining(), { member("0", "7"), member("1", "7") }), { 0, 0 })
    end)
  end

  it("leaves alone a file that it may not read", function()
    local folder <close> = support.folder()
    local path = folder:write("job.rank1", "theirs")
    local denying = ([[
      local open = io.open -- as root may read anything
      io.open = function(path, ...)
        if path == %q then return nil, "Permission denied", 13 end
        return open(path, ...)
      end ]]):format(path)
    local environments = two_ranks(bare, { LUA_CUDA_MEETING_FILE = folder.path .. "/job" })
    for _, output in ipairs(ranks.together(denying .. joining "timeout_seconds = 5", environments)) do
      contains(output, path .. " is in the way, and is another user's")
    end
    assert.equal("theirs", files.read(path))
  end)

  it("meets unaided in another folder than another user's like job", function()
    local source = [[
      local files, launchers = require "cuda.support.files", require "cuda.collectives.launchers"
      local mine = launchers.place().job
      files.read = function() return "Name: lua\nUid:\t54321\n" end
      print(#mine > 0, mine ~= launchers.place().job)]]
    local torchrun = { LOCAL_RANK = "1", LOCAL_WORLD_SIZE = "2", MASTER_PORT = "29500" }
    assert.equal("true\ttrue\n", ranks.together(source, { tables.merge(bare "1", torchrun) })[1])
  end)

  it("names the ranks that never come to the file", function()
    local folder <close> = support.folder()
    local path = folder.path .. "/job"
    folder:write("job.rank2", "lua-cuda meeting\nrequest\n")
    refuses(
      "rank 0 of 3 waited 0.05 s for ranks 1, 2 at " .. path,
      cuda.Communicator,
      { rank = 0, size = 3, file = path, timeout_seconds = 0.05 }
    )
    refuses(
      "for rank 0 at",
      cuda.Communicator,
      { rank = 2, size = 3, file = path, timeout_seconds = 0.05 }
    )
    assert.same({}, system.list(folder.path))
  end)

  it("notices ranks that disagree on the size", function()
    local folder <close> = support.folder()
    local environments = two_ranks(bare, { LUA_CUDA_MEETING_FILE = folder.path .. "/job" })
    environments[2].WORLD_SIZE = "3"
    contains(
      ranks.together(joining(), environments)[2],
      "the size is 3 for rank 1, and 2 for rank 0"
    )
  end)

  it("leaves a user's file alone, and needs the folder", function()
    local folder <close> = support.folder()
    local path = folder:write("job.rank1", "mine")
    for rank = 0, 1 do
      refuses(
        "is in the way",
        cuda.Communicator,
        { rank = rank, size = 2, file = folder.path .. "/job" }
      )
    end
    assert.equal("mine", files.read(path))
    refuses("no such folder", cuda.Communicator, { rank = 0, size = 2, file = path .. "/job" })
  end)

  it("does not meet unaided in a folder that others can write to", function()
    local folder <close> = support.folder()
    local plant = [[
      local job = require("cuda.collectives.launchers").place().job
      os.execute(("mkdir -m 777 $TMPDIR/lua-cuda-job-%s"):format(job))]]
    local environment = tables.merge(
      bare "1",
      { LOCAL_RANK = "1", LOCAL_WORLD_SIZE = "2", MASTER_PORT = "1", TMPDIR = folder.path }
    )
    contains(ranks.together(plant .. joining(), { environment })[1], "a private folder")
  end)

  it("cannot be made during a capture", function()
    cuda.Stream():capture(function()
      refuses("during a graph capture", cuda.Communicator)
      refuses("during a graph capture", cuda.Communicator.for_devices)
    end)
  end)
end)
