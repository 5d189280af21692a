// Walks the records of fields backwards, because a removal moves the last one into its place.
#include "server/sim/game/owner_scan.h"

#include "server/sim/game/state.h"

bool world_scan_field_owners(const world *sim, far_scope scope, size_t *place, size_t count,
                             owner_array *owners) {
    const game_state *game = world_game(sim);
    size_t records = game ? game->fields.records.count : 0;
    for (*place = *place < records ? *place : records; *place > 0 && count > 0; count--) {
        const field_record *record = &game->fields.records.items[--*place];
        if (record->owner.scope == scope && record->size) {
            ARRAY_PUSH(*owners, record->owner);
        }
    }
    return *place > 0;
}
