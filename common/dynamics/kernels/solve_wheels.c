// Springs, bump stops, tyres and stability, for one vehicle in each lane.
//
// Each direction in which a wheel pushes is a row, and the rows are solved in turn by projected Gauss-Seidel,
// starting from the last tick's impulses. Springs and tyres are implicit: their forces follow from the
// velocity at the end of the tick, so they are stable at any tick rate. One vehicle's rows are a long chain
// in which each waits for the last, which is why the lanes hold vehicles and not wheels.
//
// The ground is not solved for. A body under a wheel gets the opposite impulse afterwards, and would be
// thrown to and fro if the wheel took it for immovable. So a row expects the ground to give way by
// `ground_give` to whatever it adds to the last tick's impulse. A steady push is not softened by that.
//
// A lane whose vehicle lacks a wheel, or has it in the air, adds impulses of zero. So its bits do not depend
// on the other lanes, once zeros have lost their signs.
#include "common/dynamics/kernels.h"
#include "common/dynamics/kernels/lane_math.h"

enum {
    PASSES = 8
};
#define BUMP_STOP_RATE 10.0f // per second, of the depth past it
// Cornering has first call on a tyre, except for this share, so that a sliding car still brakes and pulls.
#define TRACTION_SHARE 0.5f
#define ANCHOR_SLACK_METRES 0.002f
#define ANCHOR_RATE 10.0f // per second

typedef struct {
    lane_vec3 direction;
    lane_vec3 lever;     // the torque of a unit push
    lane_vec3 turn;      // the spin that a unit impulse gives
    lane_f own_give;     // the speed along `direction` that a unit impulse gives the chassis
    lane_f give;         // the same with the ground's
    lane_f ground_speed; // along `direction`, if the wheel did not push at all
    lane_f impulse;
} wheel_row;

typedef struct {
    wheel_row right, up, forward;
    lane_u near_ground, locked, driven, spinning;
    lane_f compression, friction;
    lane_u partner;
    // The spring's impulse is (preload - bar * the partner's compression - resistance * speed) * softened.
    lane_f preload, bar, resistance, softened;
    lane_f least_speed, stop_mass; // of the bump stop
    // The partner's compression at the end of the tick is partner_start less the velocities along these.
    lane_vec3 partner_direction, partner_lever;
    lane_f partner_start;
    lane_f softness; // of the tyre, for each metre a second at which it rolls
    lane_f forward_mass;
} wheel_lanes;

// As in solver_chassis.
typedef struct {
    void *records[LANES];
    lane_vec3 velocity, spin, right, up, back, inverse_inertia, strayed, turned;
    lane_f nominal_load, pull, braking, yaw_low, yaw_high, yaw_effort, lean, slip_angle;
    lane_f spring, damper, bar, travel, stop_speed;
    uint32_t wheel_count; // the most in any lane
    float seconds;
} chassis_lanes;

typedef struct {
    lane_vec3 velocity, spin;
} motion_lanes;

LANE_INLINE lane_f clamp_lanes(lane_f value, lane_f low, lane_f high) {
    return lane_min(lane_max(value, low), high);
}

LANE_INLINE lane_f only_where(lane_u mask, lane_f value) {
    return lane_from_bits(lane_bits(value) & mask);
}

LANE_INLINE wheel_row make_row(const chassis_lanes *chassis, lane_vec3 direction, lane_vec3 lever) {
    lane_vec3 inverse = chassis->inverse_inertia;
    lane_vec3 turn = lv_scale(chassis->right, lv_dot(chassis->right, lever) * inverse.x);
    turn = lv_add_scaled(turn, chassis->up, lv_dot(chassis->up, lever) * inverse.y);
    turn = lv_add_scaled(turn, chassis->back, lv_dot(chassis->back, lever) * inverse.z);
    lane_f give = lane_max(lv_dot(direction, direction) + lv_dot(lever, turn), lane_all(1e-12f));
    return (wheel_row){direction, lever, turn, give, give, lane_all(0), lane_all(0)};
}

LANE_INLINE wheel_row make_wheel_row(const chassis_lanes *chassis, lane_vec3 direction, lane_vec3 point,
                                     lane_vec3 ground_velocity, lane_f ground_give, lane_f impulse) {
    wheel_row row = make_row(chassis, direction, lv_cross(point, direction));
    row.give += ground_give;
    row.ground_speed = lv_dot(ground_velocity, direction) + ground_give * impulse;
    row.impulse = impulse;
    return row;
}

// A tyre that has slid from its anchor takes the ground to be moving back there.
LANE_INLINE void pull_to_anchor(const chassis_lanes *chassis, wheel_row *row) {
    const lane_f slack = lane_all(ANCHOR_SLACK_METRES);
    lane_f slid = lv_dot(chassis->strayed, row->direction) + lv_dot(chassis->turned, row->lever);
    row->ground_speed -=
        float_min(ANCHOR_RATE, 0.5f / chassis->seconds) * (slid - clamp_lanes(slid, -slack, slack));
}

// `absent` stands in for the wheel of a vehicle that has fewer.
LANE_INLINE void find_wheels(const chassis_lanes *chassis, uint32_t index, solver_wheel *absent,
                             void *records[LANES]) {
    for (int i = 0; i < LANES; i++) {
        solver_chassis *own = chassis->records[i];
        records[i] = index < own->wheel_count ? &own->wheels[index] : absent;
    }
}

LANE_INLINE void prepare_spring(const chassis_lanes *chassis, uint32_t index, wheel_lanes *wheel) {
    lane_f spring = chassis->spring;
    lane_f travel = chassis->travel;
    lane_f length = travel - wheel->compression;
    wheel->bar = only_where(LANE_MASK(wheel->partner != index), chassis->bar);
    wheel->preload = (spring + wheel->bar) * lane_min(wheel->compression, travel);
    wheel->resistance = (spring + wheel->bar) * chassis->seconds +
                        only_where(LANE_MASK(wheel->compression > 0), chassis->damper);
    wheel->softened = only_where(wheel->near_ground, 1.0f / (1.0f + wheel->resistance * wheel->up.give));
    lane_f rising = lane_min(-length * float_min(BUMP_STOP_RATE, 1 / chassis->seconds), chassis->stop_speed);
    wheel->least_speed = lane_select(LANE_MASK(length > 0), -length / chassis->seconds, rising);
    wheel->stop_mass = only_where(wheel->near_ground, 1.0f / wheel->up.give);
}

static void prepare_wheel(const chassis_lanes *chassis, uint32_t index, wheel_lanes *wheel) {
    solver_wheel absent = {0};
    void *records[LANES];
    find_wheels(chassis, index, &absent, records);
    lane_quad point = lane_gather(records, offsetof(solver_wheel, point));
    lane_quad normal = lane_gather(records, offsetof(solver_wheel, normal));
    lane_quad ground = lane_gather(records, offsetof(solver_wheel, ground_velocity));
    lane_quad give = lane_gather(records, offsetof(solver_wheel, ground_give));
    lane_vec3 heading = lane_gather(records, offsetof(solver_wheel, heading)).v;
    lane_vec3 impulse = lane_gather(records, offsetof(solver_wheel, impulse)).v;
    lane_u flags = lane_bits(ground.w);
    wheel->near_ground = LANE_MASK((flags & (uint32_t)WHEEL_NEAR_GROUND) != 0);
    wheel->locked = LANE_MASK((flags & (uint32_t)WHEEL_LOCKED) != 0);
    wheel->driven = LANE_MASK((flags & (uint32_t)WHEEL_DRIVEN) != 0);
    wheel->spinning = lane_all_u(0);
    wheel->compression = point.w;
    wheel->friction = normal.w;
    wheel->partner = lane_bits(give.w);

    lane_vec3 across = lv_cross(heading, normal.v);
    lane_f length = lv_length(across);
    lane_vec3 right = lv_select(LANE_MASK(length > 1e-12f),
                                lv_scale(across, 1.0f / lane_max(length, lane_all(1e-12f))), chassis->right);
    // Tyres push from nearer the height of the centre of mass, as if the mass were lower.
    lane_vec3 raised = lv_add_scaled(point.v, normal.v, (chassis->lean - 1.0f) * lv_dot(point.v, normal.v));
    wheel->right = make_wheel_row(chassis, right, raised, ground.v, give.v.x, impulse.x);
    wheel->up = make_wheel_row(chassis, normal.v, point.v, ground.v, give.v.y, impulse.y);
    wheel->forward =
        make_wheel_row(chassis, lv_cross(normal.v, right), raised, ground.v, give.v.z, impulse.z);
    pull_to_anchor(chassis, &wheel->right);
    pull_to_anchor(chassis, &wheel->forward);
    wheel->softness =
        chassis->slip_angle / lane_max(wheel->friction * chassis->nominal_load, lane_all(1e-9f));
    wheel->forward_mass = 1.0f / wheel->forward.give;
    prepare_spring(chassis, index, wheel);
}

// Each lane's partner may be another wheel, so the wheel keeps its own copy of what it needs from that.
static void join_partner(const chassis_lanes *chassis, const wheel_lanes *wheels, wheel_lanes *wheel) {
    lane_f seconds = lane_all(chassis->seconds);
    wheel->partner_direction = wheel->partner_lever = lv_zero();
    wheel->partner_start = lane_all(0);
    for (uint32_t i = 0; i < chassis->wheel_count; i++) {
        const wheel_row *up = &wheels[i].up;
        lane_u joined = LANE_MASK(wheel->partner == i) & wheels[i].near_ground;
        if (lane_mask_bits(joined)) {
            lane_f ground_speed = up->ground_speed - (up->give - up->own_give) * up->impulse;
            wheel->partner_direction =
                lv_select(joined, lv_scale(up->direction, seconds), wheel->partner_direction);
            wheel->partner_lever = lv_select(joined, lv_scale(up->lever, seconds), wheel->partner_lever);
            wheel->partner_start =
                lane_select(joined, wheels[i].compression + ground_speed * seconds, wheel->partner_start);
        }
    }
}

// How fast the chassis would move along the row, over the ground, without the row's impulse.
LANE_INLINE lane_f free_speed(const motion_lanes *motion, const wheel_row *row) {
    return lv_dot(motion->velocity, row->direction) + lv_dot(motion->spin, row->lever) -
           (row->ground_speed + row->own_give * row->impulse);
}

LANE_INLINE lane_f row_speed(const motion_lanes *motion, const wheel_row *row) {
    return free_speed(motion, row) + row->give * row->impulse;
}

LANE_INLINE void add_impulse(motion_lanes *motion, const wheel_row *row, lane_f impulse) {
    motion->velocity = lv_add_scaled(motion->velocity, row->direction, impulse);
    motion->spin = lv_add_scaled(motion->spin, row->turn, impulse);
}

LANE_INLINE void set_impulse(motion_lanes *motion, wheel_row *row, lane_f impulse) {
    add_impulse(motion, row, impulse - row->impulse);
    row->impulse = impulse;
}

LANE_INLINE void solve_suspension(const chassis_lanes *chassis, motion_lanes *motion, wheel_lanes *wheel) {
    lane_f speed = free_speed(motion, &wheel->up);
    lane_f partner_rise =
        lv_dot(motion->velocity, wheel->partner_direction) + lv_dot(motion->spin, wheel->partner_lever);
    lane_f partner = clamp_lanes(wheel->partner_start - partner_rise, lane_all(0), chassis->travel);
    lane_f sprung = (wheel->preload - wheel->resistance * speed - wheel->bar * partner) * wheel->softened;
    lane_f stopped = (wheel->least_speed - speed) * wheel->stop_mass;
    set_impulse(motion, &wheel->up, lane_max(sprung, lane_max(stopped, lane_all(0))));
}

typedef struct {
    lane_f right, forward;
} tyre_impulse;

// It slides against its motion, whichever way it points.
LANE_INLINE tyre_impulse lock_tyre(const motion_lanes *motion, const wheel_lanes *wheel, lane_f limit) {
    lane_f mass = 1.0f / lane_max(wheel->right.give, wheel->forward.give);
    lane_f right = wheel->right.impulse - row_speed(motion, &wheel->right) * mass;
    lane_f forward = wheel->forward.impulse - row_speed(motion, &wheel->forward) * mass;
    lane_f length = lane_sqrt(right * right + forward * forward);
    lane_f share = lane_min(limit / lane_max(length, lane_all(1e-20f)), lane_all(1));
    return (tyre_impulse){right * share, forward * share};
}

LANE_INLINE lane_f rest_of_circle(lane_f limit, lane_f used) {
    return lane_sqrt(lane_max(limit * limit - used * used, lane_all(0)));
}

// The side force grows with the angle of slip, so the tyre is soft at speed and rigid at a standstill.
LANE_INLINE tyre_impulse roll_tyre(const motion_lanes *motion, const wheel_lanes *wheel, lane_f limit,
                                   lane_f drive, lane_f brake) {
    lane_f slack = lane_abs(row_speed(motion, &wheel->forward)) * wheel->softness;
    lane_f sideways = -free_speed(motion, &wheel->right) / (wheel->right.give + slack);
    lane_f wanted =
        clamp_lanes(-free_speed(motion, &wheel->forward) * wheel->forward_mass, drive - brake, drive + brake);
    lane_f most_forward = lane_max(rest_of_circle(limit, sideways), TRACTION_SHARE * limit);
    lane_f forward = clamp_lanes(wanted, -most_forward, most_forward);
    // Only the share that is kept for traction can take any of the circle from cornering.
    lane_f most_sideways = rest_of_circle(limit, lane_min(lane_abs(wanted), TRACTION_SHARE * limit));
    return (tyre_impulse){clamp_lanes(sideways, -most_sideways, most_sideways), forward};
}

// `pull` and `braking` are for each unit of load, as a perfect differential and brake balance would share
// them.
LANE_INLINE void solve_tyre(motion_lanes *motion, wheel_lanes *wheel, lane_f pull, lane_f braking) {
    lane_f load = wheel->up.impulse;
    lane_f limit = wheel->friction * load;
    tyre_impulse wanted = {lane_all(0), lane_all(0)};
    if (lane_mask_bits(wheel->near_ground & ~wheel->locked)) {
        lane_f drive = only_where(wheel->driven, pull * load);
        wheel->spinning = LANE_MASK(lane_abs(drive) > limit) & ~wheel->locked;
        wanted = roll_tyre(motion, wheel, limit, drive, braking * load);
    }
    if (lane_mask_bits(wheel->locked)) {
        tyre_impulse sliding = lock_tyre(motion, wheel, limit);
        wanted.right = lane_select(wheel->locked, sliding.right, wanted.right);
        wanted.forward = lane_select(wheel->locked, sliding.forward, wanted.forward);
    }
    set_impulse(motion, &wheel->forward, wanted.forward);
    set_impulse(motion, &wheel->right, wanted.right);
}

LANE_INLINE void solve_stability(const chassis_lanes *chassis, motion_lanes *motion, wheel_row *yaw) {
    lane_f rate = free_speed(motion, yaw);
    lane_f wanted = (clamp_lanes(rate, chassis->yaw_low, chassis->yaw_high) - rate) / yaw->give;
    set_impulse(motion, yaw, clamp_lanes(wanted, -chassis->yaw_effort, chassis->yaw_effort));
}

static motion_lanes solve_passes(const chassis_lanes *chassis, wheel_lanes *wheels) {
    uint32_t count = chassis->wheel_count;
    motion_lanes motion = {chassis->velocity, chassis->spin};
    wheel_row yaw = make_row(chassis, lv_zero(), chassis->up);
    for (uint32_t i = 0; i < count; i++) {
        add_impulse(&motion, &wheels[i].right, wheels[i].right.impulse);
        add_impulse(&motion, &wheels[i].up, wheels[i].up.impulse);
        add_impulse(&motion, &wheels[i].forward, wheels[i].forward.impulse);
    }
    for (int pass = 0; pass < PASSES; pass++) {
        // Going back and forth favours neither side of the car.
        bool backwards = pass % 2;
        lane_f load = lane_all(1e-9f);
        lane_f driven_load = load;
        for (uint32_t i = 0; i < count; i++) {
            wheel_lanes *wheel = &wheels[backwards ? count - 1 - i : i];
            solve_suspension(chassis, &motion, wheel);
            load += wheel->up.impulse;
            driven_load += only_where(wheel->driven, wheel->up.impulse);
        }
        lane_f pull = chassis->pull / driven_load;
        lane_f braking = chassis->braking / load;
        for (uint32_t i = 0; i < count; i++) {
            solve_tyre(&motion, &wheels[backwards ? count - 1 - i : i], pull, braking);
        }
        solve_stability(chassis, &motion, &yaw);
    }
    return motion;
}

LANE_INLINE lane_quad with_unsigned_zeros(lane_vec3 v, lane_f w) {
    return (lane_quad){lv_add(v, lv_zero()), w + 0.0f};
}

static void store_wheel(const chassis_lanes *chassis, const motion_lanes *motion, uint32_t index,
                        const wheel_lanes *wheel) {
    solver_wheel absent;
    void *records[LANES];
    find_wheels(chassis, index, &absent, records);
    const lane_vec3 impulse = {wheel->right.impulse, wheel->up.impulse, wheel->forward.impulse};
    lane_scatter(records, offsetof(solver_wheel, impulse),
                 with_unsigned_zeros(impulse, row_speed(motion, &wheel->forward)));
    lane_scatter(records, offsetof(solver_wheel, right),
                 with_unsigned_zeros(wheel->right.direction, row_speed(motion, &wheel->right)));
    lane_scatter(records, offsetof(solver_wheel, spinning),
                 (lane_quad){.v.x = lane_from_bits(wheel->spinning & float_bits(1))});
}

LANE_INLINE lane_vec3 gather_with(void *const records[LANES], size_t offset, lane_f *fourth) {
    lane_quad quad = lane_gather(records, offset);
    *fourth = quad.w;
    return quad.v;
}

// Lanes past the last vehicle repeat it.
static void load_chassis(solver_chassis *all, size_t count, chassis_lanes *chassis) {
    void **records = chassis->records;
    chassis->wheel_count = 0;
    for (size_t i = 0; i < LANES; i++) {
        solver_chassis *own = &all[i < count ? i : count - 1];
        records[i] = own;
        chassis->wheel_count =
            own->wheel_count > chassis->wheel_count ? own->wheel_count : chassis->wheel_count;
    }
    chassis->velocity = gather_with(records, offsetof(solver_chassis, velocity), &chassis->nominal_load);
    chassis->spin = gather_with(records, offsetof(solver_chassis, spin), &chassis->pull);
    chassis->right = gather_with(records, offsetof(solver_chassis, right), &chassis->braking);
    chassis->up = gather_with(records, offsetof(solver_chassis, up), &chassis->yaw_low);
    chassis->back = gather_with(records, offsetof(solver_chassis, back), &chassis->yaw_high);
    chassis->inverse_inertia =
        gather_with(records, offsetof(solver_chassis, inverse_inertia), &chassis->yaw_effort);
    chassis->strayed = gather_with(records, offsetof(solver_chassis, strayed), &chassis->lean);
    chassis->turned = gather_with(records, offsetof(solver_chassis, turned), &chassis->slip_angle);
    lane_vec3 suspension = gather_with(records, offsetof(solver_chassis, spring), &chassis->travel);
    chassis->spring = suspension.x;
    chassis->damper = suspension.y;
    chassis->bar = suspension.z;
    chassis->stop_speed = lane_gather(records, offsetof(solver_chassis, stop_speed)).v.x;
}

void LANE_NAME(solve_wheels)(solver_chassis *all, size_t count, float seconds) {
    for (size_t first = 0; first < count; first += LANES) {
        chassis_lanes chassis;
        wheel_lanes wheels[CHASSIS_WHEELS_MAX];
        chassis.seconds = seconds;
        load_chassis(&all[first], count - first, &chassis);
        for (uint32_t i = 0; i < chassis.wheel_count; i++) {
            prepare_wheel(&chassis, i, &wheels[i]);
        }
        for (uint32_t i = 0; i < chassis.wheel_count; i++) {
            join_partner(&chassis, wheels, &wheels[i]);
        }
        const motion_lanes motion = solve_passes(&chassis, wheels);
        for (uint32_t i = 0; i < chassis.wheel_count; i++) {
            store_wheel(&chassis, &motion, i, &wheels[i]);
        }
        lane_scatter(chassis.records, offsetof(solver_chassis, velocity),
                     with_unsigned_zeros(motion.velocity, chassis.nominal_load));
        lane_scatter(chassis.records, offsetof(solver_chassis, spin),
                     with_unsigned_zeros(motion.spin, chassis.pull));
    }
}
