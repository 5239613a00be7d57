--- The sample semantic_search against sentence-transformers. MINILM_FOLDER names the whole model.
local Encoder = require "cuda.samples.semantic_search.encoder"
local Index = require "cuda.samples.semantic_search.index"
local cuda = require "cuda"
local measure = require "bench.measure"
local peers = require "bench.peers"
local report = require "bench.report"
local support = require "spec.support"
local text_file = require "cuda.samples.semantic_search.text_file"

local SENTENCES, COPIES, INDEXED_LINES = "bench/search/sentences.txt", 200, 1000000

local model = os.getenv "MINILM_FOLDER"
if not model then
  report.text "Not measured: set `MINILM_FOLDER`."
  return
end

local folder <close> = support.folder()
local encoder, text = Encoder.load(model, "device", "float16"), text_file.read(SENTENCES)
local sentences = {}
for line in text_file.lines(text) do
  sentences[#sentences + 1] = line
end

local function compare_vectors()
  local path = folder.path .. "/theirs.npy"
  if not peers.ask("prepare", "sentence_vectors", SENTENCES, path) then
    return
  end
  local theirs, index, cosines = cuda.load_npy(path), Index.new(encoder, text), {}
  for row = 1, index.count do
    local number = index.places:get(row, 1)
    local alone = encoder:embed { encoder.tokenizer:encode(sentences[number]) }
    for _, vector in ipairs { index.vectors[{ row }], alone[{ 1 }] } do
      local ours = cuda.host_array("float64", vector)
      cosines[#cosines + 1] = (ours * theirs[{ number }]):sum() / (ours * ours):sum() ^ 0.5
    end
  end
  local title = ("the least cosine with the peer's float32, of %d sentences"):format(#sentences)
  report.figure(title, "%.6f", math.min(table.unpack(cosines)))
end

local function compare_batches()
  local many = text:rep(COPIES)
  local path = folder:write("many.txt", many)
  local row = {
    title = ("embedding %d sentences, each"):format(#sentences * COPIES),
    unit = "µs",
    per = #sentences * COPIES,
    rounds = 3,
    against = "lua-cuda",
    { "lua-cuda", measure.scoped(1, Index.new, encoder, many) },
  }
  for _, size in ipairs { 32, 256, 1024 } do
    local name = ("sentence-transformers, float16, batches of %d"):format(size)
    row[#row + 1] = peers.rival(name, "sentence_batches:" .. size, "float16", size, path)
  end
  measure.row(row)
end

--- Lines of the sentences' words, drawn at random.
---@return semantic_search.Index
local function large_index()
  local words = {}
  for word in text:gmatch "%S+" do
    words[#words + 1] = word
  end
  math.randomseed(1)
  local path = folder.path .. "/million.txt"
  local file = assert(io.open(path, "w"))
  for _ = 1, INDEXED_LINES do
    for _ = 1, math.random(4, 10) do
      file:write(words[math.random(#words)], " ")
    end
    file:write "\n"
  end
  assert(file:close())
  return Index.new(encoder, text_file.read(path))
end

---@param index semantic_search.Index
local function compare_queries(index)
  local path = folder.path .. "/vectors.npy"
  index.vectors:save_npy(path)
  local row = {
    title = "one query, from text to the top 10 of a million vectors",
    unit = "ms",
    per = #sentences,
    rounds = 7,
    against = "lua-cuda",
    {
      "lua-cuda",
      measure.timed(function()
        for _, query in ipairs(sentences) do
          index:answer(query, 10)
        end
      end),
    },
  }
  for _, dtype in ipairs { "float16", "float32" } do
    local name = ("sentence-transformers, %s"):format(dtype)
    row[#row + 1] = peers.rival(name, "sentence_queries:" .. dtype, dtype, SENTENCES, path)
  end
  measure.row(row)
end

compare_vectors()
compare_batches()
local index = large_index()
compare_queries(index)
require "bench.search.lateness"(index, SENTENCES)
