// A game whose fields, events and ids all depend on the physics and the dice: it drops crates, reports where
// they land, and clears them away. So a history that is simulated again under other laws shows at once.
#include "farfield/game.h"

#include <stdio.h>

enum {
    DROP_TICKS = 10,
    CLEARED_AFTER_BUMPS = 3
};

typedef struct {
    uint32_t dropped;
    int64_t takings;
} yard;

typedef struct {
    uint32_t count;
} counter;

static const far_field_def yard_fields[] = {FAR_FIELD(yard, dropped, FAR_UINT32, FAR_TO_EVERYONE),
                                            FAR_FIELD(yard, takings, FAR_INT64, FAR_TO_NO_ONE)};
static const far_field_def counter_fields[] = {FAR_FIELD(counter, count, FAR_UINT32, FAR_TO_OWNER)};
static const far_record_def records[] = {
    FAR_RECORD(FAR_SCOPE_WORLD, NULL, yard, yard_fields),
    FAR_RECORD(FAR_SCOPE_ENTITY, "crate", counter, counter_fields),
    FAR_RECORD(FAR_SCOPE_PLAYER, NULL, counter, counter_fields),
    FAR_RECORD(FAR_SCOPE_CHUNK, NULL, counter, counter_fields),
};

static void drop_crate(const far_world *world) {
    far_body body = {.size = sizeof body};
    (void)world->default_body(world, FAR_MOVER_NONE, &body);
    body.kind = "crate";
    body.shape = FAR_SHAPE_BOX;
    body.half_extents = (far_vec3){0.4f, 0.3f, 0.5f};
    far_vec3 offset = {0, 7, 0};
    offset.x = 8 * world->random_unit(world) - 4;
    offset.z = 8 * world->random_unit(world) - 4;
    body.position = world->maths->moved(world->origin, offset);
    far_id crate = 0;
    if (world->spawn(world, &body, &crate) == FAR_OK) {
        ((yard *)world->world_fields(world, sizeof(yard)))->dropped++;
    }
}

static void on_tick(const far_world *world) {
    if (world->tick % DROP_TICKS == 0) {
        drop_crate(world);
    }
}

static void bump(const far_world *world, far_id entity, float impulse) {
    counter *bumps = world->entity_fields(world, entity, sizeof *bumps);
    if (!bumps) {
        return;
    }
    char json[96];
    (void)snprintf(json, sizeof json, "{\"crate\":%llu,\"impulse\":%.9g}", (unsigned long long)entity,
                   (double)impulse);
    (void)world->report(world, "landed", json);
    ((counter *)world->chunk_fields(world, world->origin.chunk, sizeof(counter)))->count++;
    if (++bumps->count == CLEARED_AFTER_BUMPS) {
        (void)world->remove(world, entity);
    }
}

static void on_contact(const far_world *world, const far_contact *contact) {
    if (contact->began) {
        bump(world, contact->entity, contact->impulse);
    }
}

static void on_input(const far_world *world, uint64_t client, const far_input *input) {
    (void)input;
    ((counter *)world->player_fields(world, client, sizeof(counter)))->count++;
}

static bool on_command(const far_world *world, const char *json) {
    double amount = 0;
    if (world->json_number(world, json, "pay", &amount) != FAR_OK) {
        return false;
    }
    ((yard *)world->world_fields(world, sizeof(yard)))->takings += (int64_t)amount;
    return world->report(world, "paid", json) == FAR_OK;
}

const far_game *far_game_entry(void) {
    static const far_game game = {.size = sizeof game,
                                  .version = FAR_GAME_VERSION,
                                  .id = "yard",
                                  .build = "1",
                                  .records = records,
                                  .record_count = sizeof records / sizeof records[0],
                                  .command = on_command,
                                  .input = on_input,
                                  .tick = on_tick,
                                  .contact = on_contact};
    return &game;
}
