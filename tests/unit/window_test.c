// Windows against a table of slots kept from their reports, and a search of their definitions.
#include "common/base/memory.h"
#include "common/base/random.h"
#include "common/space/window.h"
#include "tests/support/test.h"

enum {
    MOST_SLOTS = 125
};

typedef struct {
    uint32_t size, entered, left;
    bool used[MOST_SLOTS];
    chunk_coord chunks[MOST_SLOTS];
    uint64_t order; // a hash of the reports, as offsets from `frame`
    int64_t frame[3];
} mirror;

static void record(void *context, chunk_coord chunk, uint32_t slot, bool entered) {
    mirror *seen = context;
    assert_true(slot < seen->size);
    assert_int_equal(seen->used[slot], !entered);
    if (entered) {
        seen->chunks[slot] = chunk;
        seen->entered++;
    } else {
        assert_true(chunk_equal(seen->chunks[slot], chunk));
        assert_int_equal(seen->entered, 0);
        seen->left++;
    }
    seen->used[slot] = entered;
    FOR_AXES (axis) {
        seen->order = mix_in(seen->order, (uint64_t)(chunk.along[axis] - seen->frame[axis]));
    }
}

static void move_to(window *follower, mirror *seen, const chunk_coord *centre) {
    seen->entered = seen->left = 0;
    uint64_t allocations = memory_usage_now().allocations;
    window_move(follower, centre, record, seen);
    assert_int_equal(memory_usage_now().allocations, allocations);
}

static bool def_holds(const window_def *def, chunk_coord centre, chunk_coord chunk) {
    const int64_t offset[3] = {chunk.along[0] - centre.along[0],
                               def->columns ? 0 : chunk.along[1] - centre.along[1],
                               chunk.along[2] - centre.along[2]};
    bool in_box = def->offset_count == 0;
    FOR_AXES (axis) {
        if (chunk.along[axis] < -CHUNK_LIMIT || chunk.along[axis] >= CHUNK_LIMIT) {
            return false;
        }
        in_box = in_box && offset[axis] >= -def->radius[axis] && offset[axis] <= def->radius[axis];
    }
    for (uint32_t i = 0; i < def->offset_count; i++) {
        const int32_t *listed = def->offsets[i];
        if (listed[0] == offset[0] && (def->columns || listed[1] == offset[1]) && listed[2] == offset[2]) {
            return true;
        }
    }
    return in_box;
}

static int times_held(const mirror *seen, chunk_coord chunk) {
    int times = 0;
    for (uint32_t slot = 0; slot < seen->size; slot++) {
        times += seen->used[slot] && chunk_equal(seen->chunks[slot], chunk);
    }
    return times;
}

static void assert_window_matches(const window_def *def, const window_shape *form, const mirror *seen,
                                  chunk_coord before, chunk_coord centre) {
    const chunk_box bounds = window_shape_bounds(form, centre);
    uint32_t held = 0;
    uint32_t fresh = 0;
    for (int i = 0; i < 7 * 7 * 7; i++) {
        chunk_coord chunk = {{centre.along[0] + i % 7 - 3, (def->columns ? 0 : centre.along[1]) + i / 49 - 3,
                              centre.along[2] + i / 7 % 7 - 3}};
        bool inside = def_holds(def, centre, chunk);
        assert_int_equal(window_shape_contains(form, centre, chunk), inside);
        assert_true(!inside || chunk_box_holds(&bounds, chunk));
        bool reported = inside && (!def->columns || chunk.along[1] == 0);
        assert_int_equal(times_held(seen, chunk), reported);
        held += reported;
        fresh += reported && !def_holds(def, before, chunk);
    }
    assert_int_equal(seen->entered, fresh);
    for (uint32_t slot = 0; slot < seen->size; slot++) {
        held -= seen->used[slot];
    }
    assert_int_equal(held, 0);
}

static window_def random_def(rng *random) {
    window_def def = {.columns = rng_below(random, 3) == 0};
    FOR_AXES (axis) {
        def.radius[axis] = (int32_t)rng_below(random, 3);
    }
    def.offset_count = rng_below(random, 2) ? 1 + rng_below(random, 80) : 0;
    def.offsets = memory_zeroed(def.offset_count, sizeof *def.offsets);
    for (uint32_t i = 0; i < def.offset_count; i++) {
        FOR_AXES (axis) {
            def.offsets[i][axis] = (int32_t)rng_below(random, 5) - 2;
        }
    }
    return def;
}

TEST(a_three_by_three_changes_only_by_the_difference) {
    window_shape *form = window_shape_create(&(window_def){.radius = {1, 0, 1}});
    window *follower = window_create(form);
    mirror seen = {.size = window_shape_size(form)};
    assert_int_equal(seen.size, 9);
    const struct {
        chunk_coord centre;
        uint32_t entered, left;
    } moves[] = {{{{0, 0, 0}}, 9, 0},
                 {{{0, 0, 0}}, 0, 0},
                 {{{1, 0, 0}}, 3, 3},
                 {{{0, 0, -1}}, 5, 5},
                 {{{500, 0, 0}}, 9, 9}};
    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        move_to(follower, &seen, &moves[i].centre);
        assert_int_equal(seen.entered, moves[i].entered);
        assert_int_equal(seen.left, moves[i].left);
    }
    move_to(follower, &seen, NULL);
    assert_true(seen.entered == 0 && seen.left == 9);
    window_destroy(follower);
    window_shape_destroy(form);
}

TEST(any_shape_holds_what_brute_force_finds_even_at_the_edge) {
    const int64_t places[] = {0, 9007199254740993, CHUNK_LIMIT - 1, -CHUNK_LIMIT};
    rng random = {1};
    for (int round = 0; round < 100; round++) {
        window_def def = random_def(&random);
        window_shape *form = window_shape_create(&def);
        window *follower = window_create(form);
        mirror seen = {.size = window_shape_size(form)};
        chunk_coord before = {{1000, 0, 0}};
        for (int move = 0; move < 30; move++) {
            chunk_coord centre;
            uint32_t reach = move % 4 ? 1 : 3;
            FOR_AXES (axis) {
                int64_t start = move % 10 ? before.along[axis] : places[rng_below(&random, COUNT_OF(places))];
                int64_t next = start + rng_below(&random, 2 * reach + 1) - reach;
                centre.along[axis] = next < -CHUNK_LIMIT || next >= CHUNK_LIMIT ? start : next;
            }
            move_to(follower, &seen, &centre);
            assert_window_matches(&def, form, &seen, before, centre);
            before = centre;
        }
        window_destroy(follower);
        window_shape_destroy(form);
        window_def_free(&def);
    }
}

static uint64_t order_of_step(const window_shape *form, int64_t start, int detours) {
    window *follower = window_create(form);
    mirror seen = {.size = window_shape_size(form), .frame = {start, 0, start}};
    for (int detour = detours; detour >= 0; detour--) {
        move_to(follower, &seen, &(chunk_coord){{start + detour, 0, start - detour}});
    }
    seen.order = 0;
    move_to(follower, &seen, &(chunk_coord){{start + 1, 1, start}});
    move_to(follower, &seen, &(chunk_coord){{start + 3, 1, start + 1}});
    window_destroy(follower);
    return seen.order;
}

TEST(the_order_of_reports_depends_on_neither_place_nor_history) {
    rng random = {2};
    for (int round = 0; round < 50; round++) {
        window_def def = random_def(&random);
        window_shape *form = window_shape_create(&def);
        assert_int_equal(order_of_step(form, 0, 0), order_of_step(form, -((int64_t)1 << 50) + 77, 9));
        window_shape_destroy(form);
        window_def_free(&def);
    }
}

TEST(a_definition_past_a_limit_is_refused_with_its_field) {
    int32_t far_offset[1][3] = {{0, INT32_MIN, 0}};
    const struct {
        window_def def;
        const char *field;
    } cases[] = {{{.radius = {-1, 0, 0}}, "radius"},
                 {{.radius = {0, 0, 1025}}, "radius"},
                 {{.radius = {1024, 1024, 1024}}, "radius"},
                 {{.columns = true, .radius = {128, 0, 128}}, "radius"},
                 {{.offsets = far_offset, .offset_count = 1}, "offsets"},
                 {{.offsets = far_offset, .offset_count = WINDOW_MAX_CHUNKS + 1}, "offsets"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        failure why;
        assert_false(window_def_check(&cases[i].def, &why));
        assert_string_equal(why.field, cases[i].field);
    }
    assert_true(window_def_check(&(window_def){.columns = true, .radius = {127, 9999, 127}}, NULL));

    byte_writer writer = {0};
    write_window_def(&writer, &cases[2].def);
    byte_reader reader = reader_over(writer.data, writer.size);
    (void)read_window_def(&reader);
    assert_true(reader.failed);
    writer_free(&writer);
}

TEST(a_copied_and_stored_definition_is_the_same_window) {
    rng random = {3};
    chunk_coord centre = {{0}};
    for (int round = 0; round < 100; round++) {
        window_def def = random_def(&random);
        window_def copy = window_def_copy(&def);
        byte_writer writer = {0};
        write_window_def(&writer, &copy);
        window_def_free(&copy);
        byte_reader reader = reader_over(writer.data, writer.size);
        copy = read_window_def(&reader);
        assert_true(!reader.failed && reader_left(&reader) == 0);
        for (int i = 0; i < 125; i++) {
            chunk_coord chunk = {{i % 5 - 2, i / 5 % 5 - 2, i / 25 - 2}};
            assert_int_equal(def_holds(&copy, centre, chunk), def_holds(&def, centre, chunk));
        }
        window_def_free(&copy);
        reader = reader_over(writer.data, rng_below(&random, (uint32_t)writer.size));
        copy = read_window_def(&reader);
        assert_true(reader.failed);
        window_def_free(&copy);
        window_def_free(&def);
        writer_free(&writer);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_three_by_three_changes_only_by_the_difference),
        cmocka_unit_test(any_shape_holds_what_brute_force_finds_even_at_the_edge),
        cmocka_unit_test(the_order_of_reports_depends_on_neither_place_nor_history),
        cmocka_unit_test(a_definition_past_a_limit_is_refused_with_its_field),
        cmocka_unit_test(a_copied_and_stored_definition_is_the_same_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
