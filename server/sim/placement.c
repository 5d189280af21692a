// Tries seeded random spots: within the spread, and then ever higher or ever farther out.
//
// Under the sky, a spot within the spread is taken as it comes. All others are reached by a random walk from
// the given position, whose steps stop at walls and keep to the floor. So it fills a room, a tunnel or the
// top of a tower, whatever its form, and does not leave it. Its steps grow geometrically, so a thousand
// newcomers at one position take few more attempts each than ten do.
#include "server/sim/placement.h"

#include "common/dynamics/scene_query.h"
#include "common/terrain/terrain_collide.h"

enum {
    SPREAD_ATTEMPTS = 24,
    LEVEL_ATTEMPTS = 160,
    ALL_ATTEMPTS = 288,
    STACKED_LAYERS = 232,
    SLOPE_STEPS = 16,
    SHORTER_STEPS = 4,
    BURIED_STEPS = 256
};

// Of the disc, on each attempt after those within the spread.
#define WIDENING 1.06f
// Left under the body, so that it starts clear of what it stands on.
#define CLEARANCE_METRES 0.01f
// No roof or floor is looked for beyond this, and no step is longer.
#define SIGHT_METRES 100.0f

#define UP ((far_vec3){0, 1, 0})
#define DOWN ((far_vec3){0, -1, 0})

typedef struct {
    const scene *physics;
    const body_def *def;
    far_quat rotation;
    placed_shape body;
    float half_height, half_width;
    bool stacks; // it is a plain body, which may as well start above another
    bool has_floor;
    float hover; // of the centre over that floor
    u64_array found;
} spot_search;

static bool blocks(const void *context, uint32_t slot, const body_def *other) {
    (void)slot;
    const body_def *def = context;
    return !other->sensor && (def->layer & other->mask) && (other->layer & def->mask);
}

static bool stays_put(const void *context, uint32_t slot, const body_def *other) {
    return other->motion != MOTION_DYNAMIC && !other->character && blocks(context, slot, other);
}

// The ray meets only terrain and bodies that stay put.
static bool meet_fixed(const spot_search *search, far_position from, far_vec3 direction, float most,
                       query_hit *hit) {
    const collision_filter fixed = {search->def->layer, search->def->mask, COLLIDER_FIXED};
    const scene_filter filter = {.among = &fixed, .accept = stays_put, .context = search->def};
    const scene_cast_def ray = {.from = from, .direction = direction, .distance = most};
    return scene_cast(search->physics, 0, &ray, &filter, hit);
}

// How far that ray goes; `most` when it meets nothing.
static float clear_metres(const spot_search *search, far_position from, far_vec3 direction, float most) {
    query_hit hit;
    return meet_fixed(search, from, direction, most, &hit) ? hit.distance : most;
}

// With `fixed_only`, of terrain and what stays put; otherwise of every body.
static bool is_clear(spot_search *search, far_position at, bool fixed_only) {
    const collision_filter among = {search->def->layer, search->def->mask,
                                    fixed_only ? COLLIDER_FIXED : COLLIDERS_SOLID};
    const scene_filter filter = {.ignore_terrain = !fixed_only,
                                 .among = &among,
                                 .accept = fixed_only ? stays_put : blocks,
                                 .context = search->def};
    search->found.count = 0;
    scene_overlap(search->physics, 0, &search->def->form, &at, search->rotation, &filter, &search->found);
    return search->found.count == 0;
}

static far_vec3 point_in_disc(dice *chance, float radius) {
    for (;;) {
        float x = 2 * dice_unit(chance) - 1;
        float z = 2 * dice_unit(chance) - 1;
        if (x * x + z * z <= 1) {
            return vec3(x * radius, 0, z * radius);
        }
    }
}

static far_position above_ground(const spot_search *search, far_position at) {
    terrain_view *ground = scene_terrain_view(search->physics, 0);
    const placed_shape *body = &search->body;
    float half_height = search->half_height;
    far_position foot = position_moved(at, vec3(0, -half_height, 0));
    far_position lifted = foot;
    terrain_lift_out_of_caves(ground, &lifted);
    terrain_lift_to_surface(ground, &lifted);
    if (!position_equal(&lifted, &foot)) {
        at = position_moved(lifted, vec3(0, half_height + CLEARANCE_METRES, 0));
    }
    // On a slope its side may still be in the ground.
    for (int step = 0; step < SLOPE_STEPS && terrain_overlaps(ground, &at, body); step++) {
        at = position_moved(at, vec3(0, CLEARANCE_METRES * (float)(1 + step * step), 0));
    }
    return at;
}

static bool find_roof(const spot_search *search, far_position at, query_hit *roof) {
    return meet_fixed(search, at, UP, SIGHT_METRES, roof) && roof->distance > 0;
}

// In a room that someone has dug or built. A position that is in a generated cave is there by chance.
static bool is_indoors(const spot_search *search, far_position at) {
    const terrain_view *ground = scene_terrain_view(search->physics, 0);
    query_hit roof;
    return find_roof(search, at, &roof) &&
           (roof.slot || terrain_is_edited_at(ground, at) ||
            terrain_is_edited_at(ground, position_moved(roof.position, vec3(0, 0.5f, 0))));
}

// Puts `*at` as high over the floor as the walk began. False at a drop, and under too low a ceiling.
static bool follow_floor(const spot_search *search, far_position *at) {
    if (!search->has_floor) {
        return true;
    }
    float lowest = search->hover + 2 * float_max(search->half_height, search->half_width);
    float floor = clear_metres(search, *at, DOWN, lowest);
    float rise = search->hover - floor;
    if (floor == lowest || (rise > CLEARANCE_METRES / 2 && clear_metres(search, *at, UP, rise) < rise)) {
        return false;
    }
    *at = position_moved(*at, vec3(0, rise, 0));
    return true;
}

// Goes level towards `goal`: all the way if nothing is in it, and otherwise some part of the way to the wall.
static far_position step_towards(const spot_search *search, far_position from, far_position goal,
                                 dice *chance) {
    far_vec3 way = position_offset(&from, &goal);
    way.y = 0;
    float length = float_min(vec3_length(way), SIGHT_METRES);
    way = vec3_normalize_or(way, vec3(1, 0, 0));
    float clear = length > 0 ? clear_metres(search, from, way, length) : 0;
    if (clear < length) {
        length = float_max(clear - CLEARANCE_METRES, 0) * dice_unit(chance);
    }
    for (int step = 0; step < SHORTER_STEPS; step++) {
        far_position to = position_moved(from, vec3_scale(way, length));
        if (follow_floor(search, &to)) {
            return to;
        }
        length /= 3;
    }
    return from;
}

// Raises `*at` until the body is clear of the ground's slope. False when it does not fit there.
static bool fit(spot_search *search, far_position *at) {
    for (int quarters = 0; quarters <= 4; quarters += quarters ? quarters : 1) {
        float lift = search->half_width * (float)quarters / 4;
        far_position lifted = position_moved(*at, vec3(0, lift, 0));
        if (quarters && clear_metres(search, *at, UP, lift) < lift) {
            return false;
        }
        if (is_clear(search, lifted, true)) {
            *at = lifted;
            return true;
        }
    }
    return false;
}

// When all is taken, it gives the last spot where only what can move is in the way.
static far_position walk_to_room(spot_search *search, far_position start, float spread, dice *chance) {
    float height = 2 * search->half_height + CLEARANCE_METRES;
    for (int step = 0; step < BURIED_STEPS && clear_metres(search, start, UP, height) == 0; step++) {
        start = position_moved(start, vec3(0, height, 0));
    }
    float floor = clear_metres(search, start, DOWN, SIGHT_METRES);
    search->has_floor = floor < SIGHT_METRES;
    search->hover = floor > search->half_height ? floor : search->half_height + CLEARANCE_METRES;
    far_position at = start;
    far_position best = start;
    // A character on top of another would only slide off it.
    int attempts = search->def->character ? LEVEL_ATTEMPTS : ALL_ATTEMPTS;
    float radius = spread;
    for (int attempt = spread > 0 ? 0 : SPREAD_ATTEMPTS - 1; attempt < attempts; attempt++) {
        if (attempt >= SPREAD_ATTEMPTS && attempt < LEVEL_ATTEMPTS) {
            radius = WIDENING * float_max(radius, 2 * search->half_width);
        }
        at = step_towards(search, at, position_moved(start, point_in_disc(chance, radius)), chance);
        far_position spot = at;
        if (attempt >= LEVEL_ATTEMPTS) {
            float room = clear_metres(search, at, UP, height * (float)(attempt - LEVEL_ATTEMPTS + 2));
            spot = position_moved(at, vec3(0, float_max(room - height, 0) * dice_unit(chance), 0));
        }
        if (fit(search, &spot)) {
            best = spot;
            if (is_clear(search, spot, false)) {
                break;
            }
        }
    }
    return best;
}

static far_position search_for_spot(spot_search *search, far_position given, float spread, dice *chance) {
    far_position start = is_indoors(search, given) ? given : above_ground(search, given);
    query_hit roof;
    if (find_roof(search, start, &roof)) {
        return walk_to_room(search, start, spread, chance);
    }
    int level_attempts = spread > 0 ? SPREAD_ATTEMPTS : 1;
    for (int attempt = 0; attempt < level_attempts + (search->stacks ? STACKED_LAYERS : 0); attempt++) {
        far_position at = above_ground(search, position_moved(given, point_in_disc(chance, spread)));
        if (attempt >= level_attempts) {
            float height = 2 * search->half_height + CLEARANCE_METRES;
            at = position_moved(at, vec3(0, height * (float)(attempt - level_attempts + 1), 0));
        }
        if (is_clear(search, at, false)) {
            return at;
        }
    }
    return walk_to_room(search, start, spread, chance);
}

far_position find_free_spot(const scene *physics, const entity_def *entity, float spread, dice *chance) {
    const body_def *def = &entity->body;
    const body_state *state = &entity->state;
    if (shape_outer_radius(&def->form) > TERRAIN_MAX_SHAPE_METRES) {
        return state->position;
    }
    spot_search search = {.physics = physics,
                          .def = def,
                          .stacks = entity->mover.type == MOVER_NONE,
                          .rotation = quat_normalize(state->rotation)};
    search.body = (placed_shape){def->form, vec3(0, 0, 0), basis_of(search.rotation)};
    far_vec3 reach = shape_reach(&def->form, &search.body.axes);
    search.half_height = reach.y;
    search.half_width = float_max(reach.x, reach.z);
    far_position at = search_for_spot(&search, state->position, spread, chance);
    ARRAY_FREE(search.found);
    return at;
}
