// The broad phase and the radix sort, against brute force.
#include "tests/support/test.h"

#include "common/base/random.h"
#include "common/base/sort.h"
#include "common/dynamics/broad_phase.h"

#include <stdlib.h>

enum {
    MEMBERS = 1500
};

// Most are small and in one heap, so that crowded cells split; a few are as large as a floor, or
// wider than any cell.
static grid_box random_box(rng *chance, int64_t base_chunk) {
    static const int32_t spreads[] = {300, 300, 3000, 300000};
    int32_t spread = spreads[rng_below(chance, COUNT_OF(spreads))];
    uint32_t size_bits = rng_below(chance, 8) ? 7 : 7 + rng_below(chance, 13);
    grid_box box;
    FOR_AXES (axis) {
        int32_t chunks = (int32_t)rng_below(chance, 5) - 2;
        box.chunk.along[axis] = base_chunk + chunks;
        box.low[axis] = (int32_t)rng_below(chance, 2 * (uint32_t)spread) - spread -
                        chunks * FAR_CHUNK_METRES * GRID_UNITS_PER_METRE;
        box.high[axis] = box.low[axis] + (int32_t)rng_below(chance, 1u << size_bits);
        box.low[axis] -= rng_below(chance, 100) ? 0 : 100000 * GRID_UNITS_PER_METRE;
    }
    return box;
}

// Two in three cannot meet others like them, and so leave the main tree where it is crowded.
static collision_class class_of(uint32_t member) {
    static const collision_class classes[] = {
        {1, UINT32_MAX, COLLIDER_DYNAMIC}, {2, 1, COLLIDER_DYNAMIC}, {1, UINT32_MAX, COLLIDER_FIXED}};
    return classes[member % COUNT_OF(classes)];
}

static int64_t gap_between(const grid_box *a, const grid_box *b) {
    int64_t gap = INT64_MIN;
    FOR_AXES (axis) {
        int64_t shift =
            (b->chunk.along[axis] - a->chunk.along[axis]) * FAR_CHUNK_METRES * GRID_UNITS_PER_METRE;
        int64_t above = b->low[axis] + shift - a->high[axis];
        int64_t below = a->low[axis] - b->high[axis] - shift;
        gap = above > gap ? above : gap;
        gap = below > gap ? below : gap;
    }
    return gap;
}

static void check_query(const broad_phase *grid, const grid_box *probe, const collision_filter *filter,
                        const grid_box boxes[MEMBERS], const bool present[MEMBERS]) {
    u32_array found = {0};
    int times[MEMBERS] = {0};
    assert_true(broad_phase_query(grid, probe, filter, SIZE_MAX, &found));
    for (size_t i = 0; i < found.count; i++) {
        times[found.items[i]]++;
    }
    for (size_t i = 0; i < MEMBERS; i++) {
        // The coarsest cells hold boxes to 128 m.
        bool must = present[i] && gap_between(probe, &boxes[i]) <= 0 &&
                    (!filter || filter_admits(filter, class_of((uint32_t)i)));
        bool may = present[i] && gap_between(probe, &boxes[i]) <= (int64_t)128 * GRID_UNITS_PER_METRE;
        assert_in_range(times[i], must, may);
    }
    ARRAY_FREE(found);
}

TEST(every_overlapping_box_is_reported_once_at_any_distance) {
    static const int64_t bases[] = {0, 969, -((int64_t)1 << 45), CHUNK_LIMIT - 3, -CHUNK_LIMIT + 2};
    static grid_box boxes[MEMBERS];
    for (size_t base = 0; base < COUNT_OF(bases); base++) {
        rng chance = {base};
        bool present[MEMBERS] = {0};
        broad_phase *grid = broad_phase_create();
        for (int turn = 0; turn < 8000; turn++) {
            uint32_t member = rng_below(&chance, MEMBERS);
            grid_box box = random_box(&chance, bases[base]);
            if (!present[member]) {
                broad_phase_insert(grid, member, &box, class_of(member));
                present[member] = true;
            } else if (rng_below(&chance, turn < 5000 ? 8 : 1)) {
                broad_phase_move(grid, &(grid_change){.box = box, .old_box = boxes[member], .member = member},
                                 1);
            } else {
                broad_phase_remove(grid, member, &boxes[member]);
                present[member] = false;
            }
            boxes[member] = box;
            if (turn % 25 == 0) {
                grid_box probe = random_box(&chance, bases[base]);
                const collision_filter filter = contact_filter(class_of(member));
                check_query(grid, &probe, turn % 50 ? &filter : NULL, boxes, present);
            }
        }
        broad_phase_destroy(grid);
    }
}

TEST(members_of_a_very_long_list_can_move_and_leave_in_any_order) {
    enum {
        CROWD = 5000
    };
    static bool present[CROWD];
    const grid_box box = {.low = {10, 10, 10}, .high = {40, 40, 40}};
    broad_phase *grid = broad_phase_create();
    rng chance = {3};
    u32_array found = {0};
    size_t count = 0;
    for (int turn = 0; turn < 60000; turn++) {
        uint32_t member = rng_below(&chance, CROWD);
        if (!present[member] && turn < 30000) {
            broad_phase_insert(grid, member, &box, class_of(1));
            present[member] = true;
            count++;
        } else if (present[member] && rng_below(&chance, 3)) {
            broad_phase_move(grid, &(grid_change){.box = box, .old_box = box, .member = member}, 1);
        } else if (present[member]) {
            broad_phase_remove(grid, member, &box);
            present[member] = false;
            count--;
        }
        if (turn % 1000 == 0) {
            found.count = 0;
            assert_true(broad_phase_query(grid, &box, NULL, SIZE_MAX, &found));
            assert_int_equal(found.count, count);
            for (size_t i = 0; i < found.count; i++) {
                assert_true(present[found.items[i]]);
            }
        }
    }
    ARRAY_FREE(found);
    broad_phase_destroy(grid);
}

TEST(the_radix_sort_agrees_with_qsort) {
    rng chance = {7};
    u64_array spare = {0};
    for (size_t count = 1; count < 3000; count += 1 + count / 2) {
        uint64_t varying = rng_next(&chance);
        varying &= rng_next(&chance);
        uint64_t *keys = memory_alloc(2 * count * sizeof *keys);
        for (size_t i = 0; i < count; i++) {
            keys[i] = keys[count + i] = rng_next(&chance) & varying;
        }
        sort_u64(keys, count, &spare);
        qsort(keys + count, count, sizeof *keys, compare_u64);
        assert_memory_equal(keys, keys + count, count * sizeof *keys);
        memory_free(keys);
    }
    ARRAY_FREE(spare);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_overlapping_box_is_reported_once_at_any_distance),
        cmocka_unit_test(members_of_a_very_long_list_can_move_and_leave_in_any_order),
        cmocka_unit_test(the_radix_sort_agrees_with_qsort),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
