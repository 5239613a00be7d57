/* Reads a call of a kernel in Lua, to learn which variant of the kernel it needs. */
#ifndef LUA_CUDA_BINDING_LUA_KERNELS_CALL_H
#define LUA_CUDA_BINDING_LUA_KERNELS_CALL_H

#include "binding/kernels/launch_config.h"

#define MOST_ITEMS 256

struct item_type {
  uint8_t kind;
  uint8_t dtype, rank; /* these three are an array's */
  bool is_contiguous;
  bool is_small; /* of an integer or an array */
};

/* An argument, or a field of one. A table's fields follow it, in the order of their keys. */
struct item {
  struct item_type type;
  int index;          /* of its value on the stack */
  int field_count;    /* of a table */
  int key_index;      /* on the stack; 0 for an argument */
  const char *name;   /* NULL for an integer key */
  lua_Integer number; /* that key, or the name's length */
};

struct call {
  const char *kernel_name;
  const struct launch_config *config;
  struct launch_config config_storage;
  bool has_queue;
  int item_count;
  struct item items[MOST_ITEMS];
};

/* Takes the arguments from `first` to the top of the stack. Each table is read once, and its keys
   and values stay on the stack, so a finalizer that changes it later changes nothing here. */
void read_call(lua_State *L, struct call *call, int first, int parameter_count);

/* A string that two calls share when one variant serves both. */
void push_variant_key(lua_State *L, const struct call *call, int ordinal);

/* The part of a cuda.Variant that the call decides. */
void push_variant(lua_State *L, const struct call *call);

/* The arguments, with each table's values in its place. Returns how many that makes. */
int push_spread_arguments(lua_State *L, const struct call *call);

#endif
