/* An intrusive priority queue, so that adding to one cannot fail. It is a skew heap: over many
   calls, adding or removing a node takes logarithmic time, in whatever order they come. */
#ifndef LUA_CUDA_RUNTIME_HEAP_H
#define LUA_CUDA_RUNTIME_HEAP_H

#include <stdint.h>

/* A heap is a pointer to the node with the least key, or NULL. That pointer must not move. */
struct heap_node {
  uint64_t key;
  struct heap_node **place; /* the pointer to it; NULL while it is in no heap */
  struct heap_node *left, *right;
};

void heap_add(struct heap_node **heap, struct heap_node *node, uint64_t key);
void heap_remove(struct heap_node *node);

#endif
