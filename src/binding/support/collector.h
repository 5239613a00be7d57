/* Paces Lua's collector, which sees only small userdata, and not the memory behind them. */
#ifndef LUA_CUDA_COLLECTOR_H
#define LUA_CUDA_COLLECTOR_H

#include "binding/support/state.h"

/* Runs the collector if the weight of the live resources has grown enough. */
void pace_collector(lua_State *L);

/* Runs a whole cycle, even if the collector is stopped. */
void collect_fully(lua_State *L);

#endif
