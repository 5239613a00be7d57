#!/usr/bin/env bash
# Installs the rock in each way that a user might, away from the checkout, and uses it there.
# usage: .ci/packaging.sh TOOLKIT [LUAROCKS_COMMAND...]
set -euo pipefail
toolkit=$1
shift
luarocks=("$@")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset LUA_PATH LUA_CPATH CUDA_PATH
export LUA_CUDA_CACHE_DIR=off

# A repository of the files as they are now, committed or not.
mkdir "$work/lua-cuda"
git ls-files -z --cached --others --exclude-standard |
  tar --null --ignore-failed-read -T - -cf - | tar -xf - -C "$work/lua-cuda"
cd "$work/lua-cuda"
git init -q
git add -A
git -c user.name=ci -c user.email=ci@localhost commit -qm snapshot
rock=$(basename rockspec/*.rockspec .rockspec)
sed "s|git+file://\.|git+file://$work/lua-cuda|" "rockspec/$rock.rockspec" >"$work/$rock.rockspec"

rocks() {
  "${luarocks[@]}" "$@" >"$work/log" 2>&1 || { cat "$work/log" && return 1; }
}

# Optimizing is most of a build's time, and the other steps cover it.
install_into() {
  local tree=$work/$1
  shift
  rocks --tree "$tree" "$@" CFLAGS=-O0
}

use_and_remove() (
  local tree=$work/$1 status=0
  cd "$work"
  "$tree/bin/lua-cuda" sample thread_block_cluster >log 2>&1 || status=$?
  [ $status = 0 ] || [ $status = 2 ] || { cat log && exit 1; }
  printf '#include <stdint.h>\n__global__ void f(uint8_t *x) { *x = 1; }\n' >f.cu
  "$tree/bin/lua-cuda" compile f.cu --arch sm_90 -o "$1.cubin" >log
  test -s "$1.cubin"
  ls "$tree"/share/lua/*/cuda/{include/lua_cuda.h,meta/*.lua} >log
  rocks --tree "$tree" remove lua-cuda
  find "$tree" -type f -path '*/*cuda*' -printf 'left behind: %P\n' | diff /dev/null -
  echo "$1: installed, used and removed (the sample exited with $status)"
)

rocks lint "rockspec/$rock.rockspec"
LDFLAGS=-Wl,-rpath,/from-environment install_into checkout make LDFLAGS=-Wl,-rpath,/from-argument
grep -qa /from-environment:/from-argument "$work"/checkout/lib/lua/*/cuda/core.so
ROCK_TREE=$work/checkout .ci/readme.sh "${luarocks[@]}" || [ $? = 2 ]
use_and_remove checkout
CFLAGS=-O0 SPECS=spec/kernels/launch_config_spec.lua SPEC_PASSES=host rocks test
git status --porcelain | diff /dev/null -

cd "$work"
LDFLAGS=-Wl,-rpath,/from-environment install_into git-url install "$rock.rockspec"
grep -qa /from-environment git-url/lib/lua/*/cuda/core.so
use_and_remove git-url

rocks pack "$rock.rockspec"
mv lua-cuda gone
ln -s "$toolkit" "an odd place"
CUDA_PATH="$work/an odd place" install_into source-rock install "$rock.src.rock"
grep -qa "$work/an odd place" source-rock/lib/lua/*/cuda/core.so
use_and_remove source-rock
