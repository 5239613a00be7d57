/* What a misspelt name probably meant. */
#ifndef LUA_CUDA_BINDING_SUPPORT_SUGGEST_H
#define LUA_CUDA_BINDING_SUPPORT_SUGGEST_H

#include "binding/support/state.h"

/* Pushes " (did you mean 'x'?)", or the valid names when none is near. */
const char *suggest(lua_State *L, const char *word, const char *const *names);

/* The same, for the string keys of the tables at `first` to `last`. */
const char *suggest_key(lua_State *L, const char *word, int first, int last);

/* Pushes what to write in place of a word that other libraries use, or nil, and then gives NULL.
   The topics are those of lua/cuda/support/familiar_names.lua. It runs Lua. */
const char *advise(lua_State *L, const char *topic, const char *word);

#endif
