#include "binding/kernels/launch_config.h"

#include "binding/support/lists.h"

#include <inttypes.h>

struct threads {
  lua_Integer counts[3];
  uint32_t axes; /* that were given */
};

/* A configuration, and the numbers that its grid came from if it `covers_threads`. */
struct stated_config {
  struct launch_config config;
  struct threads threads;
};

enum key {
  GRID,
  CLUSTER,
  BLOCK,
  THREADS,
  SHMEM_SIZE,
  IS_COOPERATIVE,
  PROGRAMMATIC,
  POLICY,
  CARVEOUT,
  PRIORITY
};

static const char *const keys[MOST_KEYS_IN_SET + 1] = {
    [GRID] = "grid",
    [CLUSTER] = "cluster",
    [BLOCK] = "block",
    [THREADS] = "threads",
    [SHMEM_SIZE] = "shmem_size",
    [IS_COOPERATIVE] = "is_cooperative",
    [PROGRAMMATIC] = "programmatic_stream_serialization",
    [POLICY] = "cluster_scheduling_policy",
    [CARVEOUT] = "shmem_carveout",
    [PRIORITY] = "priority",
};

static const char *const policies[] = {
    [CU_CLUSTER_SCHEDULING_POLICY_DEFAULT] = "default",
    [CU_CLUSTER_SCHEDULING_POLICY_SPREAD] = "spread",
    [CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING] = "load_balancing",
    NULL,
};

/* By the number of axes that `threads` has. */
static const uint32_t default_blocks[3][3] = {{256, 1, 1}, {32, 8, 1}, {32, 4, 2}};

static uint32_t count_entries(lua_State *L, int table) {
  uint32_t count = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
    count++;
  return count;
}

/* Reads the value on top of the stack, and returns how many axes it has. */
static inline uint32_t parse_extents(lua_State *L, const char *name, lua_Integer least,
                                     lua_Integer most, lua_Integer size[3]) {
  size[0] = size[1] = size[2] = 1;
  if (lua_type(L, -1) == LUA_TNUMBER) {
    lua_Integer extent = lua_tointeger(L, -1); /* 0 for a fraction */
    size[0] = extent >= 1 && extent <= most ? extent : check_integer(L, -1, name, least, most);
    return 1;
  }
  int index = lua_gettop(L);
  if (!lua_istable(L, index))
    raise_expected(L, index, name,
                   least ? "a positive integer or a list of one to three"
                         : "an integer or a list of one to three");
  uint32_t count = count_entries(L, index);
  if (count < 1 || count > 3)
    raise_error(L, "%s: expected one to three dimensions, got %u", name, count);
  for (uint32_t axis = 0; axis < count; axis++) {
    if (lua_rawgeti(L, index, axis + 1) == LUA_TNIL)
      raise_error(L, "%s: expected a list such as { 4, 2 }, got a table with other keys", name);
    size[axis] = check_integer(L, -1, name, least, most);
    lua_pop(L, 1);
  }
  return count;
}

static void parse_size(lua_State *L, const char *name, uint32_t size[3]) {
  lua_Integer extents[3];
  parse_extents(L, name, 1, INT32_MAX, extents);
  for (int axis = 0; axis < 3; axis++)
    size[axis] = (uint32_t)extents[axis];
}

static enum key check_key(lua_State *L, int index) {
  int key = find_key(L, index, KEYS_LAUNCH);
  if (key >= 0)
    return key;
  if (lua_type(L, index) != LUA_TSTRING)
    raise_error(L,
                "launch configuration: expected named keys, as in { grid = 4, block = 32 }, "
                "got the key %s",
                describe(L, index));
  return check_name(L, index, "launch configuration key", keys);
}

static void parse_entry(lua_State *L, enum key key, struct launch_config *config,
                        struct threads *threads) {
  switch (key) {
  case GRID:
    parse_size(L, keys[key], config->grid);
    break;
  case CLUSTER:
    parse_size(L, keys[key], config->cluster);
    config->has_cluster = true;
    break;
  case BLOCK:
    parse_size(L, keys[key], config->block);
    break;
  case THREADS:
    threads->axes = parse_extents(L, keys[key], 0, LUA_MAXINTEGER, threads->counts);
    break;
  case SHMEM_SIZE:
    config->shmem_size = (uint32_t)check_integer(L, -1, keys[key], 0, INT32_MAX);
    break;
  case IS_COOPERATIVE:
    config->is_cooperative = check_boolean(L, -1, keys[key]);
    break;
  case PROGRAMMATIC:
    config->programmatic_stream_serialization = check_boolean(L, -1, keys[key]);
    break;
  case POLICY:
    config->cluster_scheduling_policy = check_name(L, -1, keys[key], policies);
    break;
  case CARVEOUT:
    config->carveout = (uint8_t)(check_integer(L, -1, keys[key], 0, 100) + 1);
    break;
  case PRIORITY:
    config->priority = (int16_t)check_integer(L, -1, keys[key], INT16_MIN, INT16_MAX);
    config->has_priority = true;
    break;
  }
}

static void check_grid_range(lua_State *L, const struct launch_config *config) {
  for (int axis = 0; axis < 3; axis++) {
    uint64_t blocks = (uint64_t)config->grid[axis] * config->cluster[axis];
    if (blocks <= grid_limits[axis])
      continue;
    if (config->has_cluster)
      raise_as(L, ERROR_LAUNCH,
               "grid: %u clusters of %u make %" PRIu64 " blocks in %c, and the limit is %u",
               config->grid[axis], config->cluster[axis], blocks, "xyz"[axis], grid_limits[axis]);
    raise_as(L, ERROR_LAUNCH, "grid: %" PRIu64 " blocks in %c, and the limit is %u", blocks,
             "xyz"[axis], grid_limits[axis]);
  }
}

static void cover_threads(lua_State *L, struct launch_config *config,
                          const struct threads *threads) {
  if (config->grid[0])
    raise_error(L, "launch configuration: give grid or threads, not both (the threads in one "
                   "block are 'block')");
  config->covers_threads = true;
  if (!config->block[0])
    memcpy(config->block, default_blocks[threads->axes - 1], sizeof config->block);
  for (int axis = 0; axis < 3; axis++) {
    uint64_t in_cluster = (uint64_t)config->block[axis] * config->cluster[axis];
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): every extent is at least 1 by now */
    uint64_t clusters = ((uint64_t)threads->counts[axis] + in_cluster - 1) / in_cluster;
    uint64_t blocks = clusters * config->cluster[axis];
    if (blocks > grid_limits[axis])
      raise_as(L, ERROR_LAUNCH,
               "threads: %lld in blocks of %u make %" PRIu64 " blocks in %c, and the limit is %u",
               threads->counts[axis], config->block[axis], blocks, "xyz"[axis], grid_limits[axis]);
    config->grid[axis] = (uint32_t)clusters;
  }
}

static void parse_launch_config(lua_State *L, int index, struct launch_config *config,
                                struct threads *threads, bool needs_grid) {
  if (!lua_istable(L, index))
    raise_expected(L, index, "launch configuration",
                   "a cuda.LaunchConfig or a table such as { grid = 4, block = 32 }");
  /* Keys are read raw, so an inherited `cluster` would silently go missing. */
  if (luaL_getmetafield(L, index, "__index") != LUA_TNIL)
    raise_error(L, "launch configuration: expected a plain table, got one with __index");
  *config = (struct launch_config){.cluster = {1, 1, 1}};
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
    parse_entry(L, check_key(L, -2), config, threads);
  if (threads->axes) {
    cover_threads(L, config, threads);
    return;
  }
  if (needs_grid && !config->grid[0])
    raise_error(L, "launch configuration: grid is required, or threads in its place");
  if (!config->block[0])
    raise_error(L, "launch configuration: block is required");
  check_grid_range(L, config);
}

const struct launch_config *check_launch_config(lua_State *L, int index,
                                                struct launch_config *storage, bool needs_grid) {
  const struct launch_config *config = test_object(L, index, TYPE_LAUNCH_CONFIG);
  if (config)
    return config;
  struct threads threads = {0};
  parse_launch_config(L, index, storage, &threads, needs_grid);
  return storage;
}

static int core_launch_config(lua_State *L) {
  check_no_more(L, 1, "LaunchConfig");
  struct stated_config stated = {0};
  const struct stated_config *given = test_object(L, 1, TYPE_LAUNCH_CONFIG);
  if (given)
    stated = *given;
  else
    parse_launch_config(L, 1, &stated.config, &stated.threads, true);
  *(struct stated_config *)push_object(L, TYPE_LAUNCH_CONFIG, sizeof stated, 0) = stated;
  return 1;
}

static const struct launch_config *own_config(lua_State *L) {
  return check_object(L, 1, TYPE_LAUNCH_CONFIG, NULL);
}

static int push_extents(lua_State *L, const lua_Integer size[3]) {
  push_integers(L, 3, size, VALUE_SIZE_METATABLE);
  return 1;
}

int push_size(lua_State *L, const uint32_t size[3]) {
  return push_extents(L, (lua_Integer[]){size[0], size[1], size[2]});
}

static int get_threads(lua_State *L) {
  const struct stated_config *stated = check_object(L, 1, TYPE_LAUNCH_CONFIG, NULL);
  return stated->config.covers_threads ? push_extents(L, stated->threads.counts) : 0;
}

static int get_grid(lua_State *L) { return push_size(L, own_config(L)->grid); }

static int get_block(lua_State *L) { return push_size(L, own_config(L)->block); }

static int get_cluster(lua_State *L) {
  const struct launch_config *config = own_config(L);
  return config->has_cluster ? push_size(L, config->cluster) : 0;
}

static int get_grid_blocks(lua_State *L) {
  const struct launch_config *config = own_config(L);
  uint32_t blocks[3];
  for (int axis = 0; axis < 3; axis++)
    blocks[axis] = config->grid[axis] * config->cluster[axis];
  return push_size(L, blocks);
}

static int get_shmem_size(lua_State *L) {
  lua_pushinteger(L, own_config(L)->shmem_size);
  return 1;
}

static int get_is_cooperative(lua_State *L) {
  lua_pushboolean(L, own_config(L)->is_cooperative);
  return 1;
}

static int get_programmatic(lua_State *L) {
  lua_pushboolean(L, own_config(L)->programmatic_stream_serialization);
  return 1;
}

static int get_policy(lua_State *L) {
  lua_pushstring(L, policies[own_config(L)->cluster_scheduling_policy]);
  return 1;
}

static int get_carveout(lua_State *L) {
  const struct launch_config *config = own_config(L);
  lua_pushinteger(L, config->carveout - 1);
  return config->carveout != 0;
}

static int get_priority(lua_State *L) {
  const struct launch_config *config = own_config(L);
  lua_pushinteger(L, config->priority);
  return config->has_priority;
}

void launch_config_open(lua_State *L) {
  const luaL_Reg fields[] = {{keys[GRID], get_grid},
                             {keys[CLUSTER], get_cluster},
                             {keys[BLOCK], get_block},
                             {keys[THREADS], get_threads},
                             {"grid_blocks", get_grid_blocks},
                             {keys[SHMEM_SIZE], get_shmem_size},
                             {keys[IS_COOPERATIVE], get_is_cooperative},
                             {keys[PROGRAMMATIC], get_programmatic},
                             {keys[POLICY], get_policy},
                             {keys[CARVEOUT], get_carveout},
                             {keys[PRIORITY], get_priority},
                             {NULL, NULL}};
  set_functions(L, (luaL_Reg[]){{"LaunchConfig", core_launch_config}, {NULL, NULL}});
  define_class(L, &(struct class){TYPE_LAUNCH_CONFIG, .fields = fields});

  intern_keys(L, KEYS_LAUNCH, keys);
  luaL_getsubtable(L, -1, "size_metatable");
  lua_setiuservalue(L, STATE_INDEX, VALUE_SIZE_METATABLE);
}
