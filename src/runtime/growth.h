/* Lists on the heap that grow as items are added. */
#ifndef LUA_CUDA_RUNTIME_GROWTH_H
#define LUA_CUDA_RUNTIME_GROWTH_H

#include <stdlib.h>

/* Gives `items` with room for `wanted` of `size` bytes each, which may have moved them. The new
   room is not zeroed. If memory has run out, it gives NULL and leaves them where they are. */
static inline void *with_room(void *items, size_t *room, size_t wanted, size_t size) {
  if (wanted <= *room)
    return items;
  size_t larger = 2 * wanted + 24;
  void *moved = realloc(items, larger * size);
  if (moved)
    *room = larger;
  return moved;
}

#endif
