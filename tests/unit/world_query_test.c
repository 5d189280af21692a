// Queries of a world find what a pass over every body finds, whichever chunks the shapes reach into.
#include "common/collide/cast.h"
#include "server/sim/query.h"
#include "tests/support/sandbox.h"
#include "tests/support/shape_oracle.h"
#include "tests/support/test.h"

#include <math.h>

enum {
    BODIES = 300
};

// Bodies that come within this of an answer's border may fall on either side of it.
#define DOUBT_METRES 0.001

// Bodies of every size, kind and motion around a corner of eight slabs, after some ticks and teleports.
typedef struct {
    world *sim;
    rng random;
    far_id ids[BODIES]; // in order
    placed_shape bodies[BODIES];
} crowd;

static entity_def random_body(crowd *group, int index) {
    rng *random = &group->random;
    dvec3 at = dvec3_of(random_vector(random, 45));
    shape form = random_shape(random, (shape_type)(1 + index % 3), 0.03f, index % 20 == 0 ? 25 : 4);
    entity_def def = sandbox_body(group->sim, form, at.x, at.y, at.z);
    def.state.rotation = random_awkward_rotation(random);
    def.body.motion = (body_motion)rng_below(random, 3);
    def.state.velocity = random_vector(random, def.body.motion == MOTION_STATIC || index % 2 ? 0 : 10);
    def.body.layer = 1u << rng_below(random, 3);
    def.body.mask = 0;
    def.body.sensor = index % 7 == 0;
    def.kind[0] = index % 4 ? 'p' : 'd';
    return def;
}

static int make_crowd(void **fixture) {
    crowd *group = memory_zeroed(1, sizeof *group);
    group->sim = sandbox_create((sandbox_def){.weightless = true, .origin = {(int64_t)1 << 50, -2048, 0}});
    for (int i = 0; i < BODIES; i++) {
        group->ids[i] = sandbox_spawn(group->sim, random_body(group, i));
    }
    sandbox_run(group->sim, 45);
    for (int i = 0; i < BODIES; i++) {
        far_id id = group->ids[i];
        if (i % 9 == 0) {
            sandbox_change(group->sim, id, CHANGE_POSITION | CHANGE_SHAPE, random_body(group, i));
        }
        group->bodies[i] =
            placed_at(world_entity_body(group->sim, id)->form, dvec3_rounded(sandbox_place(group->sim, id)),
                      sandbox_state(group->sim, id).rotation);
    }
    *fixture = group;
    return 0;
}

static int free_crowd(void **fixture) {
    world_destroy(((crowd *)*fixture)->sim);
    memory_free(*fixture);
    return 0;
}

static query_filter random_filter(crowd *group) {
    uint32_t choice = rng_below(&group->random, 8);
    return (query_filter){.ignore_layers = choice == 0 ? 5 : 0,
                          .ignore_entity = choice == 1 ? group->ids[20] : 0,
                          .include_sensors = choice == 2,
                          .kind = choice == 3 ? "drop" : NULL};
}

static bool passes(const crowd *group, int index, const query_filter *filter) {
    const body_def *body = world_entity_body(group->sim, group->ids[index]);
    return (body->layer & ~filter->ignore_layers) && group->ids[index] != filter->ignore_entity &&
           (filter->include_sensors || !body->sensor) && (!filter->kind || index % 4 == 0);
}

static far_position position_of(const crowd *group, far_vec3 at) {
    return sandbox_position(group->sim, (double)at.x, (double)at.y, (double)at.z);
}

// A probe of no size is a ray. Single casts are checked against geometry elsewhere.
static double first_of_all_casts(const crowd *group, const placed_shape *probe, far_vec3 travel,
                                 const query_filter *filter, far_id *id) {
    double first = HUGE_VAL;
    for (int i = 0; i < BODIES; i++) {
        cast_hit hit;
        bool found = shape_outer_radius(&probe->form) == 0
                         ? cast_ray(probe->centre, travel, &group->bodies[i], &hit)
                         : cast_shape(probe, travel, &group->bodies[i], &hit);
        if (found && passes(group, i, filter) && (double)(hit.fraction * vec3_length(travel)) < first) {
            first = (double)(hit.fraction * vec3_length(travel));
            *id = group->ids[i];
        }
    }
    return first;
}

static void check_casts(crowd *group, bool rays) {
    int hits = 0;
    for (int i = 0; i < 1500; i++) {
        shape form = rays ? shape_sphere(0) : random_shape(&group->random, (shape_type)(1 + i % 3), 0.03f, 3);
        far_quat rotation = random_rotation(&group->random);
        placed_shape probe = placed_at(form, random_vector(&group->random, 70), rotation);
        far_vec3 aim = vec3_add(group->bodies[i % BODIES].centre, random_vector(&group->random, 1));
        far_vec3 direction = i % 11 ? vec3_sub(aim, probe.centre) : vec3(0, 0, -2);
        float distance = i % 4 ? 150 * rng_unit(&group->random) : QUERY_MAX_METRES;
        query_filter filter = random_filter(group);
        far_id expected = 0;
        double first = first_of_all_casts(
            group, &probe, vec3_scale(direction, float_min(distance, 400) / vec3_length(direction)), &filter,
            &expected);
        far_position from = position_of(group, probe.centre);
        query_hit hit;
        bool found =
            rays ? world_cast_ray(group->sim, &from, direction, distance, &filter, &hit)
                 : world_cast_shape(group->sim, &form, &from, rotation, direction, distance, &filter, &hit);
        assert_int_equal(found ? hit.entity : 0, expected);
        if (found && !hit.started_inside) {
            assert_near(hit.distance, first, 10 * DOUBT_METRES);
            far_position origin = position_of(group, vec3(0, 0, 0));
            dvec3 point = dvec3_of(position_offset(&origin, &hit.position));
            assert_near(oracle_point_distance(point, &group->bodies[hit.entity - 1]), 0, DOUBT_METRES);
            hits++;
        }
    }
    assert_in_range(hits, 200, 1300);
}

static void rays_find_the_first_body(void **fixture) {
    check_casts(*fixture, true);
}

static void shape_casts_find_the_first_body(void **fixture) {
    check_casts(*fixture, false);
}

static void overlaps_list_what_is_touched_in_order(void **fixture) {
    crowd *group = *fixture;
    size_t total = 0;
    for (int i = 0; i < 300; i++) {
        shape form = random_shape(&group->random, (shape_type)(1 + i % 3), 0.5f, 30);
        far_quat rotation = random_rotation(&group->random);
        placed_shape probe = placed_at(form, random_vector(&group->random, 50), rotation);
        query_filter filter = random_filter(group);
        far_position at = position_of(group, probe.centre);
        u64_array ids = {0};
        world_overlap(group->sim, &form, &at, rotation, &filter, &ids);
        size_t next = 0;
        for (int j = 0; j < BODIES; j++) {
            bool listed = next < ids.count && ids.items[next] == group->ids[j];
            next += listed;
            double distance = oracle_point_distance(dvec3_of(group->bodies[j].centre), &probe);
            if (distance < (double)shape_outer_radius(&group->bodies[j].form) + 1) {
                distance = oracle_distance(&probe, (dvec3){0}, &group->bodies[j]);
            }
            if (fabs(distance) > DOUBT_METRES) {
                assert_int_equal(listed, distance < 0 && passes(group, j, &filter));
            }
        }
        assert_int_equal(next, ids.count);
        total += ids.count;
        ARRAY_FREE(ids);
    }
    assert_true(total > 300);
}

static void nearest_bodies_come_nearest_first(void **fixture) {
    crowd *group = *fixture;
    for (int i = 0; i < 500; i++) {
        far_vec3 point = random_vector(&group->random, 60);
        float radius = i % 5 ? 40 * rng_unit(&group->random) : QUERY_MAX_METRES;
        size_t limit = 1 + rng_below(&group->random, 12);
        query_filter filter = random_filter(group);
        far_position at = position_of(group, point);
        query_neighbour_array found = {0};
        world_nearest(group->sim, &at, radius, limit, &filter, &found);
        assert_true(found.count <= limit);
        bool listed[BODIES] = {0};
        for (size_t j = 0; j < found.count; j++) {
            const query_neighbour *near = &found.items[j];
            int index = (int)near->entity - 1;
            listed[index] = true;
            assert_true(passes(group, index, &filter) && near->distance <= radius);
            assert_near(near->distance,
                        fmax(oracle_point_distance(dvec3_of(point), &group->bodies[index]), 0), DOUBT_METRES);
            assert_true(j == 0 || near[-1].distance < near->distance ||
                        (near[-1].distance == near->distance && near[-1].entity < near->entity));
        }
        double covered =
            (double)(found.count == limit ? found.items[limit - 1].distance : radius) - DOUBT_METRES;
        for (int j = 0; j < BODIES; j++) {
            assert_true(listed[j] || !passes(group, j, &filter) ||
                        fmax(oracle_point_distance(dvec3_of(point), &group->bodies[j]), 0) > covered);
        }
        ARRAY_FREE(found);
    }
}

TEST(of_equally_near_things_terrain_comes_first_and_then_the_lowest_id) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
    far_id first = sandbox_fix(sim, UNIT_BOX, 0.25, -0.5, 0);
    far_id second = sandbox_fix(sim, UNIT_BOX, -0.25, -0.5, 0);
    far_position from = sandbox_position(sim, 0, 4, 0);
    const query_filter filters[] = {
        {0}, {.ignore_terrain = true}, {.ignore_terrain = true, .ignore_entity = first}};
    const far_id expected[] = {0, first, second};
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        query_hit hit;
        assert_true(world_cast_ray(sim, &from, vec3(0, -1, 0), 8, &filters[i], &hit));
        assert_near(hit.distance, 4, 1e-6);
        assert_near(hit.normal.y, 1, 0);
        assert_int_equal(hit.entity, expected[i]);
    }
    u64_array ids = {0};
    shape ball = shape_sphere(4.5f);
    world_overlap(sim, &ball, &from, QUAT_IDENTITY, NULL, &ids);
    assert_int_equal(ids.count, 3);
    assert_memory_equal(ids.items, expected, sizeof expected);
    ARRAY_FREE(ids);
    world_destroy(sim);
}

TEST(a_ray_finds_a_pebble_ninety_kilometres_off) {
    world *sim = sandbox_create((sandbox_def){0});
    far_id pebble = sandbox_fix(sim, shape_sphere(0.025f), 90000, 0.02, 0);
    far_position from = sandbox_position(sim, 0, 0, 0);
    query_hit hit;
    assert_true(world_cast_ray(sim, &from, vec3(1, 0, 0), QUERY_MAX_METRES, NULL, &hit));
    assert_int_equal(hit.entity, pebble);
    assert_near(hit.distance, 90000 - 0.015, 0.02);
    assert_false(world_cast_ray(sim, &from, vec3(1, 0, 0), 89999, NULL, &hit));
    world_destroy(sim);
}

TEST(no_ray_slips_between_the_pieces_of_the_ground) {
    const terrain_type grounds[] = {TERRAIN_FLAT, TERRAIN_HILLS, TERRAIN_VOXEL, TERRAIN_NONE};
    const int beside[][2] = {{0, 0}, {1, 0}, {-1, 0}, {0, 1}, {0, -1}};
    for (size_t i = 0; i < COUNT_OF(grounds); i++) {
        world *sim = sandbox_create((sandbox_def){.ground = grounds[i]});
        if (grounds[i] == TERRAIN_NONE) {
            sandbox_fill(sim, (metre_box){{-33, -1, -33}, {32, -1, 32}}, 1);
        }
        // Every vertex and every middle of an edge or a cell, over two chunks by two.
        for (int spot = 0; spot < 129 * 129 * 5; spot++) {
            int column = spot / 5 % 129;
            int row = spot / 5 / 129;
            far_position from = sandbox_position(sim, 0.5 * column - 32 + 0x1p-19 * beside[spot % 5][0], 40,
                                                 0.5 * row - 32 + 0x1p-19 * beside[spot % 5][1]);
            query_hit hit;
            if (!world_cast_ray(sim, &from, vec3(0, -1, 0), 400, NULL, &hit) || hit.started_inside ||
                hit.normal.y <= 0) {
                fail_msg("ray %d missed ground of type %d", spot, (int)grounds[i]);
            }
        }
        world_destroy(sim);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rays_find_the_first_body),
        cmocka_unit_test(shape_casts_find_the_first_body),
        cmocka_unit_test(overlaps_list_what_is_touched_in_order),
        cmocka_unit_test(nearest_bodies_come_nearest_first),
        cmocka_unit_test(of_equally_near_things_terrain_comes_first_and_then_the_lowest_id),
        cmocka_unit_test(a_ray_finds_a_pebble_ninety_kilometres_off),
        cmocka_unit_test(no_ray_slips_between_the_pieces_of_the_ground),
    };
    return cmocka_run_group_tests(tests, make_crowd, free_crowd);
}
