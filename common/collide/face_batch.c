// Gathers the points at which a shape meets faces into manifolds.
#include "common/collide/face_batch.h"

#include "common/collide/geometry.h"

#include <float.h>

enum {
    NO_GROUP = FACE_MANIFOLDS_MAX,
    POINTS_CHECKED_FOR_REPEATS = 8,
};

// A point this far above the deepest counts for half as much.
#define CARRYING_METRES 0.0001f
#define SAME_POINT_METRES 0.0005f
// Of normals that belong to one slope.
#define SAME_SLOPE_COSINE 0.9f

void face_batch_free(face_batch *batch) {
    ARRAY_FREE(batch->faces);
    ARRAY_FREE(batch->tree);
    ARRAY_FREE(batch->contacts);
    ARRAY_FREE(batch->points);
}

// The first surface that the path leads into turns the shape aside. So it will not reach what the path meets
// later behind that surface, such as the far wall of a trench that it lands beside.
static void drop_hidden_contacts(face_batch *batch, const face_probe *probe) {
    face_contact *contacts = batch->contacts.items;
    face_contact first = {.when = FLT_MAX};
    for (size_t i = 0; i < batch->contacts.count; i++) {
        float closing = -vec3_dot(contacts[i].normal, probe->path);
        float gap = float_max(contacts[i].separation, 0);
        if (closing > gap + SAME_POINT_METRES && gap / closing < first.when) {
            first = contacts[i];
            first.when = gap / closing;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < batch->contacts.count; i++) {
        const face_contact *contact = &contacts[i];
        if (contact->when <= first.when || vec3_dot(contact->normal, first.normal) > SAME_SLOPE_COSINE ||
            vec3_dot(vec3_sub(contact->on_surface, first.on_surface), first.normal) > SAME_POINT_METRES) {
            contacts[kept++] = *contact;
        }
    }
    batch->contacts.count = kept;
}

// A face's own normal wins a tie.
static float rank_of(const face_contact *contact) {
    return contact->separation - 1e-4f * (float)contact->on_face;
}

// Each group is led by the deepest contact that the earlier ones left. False when the angle leaves too many.
static bool group_contacts(face_batch *batch, float radians, const face_contact *leaders[], uint32_t *count) {
    face_contact *contacts = batch->contacts.items;
    const face_contact *next = contacts;
    float deepest = FLT_MAX;
    for (size_t i = 0; i < batch->contacts.count; i++) {
        contacts[i].group = NO_GROUP;
        next = rank_of(&contacts[i]) < deepest ? &contacts[i] : next;
        deepest = float_min(deepest, rank_of(&contacts[i]));
    }
    for (*count = 0; next && *count < FACE_MANIFOLDS_MAX; ++*count) {
        far_vec3 normal = next->normal;
        leaders[*count] = next;
        next = NULL;
        float least = FLT_MAX;
        for (size_t i = 0; i < batch->contacts.count; i++) {
            if (contacts[i].group != NO_GROUP) {
                continue;
            }
            far_vec3 turn = vec3_sub(contacts[i].normal, normal);
            if (vec3_dot(turn, turn) <= radians * radians) {
                contacts[i].group = (uint16_t)*count;
            } else if (rank_of(&contacts[i]) < least) {
                next = &contacts[i];
                least = rank_of(next);
            }
        }
    }
    return !next;
}

static inline manifold_point point_of(const face_probe *probe, const face_contact *contact) {
    float closing = -vec3_dot(contact->normal, probe->path);
    float gap_then = contact->separation - closing * contact->when;
    far_vec3 on_surface = vec3_add_scaled(contact->on_surface, probe->path, -contact->when);
    return (manifold_point){
        vec3_add_scaled(on_surface, contact->normal, gap_then - least_gap(contact->separation, closing) / 2),
        contact->separation};
}

static bool is_repeated(const manifold_point *points, uint32_t count, far_vec3 point) {
    for (uint32_t i = 0; i < count && i < POINTS_CHECKED_FOR_REPEATS; i++) {
        far_vec3 apart = vec3_sub(points[i].point, point);
        if (vec3_dot(apart, apart) < SAME_POINT_METRES * SAME_POINT_METRES) {
            return true;
        }
    }
    return false;
}

// How much a point would add to the reach of the one, two or three that `touch` has.
static float reach_gained(const manifold *touch, far_vec3 point) {
    far_vec3 a = vec3_sub(touch->points[0].point, point);
    if (touch->count == 1) {
        return vec3_dot(a, a);
    }
    far_vec3 b = vec3_sub(touch->points[1].point, point);
    float first = vec3_dot(vec3_cross(a, b), touch->normal);
    if (touch->count == 2) {
        return 2 * float_abs(first);
    }
    far_vec3 c = vec3_sub(touch->points[2].point, point);
    float second = vec3_dot(vec3_cross(b, c), touch->normal);
    float third = vec3_dot(vec3_cross(c, a), touch->normal);
    return float_abs(first) + float_abs(second) + float_abs(third) - float_abs(first + second + third);
}

// On a surface that is nearly but not quite flat, the widest points are often a hair above it. A box that
// was given those would rock between them and the ones that carry it, so depth counts as well as spread.
static void choose_points(const manifold_point *points, uint32_t count, manifold *touch) {
    touch->points[0] = points[0];
    float carrying = float_max(points[0].separation, 0);
    for (touch->count = 1; touch->count < MANIFOLD_MAX_POINTS; touch->count++) {
        uint32_t best = 0;
        float to_beat = 0;
        for (uint32_t i = 1; i < count; i++) {
            float above = float_max(points[i].separation - carrying, 0) * (1 / CARRYING_METRES);
            float gain = reach_gained(touch, points[i].point);
            if (gain > float_max(1e-6f, to_beat * (1 + above * above))) {
                best = i;
                to_beat = gain / (1 + above * above);
            }
        }
        if (best == 0) {
            return;
        }
        touch->points[touch->count] = points[best];
    }
}

static inline void start_manifold(far_vec3 outward, manifold_point first, manifold *touch) {
    touch->normal = vec3_sub(vec3(0, 0, 0), outward);
    touch->part = touch->material = 0;
    touch->count = 1;
    touch->points[0] = first;
}

static void make_manifold(face_batch *batch, const face_probe *probe, const face_contact *leader,
                          manifold *touch) {
    const shape *form = &probe->body.form;
    manifold_point *points = batch->points.items;
    uint32_t count = 1;
    const manifold_point deepest = point_of(probe, leader);
    points[0] = deepest;
    far_vec3 turns = {0};
    float members = 1;
    float highest = leader->separation;
    bool on_faces = leader->on_face;
    for (size_t i = 0; shape_core(form) != CORE_POINT && i < batch->contacts.count; i++) {
        const face_contact *contact = &batch->contacts.items[i];
        if (contact->group == leader->group && contact != leader) {
            points[count] = point_of(probe, contact);
            count += !is_repeated(points, count, points[count].point);
            turns = vec3_add(turns, vec3_sub(contact->normal, leader->normal));
            members++;
            on_faces &= contact->on_face;
            highest = float_max(highest, contact->separation);
        }
    }
    // The mean does not jump, as the deepest point's normal would, when a box rocks.
    far_vec3 normal =
        face_tuning_of(form).flat_sided && !vec3_is_zero(turns)
            ? vec3_normalize_or(vec3_add_scaled(leader->normal, turns, 1 / members), leader->normal)
            : leader->normal;
    start_manifold(normal, deepest, touch);
    if (count > 1) {
        bool even = (on_faces && vec3_is_zero(turns)) || highest - leader->separation < CARRYING_METRES / 10;
        (even || count <= MANIFOLD_MAX_POINTS ? manifold_reduce : choose_points)(points, count, touch);
    }
}

uint32_t faces_collide(face_batch *batch, const face_probe *probe, manifold touches[FACE_MANIFOLDS_MAX],
                       const face_contact *leaders[FACE_MANIFOLDS_MAX]) {
    if (batch->faces.count == 0) {
        return 0;
    }
    FACE_KERNEL(find_face_contacts, batch->lanes)(batch, probe);
    if (batch->contacts.count == 0) {
        return 0;
    }
    if (batch->contacts.count == 1) {
        leaders[0] = batch->contacts.items;
        start_manifold(leaders[0]->normal, point_of(probe, leaders[0]), touches);
        return 1;
    }
    bool any_later = false;
    for (size_t i = 0; i < batch->contacts.count; i++) {
        any_later |= batch->contacts.items[i].when > 0;
    }
    if (any_later) {
        drop_hidden_contacts(batch, probe);
    }
    uint32_t count = 0;
    float radians = face_tuning_of(&probe->body.form).group_radians;
    while (!group_contacts(batch, radians, leaders, &count)) {
        radians *= 1.5f;
    }
    ARRAY_RESERVE(batch->points, batch->contacts.count);
    for (uint32_t i = 0; i < count; i++) {
        make_manifold(batch, probe, leaders[i], &touches[i]);
    }
    return count;
}

bool faces_cut_shape(const face_batch *batch, const placed_shape *body) {
    float slack = shape_slack(&body->form);
    for (size_t i = 0; i < batch->faces.count; i++) {
        if (face_plane_gap(&batch->faces.items[i], body) < -slack) {
            return FACE_KERNEL(any_face_cuts, batch->lanes)(batch, &(face_probe){.body = *body});
        }
    }
    return false;
}
