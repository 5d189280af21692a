// Each point is to part at its restitution times the speed at which it closed. One point has a closed form,
// after Chatterjee and Ruina ("A New Algebraic Rigid-Body Collision Law Based on Impulse Space
// Considerations"): take the impulse that would do that with no friction, and go from it towards the one that
// would also stop all sliding, as far as friction allows. Several points are swept until they agree, each
// with the usual projected steps for its normal and its friction, so that friction opposes the slide.
//
// With friction, or with points of unlike restitution, such rebounds can ask for more energy than there was.
// The energy is a parabola in the size of the impulses, so they are then scaled down to where it is
// unchanged.
#include "common/dynamics/collision_law.h"

enum {
    SWEEPS_MAX = 48
};

// Of the greatest speed of closing. A sweep that changes no velocity by more is the last.
#define SETTLED_SHARE 2e-5f

static inline far_vec3 times(const symmetric3 *matrix, far_vec3 v) {
    far_vec3 diagonal = matrix->diagonal;
    far_vec3 products = matrix->products;
    return vec3(diagonal.x * v.x + products.z * v.y + products.y * v.z,
                products.z * v.x + diagonal.y * v.y + products.x * v.z,
                products.y * v.x + products.x * v.y + diagonal.z * v.z);
}

static inline far_vec3 spin_from(const solver_body *body, far_vec3 arm, far_vec3 impulse) {
    return times(&(symmetric3){body->inverse_inertia_diagonal, body->inverse_inertia_products},
                 vec3_cross(arm, impulse));
}

static inline void add_response(symmetric3 *sum, const solver_body *body, far_vec3 arm) {
    if (body->inverse_mass == 0) {
        return;
    }
    far_vec3 x = vec3_cross(spin_from(body, arm, vec3(1, 0, 0)), arm);
    far_vec3 y = vec3_cross(spin_from(body, arm, vec3(0, 1, 0)), arm);
    far_vec3 z = vec3_cross(spin_from(body, arm, vec3(0, 0, 1)), arm);
    float linear = body->inverse_mass;
    sum->diagonal = vec3_add(sum->diagonal, vec3(linear + x.x, linear + y.y, linear + z.z));
    sum->products = vec3_add(sum->products, vec3(y.z, x.z, x.y));
}

// It is scaled first, since the cube of an inverse mass may not fit a float. One that is too near to singular
// gets the least mass that it has in any direction.
static inline symmetric3 inverse_of(const symmetric3 *matrix) {
    float scale = 1 / (matrix->diagonal.x + matrix->diagonal.y + matrix->diagonal.z);
    far_vec3 d = vec3_scale(matrix->diagonal, scale);
    far_vec3 p = vec3_scale(matrix->products, scale);
    symmetric3 cofactors = {{d.y * d.z - p.x * p.x, d.x * d.z - p.y * p.y, d.x * d.y - p.z * p.z},
                            {p.y * p.z - d.x * p.x, p.x * p.z - d.y * p.y, p.x * p.y - d.z * p.z}};
    float determinant = d.x * cofactors.diagonal.x + p.z * cofactors.products.z + p.y * cofactors.products.y;
    if (determinant < 1e-6f) {
        return (symmetric3){.diagonal = {scale, scale, scale}};
    }
    scale /= determinant;
    return (symmetric3){vec3_scale(cofactors.diagonal, scale), vec3_scale(cofactors.products, scale)};
}

static inline far_vec3 velocity_at(const collision_point *point) {
    return vec3_add_scaled(relative_velocity(point->a, point->b, point->from_a, point->data->offset),
                           point->data->normal, -point->hidden_closing);
}

static inline void push_body(solver_body *body, far_vec3 arm, far_vec3 impulse) {
    if (body->inverse_mass > 0) {
        body->velocity = vec3_add_scaled(body->velocity, impulse, body->inverse_mass);
        body->spin = vec3_add(body->spin, spin_from(body, arm, impulse));
    }
}

// Returns the change.
static inline far_vec3 set_impulse(collision_point *point, far_vec3 impulse) {
    far_vec3 change = vec3_sub(impulse, point->impulse);
    point->impulse = impulse;
    push_body(point->a, point->from_a, vec3_negate(change));
    push_body(point->b, vec3_sub(point->from_a, point->data->offset), change);
    return change;
}

static inline far_vec3 impulse_alone(const collision_point *point) {
    far_vec3 velocity = point->first_velocity;
    far_vec3 normal = point->data->normal;
    far_vec3 response = times(&point->response, normal);
    float smooth = (point->rebound - vec3_dot(velocity, normal)) / vec3_dot(response, normal);
    if (smooth <= 0 || point->data->friction == 0) {
        return vec3_scale(normal, float_max(smooth, 0));
    }
    far_vec3 sliding =
        vec3_sub(vec3_scale(normal, point->rebound), vec3_add_scaled(velocity, response, smooth));
    const symmetric3 mass = inverse_of(&point->response);
    far_vec3 grip = times(&mass, sliding);
    float pressing = vec3_dot(grip, normal);
    // In units of `smooth`, whose square may not fit a float either.
    float excess = vec3_length(vec3_scale(vec3_add_scaled(grip, normal, -pressing), 1 / smooth)) -
                   point->data->friction * (pressing / smooth);
    return vec3_add_scaled(vec3_scale(normal, smooth), grip,
                           excess > point->data->friction ? point->data->friction / excess : 1);
}

static inline far_vec3 impulse_among_others(const collision_point *point) {
    far_vec3 normal = point->data->normal;
    far_vec3 velocity = velocity_at(point);
    far_vec3 response = times(&point->response, normal);
    float along = vec3_dot(response, normal);
    float old_load = vec3_dot(point->impulse, normal);
    float load = old_load + (point->rebound - vec3_dot(velocity, normal)) / along;
    if (load <= 0) {
        return vec3(0, 0, 0);
    }
    velocity = vec3_add_scaled(velocity, response, load - old_load);
    // What the normal leaves of the trace is more than the response in any direction of sliding.
    float across = vec3_dot(point->response.diagonal, vec3(1, 1, 1)) - along;
    far_vec3 wanted = vec3_add_scaled(point->impulse, velocity, -1 / float_max(across, 1e-4f * along));
    far_vec3 friction = vec3_add_scaled(wanted, normal, -vec3_dot(wanted, normal));
    float ratio = vec3_length(vec3_scale(friction, 1 / load));
    return vec3_add_scaled(vec3_scale(normal, load), friction,
                           ratio > point->data->friction ? point->data->friction / ratio : 1);
}

// Returns the speed at which it closes.
static float prepare_point(collision_point *point) {
    point->impulse = vec3(0, 0, 0);
    point->first_velocity = velocity_at(point);
    float closing = float_max(-vec3_dot(point->first_velocity, point->data->normal), 0);
    point->rebound = point->data->restitution * closing;
    point->response = (symmetric3){0};
    add_response(&point->response, point->a, point->from_a);
    add_response(&point->response, point->b, vec3_sub(point->from_a, point->data->offset));
    return closing;
}

static void remove_gain(collision_point *points, size_t count) {
    float work_before = 0;
    float work_after = 0;
    for (size_t i = 0; i < count; i++) {
        work_before += vec3_dot(points[i].impulse, points[i].first_velocity);
        work_after += vec3_dot(points[i].impulse, velocity_at(&points[i]));
    }
    // The gain is the mean of those two.
    if (work_before + work_after > 0) {
        float share = work_before < 0 ? 2 * work_before / (work_before - work_after) : 0;
        for (size_t i = 0; i < count; i++) {
            (void)set_impulse(&points[i], vec3_scale(points[i].impulse, share));
        }
    }
}

void collide_at_points(collision_point *points, size_t count) {
    float settled_speed = 0;
    for (size_t i = 0; i < count; i++) {
        settled_speed = float_max(settled_speed, SETTLED_SHARE * prepare_point(&points[i]));
    }
    bool settled = count == 1;
    if (settled) {
        (void)set_impulse(points, impulse_alone(points));
    }
    for (int sweep = 0; sweep < SWEEPS_MAX && !settled; sweep++) {
        settled = true;
        for (size_t i = 0; i < count; i++) {
            far_vec3 change =
                times(&points[i].response, set_impulse(&points[i], impulse_among_others(&points[i])));
            settled &= vec3_dot(change, change) <= settled_speed * settled_speed;
        }
    }
    remove_gain(points, count);
}
