#!/bin/sh
# Keeps in vendor/ what programs of a release rely on, so that the specs need no git history.
# usage: sh spec/release/freeze.sh COMMIT
set -eu
here=$(realpath "$(dirname "$0")")
vendor=$here/vendor
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

git -C "$here/../.." archive "$1" | tar -xC "$work"
make -sC "$work" CFLAGS=-O0
rm -rf "$vendor"
mkdir "$vendor"
echo "Made by: sh spec/release/freeze.sh $(git -C "$here" rev-parse --short "$1")" >"$vendor/README"

cd "$work"
export LUA_PATH='lua/?.lua;lua/?/init.lua' LUA_CPATH='build/?.so'
cp src/include/lua_cuda.h spec/support/hosts/frames.c spec/support/hosts/frames.lua "$vendor"
awk '/^ *```/ { keep = /```lua$/; if (keep) print "-- from " FILENAME ":" FNR; next } keep' \
  README.md docs/*.md >"$vendor/examples.txt"
lua5.4 -e 'print(table.concat(dofile()(require "cuda.reference"), "\n"))' <"$here/names.lua" >"$vendor/names.txt"
lua5.4 lua/lua-cuda.lua sample | sed '/^$/,$d' >"$vendor/samples.txt"
(cd src/include && find lua_cuda std -type f | sed 's|^std/||' | LC_ALL=C sort) >"$vendor/headers.txt"
VENDOR=$vendor lua5.4 -l cuda -e '
  cuda.host_array("float32", { { 1, 2, 3 }, { 4, 5, 6.5 } }):save_npy(os.getenv "VENDOR" .. "/grid.npy")
  cuda.host_array("bool", { true, false }):save_npy(os.getenv "VENDOR" .. "/flags.npy")'
