// The golden scene with a game: fields of every type, timers, random numbers, and its own ground and step.
#include "common/base/ensure.h"
#include "server/sim/game.h"
#include "tests/golden/scenes.h"

typedef struct {
    bool open;
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t seen, alarm;
    float maths[4];
    double prize;
    char motto[24];
    uint8_t mail[5];
    far_id newest;
    far_position last_hit;
} world_record;

typedef struct {
    float total;
} tally;

#define FIELD(member, type) FAR_FIELD(world_record, member, type, FAR_TO_EVERYONE)
static const far_field_def world_fields[] = {
    FIELD(open, FAR_BOOL),   FIELD(i8, FAR_INT8),      FIELD(u8, FAR_UINT8),    FIELD(i16, FAR_INT16),
    FIELD(u16, FAR_UINT16),  FIELD(i32, FAR_INT32),    FIELD(u32, FAR_UINT32),  FIELD(i64, FAR_INT64),
    FIELD(seen, FAR_UINT64), FIELD(alarm, FAR_UINT64), FIELD(maths, FAR_FLOAT), FIELD(prize, FAR_DOUBLE),
    FIELD(motto, FAR_TEXT),  FIELD(mail, FAR_BYTES),   FIELD(newest, FAR_ID),   FIELD(last_hit, FAR_POSITION),
};
static const far_field_def tally_fields[] = {FAR_FIELD(tally, total, FAR_FLOAT, FAR_TO_OWNER)};
static const far_record_def records[] = {
    FAR_RECORD(FAR_SCOPE_WORLD, NULL, world_record, world_fields),
    FAR_RECORD(FAR_SCOPE_ENTITY, "prop", tally, tally_fields),
    FAR_RECORD(FAR_SCOPE_CHUNK, NULL, tally, tally_fields),
    FAR_RECORD(FAR_SCOPE_PLAYER, NULL, tally, tally_fields),
};

static world_record *record_of(const far_world *calls) {
    return calls->world_fields(calls, sizeof(world_record));
}

static void see(const far_world *calls, uint64_t value) {
    world_record *record = record_of(calls);
    record->seen = calls->maths->hash(record->seen, value);
}

static void see_ids(const far_world *calls, far_result result, const far_ids *ids) {
    for (size_t i = 0; result == FAR_OK && i < ids->count; i++) {
        see(calls, ids->items[i]);
    }
}

static void add(tally *to, float amount) {
    if (to) {
        to->total += amount;
    }
}

static void generate(far_column *column) {
    float wave =
        column->maths->sine((float)column->x * 0.3f) * column->maths->cosine((float)column->z * 0.2f);
    for (int i = 0; i < FAR_COLUMN_VOXELS; i++) {
        if ((float)(column->y + i) < column->height + wave * column->amplitude) {
            column->materials[i] = (uint16_t)(1 + column->maths->hash(column->seed, (uint64_t)column->x) % 4);
        }
    }
}

// It hovers for a while, and then walks.
static bool move(far_move *step) {
    if (++step->state[0] % 64 >= 32) {
        return false;
    }
    far_cast_hit hit = {.size = sizeof hit};
    float height = step->ray(step, vec3(0.1f, 0, 0), vec3(0, -1, 0), 5, &hit) ? hit.distance : 5;
    step->rotation = step->maths->turn(vec3(0, 1, 0), step->input->yaw);
    step->velocity = step->maths->rotate(step->rotation, vec3(step->input->right, 3 - height, -4));
    if (step->sweep(step, vec3(0, 0, 0), step->velocity, 0.3f, &hit)) {
        step->velocity = hit.normal;
    }
    return true;
}

static void start(const far_world *calls) {
    world_record *record = record_of(calls);
    const char *motto = "";
    calls->json_number(calls, calls->settings, "prizes.1", &record->prize);
    calls->json_text(calls, calls->settings, "motto", &motto);
    memcpy(record->motto, motto, strlen(motto) + 1);
    calls->start_timer(calls, 3, 1, UINT64_MAX, NULL);
}

static void join(const far_world *calls, uint64_t client, const far_session *session, bool resumed) {
    add(calls->player_fields(calls, client, sizeof(tally)), session->user_data[0]);
    calls->set_relevance(calls, client, 2, resumed ? FAR_RELEVANT_NEVER : FAR_RELEVANT_ALWAYS);
    calls->send(calls, client, "welcome", 7);
}

static void leave(const far_world *calls, uint64_t client) {
    calls->log(calls, FAR_LOG_INFO, "%llu left", (unsigned long long)client);
}

static void message(const far_world *calls, uint64_t client, const void *data, size_t bytes) {
    memcpy(record_of(calls)->mail, (const uint8_t *)data + bytes - 5, 5);
    far_id avatar = 0;
    calls->spawn_avatar(calls, client, &avatar);
    calls->control(calls, client, avatar, record_of(calls)->newest);
}

static bool obey(const far_world *calls, const char *json) {
    double bonus = 0;
    calls->json_number(calls, json, "bonus", &bonus);
    record_of(calls)->prize *= bonus;
    calls->kick(calls, 1, "enough");
    calls->report(calls, "bonus", json);
    return calls->answer(calls, "[true]") == FAR_OK;
}

static void input(const far_world *calls, uint64_t client, const far_input *given) {
    far_session session = {.size = sizeof session};
    far_body body = {.size = sizeof body};
    calls->get_session(calls, client, &session);
    if (calls->tick % 4 || calls->get(calls, session.avatar, &body) != FAR_OK) {
        return;
    }
    far_quat aim = calls->maths->combine(calls->maths->turn(vec3(0, 1, 0), given->yaw),
                                         calls->maths->turn(vec3(1, 0, 0), given->pitch - 0.2f));
    far_query query = {sizeof query, body.position, calls->maths->rotate(aim, vec3(0, 0, -1)), 20,
                       .ignore_entity = session.avatar};
    far_cast_hit hit = {.size = sizeof hit};
    if (calls->cast_as_seen(calls, client, &query, &hit) == FAR_OK) {
        record_of(calls)->last_hit = hit.position;
        calls->push(calls, hit.entity, vec3_scale(query.direction, 300), vec3(0, 0.1f, 0));
    }
    far_ids ids;
    see_ids(calls, calls->nearest_as_seen(calls, client, &query, 3, &ids), &ids);
    query.shape = FAR_SHAPE_SPHERE;
    query.radius = 3;
    see_ids(calls, calls->overlap_as_seen(calls, client, &query, &ids), &ids);
}

static void dig_under(const far_world *calls, far_position at) {
    far_query query = {
        sizeof query, at, vec3(0, -1, 0), 30, FAR_SHAPE_BOX, .half_extents = {0.2f, 0.1f, 0.3f}};
    far_cast_hit hit = {.size = sizeof hit};
    if (calls->cast(calls, &query, &hit) == FAR_OK) {
        int64_t cell[3];
        calls->maths->voxel_of(calls->maths->moved(hit.position, vec3(0, -0.5f, 0)), cell);
        calls->get_voxel(calls, cell, &record_of(calls)->u16, NULL);
        calls->fill_voxels(calls, cell, cell, 0, 0xbeef);
        see(calls, float_bits(calls->maths->offset(calls->maths->corner_of(cell), at).y));
    }
}

static void timer(const far_world *calls, uint32_t tag, uint64_t subject) {
    world_record *record = record_of(calls);
    far_body body = {.size = sizeof body};
    calls->default_body(calls, (far_mover)(tag % 3), &body);
    body.custom_step = body.mover != FAR_MOVER_NONE;
    body.sensor = tag % 6 == 3;
    body.radius = body.sensor ? 3 : body.radius;
    calls->find_room(calls, &body, 8);
    body.velocity.y = body.sensor ? -9 : 0;
    calls->spawn(calls, &body, &record->newest);
    calls->set_setting(calls, record->newest, "walk_speed", 2 + calls->random_unit(calls));
    calls->set_relevance(calls, FAR_EVERYONE, record->newest, FAR_RELEVANT_ALWAYS);
    dig_under(calls, body.position);
    if (tag % 4 == 0) {
        calls->remove(calls, subject);
    }
    calls->cancel_timer(calls, record->alarm);
    calls->start_timer(calls, 1000, 0, 0, &record->alarm);
    calls->start_timer(calls, 8 + calls->random_below(calls, 9), tag + 1, record->newest, NULL);
}

static void try_maths(const far_world *calls, float results[4]) {
    const far_maths *maths = calls->maths;
    float small = 2 * calls->random_unit(calls) - 1;
    float any = small * maths->exponential(30 * calls->random_unit(calls) - 14);
    results[0] = maths->sine(any) + maths->cosine(any) * maths->square_root(any);
    results[1] = maths->angle_of(any, 2 * calls->random_unit(calls) - 1);
    results[2] = maths->exponential(110 * small);
    results[3] = maths->logarithm(results[2]) + maths->power(any, calls->tick % 2 ? 3 : small);
}

static void tick(const far_world *calls) {
    world_record *record = record_of(calls);
    try_maths(calls, record->maths);
    record->open = !record->open;
    record->i8 = (int8_t)(-(int)calls->random_below(calls, 128));
    record->u8 = (uint8_t)record->seen;
    record->i16 = (int16_t)(record->i8 * 250);
    record->i32 = record->i16 * 65000;
    record->u32 = calls->random_below(calls, UINT32_MAX);
    record->i64 = (int64_t)record->i32 * record->u32;
    record->prize = record->prize * 1.0001 + 0.1;

    far_body body = {.size = sizeof body};
    if (calls->tick % 8 == 0 && calls->get(calls, record->newest, &body) == FAR_OK) {
        body.velocity.y += 100 / body.mass;
        calls->set(calls, record->newest, &body);
        calls->steer(calls, record->newest, &(far_input){sizeof(far_input), 0.3f, 2, -7.5f, 0.4f});
        far_ids ids;
        far_query query = {sizeof query, body.position, .distance = 9};
        see_ids(calls, calls->nearest(calls, &query, 5, &ids), &ids);
        see_ids(calls, calls->overlap(calls, &query, &ids), &ids);
        see_ids(calls, calls->list_entities(calls, body.position.chunk, "prop", &ids), &ids);
        see_ids(calls, calls->list_clients(calls, &ids), &ids);
        far_owners owners[2] = {{0}, {0}};
        calls->list_active_chunks(calls, &owners[0]);
        calls->list_owners(calls, FAR_SCOPE_CHUNK, &owners[1]);
        for (size_t list = 0; list < 2; list++) {
            for (size_t i = 0; i < owners[list].count; i++) {
                see(calls, (uint64_t)(owners[list].items[i].chunk[0] ^ owners[list].items[i].chunk[2]));
            }
        }
    }
}

static void contact(const far_world *calls, const far_contact *touch) {
    add(calls->entity_fields(calls, touch->entity, sizeof(tally)), touch->impulse * touch->normal.y);
}

static void sensor(const far_world *calls, far_id watcher, far_id visitor, bool entered) {
    see(calls, watcher << 32 ^ visitor << 1 ^ entered);
}

static void crossed(const far_world *calls, far_id entity, const int64_t from[3], const int64_t to[3]) {
    see(calls, entity ^ (uint64_t)from[0]);
    add(calls->chunk_fields(calls, to, sizeof(tally)), 1);
}

static void chunk(const far_world *calls, const int64_t at[3], bool active) {
    see(calls, (uint64_t)at[0] * 31 + (uint64_t)at[2] * 2 + active);
}

static const far_rules rules = {sizeof rules, 1, generate, move};
static const far_game game = {
    sizeof game,
    FAR_GAME_VERSION,
    "golden",
    "1",
    records,
    COUNT_OF(records),
    &rules,
    .start = start,
    .join = join,
    .leave = leave,
    .message = message,
    .command = obey,
    .input = input,
    .timer = timer,
    .tick = tick,
    .contact = contact,
    .sensor = sensor,
    .crossed = crossed,
    .chunk = chunk,
};

static void configure_game(world_settings *settings) {
    static int32_t cross[][3] = {{0, 0, 0}, {1, 0, 0}, {-1, 0, 0}, {0, 0, 1}, {0, 0, -2}};
    memcpy(settings->origin, (int64_t[3]){(int64_t)1 << 45, -64, -((int64_t)1 << 58)},
           sizeof settings->origin);
    settings->seed = 0x8000000000000007;
    settings->secret = (secret_seed){SECRET_FIXED, "thirty-one bytes and then a nul"};
    settings->ground = terrain_def_default(TERRAIN_GAME);
    settings->ground.generator.amplitude = 2;
    settings->player = stage_mover(MOVER_CHARACTER, position_of_metres(settings->origin));
    settings->player.mover.custom = true;
    settings->player_spread = 2;
    settings->window =
        window_def_copy(&(window_def){true, .offsets = cross, .offset_count = COUNT_OF(cross)});
    settings->lag_compensation = (rewind_settings){1, {"prop"}, 100};
    settings->game = (game_def){.module = "golden.so"};
    settings->game.settings = memory_copy_text(
        "{\"prizes\": [1, 0.1234567890123456789e3], \"motto\": \"\\u00e9t\\u00e9 \\ud83c\\udf0d\"}");
    bool attached = world_settings_attach_game(settings, &game, NULL);
    ENSURE(attached);
}

static void direct_game(stage *set) {
    direct_landscape(set);
    if (set->tick == 30) {
        uint8_t letter[296];
        memset(letter, 0xe7, sizeof letter);
        command_list_add(&set->commands,
                         &(command){COMMAND_MESSAGE, .client_id = 1, .data = letter, .size = sizeof letter});
    } else if (set->tick == 90) {
        const command bonus = command_for_game("{\"bonus\": 1.7e-3}");
        command_list_add(&set->commands, &bonus);
    }
}

const golden_scene game_scene = {"game", 120, configure_game, direct_game};
