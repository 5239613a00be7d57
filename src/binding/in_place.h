/* Reads a call's arguments where Lua keeps them, which is not part of its API.

   Through the API, walking a configuration's table alone takes a launch past 1.15 times C's. So
   this is a short cut, with three rules: it only reads; it is taken only if in_place_open found
   this Lua laid out as below; and it only ever accepts a value, leaving all doubts and errors to
   code that uses the API. */
#ifndef LUA_CUDA_IN_PLACE_H
#define LUA_CUDA_IN_PLACE_H

#include "binding/state.h"

#include <stdatomic.h>

/* The low bits of a tag are the type that lua_type gives. */
enum tag {
  TAG_TYPE_BITS = 0x0f,
  TAG_INTEGER = LUA_TNUMBER,
  TAG_FLOAT = LUA_TNUMBER | 0x10,
  TAG_SHORT_STRING = LUA_TSTRING | 0x40,
  TAG_TABLE = LUA_TTABLE | 0x40,
  TAG_USERDATA = LUA_TUSERDATA | 0x40,
};

union payload {
  void *object;
  lua_Integer integer;
  lua_Number number;
};

struct slot {
  union payload as;
  uint8_t tag;
};

/* The structures below name only the members that we read, and stop after the last. */
struct thread_layout {
  const void *unread[2];
  const struct slot *top;
  const void *shared_state;
  const struct slot *const *call; /* whose first member points to the running function */
};

struct closure_layout {
  const void *unread[4];
  struct slot first_upvalue;
};

struct userdata_layout {
  const void *unread[3];
  const void *metatable;
  union {
    LUAI_MAXALIGN;
  } body[];
};

/* Here the body follows the user values. */
struct userdata_with_values_layout {
  const void *unread[5];
  union {
    struct slot value;
    LUAI_MAXALIGN;
  } user_values[];
};

struct table_entry {
  union payload value;
  uint8_t value_tag, key_tag;
  int next;
  union payload key;
};

struct table_layout {
  const void *unread;
  uint8_t unread_flags[3], log2_entry_count;
  const void *list_part;
  const struct table_entry *entries;
#if LUA_VERSION_NUM == 504
  const void *last_free_entry;
#endif
  const void *metatable;
};

extern atomic_bool reads_in_place;

/* The running call's stack, by positive index; NULL when it must be read through the API. It moves
   when Lua or its collector runs, which even pushing a string that exists can cause. */
static inline const struct slot *slots_of(lua_State *L) {
  return LIKELY(atomic_load_explicit(&reads_in_place, memory_order_relaxed))
             ? *((const struct thread_layout *)L)->call
             : NULL;
}

/* What lua_gettop gives. */
static inline int slot_count(lua_State *L, const struct slot *slots) {
  return (int)(((const struct thread_layout *)L)->top - slots - 1);
}

static inline void *userdata_body(void *userdata, int user_value_count) {
  if (user_value_count == 0)
    return ((struct userdata_layout *)userdata)->body;
  return ((struct userdata_with_values_layout *)userdata)->user_values + user_value_count;
}

/* What state_of gives. */
static inline struct state *state_in_place(const struct slot *slots) {
  const struct closure_layout *running = slots[0].as.object;
  return userdata_body(running->first_upvalue.as.object, VALUE_END - 1);
}

/* What lua_touserdata gives, if the slot holds a userdata with that metatable. */
static inline void *slot_userdata(const struct slot *slot, const void *metatable,
                                  int user_value_count) {
  struct userdata_layout *userdata = slot->as.object;
  return LIKELY(slot->tag == TAG_USERDATA && userdata->metatable == metatable)
             ? userdata_body(userdata, user_value_count)
             : NULL;
}

/* A table whose entries are all that there is to it: no list part, and no metatable. */
static inline const struct table_layout *slot_record(const struct slot *slot) {
  const struct table_layout *table = slot->as.object;
  return LIKELY(slot->tag == TAG_TABLE && !table->list_part && !table->metatable) ? table : NULL;
}

static inline const struct table_entry *entries_end(const struct table_layout *table) {
  return table->entries + ((size_t)1 << table->log2_entry_count);
}

/* The key of an entry that is not in use may be garbage. */
static inline bool entry_in_use(const struct table_entry *entry) {
  return (entry->value_tag & TAG_TYPE_BITS) != LUA_TNIL;
}

#endif
