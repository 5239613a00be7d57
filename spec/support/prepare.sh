#!/bin/sh
# Installs what `make demo`, `make test` or `make bench` lacks, and nothing else.
set -eu
goal=$1
lua=${LUA:-lua5.4}

missing=''
need() { missing="$missing $1"; }
has() { command -v "$1" >/dev/null 2>&1; }

has "${CC:-cc}" || need build-essential
has "$lua" || need lua5.4
# The specs' C hosts link against Lua, so its headers alone are not enough for them.
if [ -z "${LUA_INCDIR:-}" ] || [ "$goal" = test ]; then
  has pkg-config || need pkg-config
  pkg-config --exists "$(basename "$lua")" 2>/dev/null || need liblua5.4-dev
fi
if [ "$goal" = test ]; then
  has g++ || need g++ # for nvcc
  has luarocks || need luarocks
  "$lua" -e 'assert(package.loadlib("libpng16.so.16", "*"))' 2>/dev/null || need libpng16-16
  "$lua" -e 'require "busted.runner"' 2>/dev/null || need lua-busted
fi
if [ "$goal" != demo ]; then
  "$lua" -e 'require "cjson"' 2>/dev/null || need lua-cjson
  "$lua" -e 'require "luv"' 2>/dev/null || need lua-luv
  "$lua" -e 'require "cqueues"' 2>/dev/null || need lua-cqueues
fi

if [ -n "$missing" ]; then
  if ! has apt-get; then
    echo "Install these with your package manager, then try again (the names are Debian's):$missing" >&2
    exit 1
  fi
  echo "Installing with apt:$missing"
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  # shellcheck disable=SC2086 # the list is meant to split
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing
fi

# A CUDA_PATH that is wrong is the user's to mend, and make will say so.
[ -z "${CUDA_PATH:-}" ] || exit 0
for conda in micromamba mamba conda ''; do
  if has "$conda"; then break; fi
done
in_toolkit() { "$conda" "$@" -q -y -p "$PWD/.toolkit" --override-channels -c conda-forge; }

if ! sh rockspec/find-toolkit.sh >/dev/null 2>&1; then
  packages='cuda-nvrtc-dev cuda-cudart-dev cuda-cccl cuda-crt libnvjitlink'
  # A cubin needs a driver of its own major version or later.
  version=13.2
  if nvidia-smi 2>/dev/null | grep -q 'CUDA Version: 12'; then version=12.4; fi
  if [ -z "$conda" ]; then
    echo "No CUDA toolkit, and no micromamba or conda to fetch one." >&2
    echo "Install CUDA 12.4 or later (from conda-forge: $packages), or set CUDA_PATH." >&2
    exit 1
  fi
  echo "No CUDA toolkit found. Installing NVRTC $version and its headers into .toolkit/ with $conda"
  # shellcheck disable=SC2086
  in_toolkit create "cuda-version=$version" $packages
fi

# Any other toolkit is left as it is, and the specs that need what it lacks are skipped.
if [ "$goal" = test ] && [ -n "$conda" ] && [ "$(sh rockspec/find-toolkit.sh)" = "$PWD/.toolkit" ]; then
  missing=''
  [ -x .toolkit/bin/nvcc ] || need cuda-nvcc-impl
  [ -x .toolkit/bin/nvdisasm ] || need cuda-nvdisasm
  ls .toolkit/lib/libcupti.so.* >/dev/null 2>&1 || need cuda-cupti
  if [ -n "$missing" ]; then
    echo "Installing into .toolkit/ with $conda:$missing"
    # Unless told its version again, micromamba moves the whole toolkit to the newest.
    version=$(basename .toolkit/conda-meta/cuda-version-*.json | cut -d - -f 3)
    # shellcheck disable=SC2086
    in_toolkit install "cuda-version=$version" $missing
  fi
fi
