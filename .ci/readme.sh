#!/usr/bin/env bash
# Installs the rock into a temporary tree, and runs the README's examples on the GPU from another
# folder. With ROCK_TREE, it uses the rock that is already installed there.
# usage: .ci/readme.sh [LUAROCKS_COMMAND...]
# Like a sample, it exits with 2 if there is no GPU.
set -euo pipefail
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- luarocks --lua-version=5.4
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset LUA_PATH LUA_CPATH

tree=${ROCK_TREE:-$work/tree}
[ -n "${ROCK_TREE:-}" ] || "$@" --tree "$tree" make
awk -v work="$work" '
  /^```/ { script = $0 == "```lua" ? work "/example-" NR ".lua" : ""; next }
  script { print > script }' README.md

cd "$work"
eval "$("$@" --tree "$tree" path)"
lua=$("$@" config variables.LUA)
"$lua" - "$tree" <<'LUA'
local cuda, path = require "cuda"
assert(path:find(..., 1, true) == 1, "the module is not the rock's: " .. path)
print(("lua-cuda %s in %s"):format(cuda._VERSION, path))
local has_gpu, reason = cuda.has "gpu"
if not has_gpu then
  print("The examples did not run: " .. reason)
  os.exit(2)
end
LUA
for script in example-*.lua; do
  "$lua" "$script"
  echo "The example at README.md:${script//[^0-9]/} ran."
done
