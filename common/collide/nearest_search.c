// The nearest points of any two cores, from their support points alone (the method of Gilbert, Johnson
// and Keerthi): a simplex in the set of differences b - a is moved towards 0.
#include "common/collide/nearest.h"

// Cores have at most eight corners, and the search ends in far fewer steps than this.
enum {
    MAX_STEPS = 32
};

typedef struct {
    int count;
    core_gap corners[4];
    core_gap nearest;
    double distance_squared;
} simplex;

static dvec3 support(const convex *thing, dvec3 direction) {
    if (thing->body) {
        dvec3 local = dvec3_to_local(&thing->body->axes, direction);
        dvec3 corner = shape_support(&thing->body->form, local);
        return dvec3_add(dvec3_of(thing->body->centre), dvec3_to_world(&thing->body->axes, corner));
    }
    dvec3 best = dvec3_of(thing->corners[0]);
    for (int i = 1; i < 3; i++) {
        dvec3 corner = dvec3_of(thing->corners[i]);
        if (dvec3_dot(dvec3_sub(corner, best), direction) > 0) {
            best = corner;
        }
    }
    return best;
}

// The difference that reaches furthest against `direction`.
static core_gap least_along(const convex *a, dvec3 shift, const convex *b, dvec3 direction) {
    dvec3 on_b = support(b, dvec3_scale(direction, -1));
    return (core_gap){on_b, dvec3_sub(on_b, dvec3_add(support(a, direction), shift))};
}

// Takes `nearest`, a blend of `count` corners, if it is nearer than the best so far.
static void offer(simplex *best, core_gap nearest, const core_gap *const *corners, int count) {
    double distance_squared = dvec3_dot(nearest.between, nearest.between);
    if (distance_squared < best->distance_squared) {
        best->distance_squared = distance_squared;
        best->nearest = nearest;
        best->count = count;
        for (int i = 0; i < count; i++) {
            best->corners[i] = *corners[i];
        }
    }
}

static void offer_edge(simplex *best, const core_gap *a, const core_gap *b) {
    dvec3 edge = dvec3_sub(b->between, a->between);
    double along = -dvec3_dot(a->between, edge);
    double length_squared = dvec3_dot(edge, edge);
    if (along > 0 && along < length_squared) {
        double share = along / length_squared;
        core_gap nearest = {dvec3_add_scaled(a->on_b, dvec3_sub(b->on_b, a->on_b), share),
                            dvec3_add_scaled(a->between, edge, share)};
        offer(best, nearest, (const core_gap *[]){a, b}, 2);
    }
}

static void offer_face(simplex *best, const core_gap *a, const core_gap *b, const core_gap *c) {
    dvec3 to_b = dvec3_sub(b->between, a->between);
    dvec3 to_c = dvec3_sub(c->between, a->between);
    dvec3 normal = dvec3_cross(to_b, to_c);
    double whole = dvec3_dot(normal, normal);
    double of_b = dvec3_dot(dvec3_cross(to_c, a->between), normal);
    double of_c = dvec3_dot(dvec3_cross(a->between, to_b), normal);
    bool has_area = whole > 1e-22 * dvec3_dot(to_b, to_b) * dvec3_dot(to_c, to_c);
    if (has_area && of_b >= 0 && of_c >= 0 && of_b + of_c <= whole) {
        dvec3 on_b = dvec3_add_scaled(a->on_b, dvec3_sub(b->on_b, a->on_b), of_b / whole);
        core_gap nearest = {dvec3_add_scaled(on_b, dvec3_sub(c->on_b, a->on_b), of_c / whole),
                            dvec3_scale(normal, dvec3_dot(normal, a->between) / whole)};
        offer(best, nearest, (const core_gap *[]){a, b, c}, 3);
    }
}

// Whether 0 is inside the tetrahedron. A flat one holds nothing, whatever signs rounding gives.
static bool encloses_zero(const core_gap base[3], const core_gap *tip) {
    dvec3 edges[3];
    double scale = 1;
    FOR_AXES (i) {
        edges[i] = dvec3_sub(base[i].between, tip->between);
        scale *= dvec3_dot(edges[i], edges[i]);
    }
    double volume = dvec3_dot(edges[0], dvec3_cross(edges[1], edges[2]));
    if (volume * volume <= 1e-26 * scale) {
        return false;
    }
    double sum = 0;
    FOR_AXES (i) {
        double share = -dvec3_dot(tip->between, dvec3_cross(edges[(i + 1) % 3], edges[(i + 2) % 3])) / volume;
        if (share < 0) {
            return false;
        }
        sum += share;
    }
    return sum <= 1;
}

// Anything nearer than `from` has the new corner in it, so only those parts are tried.
static simplex grown(const simplex *from, const core_gap *corner) {
    simplex best = *from;
    offer(&best, *corner, &corner, 1);
    for (int i = 0; i < from->count; i++) {
        offer_edge(&best, corner, &from->corners[i]);
        for (int j = 0; j < i; j++) {
            offer_face(&best, corner, &from->corners[i], &from->corners[j]);
        }
    }
    return best;
}

static dvec3 some_point(const convex *thing) {
    return dvec3_of(thing->body ? thing->body->centre : thing->corners[0]);
}

core_gap cores_nearest_by_search(const convex *a, dvec3 shift, const convex *b) {
    core_gap first = least_along(a, shift, b, dvec3_sub(some_point(b), dvec3_add(some_point(a), shift)));
    simplex best = {1, {first}, first, dvec3_dot(first.between, first.between)};
    for (int step = 0; step < MAX_STEPS && best.distance_squared > CORES_TOUCH_METRES * CORES_TOUCH_METRES;
         step++) {
        core_gap corner = least_along(a, shift, b, best.nearest.between);
        if (dvec3_dot(corner.between, best.nearest.between) >= best.distance_squared * (1 - 1e-10)) {
            break;
        }
        if (best.count == 3 && encloses_zero(best.corners, &corner)) {
            return (core_gap){.on_b = best.nearest.on_b};
        }
        simplex next = grown(&best, &corner);
        if (next.distance_squared >= best.distance_squared) {
            break;
        }
        best = next;
    }
    return best.nearest;
}
