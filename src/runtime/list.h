/* Intrusive circular lists, so that moving a resource between queues cannot fail. */
#ifndef LUA_CUDA_LIST_H
#define LUA_CUDA_LIST_H

#include <stdbool.h>
#include <stddef.h>

struct link {
  struct link *previous, *next;
};

#define CONTAINER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* The body may remove the current link, and no other. */
#define LIST_EACH(at, list)                                                                        \
  for (struct link *at = (list)->next, *at##_next = at->next; at != (list);                        \
       at = at##_next, at##_next = at->next)

static inline void list_init(struct link *list) { list->previous = list->next = list; }

static inline bool list_empty(const struct link *list) { return list->next == list; }

static inline void list_remove(struct link *link) {
  link->previous->next = link->next;
  link->next->previous = link->previous;
  list_init(link);
}

/* Takes `link` out of whatever list holds it and puts it at the end of `list`. */
static inline void list_move(struct link *link, struct link *list) {
  list_remove(link);
  link->previous = list->previous;
  link->next = list;
  list->previous->next = link;
  list->previous = link;
}

static inline void list_move_all(struct link *from, struct link *to) {
  while (!list_empty(from))
    list_move(from->next, to);
}

#endif
