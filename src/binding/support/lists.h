/* Lists, to and from Lua. Whatever a user's table holds beside its items would be lost in silence,
   so it is refused. Those checks may run a metamethod, and with it a finalizer. */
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

/* Pushes scratch memory with the list's strings, which the list keeps alive, and then NULL. */
const char **push_texts(lua_State *L, int index, const char *what, int *count);

/* Pushes a new list, and gives it the metatable that the state keeps as `metatable`. */
void push_integers(lua_State *L, int count, const lua_Integer *items, enum state_value metatable);

/* Whether the key and value on top of the stack are the `n` of table.pack, for a list this long. */
bool is_packed_count(lua_State *L, lua_Integer length);

#endif
