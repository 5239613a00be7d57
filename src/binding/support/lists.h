/* Tables that are read as lists. Whatever a table holds beside its items would be lost in silence,
   so it is refused. These may run a metamethod, and with it a finalizer. */
#ifndef LUA_CUDA_BINDING_SUPPORT_LISTS_H
#define LUA_CUDA_BINDING_SUPPORT_LISTS_H

#include "binding/support/check.h"

/* Pushes why the table is more than its items from 1 to lua_rawlen, or returns NULL. The `n` of
   table.pack is allowed. An item may still be nil, which whoever reads it must refuse. */
const char *push_list_problem(lua_State *L, int index);

/* The same, but it ignores the metatable, and so runs no Lua unless it finds a problem. */
const char *push_raw_list_problem(lua_State *L, int index);

/* The table's length, if it has no such problem. */
lua_Integer check_list(lua_State *L, int index, const char *what);

/* For a table in which holes have a meaning: refuses only items that its metatable supplies. */
void check_no_proxy(lua_State *L, int index, const char *what);

/* Whether the key and value on top of the stack are the `n` of table.pack, for a list this long. */
bool is_packed_count(lua_State *L, lua_Integer length);

#endif
