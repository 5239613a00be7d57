/* Virtually mapped memory on device 0. A layout such as "xx.x" has a character for each granule of
   the reserved range: an x is a mapping of its own, and a dot is a hole. */
#include "host.h"

static const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                               .location.type = CU_MEM_LOCATION_TYPE_DEVICE};

static size_t granule_size(lua_State *L) {
  size_t size = 0;
  require_success(L, LOOK_UP(MemGetAllocationGranularity, 10020)(&size, &properties,
                                                                 CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  return size;
}

static void map_granule(lua_State *L, CUdeviceptr address, size_t size) {
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle memory = 0;
  require_success(L, LOOK_UP(MemCreate, 10020)(&memory, size, &properties, 0));
  require_success(L, LOOK_UP(MemMap, 10020)(address, size, 0, memory, 0));
  require_success(L, LOOK_UP(MemSetAccess, 10020)(address, size, &access, 1));
  require_success(L, LOOK_UP(MemRelease, 10020)(memory)); /* the mapping keeps it */
}

/* map(layout): gives the start of the range, and the size of a granule. */
static int map(lua_State *L) {
  size_t count = 0, size = granule_size(L);
  const char *layout = luaL_checklstring(L, 1, &count);
  CUdeviceptr start = 0;
  require_success(L, LOOK_UP(MemAddressReserve, 10020)(&start, count * size, 0, 0, 0));
  for (size_t i = 0; i < count; i++)
    if (layout[i] == 'x')
      map_granule(L, start + i * size, size);
  lua_pushlightuserdata(L, (void *)start);
  lua_pushinteger(L, (lua_Integer)size);
  return 2;
}

/* unmap(start, layout) */
static int unmap(lua_State *L) {
  size_t count = 0, size = granule_size(L);
  const char *layout = luaL_checklstring(L, 2, &count);
  CUdeviceptr start = (CUdeviceptr)lua_touserdata(L, 1);
  for (size_t i = 0; i < count; i++)
    if (layout[i] == 'x')
      require_success(L, LOOK_UP(MemUnmap, 10020)(start + i * size, size));
  require_success(L, LOOK_UP(MemAddressFree, 10020)(start, count * size));
  return 0;
}

/* offset(pointer, bytes) */
static int offset(lua_State *L) {
  lua_pushlightuserdata(L, (void *)((uintptr_t)lua_touserdata(L, 1) + luaL_checkinteger(L, 2)));
  return 1;
}

const luaL_Reg mapping_functions[] = {
    {"map", map}, {"unmap", unmap}, {"offset", offset}, {NULL, NULL}};
