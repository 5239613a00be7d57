---@meta

---@class (partial) cuda
local cuda = {}

---@class (partial) cuda.Array
local Array = {}

--# Ranges and random numbers
