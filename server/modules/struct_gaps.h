// The bytes of a game's structs that no listed field covers, but that are or may be a member.
//
// Assigning a struct may copy anything into its padding, so a write there must not count. Debugging
// information says exactly where the members are. Without it, a gap is a member only when alignment cannot
// explain it, and is otherwise in doubt.
#pragma once

#include "common/base/memory.h"
#include "server/modules/module_file.h"

typedef struct {
    uint32_t record; // its index in the game's table
    uint32_t offset, bytes;
    bool in_doubt;
    char label[256]; // the member "ammo" of the struct for "player"
} struct_gap;

typedef ARRAY(struct_gap) struct_gap_array;

// In order of record. `table` must pass game_table_check, and `file` may be NULL.
void struct_gaps_list(const far_game *table, const module_file *file, struct_gap_array *gaps);
