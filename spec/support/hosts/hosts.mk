# C programs that embed Lua, for the specs in spec/interop and spec/release.
HOSTS := spec/support/hosts
HOST_MODULE := $(addprefix $(HOSTS)/,module.c descriptors.c mappings.c operations.c states.c tensors.c work.c) $(DRIVER_SOURCES)
HOST_HEADERS := $(HOSTS)/host.h $(HEADERS)
LUA_LIBS = $(shell pkg-config --libs $(notdir $(LUA))) \
	-Wl,-rpath,'$(shell pkg-config --variable=libdir $(notdir $(LUA)))'

TEST_HOSTS := $(BUILD)/host.so $(BUILD)/host $(BUILD)/python_bridge.so $(BUILD)/released_host.so

$(BUILD)/host.so: $(HOST_MODULE) $(HOST_HEADERS) | $(CORE)
	@$(COMPILE) -Isrc/include -fvisibility=hidden $(HOST_MODULE) -shared -Wl,-z,nodelete -ldl -o $@

$(BUILD)/host: $(HOSTS)/main.c $(HOST_MODULE) $(HOST_HEADERS) | $(CORE)
	@$(COMPILE) -Isrc/include -fvisibility=hidden $< $(HOST_MODULE) -Wl,-E $(LUA_LIBS) -ldl -lm -o $@

$(BUILD)/python_bridge.so: $(HOSTS)/python_bridge.c | $(CORE)
	@$(COMPILE) $< -shared $(LUA_LIBS) -o $@

RELEASED := spec/release/vendor

$(BUILD)/released_host.so: spec/release/host.c $(RELEASED)/lua_cuda.h | $(CORE)
	@$(COMPILE) $< -shared -Wl,-z,nodelete -o $@

# The manual's example needs the CUDA runtime library and its headers, which some toolkits lack.
TOOLKIT := $(shell $(FIND_TOOLKIT) 2>/dev/null)
in_toolkit = $(firstword $(wildcard $(foreach place,targets/*-linux . cu1*,$(TOOLKIT)/$(place)/$(1))))
CUDART := $(call in_toolkit,lib*/libcudart.so*)

ifneq ($(and $(CUDART),$(call in_toolkit,include/crt/host_defines.h)),)
TEST_HOSTS += $(BUILD)/frames $(BUILD)/released_frames

$(BUILD)/frames: $(HOSTS)/frames.c src/include/lua_cuda.h
$(BUILD)/released_frames: $(RELEASED)/frames.c $(RELEASED)/lua_cuda.h
$(BUILD)/frames $(BUILD)/released_frames: | $(CORE)
	@$(COMPILE) -I$(dir $(filter %.h,$^)) $(filter %.c,$^) $(CUDART) -Wl,-rpath,$(dir $(CUDART)) -Wl,-E $(LUA_LIBS) -ldl -lm -o $@
endif
