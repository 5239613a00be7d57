#include "runtime/memory/walk.h"

#include <stdlib.h>

enum { STEP_WORD, IS_STORED_WORD, OPERAND_WORDS };

/* Bounds the search among views of one array. A view that it misses only takes a second slot. */
enum { MOST_OFFSETS_SEARCHED = 256 };

static bool destroy_walk(struct resource *resource) {
  struct walk *walk = (struct walk *)resource;
  for (int i = 0; i < walk->slot_count; i++)
    resource_release_held(resource, &walk->slots[i].memory->resource);
  free(walk->slots);
  free(walk->structure);
  resource_free(resource);
  return true;
}

struct walk *walk_new(struct runtime *runtime, bool is_midway) {
  static const struct resource_kind kind = {.destroy = destroy_walk,
                                            .dropped = resource_destroy_at_once};
  struct walk *walk = resource_new(runtime, &kind, sizeof *walk);
  if (walk) {
    walk->visit = ++runtime->visit_count;
    walk->is_midway = is_midway;
  }
  return walk;
}

static int find_slot(const struct walk *walk, const struct allocation *memory, size_t offset) {
  int slot = memory->last_visit == walk->visit ? memory->last_slot : 0;
  for (int searched = 0; slot && searched < MOST_OFFSETS_SEARCHED; searched++) {
    if (walk->slots[slot - 1].offset == offset)
      return slot;
    slot = walk->slots[slot - 1].earlier;
  }
  return 0;
}

static bool add_slot(struct walk *walk, struct allocation *memory, size_t offset) {
  const struct work *work = memory->work;
  struct runtime *runtime = walk->resource.runtime;
  int most_words = walk->word_count + OPERAND_WORDS + (work ? work->operand_count : 0);
  struct slot *slots = runtime_grow(runtime, walk->slots, &walk->slot_room,
                                    (size_t)walk->slot_count + 1, sizeof *slots);
  if (!slots)
    return false;
  walk->slots = slots;
  int32_t *words =
      runtime_grow(runtime, walk->structure, &walk->word_room, (size_t)most_words, sizeof *words);
  if (!words)
    return false;
  walk->structure = words;
  int earlier = memory->last_visit == walk->visit ? memory->last_slot : 0;
  slots[walk->slot_count++] = (struct slot){memory, offset, earlier, walk->word_count};
  resource_retain(&memory->resource);
  memory->last_visit = walk->visit;
  memory->last_slot = walk->slot_count;
  words[walk->word_count + STEP_WORD] = work ? work->step_id : 0;
  words[walk->word_count + IS_STORED_WORD] = false;
  walk->word_count += OPERAND_WORDS;
  for (int i = 0; work && i < work->operand_count; i++)
    if (work->operands[i].memory)
      words[walk->word_count++] = work->operands[i].slot;
  return true;
}

/* Gives the slot, or 0 if there is no memory for it. */
/* NOLINTNEXTLINE(misc-no-recursion): the binding bounds a work's size */
static int visit(struct walk *walk, struct allocation *memory, size_t offset, bool stores) {
  struct work *work = memory->work;
  int slot = find_slot(walk, memory, offset);
  for (int i = 0; !slot && work && i < work->operand_count; i++) {
    struct work_operand *operand = &work->operands[i];
    if (!operand->memory)
      continue;
    /* What is needed a second time is stored, or a loop would go ever further back for it. */
    const struct work *source = operand->memory->work;
    bool is_needed_again = source && source->was_computed && !work->was_computed;
    operand->slot =
        visit(walk, operand->memory, operand->offset, walk->is_midway && is_needed_again);
    if (!operand->slot)
      return 0;
  }
  if (!slot && !add_slot(walk, memory, offset))
    return 0;
  slot = slot ? slot : walk->slot_count;
  walk->structure[walk->slots[slot - 1].first_word + IS_STORED_WORD] |= stores;
  return slot;
}

bool walk_add(struct walk *walk, struct work *result) {
  return visit(walk, result->result, 0, true) != 0;
}

void walk_end(struct walk *walk) {
  for (int i = 0; i < walk->slot_count; i++)
    if (walk->slots[i].memory->work)
      walk->slots[i].memory->work->was_computed = true;
}

bool walk_is_overtaken(const struct walk *walk) {
  bool is_latest = walk->visit == walk->resource.runtime->visit_count;
  for (int i = 0; !is_latest && i < walk->slot_count; i++)
    if (walk->structure[walk->slots[i].first_word + STEP_WORD] && !walk->slots[i].memory->work)
      return true;
  return false;
}

void walk_fulfil(struct walk *walk, const struct slot *slot, struct allocation *result) {
  pending_fulfil(slot->memory, result);
  walk->structure[slot->first_word + STEP_WORD] = 0;
}
