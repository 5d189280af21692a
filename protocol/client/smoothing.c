// The error shrinks by a fixed share each second, so it ends gently whatever the frame rate.
#include "protocol/client/smoothing.h"

#define FADE_SECONDS 0.1f
#define GLIDE_MAX_METRES 16.0f
#define GONE_METRES 1e-4f
#define GONE_HALF_RADIANS 1e-5f

static far_quat turn_between(far_quat from, far_quat to, float share) {
    float kept = quat_dot(from, to) < 0 ? share - 1 : 1 - share;
    return quat_normalize((far_quat){from.x * kept + to.x * share, from.y * kept + to.y * share,
                                     from.z * kept + to.z * share, from.w * kept + to.w * share});
}

body_state pose_between(const body_state *from, const body_state *to, float share) {
    body_state pose = *to;
    (void)position_move(&pose.position,
                        vec3_scale(position_offset(&to->position, &from->position), 1 - share));
    if (share < 1 && !quat_equal(from->rotation, to->rotation)) {
        pose.rotation = turn_between(from->rotation, to->rotation, share);
    }
    return pose;
}

bool pose_error_absorb(pose_error *error, const body_state *before, const body_state *after) {
    error->offset = vec3_add(error->offset, position_offset(&after->position, &before->position));
    if (!quat_equal(before->rotation, after->rotation)) {
        error->turn =
            quat_normalize(quat_mul(error->turn, quat_mul(before->rotation, quat_inverse(after->rotation))));
    }
    return vec3_length(error->offset) <= GLIDE_MAX_METRES;
}

void pose_error_fade(pose_error *error, float seconds) {
    // Close to e^-x, and never below 0.
    float x = seconds / FADE_SECONDS;
    float kept = 1 / (1 + x + x * x / 2);
    error->offset = vec3_scale(error->offset, kept);
    error->turn = turn_between(QUAT_IDENTITY, error->turn, kept);
    if (vec3_length(error->offset) < GONE_METRES) {
        error->offset = vec3(0, 0, 0);
    }
    if (vec3_length(vec3(error->turn.x, error->turn.y, error->turn.z)) < GONE_HALF_RADIANS) {
        error->turn = QUAT_IDENTITY;
    }
}

body_state pose_error_apply(const pose_error *error, body_state pose) {
    (void)position_move(&pose.position, error->offset);
    pose.rotation = quat_mul(error->turn, pose.rotation);
    return pose;
}
