// The chunk grid against a plain list of members.
#include "common/space/chunk_grid.h"
#include "tests/support/test.h"
#include "tests/support/wide.h"

enum {
    MEMBERS = 400,
    KINDS = 3
};

typedef struct {
    bool present;
    uint16_t kind;
    far_position at;
} listed_member;

// Within two lattice steps of a chunk corner, near a slab corner, a far point or the edge.
static far_position random_corner(rng *random) {
    const wide clusters[] = {0, 64 * WIDE_CHUNK, 9007199254740993 * WIDE_CHUNK, WIDE_EDGE + 1,
                             -WIDE_EDGE - 1};
    wide cluster = clusters[rng_below(random, COUNT_OF(clusters))];
    wide steps[3];
    FOR_AXES (axis) {
        steps[axis] = cluster + ((int)rng_below(random, 3) - 1) * WIDE_CHUNK;
        steps[axis] = wide_clamped(steps[axis] + (int)rng_below(random, 5) - 2);
    }
    return position_of_wide(steps[0], steps[1], steps[2]);
}

static void change_one(chunk_grid *grid, listed_member *list, rng *random, uint32_t removal_percent) {
    uint32_t index = rng_below(random, MEMBERS);
    listed_member *member = &list[index];
    if (rng_below(random, 100) < removal_percent) {
        if (member->present) {
            chunk_grid_remove(grid, index);
        }
        member->present = false;
        return;
    }
    if (!member->present) {
        *member = (listed_member){.present = true, .at = random_corner(random)};
        member->kind = (uint16_t)rng_below(random, KINDS);
        chunk_grid_insert(grid, index, member->kind, chunk_of_position(&member->at));
        return;
    }
    far_position before = member->at;
    int64_t nudge[3] = {0};
    FOR_AXES (axis) {
        nudge[axis] = (int)rng_below(random, 5) - 2;
    }
    (void)position_move_lattice(&member->at, nudge);
    if (rng_below(random, 8) == 0) {
        member->at = rng_below(random, 2) ? random_corner(random) : random_wide_position(random);
    }
    bool crossed = chunk_grid_move(grid, index, chunk_of_position(&member->at));
    assert_int_equal(crossed, memcmp(before.chunk, member->at.chunk, sizeof before.chunk) != 0);
}

static uint32_t assert_listing(const chunk_grid *grid, const listed_member *list, chunk_coord chunk,
                               uint16_t kind) {
    u32_array found = {0};
    chunk_grid_members(grid, chunk, kind, &found);
    int times[MEMBERS] = {0};
    for (size_t i = 0; i < found.count; i++) {
        times[found.items[i]]++;
    }
    for (size_t i = 0; i < MEMBERS; i++) {
        bool of_kind = kind == CHUNK_ANY_KIND || kind == list[i].kind;
        assert_int_equal(times[i], list[i].present && of_kind && cells_equal(list[i].at.chunk, chunk.along));
    }
    uint32_t count = (uint32_t)found.count;
    ARRAY_FREE(found);
    return count;
}

// Returns how many chunks of the box are occupied.
static size_t assert_box(const chunk_grid *grid, const listed_member *list, chunk_coord min,
                         chunk_coord max) {
    chunk_occupancy_array found = {0};
    chunk_grid_occupied(grid, (chunk_box){min, max}, &found);
    for (size_t i = 0; i < MEMBERS; i++) {
        bool inside = list[i].present;
        FOR_AXES (axis) {
            inside = inside && list[i].at.chunk[axis] >= min.along[axis] &&
                     list[i].at.chunk[axis] <= max.along[axis];
        }
        int times = 0;
        for (size_t j = 0; j < found.count && list[i].present; j++) {
            times += cells_equal(found.items[j].chunk.along, list[i].at.chunk);
        }
        assert_int_equal(times, inside);
    }
    for (size_t j = 0; j < found.count; j++) {
        assert_true(found.items[j].members > 0);
        assert_int_equal(found.items[j].members,
                         assert_listing(grid, list, found.items[j].chunk, CHUNK_ANY_KIND));
        (void)assert_listing(grid, list, found.items[j].chunk, (uint16_t)(j % KINDS));
    }
    size_t count = found.count;
    ARRAY_FREE(found);
    return count;
}

static void assert_grid_matches(const chunk_grid *grid, const listed_member *list, rng *random) {
    for (uint32_t i = 0; i < MEMBERS; i++) {
        if (list[i].present) {
            assert_true(chunk_equal(chunk_grid_chunk_of(grid, i), chunk_of_position(&list[i].at)));
        }
    }
    chunk_coord min = {{INT64_MIN, INT64_MIN, INT64_MIN}};
    chunk_coord max = {{INT64_MAX, INT64_MAX, INT64_MAX}};
    assert_int_equal(assert_box(grid, list, min, max), chunk_grid_occupied_count(grid));
    for (int box = 0; box < 20; box++) {
        far_position corner = random_corner(random);
        FOR_AXES (axis) {
            min.along[axis] =
                corner.chunk[axis] - (rng_below(random, 6) ? 0 : (int64_t)1 << rng_below(random, 60));
            max.along[axis] = corner.chunk[axis] + (int)rng_below(random, 5) - 1;
        }
        (void)assert_box(grid, list, min, max);
        (void)assert_listing(grid, list, min, CHUNK_ANY_KIND);
    }
}

TEST(each_member_is_in_the_one_chunk_that_brute_force_finds) {
    static listed_member list[MEMBERS];
    uint64_t live_before = memory_usage_now().live_bytes;
    chunk_grid *grid = chunk_grid_create();
    rng random = {1};
    assert_grid_matches(grid, list, &random);
    for (uint32_t round = 0; round < 60; round++) {
        // The grid fills and nearly empties by turns, so that every kind of record is reused.
        for (int change = 0; change < 1000; change++) {
            change_one(grid, list, &random, round / 5 % 2 ? 95 : 5);
        }
        assert_grid_matches(grid, list, &random);
    }
    chunk_grid_destroy(grid);
    assert_int_equal(memory_usage_now().live_bytes, live_before);
}

TEST(a_crowd_that_travels_stays_small_and_allocates_nothing) {
    const uint32_t members = 100000;
    memory_usage empty = memory_usage_now();
    chunk_grid *grid = chunk_grid_create();
    memory_usage warm = {0};
    for (int64_t travelled = 0; travelled < 6; travelled++) {
        for (uint32_t member = 0; member < members; member++) {
            chunk_coord chunk = chunk_at(member / 64 % 40 + travelled * 6400, 0, member / 64 / 40);
            if (travelled == 0) {
                chunk_grid_insert(grid, member, 0, chunk);
            } else {
                assert_true(chunk_grid_move(grid, member, chunk));
            }
        }
        warm = travelled == 1 ? memory_usage_now() : warm;
    }
    assert_int_equal(memory_usage_now().allocations, warm.allocations);
    assert_in_range(warm.live_bytes - empty.live_bytes, 12 * members, 24 * members);
    chunk_grid_destroy(grid);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_member_is_in_the_one_chunk_that_brute_force_finds),
        cmocka_unit_test(a_crowd_that_travels_stays_small_and_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
