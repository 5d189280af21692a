// Characters of many sizes wander through random clutter in a closed room. None leaves it or enters what
// stands still, and none is held where there is a free way.
#include "server/sim/query.h"
#include "tests/support/character_rig.h"
#include "tests/support/random_bodies.h"
#include "tests/support/test.h"

#include <math.h>

enum {
    HALF_ROOM = 8, // m
    WALKERS = 6,
    STATIC_CLUTTER_MAX = 300,
    MOVING_CLUTTER = 24, // of which the first few are kinematic
    KINEMATIC_CLUTTER = 5,
    TRAIL_MAX = 64
};

typedef struct {
    uint64_t seed;
    rng random;
    world *sim;
    int rate;
    double floor; // about
    far_id last_static, movers[MOVING_CLUTTER], walkers[WALKERS];
    u64_array touched;
} room;

#define check(self, id, condition, what)                                                                     \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            dvec3 at_ = sandbox_place((self)->sim, id);                                                      \
            fail_msg("seed %d, tick %d: character %d %s at %.4f %.4f %.4f", (int)(self)->seed,               \
                     (int)world_tick((self)->sim), (int)(id), what, at_.x, at_.y, at_.z);                    \
        }                                                                                                    \
    } while (0)

static const character_def *settings_of(const room *self, far_id id) {
    return &world_entity_mover(self->sim, id)->character;
}

// The lowest id other than its own that its capsule overlaps, when `wider` and moved by `shift`; -1 for none.
static int64_t first_overlap(room *self, far_id id, float wider, far_vec3 shift) {
    shape form = world_entity_body(self->sim, id)->form;
    form.radius += wider;
    const far_position at = position_moved(sandbox_state(self->sim, id).position, shift);
    self->touched.count = 0;
    world_overlap(self->sim, &form, &at, QUAT_IDENTITY, NULL, &self->touched);
    for (size_t i = 0; i < self->touched.count; i++) {
        if (self->touched.items[i] != id) {
            return (int64_t)self->touched.items[i];
        }
    }
    return -1;
}

// Each side is thin, and cut into pieces.
static void build_of_boxes(room *self, bool with_floor) {
    for (int side = with_floor ? 0 : 1; side < 6; side++) {
        far_vec3 axis = {side / 2 == 1, side / 2 == 0, side / 2 == 2};
        far_vec3 along = side / 2 == 1 ? vec3(0, 0, 1) : vec3(1, 0, 0);
        float thickness = random_scale(&self->random, 0.006f, 1);
        far_vec3 middle = vec3_add_scaled(vec3(0, (float)self->floor + HALF_ROOM, 0), axis,
                                          (side % 2 ? 1.0f : -1.0f) * (HALF_ROOM + thickness));
        for (float from = -HALF_ROOM - 1; from < HALF_ROOM + 1;) {
            float half = random_scale(&self->random, 0.2f, 5);
            far_vec3 size =
                vec3_add_scaled(vec3_add_scaled(vec3(30, 30, 30), axis, thickness - 30), along, half - 30);
            add_block(self->sim, size, vec3_add_scaled(middle, along, from + half), QUAT_IDENTITY,
                      MOTION_STATIC);
            from += 2 * half;
        }
    }
}

static void build_of_voxels(room *self) {
    const int64_t out = HALF_ROOM + 1;
    sandbox_fill(self->sim, (metre_box){{-out, -1, -out}, {out - 1, 2 * out - 2, out - 1}}, 1);
    sandbox_fill(self->sim, (metre_box){{1 - out, 0, 1 - out}, {out - 2, 2 * out - 3, out - 2}}, 0);
    for (int i = 0; i < 50; i++) {
        int64_t x = (int64_t)rng_below(&self->random, 2 * HALF_ROOM) - HALF_ROOM;
        int64_t y = rng_below(&self->random, 3);
        int64_t z = (int64_t)rng_below(&self->random, 2 * HALF_ROOM) - HALF_ROOM;
        sandbox_fill(self->sim, (metre_box){{x, y, z}, {x, y, z}}, 1);
    }
}

static entity_def random_clutter(room *self, float longest, float highest) {
    const shape form = random_shape_of_length(
        &self->random, random_scale(&self->random, RANDOM_LENGTH_MIN, longest), RANDOM_ASPECT_MAX);
    far_vec3 at = random_vector(&self->random, HALF_ROOM);
    at.y = random_between(&self->random, 0, highest);
    entity_def def =
        random_body(&self->random, self->sim, form, (double)at.x, self->floor + (double)at.y, (double)at.z);
    def.state.rotation = random_awkward_rotation(&self->random);
    return def;
}

static void add_clutter(room *self) {
    int count = (int)random_scale(&self->random, 20, STATIC_CLUTTER_MAX);
    for (int i = 0; i < count; i++) {
        entity_def def = random_clutter(self, RANDOM_LENGTH_MAX, 2);
        // Most are of a size to climb on, and none fills the room.
        while (shape_inner_radius(&def.body.form) > 2 ||
               (i % 4 && shape_outer_radius(&def.body.form) < 0.4f) ||
               (i > 40 && shape_outer_radius(&def.body.form) > 2)) {
            def = random_clutter(self, RANDOM_LENGTH_MAX, 2);
        }
        def.body.motion = MOTION_STATIC;
        self->last_static = sandbox_spawn(self->sim, def);
    }
    for (int i = 0; i < MOVING_CLUTTER; i++) {
        entity_def def = random_clutter(self, i < KINEMATIC_CLUTTER ? 20 : 5, i < KINEMATIC_CLUTTER ? 2 : 8);
        def.body.motion = i < KINEMATIC_CLUTTER ? MOTION_KINEMATIC : MOTION_DYNAMIC;
        def.state.velocity = random_vector(&self->random, random_scale(&self->random, 0.3f, 10));
        def.state.angular_velocity = random_vector(&self->random, random_scale(&self->random, 0.01f, 3));
        self->movers[i] = sandbox_spawn(self->sim, def);
    }
}

static void add_walkers(room *self) {
    for (int i = 0; i < WALKERS; i++) {
        entity_def def = character_at(self->sim, 0, 0, 0);
        character_def *own = &def.mover.character;
        if (i > 1) {
            own->radius = random_scale(&self->random, 0.05f, 1);
            own->height = own->radius * random_scale(&self->random, 2, 8);
            own->step_height = own->height * random_between(&self->random, 0.05f, 0.4f);
            own->run_speed = random_scale(&self->random, 4, 30);
            own->mass = random_scale(&self->random, 1, 1000);
        }
        entity_def_set_mover(&def, &def.mover);
        far_id id = self->walkers[i] = sandbox_spawn(self->sim, def);
        do {
            far_vec3 at = random_vector(&self->random, HALF_ROOM - 1.1f);
            double y =
                (double)random_between(&self->random, own->height / 2, 2 * HALF_ROOM - own->height / 2);
            sandbox_teleport(self->sim, id, (double)at.x, self->floor + y, (double)at.z);
        } while (first_overlap(self, id, 0.01f, vec3(0, 0, 0)) >= 0);
    }
}

static room room_create(uint64_t seed) {
    const terrain_type grounds[] = {TERRAIN_FLAT, TERRAIN_NONE, TERRAIN_NONE, TERRAIN_HILLS};
    room self = {.seed = seed, .random = {seed}};
    self.rate = (int)random_tick_rate(&self.random);
    self.sim = sandbox_create((sandbox_def){grounds[seed % 4], .tick_rate = (uint32_t)self.rate});
    if (seed % 4 == 3) {
        terrain_view *view = terrain_view_create(world_terrain(self.sim));
        const far_position middle = sandbox_position(self.sim, 0, 0, 0);
        ground_sample ground = {0};
        assert_true(terrain_ground_at(view, &middle, &ground));
        self.floor = ground.height;
        terrain_view_destroy(view);
    }
    seed % 4 == 2 ? build_of_voxels(&self) : build_of_boxes(&self, seed % 4 == 1);
    add_clutter(&self);
    add_walkers(&self);
    return self;
}

static void step(room *self) {
    sandbox_run(self->sim, 1);
    for (int i = 0; i < WALKERS; i++) {
        far_id id = self->walkers[i];
        dvec3 at = sandbox_place(self->sim, id);
        check(self, id, fmax(fmax(fabs(at.x), fabs(at.z)), fabs(at.y - self->floor - 4) - 4) < HALF_ROOM,
              "has left");
        int64_t inside = first_overlap(self, id, -0.001f, vec3(0, 0, 0));
        check(self, id, inside < 0 || inside > (int64_t)self->last_static, "is inside what stands still");
    }
}

static player_input random_input(room *self, bool may_jump) {
    uint32_t buttons = rng_below(&self->random, 2) ? INPUT_RUN : 0;
    buttons |= may_jump && rng_below(&self->random, 3) == 0 ? INPUT_JUMP : 0;
    return (player_input){
        .forward = INPUT_AXIS_MAX, .yaw = (uint16_t)rng_next(&self->random), .buttons = (uint16_t)buttons};
}

static void wander(room *self, int seconds) {
    for (int tick = 0; tick < seconds * self->rate; tick++) {
        for (int i = 0; i < WALKERS && tick % (self->rate / 2) == 0; i++) {
            hold(self->sim, self->walkers[i], random_input(self, true), (uint32_t)self->rate / 2);
        }
        for (int i = 0; i < KINEMATIC_CLUTTER && tick % (2 * self->rate) == self->rate; i++) {
            sandbox_set_velocity(self->sim, self->movers[i],
                                 vec3_negate(sandbox_state(self->sim, self->movers[i]).velocity));
        }
        step(self);
    }
}

static void rest(room *self, int ticks) {
    for (int tick = 0; tick < ticks; tick++) {
        step(self);
    }
}

// A kinematic body may have left one inside dynamic ones. Characters may have no room to part in.
static void check_that_all_come_out(room *self) {
    for (int i = 0; i < WALKERS; i++) {
        for (int tick = 0;; tick++) {
            int64_t inside = first_overlap(self, self->walkers[i], -0.025f, vec3(0, 0, 0));
            if (inside < 0 || inside >= (int64_t)self->walkers[0]) {
                break;
            }
            check(self, self->walkers[i], tick < 3 * self->rate, "stays inside a body");
            step(self);
        }
    }
}

// One that hung in the air could not jump out.
static void check_that_it_stands(room *self, far_id id) {
    for (int tick = 0; !grounded(self->sim, id); tick++) {
        check(self, id, tick < 10 * self->rate, "hangs in the air");
        step(self);
    }
}

static double level_distance(dvec3 a, dvec3 b) {
    return hypot(a.x - b.x, a.z - b.z);
}

static player_input heading(far_vec3 way, double share) {
    double length = hypot((double)way.x, (double)way.z);
    return (player_input){.right = (int16_t)(share * INPUT_AXIS_MAX * (double)way.x / length),
                          .forward = (int16_t)(-share * INPUT_AXIS_MAX * (double)way.z / length)};
}

// A way is free when the capsule, a little above where it is, overlaps nothing all along it.
static bool is_free(room *self, far_id id, far_vec3 way) {
    for (int part = 0; part <= 8; part++) {
        if (first_overlap(self, id, 0.002f, vec3_add_scaled(vec3(0, 0.002f, 0), way, (float)part / 8)) >= 0) {
            return false;
        }
    }
    return true;
}

// Returns whether there was a free way to try.
static bool takes_a_free_way(room *self, far_id id) {
    float radius = settings_of(self, id)->radius;
    far_vec3 way = random_direction(&self->random);
    way = vec3_scale(vec3_normalize_or(vec3(way.x, 0, way.z), vec3(1, 0, 0)), radius);
    if (sandbox_speed(self->sim, id) > 0.01 || !is_free(self, id, way)) {
        return false;
    }
    dvec3 start = sandbox_place(self->sim, id);
    for (int tick = 0; dvec3_length(dvec3_sub(sandbox_place(self->sim, id), start)) < (double)radius / 2;
         tick++) {
        check(self, id, tick < self->rate, "is held beside a free way");
        hold(self->sim, id, heading(way, 1), 1);
        step(self);
    }
    return true;
}

// A gap that leaves it less than its skin on both sides is no free way, though a long stride may take it
// through.
static bool is_pinched(room *self, far_id id, far_vec3 way) {
    const float skin = CHARACTER_SKIN_METRES;
    far_vec3 side = vec3_scale(vec3_normalize_or(vec3(way.z, 0, -way.x), vec3(1, 0, 0)), 2 * skin);
    return first_overlap(self, id, 0, side) >= 0 && first_overlap(self, id, 0, vec3_negate(side)) >= 0;
}

// Walks at random, and then back over as much of its trail as had no fall in it. Returns how long that was.
static int walks_back(room *self, far_id id) {
    const character_def *def = settings_of(self, id);
    dvec3 trail[TRAIL_MAX];
    int length = 0;
    player_input input = random_input(self, false);
    input.buttons = 0;
    for (int tick = 0; tick < TRAIL_MAX && tick < self->rate; tick++) {
        dvec3 before = trail[length++] = sandbox_place(self->sim, id);
        bool stood = world_entity_mover_state(self->sim, id)->character.ground_normal.y > 0.7f;
        hold(self->sim, id, input, 1);
        step(self);
        dvec3 after = sandbox_place(self->sim, id);
        // Over an edge it can come down in several ticks by more than it can climb.
        bool fell =
            after.y < before.y && world_entity_mover_state(self->sim, id)->character.ground_normal.y < 0.7f;
        fell |=
            before.y - after.y > fmin((double)def->step_height / 2, level_distance(before, after)) + 0.001;
        length = stood && grounded(self->sim, id) && !fell ? length : 0;
    }
    for (int mark = length; mark-- > 0;) {
        double near = 0.01 + (double)def->radius / 50;
        for (int tick = 0; level_distance(sandbox_place(self->sim, id), trail[mark]) > near; tick++) {
            dvec3 at = sandbox_place(self->sim, id);
            far_vec3 way = dvec3_rounded(dvec3_sub(trail[mark], at));
            if (tick == self->rate) {
                check(self, id, is_pinched(self, id, way), "cannot walk back as it came");
                return 0;
            }
            double share =
                fmin(level_distance(at, trail[mark]) * fmin(self->rate, 30) / (double)def->walk_speed, 0.5);
            hold(self->sim, id, heading(way, share), 1);
            step(self);
            if (!grounded(self->sim, id)) {
                return 0;
            }
        }
    }
    return length;
}

TEST(characters_that_wander_through_random_clutter_neither_stick_nor_escape) {
    int free_ways = 0;
    int retraced = 0;
    FOR_SEEDS(seed, 24) {
        room self = room_create(seed);
        wander(&self, 8);
        for (int i = 0; i < MOVING_CLUTTER; i++) {
            sandbox_remove(self.sim, self.movers[i]);
            if (i == KINEMATIC_CLUTTER - 1) {
                check_that_all_come_out(&self);
            }
        }
        rest(&self, 2 * self.rate);
        for (int i = 0; i < WALKERS; i++) {
            entity_def def = {.mover = *world_entity_mover(self.sim, self.walkers[i])};
            def.mover.character.collide_with_characters = false;
            sandbox_change(self.sim, self.walkers[i], CHANGE_MOVER, def);
        }
        for (int turn = 0; turn < 4 * WALKERS; turn++) {
            far_id id = self.walkers[turn % WALKERS];
            check_that_it_stands(&self, id);
            for (int attempt = 0; attempt < 8; attempt++) {
                free_ways += takes_a_free_way(&self, id);
            }
            retraced += walks_back(&self, id);
        }
        ARRAY_FREE(self.touched);
        world_destroy(self.sim);
    }
    assert_true(free_ways > 0 && retraced > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(characters_that_wander_through_random_clutter_neither_stick_nor_escape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
