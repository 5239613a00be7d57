/* The pending work and the inputs behind some results, each in a slot after its operands. It keeps
   them all alive. */
#ifndef LUA_CUDA_WALK_H
#define LUA_CUDA_WALK_H

#include "runtime/memory/pending.h"

/* Slots count from 1. */
struct slot {
  struct allocation *memory;
  size_t offset;
  int earlier;    /* the slot with another offset in the same memory, or 0 */
  int first_word; /* of its own in the structure */
};

struct walk {
  struct resource resource;
  uint64_t visit;
  bool is_midway; /* the work's function has yet to return */
  struct slot *slots;
  int slot_count;
  size_t slot_room;

  /* For each slot: its step's id or 0 for an input, whether it is to be stored, and the slot of
     each operand that is an array. Equal structures can run the same kernels. */
  int32_t *structure;
  int word_count;
  size_t word_room;
};

struct walk *walk_new(struct runtime *runtime, bool is_midway);

/* All of a walk's results are added before any other walk's. */
bool walk_add(struct walk *walk, struct work *result);

/* Call this after the last walk_add. */
void walk_end(struct walk *walk);

/* Whether another walk has done some of this one's work, as a finalizer can make it. The inputs of
   that work may have changed since, so what is left needs a new walk. */
bool walk_is_overtaken(const struct walk *walk);

/* As pending_fulfil, for one of the walk's slots. */
void walk_fulfil(struct walk *walk, const struct slot *slot, struct allocation *result);

#endif
