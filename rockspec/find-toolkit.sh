#!/bin/sh
# Finds the headers that building needs: cuda.h and nvrtc.h, from CUDA 12.4 or later.
# Prints the toolkit's folder, or with --cflags the compiler's flags. The places mirror those in
# lua/cuda/compiler/toolkit.lua, which cannot run before the module is built.

quote() { printf "'%s' " "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }

try() {
  [ -n "$1" ] || return 0
  driver='' compiler=''
  for folder in "$1"/targets/*-linux/include "$1/include" "$1"/cu1*/include "$1"/cuda_*/include; do
    [ -z "$driver" ] && [ -f "$folder/cuda.h" ] && driver=$folder
    [ -z "$compiler" ] && [ -f "$folder/nvrtc.h" ] && compiler=$folder
  done
  [ -n "$driver" ] && [ -n "$compiler" ] || return 0
  [ "$(sed -n 's/^#define CUDA_VERSION //p' "$driver/cuda.h")" -ge 12040 ] 2>/dev/null || return 0
  root=$(cd "$1" && pwd)
  if [ "$mode" = --cflags ]; then
    for folder in "$driver" "$compiler"; do
      [ "$folder" = /usr/include ] || { printf -- '-isystem ' && quote "$folder"; }
    done
    quote "-DBUILD_TOOLKIT=\"$(printf %s "$root" | sed 's/[\\"]/\\&/g')\""
  else
    echo "$root"
  fi
  exit 0
}

try_wheels() {
  [ -n "$1" ] || return 0
  for wheels in "$1"/lib*/python3*/*-packages/nvidia; do try "$wheels"; done
}

mode=${1:-}
if [ -n "${CUDA_PATH:-}" ]; then
  try "$CUDA_PATH"
  where="in CUDA_PATH, $CUDA_PATH"
else
  try "${CUDA_HOME:-}"
  try "${CONDA_PREFIX:-}"
  try_wheels "${CONDA_PREFIX:-}"
  try_wheels "${VIRTUAL_ENV:-}"
  nvcc=$(command -v nvcc) && try "$(dirname "$(dirname "$(readlink -f "$nvcc")")")"
  for place in /usr/local/cuda /usr/local/cuda-* /opt/cuda /usr "$(dirname "$0")/../.toolkit" \
    "$HOME"/*conda* "$HOME"/mini* "$HOME"/*conda*/envs/* "$HOME"/mini*/envs/* \
    "$HOME"/*mamba*/envs/* "$HOME"/.conda/envs/* "$HOME"/.local/share/mamba/envs/* \
    /opt/conda /opt/conda/envs/*; do
    try "$place"
  done
  python=$(command -v python3) && try_wheels "$(dirname "$(dirname "$python")")"
  try_wheels "$HOME/.local"
  try_wheels /usr/local
  where="on this machine"
fi
echo "lua-cuda: no cuda.h and nvrtc.h of CUDA 12.4 or later $where." >&2
echo "Set CUDA_PATH to a toolkit, or run 'make demo' in a checkout, which fetches one." >&2
exit 1
