// A game's fields: how they are hashed, saved, watched and handed to a changed module.
#include "common/base/random.h"
#include "server/sim/save/save.h"
#include "tests/support/game_rig.h"
#include "tests/support/sandbox.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdio.h>

typedef struct {
    bool flag;
    int32_t gold;
    char name[8];
    far_vec3 aim;
    far_position home;
    int16_t bag[4];
    uint8_t unlisted;
} player;

typedef struct {
    uint32_t count;
} counter;

static const far_field_def player_fields[] = {
    FAR_FIELD(player, flag, FAR_BOOL, FAR_TO_NO_ONE),    FAR_FIELD(player, gold, FAR_INT32, FAR_TO_OWNER),
    FAR_FIELD(player, name, FAR_TEXT, FAR_TO_EVERYONE),  FAR_FIELD(player, aim, FAR_FLOAT, FAR_TO_OWNER),
    FAR_FIELD(player, home, FAR_POSITION, FAR_TO_OWNER), FAR_FIELD(player, bag, FAR_INT16, FAR_TO_OWNER)};
static const far_field_def counter_fields[] = {FAR_FIELD(counter, count, FAR_UINT32, FAR_TO_EVERYONE)};
static const far_record_def records[] = {FAR_RECORD(FAR_SCOPE_PLAYER, NULL, player, player_fields),
                                         FAR_RECORD(FAR_SCOPE_WORLD, NULL, counter, counter_fields),
                                         FAR_RECORD(FAR_SCOPE_CHUNK, NULL, counter, counter_fields),
                                         FAR_RECORD(FAR_SCOPE_ENTITY, "prop", counter, counter_fields)};
#define WITH_RECORDS GAME_RIG_TABLE, .records = records, .record_count = COUNT_OF(records)

static const far_game first = {WITH_RECORDS, .build = "1", .command = game_rig_run_script};
static const far_owner seven = {FAR_SCOPE_PLAYER, 7};

static void fill_player(const far_world *w) {
    assert_null(w->player_fields(w, 7, sizeof(counter)));
    *(player *)w->player_fields(w, 7, sizeof(player)) = (player){
        true, -300, "Zo\xc3\xab", {0, 1.5f, 0}, {{-((int64_t)1 << 55), 0, 3}, {31.5f, 0, 1}}, {1, 0, -2}, 9};
}

static void check_player(const far_world *w) {
    const player *self = w->player_fields(w, 7, sizeof *self);
    assert_true(self->flag && self->gold == -300 && self->aim.y == 1.5f && self->bag[2] == -2 &&
                !self->unlisted);
    assert_true(self->home.chunk[0] == -((int64_t)1 << 55) && self->home.local[0] == 31.5f);
    assert_string_equal(self->name, "Zo\xc3\xab");
    far_owners owners;
    assert_non_null(w->player_fields(w, 8, sizeof *self));
    assert_int_equal(w->list_owners(w, FAR_SCOPE_PLAYER, &owners), FAR_OK);
    assert_true(owners.count == 1 && owners.items[0].id == 7);
}

static world *world_with_player(void) {
    world *sim = game_rig_world(&first);
    game_rig_join(sim, 7);
    game_rig_play(sim, fill_player);
    return sim;
}

static size_t count_changes(const world *sim) {
    size_t count;
    (void)world_field_changes(sim, &count);
    return count;
}

TEST(player_data_survives_leaving_a_restart_and_a_time_with_no_module) {
    world *sim = world_with_player();
    assert_int_equal(count_changes(sim), 6);
    assert_memory_equal(world_field_value(sim, &seven, 1).data, "\xd4\xfe\xff\xff", 4);
    game_rig_leave(sim, 7);
    sim = game_rig_restart(sim, NULL);
    size_t count;
    assert_true(world_field_defs(sim, &count)[2].retired);
    sandbox_run(sim, 3);
    game_rig_join(sim, 7);
    sim = game_rig_restart(sim, &first);
    uint64_t before = world_hash(sim);
    game_rig_play(sim, check_player);
    assert_int_equal(count_changes(sim), 0);
    assert_int_equal(world_hash(sim), before);
    world_destroy(sim);
}

static void spoil_player(const far_world *w) {
    player *self = w->player_fields(w, 7, sizeof *self);
    self->aim = (far_vec3){NAN, 1.5f, INFINITY};
    memcpy(self->name, "Zo\xc3\xab\xff..", sizeof self->name);
}

static void spend(const far_world *w) {
    ((player *)w->player_fields(w, 7, sizeof(player)))->gold++;
}

TEST(the_hash_follows_values_and_never_holds_a_nan_or_broken_text) {
    world *sim = world_with_player();
    uint64_t before = world_hash(sim);
    game_rig_play(sim, spoil_player);
    assert_non_null(strstr(game_rig_output(sim, GAME_OUTPUT_LOG, 1)->data, "\"aim\""));
    assert_int_equal(world_hash(sim), before);
    game_rig_play(sim, spend);
    size_t count;
    assert_int_equal(world_field_changes(sim, &count)->field, 1);
    assert_int_equal(count, 1);
    assert_int_not_equal(world_hash(sim), before);
    game_rig_play(sim, fill_player);
    assert_int_equal(world_hash(sim), before);
    world_destroy(sim);
}

static void count_props(const far_world *w) {
    for (far_id id = 1; id <= 2; id++) {
        ((counter *)w->entity_fields(w, id, sizeof(counter)))->count = 5;
    }
}

TEST(an_entitys_fields_go_with_it_or_with_its_kind) {
    world *sim = game_rig_world(&first);
    far_id ids[] = {sandbox_drop(sim, UNIT_BOX, 0, 1, 0), sandbox_drop(sim, UNIT_BOX, 5, 1, 0)};
    game_rig_play(sim, count_props);
    assert_int_equal(count_changes(sim), 2);
    sandbox_remove(sim, ids[0]);
    sandbox_change(sim, ids[1], CHANGE_KIND, (entity_def){.kind = "wreck"});
    assert_int_equal(world_game_summary(sim).fields_digest, 0);
    world_destroy(sim);
}

// The bag is too short now, the name is longer, gold has another type, aim has another name and the rest are
// gone.
typedef struct {
    int16_t bag[2];
    uint8_t level;
    double gold;
    char name[32];
    far_vec3 facing;
} patched_player;

static const far_field_def patched_fields[] = {FAR_FIELD(patched_player, bag, FAR_INT16, FAR_TO_OWNER),
                                               FAR_FIELD(patched_player, level, FAR_UINT8, FAR_TO_OWNER),
                                               FAR_FIELD(patched_player, gold, FAR_DOUBLE, FAR_TO_OWNER),
                                               FAR_FIELD(patched_player, name, FAR_TEXT, FAR_TO_OWNER),
                                               FAR_FIELD(patched_player, facing, FAR_FLOAT, FAR_TO_OWNER)};
static const far_record_def patched_records[] = {
    FAR_RECORD(FAR_SCOPE_PLAYER, NULL, patched_player, patched_fields)};
static int offered, migrations;

static bool rename_aim(const far_world *w, const far_old_field *old) {
    offered++;
    if (strcmp(old->name, "aim") != 0) {
        return false;
    }
    assert_true(old->type == FAR_FLOAT && old->count == 3);
    patched_player *self = w->player_fields(w, old->owner.id, sizeof *self);
    memcpy(&self->facing, old->values, sizeof self->facing);
    return true;
}

static void check_patched(const far_world *w, const char *previous_build) {
    patched_player *self = w->player_fields(w, 7, sizeof *self);
    assert_string_equal(previous_build, "1");
    assert_true(self->gold == -300 && self->facing.y == 1.5f && self->level == 0 && self->bag[0] == 0);
    assert_string_equal(self->name, "Zo\xc3\xab");
    self->level = 2;
    migrations++;
}

static void check_rolled_back(const far_world *w) {
    player *self = w->player_fields(w, 7, sizeof *self);
    assert_true(self->aim.y == 0);
    self->aim.y = 1.5f;
    check_player(w);
}

TEST(a_patched_module_takes_over_once_and_nothing_is_lost_unasked) {
    static const far_game second = {GAME_RIG_TABLE,
                                    .build = "2",
                                    .records = patched_records,
                                    .record_count = 1,
                                    .old_field = rename_aim,
                                    .migrate = check_patched};
    world *sim = world_with_player();
    sim = game_rig_restart(game_rig_restart(sim, &second), &second);
    sandbox_run(sim, 2);
    sim = game_rig_restart(sim, &second);
    sandbox_run(sim, 2);
    assert_int_equal(migrations, 1);
    assert_int_equal(offered, 4);
    sim = game_rig_restart(sim, &first);
    game_rig_play(sim, check_rolled_back);
    world_destroy(sim);
}

TEST(a_number_that_its_new_type_cannot_hold_stays_retired) {
    static const far_field_def fields[] = {{"gold", FAR_UINT32, FAR_TO_OWNER, 0, 4}};
    static const far_record_def record = {FAR_SCOPE_PLAYER, NULL, 4, fields, 1};
    static const far_game unsigned_gold = {GAME_RIG_TABLE, .records = &record, .record_count = 1};
    world *sim = game_rig_restart(world_with_player(), &unsigned_gold);
    sandbox_run(sim, 1);
    assert_int_equal(world_field_value(sim, &seven, 0).size, 0);
    sim = game_rig_restart(sim, &first);
    game_rig_play(sim, check_player);
    world_destroy(sim);
}

static void set_last_field(const far_world *w) {
    ((uint8_t *)w->player_fields(w, 7, FIELDS_MAX))[FIELDS_MAX - 1] = 9;
}

TEST(a_save_keeps_only_the_retired_fields_that_have_values) {
    static char names[FIELDS_MAX][FIELD_NAME_BYTES];
    static far_field_def fields[FIELDS_MAX];
    static const far_record_def record = {FAR_SCOPE_PLAYER, NULL, FIELDS_MAX, fields, FIELDS_MAX};
    static const far_game renamed = {GAME_RIG_TABLE, .records = &record, .record_count = 1,
                                     .command = game_rig_run_script};
    for (uint32_t i = 0; i < FIELDS_MAX; i++) {
        (void)snprintf(names[i], sizeof names[i], "%u", (unsigned)i);
        fields[i] = (far_field_def){names[i], FAR_UINT8, FAR_TO_NO_ONE, i, 1};
    }
    world *sim = game_rig_restart(world_with_player(), &renamed);
    game_rig_play(sim, set_last_field);
    sim = game_rig_restart(game_rig_restart(sim, &first), &first);
    size_t count;
    const field_def *defs = world_field_defs(sim, &count);
    assert_int_equal(count, COUNT_OF(player_fields) + 3 * COUNT_OF(counter_fields) + 1);
    assert_string_equal(defs[count - 1].name, names[FIELDS_MAX - 1]);
    assert_int_equal(world_field_value(sim, &seven, (uint32_t)count - 1).data[0], 9);
    game_rig_play(sim, check_player);
    world_destroy(sim);
}

TEST(a_malformed_field_is_refused_with_its_fault) {
    static const struct {
        far_field_def field;
        const char *fault;
    } cases[] = {{{"a b", FAR_INT32, 0, 4, 4}, "needs a name"},
                 {{"b", 99, 0, 4, 4}, "unknown type"},
                 {{"b", FAR_INT64, 0, 4, 4}, "size of its type"},
                 {{"b", FAR_INT32, 0, 8, 4}, "outside"},
                 {{"a", FAR_INT32, 0, 4, 4}, "twice"},
                 {{"b", FAR_INT32, 0, 2, 4}, "overlaps"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const far_field_def fields[] = {{"a", FAR_INT32, 0, 0, 4}, cases[i].field};
        const far_record_def record = {FAR_SCOPE_WORLD, NULL, 8, fields, 2};
        failure why;
        assert_false(
            game_table_check(&(far_game){GAME_RIG_TABLE, .records = &record, .record_count = 1}, &why));
        assert_non_null(strstr(why.message, cases[i].fault));
    }
}

// A game in which every kind of state feeds back into the physics.
static void throw_in_chunk(const far_world *w, const int64_t chunk[3], bool active) {
    counter *visits = w->chunk_fields(w, chunk, sizeof *visits);
    far_body body = game_rig_body(w, FAR_MOVER_NONE, 0, 0, 0);
    memcpy(body.position.chunk, chunk, sizeof body.position.chunk);
    body.position = w->maths->moved(body.position, (far_vec3){30, 0.6f, (float)(++visits->count % 8)});
    body.velocity.x = 20 * w->random_unit(w);
    if (active) {
        far_id id = game_rig_spawn(w, &body);
        (void)w->start_timer(w, 5 + w->random_below(w, 40), 0, id, NULL);
        (void)w->set_relevance(w, FAR_EVERYONE, id, FAR_RELEVANT_ALWAYS);
    }
}

static void expire(const far_world *w, uint32_t tag, uint64_t entity) {
    ((counter *)w->world_fields(w, sizeof(counter)))->count += tag + 1;
    assert_int_equal(w->remove(w, entity), FAR_OK);
}

static void kick_up(const far_world *w, const far_contact *contact) {
    counter *hits = w->entity_fields(w, contact->entity, sizeof *hits);
    if (hits && contact->began) {
        (void)w->push(w, contact->entity, (far_vec3){0, 300 * (float)++hits->count, 0},
                      (far_vec3){0.1f, 0, 0});
        (void)w->steer(w, contact->entity, &(far_input){sizeof(far_input), .right = 1});
    }
}

static void wander(const far_world *w, uint64_t client, const far_input *input) {
    player *self = w->player_fields(w, client, sizeof *self);
    far_session session = {.size = sizeof session};
    assert_int_equal(w->get_session(w, client, &session), FAR_OK);
    far_body body = game_rig_get(w, session.avatar);
    self->gold += input->buttons + (int32_t)w->random_below(w, 3);
    body.position = self->home = w->maths->moved(body.position, (far_vec3){(float)(self->gold % 7), 0, 0});
    assert_int_equal(w->set(w, session.avatar, &body), FAR_OK);
}

static const far_game busy = {WITH_RECORDS, .chunk = throw_in_chunk, .timer = expire, .contact = kick_up,
                              .input = wander};

static world *busy_world(int64_t chunks) {
    world_settings settings = game_rig_settings(&busy);
    settings.window.radius[0] = settings.window.radius[2] = 1;
    FOR_AXES (axis) {
        settings.origin[axis] = chunks * FAR_CHUNK_METRES;
        settings.player.state.position.chunk[axis] += chunks;
    }
    return game_rig_create(&settings);
}

static void step_busy(world *sim) {
    uint64_t tick = world_tick(sim);
    const command commands[] = {
        {.type = tick % 40 < 30 ? COMMAND_JOIN : COMMAND_LEAVE, .client_id = tick % 3},
        {.type = COMMAND_INPUT, .client_id = 0, .input.buttons = 1},
        {.type = COMMAND_INPUT, .client_id = 2}};
    world_step(sim, commands, COUNT_OF(commands));
}

TEST(restoring_on_every_tick_equals_an_unbroken_run) {
    world *unbroken = busy_world(0);
    world *broken = busy_world(0);
    for (int tick = 0; tick < 150; tick++) {
        broken = game_rig_restart(broken, &busy);
        step_busy(broken);
        step_busy(unbroken);
        assert_int_equal(world_hash(broken), world_hash(unbroken));
    }
    assert_true(world_field_value(broken, &(far_owner){FAR_SCOPE_WORLD}, 6).data[0] > 20);
    byte_writer saves[] = {sandbox_save(unbroken), sandbox_save(broken)};
    assert_int_equal(saves[0].size, saves[1].size);
    assert_memory_equal(saves[0].data, saves[1].data, saves[0].size);
    writer_free(&saves[0]);
    writer_free(&saves[1]);
    world_destroy(unbroken);
    world_destroy(broken);
}

TEST(a_game_plays_the_same_when_shifted_by_whole_chunks) {
    world *sims[] = {busy_world(0), busy_world(-((int64_t)1 << 55) + 12345)};
    for (int tick = 0; tick < 140; tick++) {
        step_busy(sims[0]);
        step_busy(sims[1]);
    }
    assert_true(world_entity_count(sims[0]) > 5);
    assert_int_equal(world_game_summary(sims[0]).timers_digest, world_game_summary(sims[1]).timers_digest);
    for (uint32_t slot = 1; slot < world_slot_limit(sims[0]); slot++) {
        far_id id = world_entity_in_slot(sims[0], slot);
        assert_int_equal(id, world_entity_in_slot(sims[1], slot));
        if (id) {
            const dvec3 places[] = {sandbox_place(sims[0], id), sandbox_place(sims[1], id)};
            assert_memory_equal(&places[0], &places[1], sizeof places[0]);
        }
    }
    world_destroy(sims[0]);
    world_destroy(sims[1]);
}

typedef struct {
    world_restore *restore;
    size_t damage_at; // counts down through the game's sections
    bool in_game;
} damaging_sink;

static bool restore_damaged(void *context, const save_section *section) {
    damaging_sink *sink = context;
    byte_writer bytes = {0};
    write_bytes(&bytes, section->data, section->size);
    sink->in_game = sink->in_game || section->tag == load_little_endian((const uint8_t *)"GAME", 4);
    if (sink->in_game && sink->damage_at < bytes.size) {
        bytes.data[sink->damage_at] ^= (uint8_t)(1u << mix64(sink->damage_at) % 8);
    }
    sink->damage_at -= sink->in_game ? bytes.size : 0;
    save_section damaged = *section;
    damaged.data = bytes.data;
    bool read = world_restore_section(sink->restore, &damaged, NULL);
    writer_free(&bytes);
    return read;
}

TEST(a_damaged_section_is_refused_or_gives_a_world_that_runs) {
    world *sim = busy_world(0);
    step_busy(sim);
    world_capture *capture = world_capture_create();
    world_capture_take(capture, sim);
    int refused = 0;
    for (size_t at = 0; at < 450; at++) {
        damaging_sink sink = {world_restore_begin(world_get_settings(sim), NULL, SIMULATION_REVISION), at};
        world *restored = NULL;
        if (world_capture_write(capture, restore_damaged, &sink)) {
            restored = world_restore_finish(sink.restore, NULL);
        } else {
            world_restore_abandon(sink.restore);
        }
        if (restored) {
            step_busy(restored);
        }
        refused += !restored;
        world_destroy(restored);
    }
    assert_true(refused > 200);
    world_capture_destroy(capture);
    world_destroy(sim);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(player_data_survives_leaving_a_restart_and_a_time_with_no_module),
        cmocka_unit_test(the_hash_follows_values_and_never_holds_a_nan_or_broken_text),
        cmocka_unit_test(an_entitys_fields_go_with_it_or_with_its_kind),
        cmocka_unit_test(a_patched_module_takes_over_once_and_nothing_is_lost_unasked),
        cmocka_unit_test(a_number_that_its_new_type_cannot_hold_stays_retired),
        cmocka_unit_test(a_save_keeps_only_the_retired_fields_that_have_values),
        cmocka_unit_test(a_malformed_field_is_refused_with_its_fault),
        cmocka_unit_test(restoring_on_every_tick_equals_an_unbroken_run),
        cmocka_unit_test(a_game_plays_the_same_when_shifted_by_whole_chunks),
        cmocka_unit_test(a_damaged_section_is_refused_or_gives_a_world_that_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
