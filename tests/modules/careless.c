// A game that keeps state where it must not, in the one way that its settings name, and is otherwise correct.
// It always copies rubbish into its padding, and fills a table when it is loaded.
#include "farfield/game.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    uint8_t open;
    uint64_t total;
    uint32_t ticks;
    uint32_t hidden; // where padding could be
} ledger;

typedef struct {
    int32_t health;
    int32_t ammo; // where none could be
} fighter;

static const far_field_def ledger_fields[] = {
    FAR_FIELD(ledger, open, FAR_UINT8, FAR_TO_NO_ONE),
    FAR_FIELD(ledger, total, FAR_UINT64, FAR_TO_NO_ONE),
    FAR_FIELD(ledger, ticks, FAR_UINT32, FAR_TO_NO_ONE),
};
static const far_field_def fighter_fields[] = {FAR_FIELD(fighter, health, FAR_INT32, FAR_TO_OWNER)};
static const far_record_def records[] = {
    FAR_RECORD(FAR_SCOPE_WORLD, NULL, ledger, ledger_fields),
    FAR_RECORD(FAR_SCOPE_ENTITY, "player", fighter, fighter_fields),
};

static uint32_t squares[16];
static uint64_t *allocated;
static volatile uint8_t large[4 << 20];

static bool sins(const far_world *world, const char *how) {
    const char *named = "";
    (void)world->json_text(world, world->settings, "sin", &named);
    return strcmp(named, how) == 0;
}

static void on_start(const far_world *world) {
    far_body body = {.size = sizeof body};
    (void)world->default_body(world, FAR_MOVER_NONE, &body);
    body.kind = "goblin";
    (void)world->spawn(world, &body, NULL);
}

static void on_join(const far_world *world, uint64_t client, const far_session *session, bool resumed) {
    (void)client, (void)resumed;
    fighter *self = world->entity_fields(world, session->avatar, sizeof *self);
    self->health = 100;
    self->ammo = sins(world, "member") ? 30 : 0;
}

static void on_tick(const far_world *world) {
    static uint64_t ticks_seen;
    ledger *book = world->world_fields(world, sizeof *book);
    memset(&book->open + 1, 0xa5, offsetof(ledger, total) - 1);
    book->ticks += squares[1];
    if (sins(world, "static")) {
        book->total += ticks_seen++;
    } else if (sins(world, "hidden member")) {
        book->total += ++book->hidden;
    } else if (sins(world, "allocated")) {
        book->total += ++*allocated;
    } else if (sins(world, "crash")) {
        abort();
    } else if (sins(world, "buffer")) {
        large[0] = (uint8_t)(world->tick | 1);
        book->total += large[0];
    } else if (sins(world, "remembered")) {
        book->total += world->tick ? large[0] : 0;
        large[0] = 1;
    } else if (sins(world, "large") && world->tick == 1100) {
        large[sizeof large - 1]++;
    }
}

static bool on_command(const far_world *world, const char *json) {
    ((ledger *)world->world_fields(world, sizeof(ledger)))->open++;
    return world->report(world, "command", json) == FAR_OK;
}

__attribute__((destructor)) static void unload(void) {
    free(allocated);
}

const far_game *far_game_entry(void) {
    for (uint32_t i = 0; i < 16; i++) {
        squares[i] = i * i;
    }
    allocated = calloc(1, sizeof *allocated);
    static const far_game game = {
        sizeof game,     FAR_GAME_VERSION, "careless",           "1", records, 2, .start = on_start,
        .join = on_join, .tick = on_tick,  .command = on_command};
    return &game;
}
