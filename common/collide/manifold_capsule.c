// Manifolds of a capsule with a capsule or a box: the nearest point, and the two ends of the stretch
// along which it lies against the other shape.
#include "common/collide/nearest.h"
#include "common/collide/pairings.h"

// A stretch shares the normal of the nearest point while it is within 11 degrees of lying flat.
#define FLAT_SINE 0.2
#define FLAT_COSINE 0.98
// The nearest point is kept beside a stretch's ends only when it is deeper by this much.
#define LEVEL_METRES 0.00005

// A place on the capsule's core, and how far that is from the other core; negative inside a box.
typedef struct {
    double place, distance;
    dvec3 direction; // unit, from the other core
} core_point;

typedef struct {
    line_segment line; // the core of the second shape
    dvec3 normal;      // towards it
    double radius;     // its own
    double radii;      // its own and the first shape's
    double margin;
    core_point nearest;
    core_point ends[2];
    int end_count;
} resting;

// `away` leads from the other core to that place on this one.
static void offer_end(resting *rest, double place, dvec3 away) {
    double along = dvec3_dot(away, rest->normal);
    double distance = dvec3_length(away);
    if (distance - rest->radii <= rest->margin && along >= FLAT_COSINE * distance - 1e-6) {
        dvec3 direction = distance > 1e-5 ? dvec3_scale(away, 1 / distance) : rest->normal;
        rest->ends[rest->end_count++] = (core_point){place, distance, direction};
    }
}

static void add_point(const resting *rest, core_point at, manifold *touch) {
    double separation = at.distance - rest->radii;
    dvec3 point =
        dvec3_add_scaled(segment_at(&rest->line, at.place), at.direction, -rest->radius - separation / 2);
    touch->points[touch->count++] = (manifold_point){dvec3_rounded(point), (float)separation};
}

static bool are_apart(const resting *rest, core_point a, core_point b) {
    double places = a.place - b.place;
    return places * places * dvec3_dot(rest->line.half, rest->line.half) > 0.01 * rest->radius * rest->radius;
}

static bool fill_manifold(resting *rest, manifold *touch) {
    rest->nearest.direction = rest->normal;
    touch->normal = dvec3_rounded(rest->normal);
    touch->count = 0;
    bool lies_on_ends =
        rest->end_count == 2 && are_apart(rest, rest->ends[0], rest->ends[1]) &&
        double_min(rest->ends[0].distance, rest->ends[1].distance) < rest->nearest.distance + LEVEL_METRES;
    if (!lies_on_ends) {
        add_point(rest, rest->nearest, touch);
    }
    for (int i = 0; i < rest->end_count; i++) {
        bool repeats = i == 1 && touch->count == 2 && !are_apart(rest, rest->ends[0], rest->ends[1]);
        if (lies_on_ends || (!repeats && are_apart(rest, rest->ends[i], rest->nearest))) {
            add_point(rest, rest->ends[i], touch);
        }
    }
    return true;
}

// Narrows `span` to the places at which `centre` + place * `rate` is within ±`half`.
static void clip_span(double span[2], double centre, double rate, double half) {
    if (double_abs(centre) + double_abs(rate) <= half) {
        return;
    }
    if (double_abs(rate) > 1e-9) {
        double first = (-half - centre) / rate;
        double second = (half - centre) / rate;
        span[0] = double_max(span[0], double_min(first, second));
        span[1] = double_min(span[1], double_max(first, second));
    }
}

bool collide_capsules(const placed_shape *a, const placed_shape *b, float margin, manifold *touch) {
    line_segment core = core_segment(a);
    resting rest;
    rest.line = core_segment(b);
    rest.radius = (double)b->form.radius;
    rest.radii = rest.radius + (double)a->form.radius;
    rest.margin = (double)margin;
    rest.end_count = 0;
    double place = segment_place_nearest_segment(&rest.line, &core);
    dvec3 on_b = segment_at(&rest.line, place);
    dvec3 away = dvec3_sub(on_b, segment_at(&core, segment_place_nearest(&core, on_b)));
    double distance = dvec3_length(away);
    if (distance - rest.radii > rest.margin) {
        return false;
    }
    rest.nearest = (core_point){place, distance};
    dvec3 axis = dvec3_of(a->axes.axis[1]);
    dvec3 across = dvec3_cross(axis, dvec3_of(b->axes.axis[1]));
    double sine_squared = dvec3_dot(across, across);
    if (distance > CORES_TOUCH_METRES) {
        rest.normal = dvec3_scale(away, 1 / distance);
    } else {
        rest.normal = sine_squared > 1e-12 ? dvec3_scale(across, 1 / double_sqrt(sine_squared))
                                           : dvec3_of(a->axes.axis[0]);
    }
    if (sine_squared < FLAT_SINE * FLAT_SINE) {
        double span[2] = {-1, 1};
        clip_span(span, dvec3_dot(dvec3_sub(rest.line.centre, core.centre), axis),
                  dvec3_dot(rest.line.half, axis), (double)a->form.half_extents.y);
        for (int i = 0; i < 2 && span[0] < span[1]; i++) {
            dvec3 end = segment_at(&rest.line, span[i]);
            offer_end(&rest, span[i], dvec3_sub(end, segment_at(&core, segment_place_nearest(&core, end))));
        }
    }
    return fill_manifold(&rest, touch);
}

// The stretch of the core that is over the face or beside the edge that the normal leaves.
static bool span_against_box(const resting *rest, dvec3 half, double span[2]) {
    span[0] = -1;
    span[1] = 1;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        if (double_abs(dvec3_axis(rest->normal, axis)) < FLAT_SINE) {
            clip_span(span, dvec3_axis(rest->line.centre, axis), dvec3_axis(rest->line.half, axis),
                      dvec3_axis(half, axis));
        }
    }
    return span[0] < span[1];
}

static dvec3 unit_axis(int axis) {
    return (dvec3){axis == 0, axis == 1, axis == 2};
}

// Turns `direction`, a unit vector, towards the core, and returns the gap along it.
static double gap_along(const line_segment *line, dvec3 half, dvec3 *direction) {
    double centre = dvec3_dot(line->centre, *direction);
    dvec3 spread = {double_abs(direction->x), double_abs(direction->y), double_abs(direction->z)};
    *direction = dvec3_scale(*direction, centre < 0 ? -1 : 1);
    return double_abs(centre) - double_abs(dvec3_dot(line->half, *direction)) - dvec3_dot(half, spread);
}

static void leave_by_face(resting *rest, dvec3 half, int axis) {
    double span[2];
    bool has_length = span_against_box(rest, half, span);
    rest->nearest.place = double_clamp(rest->nearest.place, span[0], span[1]);
    for (int i = 0; i < 2 && has_length; i++) {
        double height = dvec3_dot(segment_at(&rest->line, span[i]), rest->normal) - dvec3_axis(half, axis);
        if (height - rest->radii <= rest->margin) {
            rest->ends[rest->end_count++] = (core_point){span[i], height, rest->normal};
        }
    }
}

// The core passes through the box, so the way out is across a face, or square to the core and an edge.
static void find_way_out(resting *rest, dvec3 half) {
    static const int top_first[3] = {1, 0, 2};
    int face = -1;
    int edge = -1;
    FOR_AXES (i) {
        dvec3 direction = unit_axis(top_first[i]);
        double gap = gap_along(&rest->line, half, &direction);
        if (face < 0 || gap > rest->nearest.distance) {
            face = top_first[i];
            rest->normal = direction;
            rest->nearest = (core_point){dvec3_dot(rest->line.half, direction) > 0 ? -1 : 1, gap};
        }
    }
    FOR_AXES (axis) {
        dvec3 direction = dvec3_cross(unit_axis(axis), rest->line.half);
        double length = dvec3_length(direction);
        if (length < 1e-9) {
            continue;
        }
        direction = dvec3_scale(direction, 1 / length);
        double gap = gap_along(&rest->line, half, &direction);
        if (gap > rest->nearest.distance + 1e-6) {
            edge = axis;
            rest->normal = direction;
            rest->nearest.distance = gap;
        }
    }
    if (edge < 0) {
        leave_by_face(rest, half, face);
        return;
    }
    dvec3 corner = {rest->normal.x < 0 ? -half.x : half.x, rest->normal.y < 0 ? -half.y : half.y,
                    rest->normal.z < 0 ? -half.z : half.z};
    line_segment rim = {.half = dvec3_scale(unit_axis(edge), dvec3_axis(corner, edge))};
    rim.centre = dvec3_sub(corner, rim.half);
    double span[2];
    (void)span_against_box(rest, half, span);
    rest->nearest.place = double_clamp(segment_place_nearest_segment(&rest->line, &rim), span[0], span[1]);
}

bool collide_box_capsule(const placed_shape *box, const placed_shape *capsule, float margin,
                         manifold *touch) {
    line_segment core = core_segment(capsule);
    dvec3 half = dvec3_of(box->form.half_extents);
    resting rest;
    rest.line = segment_in_box(&core, box);
    rest.radius = rest.radii = (double)capsule->form.radius;
    rest.margin = (double)margin;
    rest.end_count = 0;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        double reach = double_abs(dvec3_axis(rest.line.half, axis)) + dvec3_axis(half, axis) + rest.radius;
        if (double_abs(dvec3_axis(rest.line.centre, axis)) - reach > rest.margin) {
            return false;
        }
    }
    double place = segment_place_nearest_box(&rest.line, half);
    dvec3 away = box_excess(half, segment_at(&rest.line, place));
    double distance = dvec3_length(away);
    if (distance - rest.radii > rest.margin) {
        return false;
    }
    if (distance > CORES_TOUCH_METRES) {
        rest.nearest = (core_point){place, distance};
        rest.normal = dvec3_scale(away, 1 / distance);
        double span[2];
        if (span_against_box(&rest, half, span)) {
            offer_end(&rest, span[0], box_excess(half, segment_at(&rest.line, span[0])));
            offer_end(&rest, span[1], box_excess(half, segment_at(&rest.line, span[1])));
        }
    } else {
        find_way_out(&rest, half);
    }
    rest.line = core;
    rest.normal = dvec3_to_world(&box->axes, rest.normal);
    for (int i = 0; i < rest.end_count; i++) {
        rest.ends[i].direction = dvec3_to_world(&box->axes, rest.ends[i].direction);
    }
    return fill_manifold(&rest, touch);
}
