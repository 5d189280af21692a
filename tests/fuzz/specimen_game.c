// A game that uses every part of a save and of the wire, and hands on whatever it is sent.
#include "tests/fuzz/specimens.h"

typedef struct {
    bool flag;
    int8_t tiny;
    uint16_t small[2];
    uint32_t ticks;
    int64_t large;
    float single;
    double precise;
    char text[24];
    uint8_t bytes[8];
    far_id entity;
    far_position place;
} everything;

typedef struct {
    uint32_t count, secret;
} counter;

static const far_field_def world_fields[] = {
    FAR_FIELD(everything, flag, FAR_BOOL, FAR_TO_EVERYONE),
    FAR_FIELD(everything, tiny, FAR_INT8, FAR_TO_EVERYONE),
    FAR_FIELD(everything, small, FAR_UINT16, FAR_TO_EVERYONE),
    FAR_FIELD(everything, ticks, FAR_UINT32, FAR_TO_NO_ONE),
    FAR_FIELD(everything, large, FAR_INT64, FAR_TO_EVERYONE),
    FAR_FIELD(everything, single, FAR_FLOAT, FAR_TO_EVERYONE),
    FAR_FIELD(everything, precise, FAR_DOUBLE, FAR_TO_EVERYONE),
    FAR_FIELD(everything, text, FAR_TEXT, FAR_TO_EVERYONE),
    FAR_FIELD(everything, bytes, FAR_BYTES, FAR_TO_EVERYONE),
    FAR_FIELD(everything, entity, FAR_ID, FAR_TO_EVERYONE),
    FAR_FIELD(everything, place, FAR_POSITION, FAR_TO_EVERYONE),
};
static const far_field_def counter_fields[] = {FAR_FIELD(counter, count, FAR_UINT32, FAR_TO_EVERYONE),
                                               FAR_FIELD(counter, secret, FAR_UINT32, FAR_TO_OWNER)};
static const far_record_def records[] = {
    FAR_RECORD(FAR_SCOPE_WORLD, NULL, everything, world_fields),
    FAR_RECORD(FAR_SCOPE_ENTITY, "dial", counter, counter_fields),
    FAR_RECORD(FAR_SCOPE_PLAYER, NULL, counter, counter_fields),
    FAR_RECORD(FAR_SCOPE_CHUNK, NULL, counter, counter_fields),
};

static void count(counter *fields) {
    if (fields) {
        fields->count++;
        fields->secret = 1;
    }
}

static void on_start(const far_world *calls) {
    everything *all = calls->world_fields(calls, sizeof *all);
    *all = (everything){true, -1, {2, 3}, 0, -5, 0.5f, 0.25, "text", {1, 2}, 1, calls->origin};
    count(calls->chunk_fields(calls, calls->origin.chunk, sizeof(counter)));
    (void)calls->start_timer(calls, 3, 1, 1, NULL);
    (void)calls->set_relevance(calls, FAR_EVERYONE, 1, FAR_RELEVANT_ALWAYS);
}

static bool on_old_field(const far_world *calls, const far_old_field *field) {
    (void)calls;
    return field->count > 1;
}

static void on_join(const far_world *calls, uint64_t client, const far_session *session, bool resumed) {
    (void)resumed;
    count(calls->player_fields(calls, client, sizeof(counter)));
    (void)calls->send(calls, client, session->user_data, 8);
}

static void on_message(const far_world *calls, uint64_t client, const void *message, size_t bytes) {
    (void)calls->send(calls, client, message, bytes);
}

// Looks in the command at the path that the command itself gives.
static bool on_command(const far_world *calls, const char *request) {
    const char *path = "";
    const char *text = "";
    (void)calls->json_text(calls, request, "path", &path);
    (void)calls->json_text(calls, request, path, &text);
    everything *all = calls->world_fields(calls, sizeof *all);
    (void)calls->json_number(calls, request, path, &all->precise);
    (void)calls->json_number(calls, calls->settings, path, &all->precise);
    memcpy(all->text, text, strnlen(text, sizeof all->text));
    (void)calls->report(calls, "command", request);
    (void)calls->answer(calls, request);
    return *path != '\0';
}

static void on_input(const far_world *calls, uint64_t client, const far_input *input) {
    far_cast_hit hit = {.size = sizeof hit};
    far_query ray = {.size = sizeof ray, .from = calls->origin, .direction = {8, 1, 6}, .distance = 12};
    if (input->buttons) {
        (void)calls->cast_as_seen(calls, client, &ray, &hit);
    }
}

static void on_timer(const far_world *calls, uint32_t tag, uint64_t subject) {
    count(calls->entity_fields(calls, subject, sizeof(counter)));
    (void)calls->start_timer(calls, 5, tag, subject, NULL);
}

static void on_tick(const far_world *calls) {
    ((everything *)calls->world_fields(calls, sizeof(everything)))->ticks++;
}

static void generate(far_column *column) {
    for (size_t i = 0; i < FAR_COLUMN_VOXELS; i++) {
        column->materials[i] = column->y < 0;
    }
}

static bool move(far_move *step) {
    step->state[0]++;
    return false;
}

static const far_rules rules = {sizeof rules, 1, generate, move};

const far_game specimen_game = {
    .size = sizeof specimen_game,
    .version = FAR_GAME_VERSION,
    .id = "specimen",
    .build = "1",
    .records = records,
    .record_count = COUNT_OF(records),
    .rules = &rules,
    .start = on_start,
    .old_field = on_old_field,
    .join = on_join,
    .message = on_message,
    .command = on_command,
    .input = on_input,
    .timer = on_timer,
    .tick = on_tick,
};
