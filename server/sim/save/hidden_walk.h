// What the files that list hidden state share. Only this folder includes it.
#pragma once

#include "server/sim/game/hooks.h"
#include "server/sim/save/hidden_state.h"

typedef struct {
    hidden_visitor *visit;
    void *context;
    far_id entity;
    char item[96];
} hidden_walk;

// The values that follow are members of this item.
void hidden_begin(hidden_walk *walk, far_id entity, const char *format, ...) PRINTF_LIKE(3, 4);
void hidden_put(hidden_walk *walk, const char *member, hidden_type type, uint64_t number, const void *data);

static inline void hidden_number(hidden_walk *walk, const char *member, uint64_t number) {
    hidden_put(walk, member, HIDDEN_NUMBER, number, NULL);
}

void game_visit_hidden_state(const game_state *game, hidden_walk *walk);
