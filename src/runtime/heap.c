#include "runtime/heap.h"

#include <stddef.h>

static void put(struct heap_node **place, struct heap_node *node) {
  *place = node;
  if (node)
    node->place = place;
}

/* It goes down the right side of both, and swaps each node's sides to keep those paths short. */
static void merge(struct heap_node **place, struct heap_node *a, struct heap_node *b) {
  while (a && b) {
    struct heap_node *least = a->key <= b->key ? a : b;
    b = least == a ? b : a;
    a = least->right;
    put(place, least);
    put(&least->right, least->left);
    place = &least->left;
  }
  put(place, a ? a : b);
}

void heap_add(struct heap_node **heap, struct heap_node *node, uint64_t key) {
  *node = (struct heap_node){.key = key};
  merge(heap, *heap, node);
}

void heap_remove(struct heap_node *node) {
  merge(node->place, node->left, node->right);
  node->place = NULL;
}
