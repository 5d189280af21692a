// Finds candidates through the broad phase, and tests each one in a frame that is near it.
#include "common/dynamics/scene_query.h"

#include "common/base/sort.h"
#include "common/dynamics/scene_state.h"
#include "common/terrain/terrain_collide.h"

#include <stdlib.h>

// A stretch of a cast that meets more candidates than this is halved, down to the least length.
enum {
    STRETCH_CANDIDATES = 48,
    STRETCH_DEPTH = 32
};
#define LEAST_STRETCH_METRES 8.0f

// Hits in the same step of this size are equally near, so that rounding does not choose between them.
#define TIE_METRES 0x1p-12f

typedef struct {
    const scene *physics;
    const scene_cast_def *cast;
    const scene_filter *filter;
    placed_shape mover;
    float mover_radius;
    bool found;
    query_hit best;
} caster;

static bool accepted(const scene *physics, const scene_filter *filter, uint32_t slot, bool is_posed) {
    return (is_posed || !filter->is_absent || !filter->is_absent(filter->context, slot)) &&
           (!filter->accept || filter->accept(filter->context, slot, &slot_profile(physics, slot)->def));
}

placed_shape scene_place_body(const scene *physics, uint32_t slot, const far_position *frame, float reach) {
    body_row row = store_row(&physics->bodies, slot);
    far_position at = row_position(&physics->bodies, row);
    return shape_place_near(&row_profile(&physics->bodies, row)->def.form, &at, row_rotation(row), frame,
                            reach + 1);
}

static void offer(caster *state, uint32_t slot, const far_position *frame, float start, float length,
                  const cast_hit *hit) {
    far_id entity = state->physics->bodies.slots.items[slot].id;
    float distance = start + hit->fraction * length;
    int32_t step = float_floor(distance / TIE_METRES + 0.5f);
    int32_t best_step = float_floor(state->best.distance / TIE_METRES + 0.5f);
    bool better = !state->found || step < best_step || (step == best_step && entity < state->best.entity);
    if (better && !(hit->started_inside && state->filter->ignore_overlaps)) {
        state->found = true;
        state->best = (query_hit){entity,
                                  distance,
                                  position_moved(*frame, hit->point),
                                  hit->normal,
                                  hit->started_inside,
                                  hit->part,
                                  hit->material,
                                  slot};
    }
}

// Only the part of the cast that passes the body is tested, so that floats stay fine at any range.
static void cast_at_body(caster *state, uint32_t slot, const posed_body *posed) {
    const scene_cast_def *cast = state->cast;
    const body_store *bodies = &state->physics->bodies;
    body_row row = store_row(bodies, slot);
    far_position at = posed ? posed->position : row_position(bodies, row);
    float along = vec3_dot(position_offset(&cast->from, &at), cast->direction);
    float reach = row_profile(bodies, row)->outer_radius + state->mover_radius + 1;
    float start = along - reach > LEAST_STRETCH_METRES ? along - reach : 0;
    float length = float_min(along + reach, cast->distance) - start;
    if (length < 0 || (state->found && start > state->best.distance + TIE_METRES) ||
        !accepted(state->physics, state->filter, slot, posed != NULL)) {
        return;
    }
    far_position frame =
        start > 0 ? position_moved(cast->from, vec3_scale(cast->direction, start)) : cast->from;
    placed_shape target = shape_place_near(&row_profile(bodies, row)->def.form, &at,
                                           posed ? posed->rotation : row_rotation(row), &frame,
                                           length + state->mover_radius + 1);
    far_vec3 travel = vec3_scale(cast->direction, length);
    cast_hit hit;
    if (cast->form ? cast_shape(&state->mover, travel, &target, &hit)
                   : cast_ray(vec3(0, 0, 0), travel, &target, &hit)) {
        offer(state, slot, &frame, start, length, &hit);
    }
}

// Stretches are taken nearest first, until one begins past the best hit.
static void cast_at_bodies(caster *state, scene_worker *own) {
    u32_array *found = &own->found;
    const scene_cast_def *cast = state->cast;
    float slack = 0.01f + 1e-6f * cast->distance;
    far_vec3 reach = vec3_add(cast->form ? shape_reach(cast->form, &state->mover.axes) : vec3(0, 0, 0),
                              vec3(slack, slack, slack));
    float ends[STRETCH_DEPTH] = {state->found ? state->best.distance + TIE_METRES : cast->distance};
    float start = 0;
    for (int depth = 0; depth >= 0 && !(state->found && start > state->best.distance + TIE_METRES);) {
        far_vec3 near_end = vec3_scale(cast->direction, start);
        far_vec3 far_end = vec3_scale(cast->direction, ends[depth]);
        grid_box box = grid_box_around(&cast->from, vec3_sub(vec3_min(near_end, far_end), reach),
                                       vec3_add(vec3_max(near_end, far_end), reach));
        bool divisible = ends[depth] - start > LEAST_STRETCH_METRES + state->mover_radius;
        found->count = 0;
        if (!broad_phase_query(state->physics->grid, &box, state->filter->among,
                               divisible ? STRETCH_CANDIDATES : SIZE_MAX, found)) {
            ends[depth + 1] = (start + ends[depth]) / 2;
            depth++;
            continue;
        }
        own->candidates += found->count;
        for (size_t i = 0; i < found->count; i++) {
            cast_at_body(state, found->items[i], NULL);
        }
        start = ends[depth--];
    }
}

bool scene_cast(const scene *physics, uint32_t worker, const scene_cast_def *cast, const scene_filter *filter,
                query_hit *hit) {
    scene_worker *own = &physics->workers.items[worker];
    caster state = {.physics = physics, .cast = cast, .filter = filter};
    if (cast->form) {
        state.mover = (placed_shape){*cast->form, vec3(0, 0, 0), basis_of(cast->rotation)};
        state.mover_radius = shape_outer_radius(cast->form);
    }
    if (!filter->ignore_terrain && !terrain_is_empty(physics->ground)) {
        far_vec3 travel = vec3_scale(cast->direction, cast->distance);
        cast_hit ground;
        if (cast->form ? terrain_cast_shape(own->ground, &cast->from, &state.mover, travel, &ground)
                       : terrain_cast_ray(own->ground, &cast->from, travel, &ground)) {
            offer(&state, 0, &cast->from, 0, cast->distance, &ground);
        }
    }
    if (!filter->ignore_bodies) {
        cast_at_bodies(&state, own);
        for (size_t i = 0; i < filter->posed_count; i++) {
            cast_at_body(&state, filter->posed[i].slot, &filter->posed[i]);
        }
    }
    if (state.found) {
        *hit = state.best;
    }
    return state.found;
}

const u32_array *scene_candidates_within(const scene *physics, uint32_t worker, const far_position *at,
                                         far_vec3 low, far_vec3 high, const collision_filter *among) {
    scene_worker *own = &physics->workers.items[worker];
    u32_array *found = &own->found;
    grid_box box = grid_box_around(at, low, high);
    found->count = 0;
    (void)broad_phase_query(physics->grid, &box, among, SIZE_MAX, found);
    own->candidates += found->count;
    return found;
}

// Places one of `near` or, past those, one of the filter's posed bodies. 0 when the filter refuses it.
static far_id place_candidate(const scene *physics, const scene_filter *filter, const u32_array *near,
                              size_t index, const far_position *frame, float reach, placed_shape *body) {
    const posed_body *posed = index < near->count ? NULL : &filter->posed[index - near->count];
    uint32_t slot = posed ? posed->slot : near->items[index];
    if (!accepted(physics, filter, slot, posed != NULL)) {
        return 0;
    }
    const body_profile *profile = slot_profile(physics, slot);
    if (posed &&
        !(position_distance(frame, &posed->position) <= (double)(reach + profile->outer_radius + 1))) {
        return 0;
    }
    *body = posed ? shape_place_near(&profile->def.form, &posed->position, posed->rotation, frame, reach + 1)
                  : scene_place_body(physics, slot, frame, reach);
    return physics->bodies.slots.items[slot].id;
}

void scene_overlap(const scene *physics, uint32_t worker, const shape *form, const far_position *at,
                   far_quat rotation, const scene_filter *filter, u64_array *ids) {
    const placed_shape probe = {*form, vec3(0, 0, 0), basis_of(rotation)};
    if (!filter->ignore_terrain && terrain_overlaps(scene_terrain_view(physics, worker), at, &probe)) {
        ARRAY_PUSH(*ids, 0);
    }
    if (filter->ignore_bodies) {
        return;
    }
    size_t first = ids->count;
    const u32_array *found =
        scene_candidates(physics, worker, at, shape_reach(form, &probe.axes), filter->among);
    for (size_t i = 0; i < found->count + filter->posed_count; i++) {
        placed_shape body;
        manifold touch;
        far_id id = place_candidate(physics, filter, found, i, at, shape_outer_radius(form), &body);
        if (id && collide_shapes(&probe, &body, 0, &touch)) {
            ARRAY_PUSH(*ids, id);
        }
    }
    if (ids->count > first) {
        qsort(ids->items + first, ids->count - first, sizeof *ids->items, compare_u64);
    }
}

static int compare_neighbours(const void *first, const void *second) {
    const query_neighbour *a = first;
    const query_neighbour *b = second;
    return a->distance != b->distance ? (a->distance > b->distance) - (a->distance < b->distance)
                                      : compare_u64(&a->entity, &b->entity);
}

void scene_nearest(const scene *physics, uint32_t worker, const far_position *at, float radius, size_t limit,
                   const scene_filter *filter, query_neighbour_array *found) {
    const placed_shape point = {shape_sphere(0), vec3(0, 0, 0), basis_of(QUAT_IDENTITY)};
    size_t first = found->count;
    // Widening by steps keeps the cost near that of what is returned.
    for (float reach = 0; !filter->ignore_bodies && found->count - first < limit;) {
        reach = float_min(radius, 2 * reach + 4);
        found->count = first;
        const u32_array *near =
            scene_candidates(physics, worker, at, vec3(reach, reach, reach), filter->among);
        for (size_t i = 0; i < near->count + filter->posed_count; i++) {
            placed_shape body;
            far_id id = place_candidate(physics, filter, near, i, at, reach, &body);
            float distance = id ? shape_distance(&point, &body).distance : 0;
            if (id && distance <= reach) {
                ARRAY_PUSH(*found, (query_neighbour){id, distance});
            }
        }
        if (reach >= radius) {
            break;
        }
    }
    if (found->count > first) {
        qsort(found->items + first, found->count - first, sizeof *found->items, compare_neighbours);
        found->count = found->count - first > limit ? first + limit : found->count;
    }
}
