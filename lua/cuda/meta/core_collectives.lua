---@meta
-- The part of cuda.core that drives NCCL.

--- What is to be done with an array of a collective.
---@alias cuda.core.Treatment "unused"|"direct"|"copied"

---@class cuda.core
---@field open_nccl fun(path: string): integer # gives the version
---@field nccl_id fun(): string
---@field communicators fun(id: string, rank: integer, size: integer, timeout: number, ...: integer): ...
---@field ranks_in_process fun(world: cuda.Communicator): integer
---@field sleep fun(seconds: number) # for a second at most
---@field try_collective fun(...: any): boolean # takes the first six parts of a cuda.collectives.Call
---@field check_collective fun(...: any): cuda.core.Treatment, cuda.core.Treatment
---@field run_collectives fun(name: string, calls: cuda.collectives.Call[])
