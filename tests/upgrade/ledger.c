// A game with fields of every type and scope, none of which depends on the physics. So every simulation
// revision gives them the same values. The kept files were recorded with it: do not change what it does.
#include "tests/upgrade/ledger.h"

#include <string.h>

typedef struct {
    bool open;
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t draw;
    int64_t i64;
    uint64_t rings;
    float weights[3];
    double bonus;
    char motto[16];
    uint8_t mail[4];
    far_id first;
    far_position home;
} ledger;

typedef struct {
    uint32_t count;
} tally;

#define FIELD(member, type) FAR_FIELD(ledger, member, type, FAR_TO_EVERYONE)
static const far_field_def ledger_fields[] = {
    FIELD(open, FAR_BOOL),    FIELD(i8, FAR_INT8),       FIELD(u8, FAR_UINT8),      FIELD(i16, FAR_INT16),
    FIELD(u16, FAR_UINT16),   FIELD(i32, FAR_INT32),     FIELD(draw, FAR_UINT32),   FIELD(i64, FAR_INT64),
    FIELD(rings, FAR_UINT64), FIELD(weights, FAR_FLOAT), FIELD(bonus, FAR_DOUBLE),  FIELD(motto, FAR_TEXT),
    FIELD(mail, FAR_BYTES),   FIELD(first, FAR_ID),      FIELD(home, FAR_POSITION),
};
static const far_field_def counts[] = {FAR_FIELD(tally, count, FAR_UINT32, FAR_TO_OWNER)};
static const far_record_def records[] = {
    FAR_RECORD(FAR_SCOPE_WORLD, NULL, ledger, ledger_fields),
    FAR_RECORD(FAR_SCOPE_ENTITY, "crate", tally, counts),
    FAR_RECORD(FAR_SCOPE_CHUNK, NULL, tally, counts),
    FAR_RECORD(FAR_SCOPE_PLAYER, NULL, tally, counts),
};

static ledger *book(const far_world *calls) {
    return calls->world_fields(calls, sizeof(ledger));
}

static void start(const far_world *calls) {
    *book(calls) = (ledger){true,
                            -8,
                            208,
                            -1600,
                            61000,
                            -320000,
                            .i64 = INT64_MIN + 1,
                            .weights = {0.1f, 0, -3},
                            .motto = "f\xc3\xa4r",
                            .first = 1,
                            .home = calls->origin};
    calls->start_timer(calls, LEDGER_TIMER_TICKS, 5, 1, NULL);
}

static void join(const far_world *calls, uint64_t client, const far_session *session, bool resumed) {
    (void)resumed;
    tally *own = calls->player_fields(calls, client, sizeof *own);
    own->count += session->user_data[0];
    calls->set_relevance(calls, client, book(calls)->first, FAR_RELEVANT_ALWAYS);
}

static void input(const far_world *calls, uint64_t client, const far_input *given) {
    tally *own = calls->player_fields(calls, client, sizeof *own);
    own->count += given->game[0];
}

static void message(const far_world *calls, uint64_t client, const void *data, size_t bytes) {
    (void)client;
    memcpy(book(calls)->mail, (const uint8_t *)data + bytes - 4, 4);
}

static bool obey(const far_world *calls, const char *json) {
    return calls->json_number(calls, json, "bonus", &book(calls)->bonus) == FAR_OK;
}

static void timer(const far_world *calls, uint32_t tag, uint64_t subject) {
    book(calls)->rings++;
    book(calls)->draw = calls->random_below(calls, 1000000);
    tally *crate = calls->entity_fields(calls, subject, sizeof *crate);
    crate->count += tag;
    tally *place = calls->chunk_fields(calls, calls->origin.chunk, sizeof *place);
    place->count++;
    calls->start_timer(calls, LEDGER_TIMER_TICKS, tag, subject, NULL);
}

const far_game *far_game_entry(void) {
    static const far_game game = {sizeof game,
                                  1,
                                  "ledger",
                                  "1",
                                  records,
                                  sizeof records / sizeof records[0],
                                  .start = start,
                                  .join = join,
                                  .message = message,
                                  .command = obey,
                                  .input = input,
                                  .timer = timer};
    return &game;
}
