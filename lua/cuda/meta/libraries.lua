---@meta

---@class (partial) cuda
local cuda = {}

---@class (partial) cuda.Array
local Array = {}

--# Matrix products and Fourier transforms
