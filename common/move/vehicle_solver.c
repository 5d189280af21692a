// Springs, bump stops, tyres and stability, by projected Gauss-Seidel.
#include "common/move/vehicle_solver.h"

#include "common/math/trig.h"

enum {
    PASSES = 8
};
#define BUMP_STOP_RATE 10.0f // per second, of the depth past it
#define BUMP_STOP_SPEED 1.0f // m/s at most
// Cornering has first call on a tyre, except for this share, so that a sliding car still brakes and pulls.
#define TRACTION_SHARE 0.5f

typedef struct {
    float all, driven;
} total_load;

static void add_impulse(vehicle_solver *solver, const wheel_row *row, float impulse) {
    solver->velocity = vec3_add_scaled(solver->velocity, row->direction, impulse);
    solver->spin = vec3_add_scaled(solver->spin, row->turn, impulse);
}

static void set_impulse(vehicle_solver *solver, wheel_row *row, float impulse) {
    add_impulse(solver, row, impulse - row->impulse);
    row->impulse = impulse;
}

static float compression_at_end(const vehicle_solver *solver, const solver_wheel *wheel) {
    float travel = solver->def->suspension_travel;
    float length = wheel->length + solver->seconds * row_speed(solver, &wheel->up);
    return wheel->near_ground ? float_clamp(travel - length, 0, travel) : 0;
}

static void solve_suspension(vehicle_solver *solver, solver_wheel *wheel) {
    const vehicle_def *def = solver->def;
    float seconds = solver->seconds;
    float omega = 2 * FLOAT_PI * def->suspension_hertz;
    float share = seconds / (float)solver->wheel_count;
    float compression = def->suspension_travel - wheel->length;
    float spring = share * omega * omega;
    float damper = compression > 0 ? share * 2 * def->suspension_damping * omega : 0;
    const solver_wheel *partner = &solver->wheels[wheel->partner];
    float bar = partner == wheel ? 0 : spring * def->anti_roll;

    float free_speed = row_speed(solver, &wheel->up) - wheel->up.give * wheel->up.impulse;
    float at_rest = (spring + bar) * float_min(compression, def->suspension_travel) -
                    bar * compression_at_end(solver, partner);
    float resistance = (spring + bar) * seconds + damper;
    float sprung = (at_rest - resistance * free_speed) / (1 + resistance * wheel->up.give);

    float least_speed = wheel->length > 0 ? -wheel->length / seconds
                                          : float_min(-wheel->length * float_min(BUMP_STOP_RATE, 1 / seconds),
                                                      BUMP_STOP_SPEED);
    float stopped = (least_speed - free_speed) / wheel->up.give;
    set_impulse(solver, &wheel->up, float_max(float_max(sprung, stopped), 0));
}

// It slides against its motion, whichever way it points.
static void solve_locked_tyre(vehicle_solver *solver, solver_wheel *wheel, float limit) {
    float give = float_max(wheel->right.give, wheel->forward.give);
    far_vec3 wanted = vec3(wheel->right.impulse - row_speed(solver, &wheel->right) / give, 0,
                           wheel->forward.impulse - row_speed(solver, &wheel->forward) / give);
    far_vec3 allowed = vec3_limit(wanted, limit);
    set_impulse(solver, &wheel->right, allowed.x);
    set_impulse(solver, &wheel->forward, allowed.z);
}

static float rest_of_circle(float limit, float used) {
    return float_sqrt(float_max(limit * limit - used * used, 0));
}

// The side force grows with the angle of slip, so the tyre is soft at speed and rigid at a standstill.
static void solve_rolling_tyre(vehicle_solver *solver, solver_wheel *wheel, float limit, total_load load) {
    float rolling_speed = row_speed(solver, &wheel->forward);
    float softness = float_abs(rolling_speed) * solver->def->slip_angle /
                     float_max(wheel->friction * solver->nominal_load, 1e-9f);
    float sideways = (wheel->right.give * wheel->right.impulse - row_speed(solver, &wheel->right)) /
                     (wheel->right.give + softness);

    // Shared out by load, as a perfect differential and brake balance would.
    float drive = wheel->driven ? solver->pull * (wheel->up.impulse / load.driven) : 0;
    float brake = solver->braking * (wheel->up.impulse / load.all);
    float wanted = float_clamp(wheel->forward.impulse - rolling_speed / wheel->forward.give, drive - brake,
                               drive + brake);
    float most_forward = float_max(rest_of_circle(limit, sideways), TRACTION_SHARE * limit);
    wheel->spinning = float_abs(drive) > limit;
    set_impulse(solver, &wheel->forward, float_clamp(wanted, -most_forward, most_forward));
    float most_sideways = rest_of_circle(limit, wheel->forward.impulse);
    set_impulse(solver, &wheel->right, float_clamp(sideways, -most_sideways, most_sideways));
}

static total_load solve_springs(vehicle_solver *solver, bool backwards) {
    total_load load = {1e-9f, 1e-9f};
    for (uint32_t i = 0; i < solver->wheel_count; i++) {
        solver_wheel *wheel = &solver->wheels[backwards ? solver->wheel_count - 1 - i : i];
        if (wheel->near_ground) {
            solve_suspension(solver, wheel);
            load.all += wheel->up.impulse;
            load.driven += wheel->driven ? wheel->up.impulse : 0;
        }
    }
    return load;
}

static void solve_tyres(vehicle_solver *solver, bool backwards, total_load load) {
    for (uint32_t i = 0; i < solver->wheel_count; i++) {
        solver_wheel *wheel = &solver->wheels[backwards ? solver->wheel_count - 1 - i : i];
        float limit = wheel->friction * wheel->up.impulse;
        if (wheel->near_ground && wheel->locked) {
            solve_locked_tyre(solver, wheel, limit);
        } else if (wheel->near_ground) {
            solve_rolling_tyre(solver, wheel, limit, load);
        }
    }
}

static void solve_stability(vehicle_solver *solver) {
    wheel_row *yaw = &solver->yaw;
    float free_rate = row_speed(solver, yaw) - yaw->give * yaw->impulse;
    float wanted = (float_clamp(free_rate, solver->yaw_low, solver->yaw_high) - free_rate) / yaw->give;
    set_impulse(solver, yaw, float_clamp(wanted, -solver->yaw_effort, solver->yaw_effort));
}

void vehicle_solve(vehicle_solver *solver) {
    uint32_t count = solver->wheel_count;
    for (uint32_t i = 0; i < count; i++) {
        const solver_wheel *wheel = &solver->wheels[i];
        add_impulse(solver, &wheel->right, wheel->right.impulse);
        add_impulse(solver, &wheel->up, wheel->up.impulse);
        add_impulse(solver, &wheel->forward, wheel->forward.impulse);
    }
    for (int pass = 0; pass < PASSES; pass++) {
        // Going back and forth favours neither side of the car.
        bool backwards = pass % 2;
        solve_tyres(solver, backwards, solve_springs(solver, backwards));
        if (solver->yaw_effort > 0) {
            solve_stability(solver);
        }
    }
}
