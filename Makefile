# make            builds build/cuda/core.so; installs nothing
# make demo       runs the cluster sample   \  each first installs
# make test       runs the specs             > what it lacks, and
# make bench      measures                  /  says so
# make lint       formatters, linters and the type checker

BUILD ?= build
LUA ?= lua5.4
CFLAGS ?= -O2 -g
LIBFLAG ?= -shared

ifeq ($(LUA_INCDIR),)
LUA_CFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(notdir $(LUA)) 2>/dev/null))
else
LUA_CFLAGS := -isystem '$(LUA_INCDIR)'
endif

FIND_TOOLKIT := CUDA_PATH='$(CUDA_PATH)' sh rockspec/find-toolkit.sh
CUDA_CFLAGS = $(shell $(FIND_TOOLKIT) --cflags)

COMPILE = $(CC) -std=gnu11 -D_GNU_SOURCE -Wall -Wextra $(CFLAGS) -fPIC -pthread -Isrc $(LUA_CFLAGS) $(CUDA_CFLAGS)
SOURCES := $(wildcard src/*/*.c src/*/*/*.c)
HEADERS := $(wildcard src/*/*.h src/*/*/*.h src/*/*/*/*.h)
DRIVER_SOURCES := $(addprefix src/cuda/,driver.c library.c result.c)
CORE := $(BUILD)/cuda/core.so

# Puts the checkout before any installed copy.
IN_CHECKOUT = LUA_PATH='$(CURDIR)/lua/?.lua;$(CURDIR)/lua/?/init.lua;$(CURDIR)/?.lua;$(CURDIR)/?/init.lua;'"$${LUA_PATH:-;}" \
	LUA_CPATH='$(abspath $(BUILD))/?.so;'"$${LUA_CPATH:-;}"

# Keeps NCCL off the network.
ON_LOOPBACK := NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1

.PHONY: all rebuild install demo test bench lint format clean toolkit run-demo run-test run-bench

all: $(CORE)

toolkit:
	@$(FIND_TOOLKIT) >/dev/null

# One command lets the compiler inline across files. Without nodelete, lua_close would unload
# code that other threads, and deleters of exported arrays, still call.
$(CORE): $(SOURCES) $(HEADERS) | toolkit
	@mkdir -p $(@D)
	@echo "building $@"
	@$(COMPILE) -flto=auto -fno-plt -fvisibility=hidden $(SOURCES) $(LIBFLAG) -Wl,-z,nodelete $(LDFLAGS) $(ROCK_LDFLAGS) -ldl -lm -o $@

# For LuaRocks, which passes LUADIR and LIBDIR.
rebuild:
	@$(MAKE) --no-print-directory --always-make all

install: $(CORE)
	mkdir -p '$(LUADIR)/cuda' '$(LIBDIR)/cuda'
	cp -R lua/cuda/. src/include '$(LUADIR)/cuda/'
	cp $(CORE) '$(LIBDIR)/cuda/'

# A second make, because the first looked for Lua's headers before they were installed.
demo test bench:
	@LUA='$(LUA)' CUDA_PATH='$(CUDA_PATH)' sh spec/support/prepare.sh $@
	@$(MAKE) --no-print-directory run-$@

SAMPLE = $(IN_CHECKOUT) $(LUA) lua/lua-cuda.lua sample

run-demo: $(CORE)
	@$(SAMPLE) thread_block_cluster || { [ $$? = 2 ] && \
	  echo "The sample was waived: nothing ran on a GPU." && echo && \
	  echo "Its twin, whose kernel is in Lua, now runs in the simulator:" && \
	  $(SAMPLE) lua_thread_block_cluster --simulate; }

FAKE_DRIVER := $(BUILD)/fake_driver.so

$(FAKE_DRIVER): $(wildcard spec/support/fake_driver/*) $(wildcard src/cuda/*.h) | toolkit
	@mkdir -p $(@D)
	@echo "building $@"
	@$(COMPILE) -fvisibility=hidden $(filter %.c,$^) -shared -Wl,-z,nodelete -o $@

-include spec/support/hosts/hosts.mk

run-test: $(CORE) $(FAKE_DRIVER) $(TEST_HOSTS)
	@$(IN_CHECKOUT) $(ON_LOOPBACK) SPEC_BUILD='$(abspath $(BUILD))' $(LUA) spec/support/run.lua $(SPECS)

BASELINE := $(BUILD)/baseline.so

$(BASELINE): bench/baseline.c $(wildcard src/cuda/*) | toolkit
	@mkdir -p $(@D)
	@$(COMPILE) -fvisibility=hidden $< $(DRIVER_SOURCES) -shared -ldl -o $@

$(BUILD)/nccl_baseline.so: bench/nccl_baseline.c $(wildcard src/cuda/*) | toolkit
	@$(COMPILE) -fvisibility=hidden $< src/cuda/nccl.c src/cuda/library.c -shared -ldl -o $@

$(BUILD)/context: bench/context.c $(wildcard src/cuda/*) | toolkit
	@$(COMPILE) $< $(DRIVER_SOURCES) -ldl -o $@

run-bench: $(CORE) $(FAKE_DRIVER) $(BASELINE) $(BUILD)/nccl_baseline.so $(BUILD)/context
	@rm -rf $(BUILD)/bench-cache
	@$(IN_CHECKOUT) $(ON_LOOPBACK) LUA_CUDA_CACHE_DIR='$(abspath $(BUILD))/bench-cache' SPEC_BUILD='$(abspath $(BUILD))' $(LUA) bench/run.lua $(ONLY)

# The last release's files stay as they were.
own = $(filter-out spec/release/vendor/%,$(1))
C_FILES = $(call own,$(shell find src spec bench -name '*.[ch]' -o -name '*.cuh') $(shell find lua -name '*.cu*'))
LUA_FILES = $(call own,$(shell find lua spec bench .ci -name '*.lua'))

lint: | toolkit
	@clang-format --dry-run --Werror $(C_FILES)
	@printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P "$$(nproc)" -I{} \
	  clang-tidy --quiet {} -- -std=gnu11 -D_GNU_SOURCE -Isrc -Isrc/include $(LUA_CFLAGS) $(CUDA_CFLAGS)
	@$(LUA) .ci/stylua.lua --check $(LUA_FILES)
	@luacheck --quiet $(LUA_FILES) rockspec/*.rockspec .busted .luacheckrc
	@lua-language-server --check=lua --checklevel=Warning --configpath='$(CURDIR)/.luarc.json' \
	  --logpath='$(abspath $(BUILD))/luals' --metapath='$(abspath $(BUILD))/luals/meta'

format:
	@clang-format -i $(C_FILES)
	@$(LUA) .ci/stylua.lua $(LUA_FILES)

clean:
	rm -rf $(BUILD)
