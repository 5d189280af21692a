// Hands a game's movement step what it may read, and takes back what it decided.
#include "common/rules/rules.h"

#include "common/math/trig.h"
#include "common/rules/maths.h"

#define RADIANS_PER_STEP (2 * FLOAT_PI / 65536)

_Static_assert(FAR_MOVE_STATE_BYTES == MOVER_CUSTOM_BYTES, "a step's memory is the mover's");

far_rules rules_known(const far_rules *rules) {
    far_rules known = {.size = sizeof known};
    if (rules) {
        copy_sized(&known, rules);
    }
    return known;
}

bool rules_give_terrain(const far_rules *rules, terrain_def *ground) {
    if (ground->type != TERRAIN_GAME) {
        return true;
    }
    ground->generate = rules_known(rules).generate;
    return ground->generate != NULL;
}

far_input input_for_game(const player_input *input) {
    far_input given = {.size = sizeof given,
                       .right = (float)input->right / INPUT_AXIS_MAX,
                       .forward = (float)input->forward / INPUT_AXIS_MAX,
                       .yaw = (float)input->yaw * RADIANS_PER_STEP,
                       .pitch = (float)input->pitch * RADIANS_PER_STEP,
                       .buttons = input->buttons,
                       .game_size = input->game_size};
    memcpy(given.game, input->game, sizeof given.game);
    return given;
}

static int64_t rounded(double value) {
    return (int64_t)(value + (value < 0 ? -0.5 : 0.5));
}

static int16_t axis_steps(float axis) {
    return (int16_t)rounded((double)float_clamp(axis, -1, 1) * INPUT_AXIS_MAX);
}

static uint16_t angle_steps(float radians) {
    double steps = (double)float_clamp(radians, -TRIG_MAX_ANGLE, TRIG_MAX_ANGLE) / (double)RADIANS_PER_STEP;
    return (uint16_t)rounded(steps);
}

bool input_from_game(const far_input *given, player_input *input) {
    if (!quat_is_finite((far_quat){given->right, given->forward, given->yaw, given->pitch}) ||
        given->game_size > INPUT_GAME_BYTES) {
        return false;
    }
    *input = (player_input){.right = axis_steps(given->right),
                            .forward = axis_steps(given->forward),
                            .yaw = angle_steps(given->yaw),
                            .pitch = (int16_t)angle_steps(given->pitch),
                            .buttons = given->buttons,
                            .game_size = (uint8_t)given->game_size};
    memcpy(input->game, given->game, given->game_size);
    return true;
}

void hit_for_game(const query_hit *hit, far_cast_hit *to) {
    const far_cast_hit whole = {sizeof whole, hit->entity,   hit->distance,      hit->position,
                                hit->normal,  hit->material, hit->started_inside};
    if (to) {
        copy_sized(to, &whole);
    }
}

// The step is handed `move`, and the casts find the rest behind it.
typedef struct {
    far_move move;
    const mover_call *call;
    const body_def *body;
    body_state state;
} running_step;

static bool collides(const void *context, uint32_t slot, const body_def *def) {
    const running_step *step = context;
    return slot != step->call->slot && !def->sensor && (def->layer & step->body->mask) &&
           (def->mask & step->body->layer);
}

static bool cast_from(const running_step *step, const shape *form, far_vec3 offset, far_vec3 direction,
                      float distance, far_cast_hit *hit) {
    if (!vec3_is_finite(offset) || !float_within(vec3_length(direction), 1e-9f, 1e18f) ||
        !float_within(distance, 0, QUERY_MAX_METRES)) {
        return false;
    }
    const scene_cast_def cast = {form, position_moved(step->state.position, offset), step->state.rotation,
                                 vec3_normalize_or(direction, vec3(0, -1, 0)), distance};
    const collision_filter solids = solid_filter(step->body);
    const scene_filter filter = {.ignore_terrain = !(step->body->mask & LAYER_TERRAIN),
                                 .among = &solids,
                                 .accept = collides,
                                 .context = step};
    query_hit found;
    if (!scene_cast(step->call->physics, step->call->worker, &cast, &filter, &found)) {
        return false;
    }
    hit_for_game(&found, hit);
    return true;
}

static bool sweep(const far_move *move, far_vec3 offset, far_vec3 direction, float distance,
                  far_cast_hit *hit) {
    const running_step *step = (const running_step *)move;
    return cast_from(step, &step->body->form, offset, direction, distance, hit);
}

static bool ray(const far_move *move, far_vec3 offset, far_vec3 direction, float distance,
                far_cast_hit *hit) {
    return cast_from((const running_step *)move, NULL, offset, direction, distance, hit);
}

static bool run_step(const void *context, const mover_call *call, player_input *input,
                     uint8_t memory[MOVER_CUSTOM_BYTES], custom_move *move) {
    const far_rules rules = rules_known(context);
    if (!rules.move) {
        return false;
    }
    const body_store *bodies = scene_bodies(call->physics);
    const step_timing *timing = scene_timing(call->physics);
    body_row row = store_row(bodies, call->slot);
    far_input given = input_for_game(input);
    running_step step = {
        .call = call, .body = &row_profile(bodies, row)->def, .state = row_state(bodies, row)};
    step.move = (far_move){sizeof step.move,
                           &game_maths,
                           timing->tick_seconds,
                           timing->gravity,
                           step.state.position,
                           sweep,
                           ray,
                           &given,
                           move->rotation,
                           move->velocity,
                           move->angular_velocity};
    memcpy(step.move.state, memory, MOVER_CUSTOM_BYTES);
    game_code_running = "move";
    bool moved = rules.move(&step.move);
    game_code_running = NULL;
    player_input left;
    if (!input_from_game(&given, &left) || !quat_is_finite(step.move.rotation) ||
        !vec3_is_finite(step.move.velocity) || !vec3_is_finite(step.move.angular_velocity)) {
        return false;
    }
    left.view_lag = input->view_lag;
    *input = left;
    memcpy(memory, step.move.state, MOVER_CUSTOM_BYTES);
    *move = (custom_move){step.move.rotation, step.move.velocity, step.move.angular_velocity};
    return moved;
}

mover_hook rules_mover_hook(const far_rules *rules) {
    return (mover_hook){run_step, rules};
}
