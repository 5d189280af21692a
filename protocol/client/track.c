// Works on offsets from a sample's position, so a border or a distance from the origin changes nothing.
#include "protocol/client/track.h"

#include "common/dynamics/free_turning.h"
#include "common/math/trig.h"

#define ACCELERATION_MAX 20.0f   // m/s²; more is a collision, which will not go on
#define SLIGHT_TURN_RADIANS 0.5f // any path through a smaller turn looks the same

enum {
    SAMPLES_MAX = 512 // two seconds at the highest snapshot rate
};

void track_add(track *samples, const track_sample *sample, uint64_t shown_tick) {
    samples->count -= samples->count > 0 && samples->items[samples->count - 1].tick >= sample->tick;
    size_t dropped = samples->count == SAMPLES_MAX;
    while (dropped + 1 < samples->count && samples->items[dropped + 1].tick <= shown_tick) {
        dropped++;
    }
    if (dropped) {
        samples->count -= dropped;
        memmove(samples->items, samples->items + dropped, samples->count * sizeof *sample);
    }
    ARRAY_PUSH(*samples, *sample);
}

static far_quat turned(far_quat rotation, far_vec3 turn) {
    float angle = vec3_length(turn);
    if (angle < 1e-9f) {
        return rotation;
    }
    return quat_normalize(quat_mul(quat_from_axis_angle(vec3_scale(turn, 1 / angle), angle), rotation));
}

far_quat rotation_between(far_quat from, far_quat to, float share) {
    far_quat turn = quat_mul(to, quat_inverse(from));
    far_vec3 axis = vec3_scale(vec3(turn.x, turn.y, turn.z), turn.w < 0 ? -1 : 1);
    float sine = vec3_length(axis);
    if (sine < 1e-7f) {
        return from;
    }
    return turned(from, vec3_scale(axis, 2 * float_atan2(sine, float_abs(turn.w)) * share / sine));
}

// A cubic through both ends and their velocities, with slopes limited as by Fritsch and Carlson so that
// it stays between the ends: a bounce cannot dip through the floor.
static float curve(float span, float first_slope, float last_slope, float share) {
    float low = float_min(3 * span, 0);
    float high = float_max(3 * span, 0);
    float first = float_clamp(first_slope, low, high) - span;
    float last = float_clamp(last_slope, low, high) - span;
    return share * (span + (1 - share) * (first * (1 - share) - last * share));
}

// A tumbling body's axis moves between samples. So one that ends near where free flight would have left it is
// drawn along that flight, and what is left over is spread evenly.
static far_quat rotation_on_the_way(const body_def *body, const body_state *from, const body_state *to,
                                    float seconds, float share) {
    far_vec3 turn = vec3_scale(vec3_lerp(from->angular_velocity, to->angular_velocity, 0.5f), seconds);
    if (vec3_length(from->angular_velocity) * seconds > SLIGHT_TURN_RADIANS) {
        body_state now = *from;
        turn_freely(body, share * seconds, &now);
        body_state end = now;
        turn_freely(body, (1 - share) * seconds, &end);
        far_vec3 missed = turn_from_quat(quat_mul(to->rotation, quat_inverse(end.rotation)));
        if (vec3_length(missed) < SLIGHT_TURN_RADIANS) {
            return turned(now.rotation, vec3_scale(missed, share));
        }
    }
    // A fast wheel turns over half a turn between samples, and the short way would turn it backwards.
    turn = vec3_length(turn) > FLOAT_PI / 2 ? turn : vec3(0, 0, 0);
    return rotation_between(turned(from->rotation, vec3_scale(turn, share)),
                            turned(to->rotation, vec3_scale(turn, share - 1)), share);
}

static body_state state_between(const body_def *body, const body_state *from, const body_state *to,
                                float seconds, float share) {
    far_vec3 span = position_offset(&from->position, &to->position);
    far_vec3 first = vec3_scale(from->velocity, seconds);
    far_vec3 last = vec3_scale(to->velocity, seconds);
    far_vec3 step = vec3(curve(span.x, first.x, last.x, share), curve(span.y, first.y, last.y, share),
                         curve(span.z, first.z, last.z, share));
    far_quat rotation = rotation_on_the_way(body, from, to, seconds, share);
    return (body_state){position_moved(from->position, step), rotation,
                        vec3_lerp(from->velocity, to->velocity, share),
                        vec3_lerp(from->angular_velocity, to->angular_velocity, share)};
}

static far_vec3 acceleration_up_to(const track *samples, size_t index, double tick_rate) {
    const track_sample *last = &samples->items[index];
    if (index == 0 || last[-1].teleports != last->teleports || vec3_is_zero(last->state.velocity)) {
        return vec3(0, 0, 0);
    }
    float per_second = (float)(tick_rate / (double)(last->tick - last[-1].tick));
    return vec3_limit(vec3_scale(vec3_sub(last->state.velocity, last[-1].state.velocity), per_second),
                      ACCELERATION_MAX);
}

track_sample track_at(const track *samples, const track_query *query) {
    size_t index = samples->count - 1;
    while (index > 0 && (double)samples->items[index].tick > query->tick) {
        index--;
    }
    track_sample found = samples->items[index];
    double past = query->tick - (double)found.tick;
    if (past <= 0) {
        return found;
    }
    const track_sample *next = index + 1 < samples->count ? &samples->items[index + 1] : NULL;
    if (next && next->teleports == found.teleports) {
        double ticks = (double)(next->tick - found.tick);
        found.state = state_between(query->body, &found.state, &next->state,
                                    (float)(ticks / query->tick_rate), (float)(past / ticks));
        return found;
    }
    float seconds = (float)((past < query->reach ? past : query->reach) / query->tick_rate);
    far_vec3 gain = query->accelerates
                        ? vec3_scale(acceleration_up_to(samples, index, query->tick_rate), seconds)
                        : vec3(0, 0, 0);
    body_state *state = &found.state;
    (void)position_move(&state->position, vec3_scale(vec3_add_scaled(state->velocity, gain, 0.5f), seconds));
    state->velocity = vec3_add(state->velocity, gain);
    turn_freely(query->body, seconds, state);
    return found;
}
