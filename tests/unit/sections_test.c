// What belongs to a place is saved with that place, whatever else the world holds.
#include "server/sim/save/save.h"
#include "tests/support/game_rig.h"
#include "tests/support/sandbox.h"
#include "tests/support/test.h"

typedef struct {
    uint32_t count;
} counter;

static const far_field_def fields[] = {FAR_FIELD(counter, count, FAR_UINT32, FAR_TO_EVERYONE)};
static const far_record_def records[] = {FAR_RECORD(FAR_SCOPE_WORLD, NULL, counter, fields),
                                         FAR_RECORD(FAR_SCOPE_CHUNK, NULL, counter, fields),
                                         FAR_RECORD(FAR_SCOPE_ENTITY, "crate", counter, fields)};
static const far_game game = {GAME_RIG_TABLE, .records = records, .record_count = COUNT_OF(records),
                              .command = game_rig_run_script};

static const char *const placed_tags[] = {"ENTS", "MOVE", "CONT", "FLDS", "MARK"};

static void build_village(const far_world *calls, float x) {
    for (int level = 0; level < 2; level++) {
        far_body crate = game_rig_body(calls, FAR_MOVER_NONE, x, 0.5f + (float)level, 100);
        crate.kind = "crate";
        far_id id = game_rig_spawn(calls, &crate);
        ((counter *)calls->entity_fields(calls, id, sizeof(counter)))->count = 7;
        ((counter *)calls->chunk_fields(calls, crate.position.chunk, sizeof(counter)))->count++;
        assert_int_equal(calls->set_relevance(calls, FAR_EVERYONE, id, FAR_RELEVANT_ALWAYS), FAR_OK);
    }
    far_body walker = game_rig_body(calls, FAR_MOVER_CHARACTER, x, 2, 110);
    (void)game_rig_spawn(calls, &walker);
    ((counter *)calls->world_fields(calls, sizeof(counter)))->count++;
}

static void build_home(const far_world *calls) {
    build_village(calls, 100);
}

static void build_abroad(const far_world *calls) {
    build_village(calls, -5000);
}

typedef struct {
    uint32_t tag;
    int64_t slab_x;
    byte_writer bytes;
} section_filter;

static bool keep_if_wanted(void *context, const save_section *section) {
    section_filter *filter = context;
    if (section->tag == filter->tag && section->slab[0] == filter->slab_x) {
        write_bytes(&filter->bytes, section->data, section->size);
    }
    return true;
}

static byte_writer saved_in(const world *sim, const char *tag, int64_t slab_x) {
    section_filter filter = {.tag = section_tag(tag), .slab_x = slab_x};
    world_capture *capture = world_capture_create();
    world_capture_take(capture, sim);
    assert_true(world_capture_write(capture, keep_if_wanted, &filter));
    world_capture_destroy(capture);
    return filter.bytes;
}

TEST(a_slab_is_saved_alike_whatever_lies_in_another) {
    world *alone = game_rig_world(&game);
    world *both = game_rig_world(&game);
    game_rig_play(alone, build_home);
    game_rig_play(both, build_home);
    game_rig_play(both, build_abroad);
    for (int round = 0; round < 2; round++) {
        // First awake, then asleep.
        sandbox_run(alone, round ? 300 : 5);
        sandbox_run(both, round ? 300 : 5);
        both = game_rig_restart(both, &game);
        for (size_t i = 0; i < COUNT_OF(placed_tags); i++) {
            byte_writer wanted = saved_in(alone, placed_tags[i], 0);
            byte_writer home = saved_in(both, placed_tags[i], 0);
            byte_writer abroad = saved_in(both, placed_tags[i], -3);
            assert_true(wanted.size > 0 && abroad.size > 0);
            assert_int_equal(home.size, wanted.size);
            assert_memory_equal(home.data, wanted.data, home.size);
            writer_free(&wanted);
            writer_free(&home);
            writer_free(&abroad);
        }
    }
    world_destroy(alone);
    world_destroy(both);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slab_is_saved_alike_whatever_lies_in_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
