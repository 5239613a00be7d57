/* What a struct, a C array or an mdspan is made of, as lua/cuda/kernels/layout describes it. */
#ifndef LUA_CUDA_BINDING_KERNELS_PARTS_H
#define LUA_CUDA_BINDING_KERNELS_PARTS_H

#include "binding/kernels/kernel.h"

struct member {
  struct parameter parameter;
  const char *name, *type;
  size_t name_length;
  unsigned first_bit, bit_count; /* an empty struct has no bits */
  bool is_bit_field;
  /* Members of one union share a number above 0, and of one unnamed struct in it, a choice. */
  int union_number, choice;
};

enum mdspan_order { ORDER_RIGHT, ORDER_LEFT, ORDER_STRIDE };

/* The offsets are -1 for a number that the type fixes or implies. */
struct mdspan_axis {
  lua_Integer fixed_extent;
  int extent_at, stride_at;
};

struct mdspan {
  enum mdspan_order order;
  enum dtype index;
  lua_Integer element_size;
  int rank;
  struct mdspan_axis axes[];
};

/* A list has one member, its first item. An mdspan's one member is its pointer. */
struct parts {
  const struct mdspan *mdspan;
  bool is_list;
  int count;
  struct member members[];
};

/* Builds them from the layout on top of the stack. The list at `anchors` gains their memory; the
   caller keeps it, and the layout, alive. */
const struct parts *build_parts(lua_State *L, int anchors);

#endif
