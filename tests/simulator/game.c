// Keeps fields, timers, marks and entities of its own changing, so that all must be saved and sent.
#include "tests/simulator/game.h"

#include <stdio.h>

enum {
    TIMER_BEAT,
    TIMER_SPARK
};

static const far_field_def WORLD_FIELDS[] = {
    FAR_FIELD(world_record, beats, FAR_UINT32, FAR_TO_EVERYONE),
    FAR_FIELD(world_record, commands, FAR_BYTES, FAR_TO_NO_ONE),
};
static const far_field_def PLAYER_FIELDS[] = {
    FAR_FIELD(player_record, joins, FAR_UINT32, FAR_TO_EVERYONE),
    FAR_FIELD(player_record, secret, FAR_INT32, FAR_TO_OWNER),
};
static const far_field_def CHUNK_FIELDS[] = {FAR_FIELD(chunk_record, visits, FAR_UINT32, FAR_TO_EVERYONE)};
static const far_field_def PROP_FIELDS[] = {
    FAR_FIELD(prop_record, knocks, FAR_UINT32, FAR_TO_EVERYONE),
    FAR_FIELD(prop_record, label, FAR_TEXT, FAR_TO_EVERYONE),
};
static const far_record_def RECORDS[] = {
    FAR_RECORD(FAR_SCOPE_WORLD, NULL, world_record, WORLD_FIELDS),
    FAR_RECORD(FAR_SCOPE_PLAYER, NULL, player_record, PLAYER_FIELDS),
    FAR_RECORD(FAR_SCOPE_CHUNK, NULL, chunk_record, CHUNK_FIELDS),
    FAR_RECORD(FAR_SCOPE_ENTITY, "prop", prop_record, PROP_FIELDS),
};

static void start(const far_world *world) {
    world->start_timer(world, 1, TIMER_BEAT, 0, NULL);
}

static void join(const far_world *world, uint64_t client, const far_session *session, bool resumed) {
    (void)session, (void)resumed;
    player_record *player = world->player_fields(world, client, sizeof *player);
    player->joins++;
    player->secret = (int32_t)world->random_below(world, 1000);
}

static void message(const far_world *world, uint64_t client, const void *data, size_t bytes) {
    world->send(world, client, data, bytes);
}

static bool command(const far_world *world, const char *json) {
    double change = 0;
    world->json_number(world, json, "change", &change);
    ((world_record *)world->world_fields(world, sizeof(world_record)))->commands[(size_t)change]++;
    return true;
}

static uint64_t any_of(const far_world *world, far_ids ids) {
    return ids.count ? ids.items[world->random_below(world, (uint32_t)ids.count)] : 0;
}

static void throw_spark(const far_world *world) {
    far_body body = {.size = sizeof body};
    far_id spark = 0;
    world->default_body(world, FAR_MOVER_NONE, &body);
    body.kind = "spark";
    body.velocity.x = (float)world->random_below(world, 120) - 60;
    if (world->find_room(world, &body, 20) == FAR_OK && world->spawn(world, &body, &spark) == FAR_OK) {
        world->start_timer(world, 1 + world->random_below(world, 2 * world->tick_rate), TIMER_SPARK, spark,
                           NULL);
    }
}

static void mark_something(const far_world *world) {
    far_ids ids;
    world->list_clients(world, &ids);
    uint64_t client = any_of(world, ids);
    world->list_entities(world, NULL, NULL, &ids);
    far_id entity = any_of(world, ids);
    far_relevance mark = (far_relevance)world->random_below(world, 3);
    world->set_relevance(world, world->random_below(world, 4) ? client : FAR_EVERYONE, entity, mark);
}

static void timer(const far_world *world, uint32_t tag, uint64_t subject) {
    if (tag == TIMER_SPARK) {
        world->remove(world, subject);
        return;
    }
    ((world_record *)world->world_fields(world, sizeof(world_record)))->beats++;
    world->start_timer(world, 1 + world->random_below(world, world->tick_rate / 2), TIMER_BEAT, 0, NULL);
    uint32_t choice = world->random_below(world, 8);
    if (choice < 3) {
        throw_spark(world);
    } else if (choice < 6) {
        mark_something(world);
    } else if (choice == 6) {
        world->report(world, "beat", "{}");
    }
}

static void contact(const far_world *world, const far_contact *touch) {
    prop_record *prop = world->entity_fields(world, touch->entity, sizeof *prop);
    if (prop && touch->began) {
        (void)snprintf(prop->label, sizeof prop->label, "knock %u", ++prop->knocks);
    }
}

// A count that wraps is zero again now and then, which a client must be told too.
static void crossed(const far_world *world, far_id entity, const int64_t from[3], const int64_t to[3]) {
    (void)entity, (void)from;
    chunk_record *chunk = world->chunk_fields(world, to, sizeof *chunk);
    chunk->visits = (chunk->visits + 1) % 4;
}

const far_game SIMULATED_GAME = {.size = sizeof(far_game),
                                 .version = FAR_GAME_VERSION,
                                 .id = "simulated",
                                 .build = "1",
                                 .records = RECORDS,
                                 .record_count = sizeof RECORDS / sizeof *RECORDS,
                                 .start = start,
                                 .join = join,
                                 .message = message,
                                 .command = command,
                                 .timer = timer,
                                 .contact = contact,
                                 .crossed = crossed};
