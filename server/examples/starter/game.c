// Coins: walk into one to score, and another appears a little later.
// All state is in fields, which the server saves, hashes, replays and sends to clients.
#include <farfield/game.h>

#include <inttypes.h>
#include <stdio.h>

enum {
    COIN_POINTS = 1,
    COIN_RETURN_SECONDS = 2,
    FIELD_METRES = 30
};

enum {
    TIMER_NEW_COIN
};

typedef struct {
    uint32_t coins_taken;
} world_record;

// Kept for good, also while the player is away.
typedef struct {
    uint32_t score;
} player_record;

// On each entity of kind "player".
typedef struct {
    uint64_t client;
} avatar_record;

static const far_field_def world_fields[] = {
    FAR_FIELD(world_record, coins_taken, FAR_UINT32, FAR_TO_EVERYONE),
};
static const far_field_def player_fields[] = {
    FAR_FIELD(player_record, score, FAR_UINT32, FAR_TO_EVERYONE),
};
static const far_field_def avatar_fields[] = {
    FAR_FIELD(avatar_record, client, FAR_UINT64, FAR_TO_EVERYONE),
};
static const far_record_def records[] = {
    FAR_RECORD(FAR_SCOPE_WORLD, NULL, world_record, world_fields),
    FAR_RECORD(FAR_SCOPE_PLAYER, NULL, player_record, player_fields),
    FAR_RECORD(FAR_SCOPE_ENTITY, "player", avatar_record, avatar_fields),
};

static void drop_coin(const far_world *world) {
    far_vec3 place = {.y = 1};
    place.x = (world->random_unit(world) - 0.5f) * FIELD_METRES;
    place.z = (world->random_unit(world) - 0.5f) * FIELD_METRES;

    far_body coin = {.size = sizeof coin};
    world->default_body(world, FAR_MOVER_NONE, &coin);
    coin.kind = "coin";
    coin.position = world->maths->moved(world->origin, place);
    coin.motion = FAR_MOTION_STATIC;
    coin.sensor = true;
    if (world->spawn(world, &coin, NULL) != FAR_OK) {
        world->log(world, FAR_LOG_WARNING, "no coin: %s", world->error_text(world));
    }
}

static void on_start(const far_world *world) {
    double coins = 100;
    world->json_number(world, world->settings, "coins", &coins);
    for (int i = 0; i < coins && i < 10000; i++) {
        drop_coin(world);
    }
}

static void on_join(const far_world *world, uint64_t client, const far_session *session, bool resumed) {
    avatar_record *avatar = world->entity_fields(world, session->avatar, sizeof *avatar);
    if (avatar && !resumed) {
        avatar->client = client;
    }
}

static void on_sensor(const far_world *world, far_id coin, far_id visitor, bool entered) {
    const avatar_record *avatar = world->entity_fields(world, visitor, sizeof *avatar);
    // When two players reach a coin in one tick, removing it fails for the second.
    if (!entered || !avatar || world->remove(world, coin) != FAR_OK) {
        return;
    }
    world_record *totals = world->world_fields(world, sizeof *totals);
    player_record *player = world->player_fields(world, avatar->client, sizeof *player);
    totals->coins_taken++;
    player->score += COIN_POINTS;
    world->start_timer(world, COIN_RETURN_SECONDS * world->tick_rate, TIMER_NEW_COIN, 0, NULL);

    char event[80];
    (void)snprintf(event, sizeof event, "{\"player\": \"%" PRIu64 "\", \"score\": %" PRIu32 "}",
                   avatar->client, player->score);
    world->report(world, "coin", event);
}

static void on_timer(const far_world *world, uint32_t tag, uint64_t subject) {
    (void)subject;
    if (tag == TIMER_NEW_COIN) {
        drop_coin(world);
    }
}

const far_game *far_game_entry(void) {
    static const far_game game = {
        .size = sizeof game,
        .version = FAR_GAME_VERSION,
        .id = "coins",
        .build = "1",
        .records = records,
        .record_count = sizeof records / sizeof records[0],
        .start = on_start,
        .join = on_join,
        .timer = on_timer,
        .sensor = on_sensor,
    };
    return &game;
}
