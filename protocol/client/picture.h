// Where each entity is drawn on this frame, and which moment that shows.
#pragma once

#include "farfield/client.h"
#include "protocol/client/render_clock.h"
#include "protocol/client/track.h"
#include "protocol/snapshot/store.h"

enum {
    CARRY_KINDS_MAX = 16
};

// Zero is the defaults.
typedef struct {
    float min_delay_ms, extrapolation_ms, carry_metres;
    size_t kind_count;
    char kinds[CARRY_KINDS_MAX][SNAPSHOT_KIND_BYTES];
} picture_settings;

typedef struct {
    track samples;
    // News that contradicts what is on the screen leaves this difference, which then fades.
    bool is_blending;
    uint64_t blend_ns;
    far_vec3 offset;
    far_quat twist;
} figure;

typedef struct {
    far_pose_source source;
    body_state state;
    uint32_t teleports;
} drawn_pose;

typedef struct {
    render_clock clock;
    uint64_t frame_ns;
    // In TICK_FRACTIONS, as inputs name it, so that the server can look at the very same moment.
    uint64_t shown;
    uint64_t aimed_at; // `shown` when the input that no tick has taken yet was set; or 0
    // The moment at which the avatar and carried entities belong: a tick behind the input clock, so that it
    // lies between the two newest ticks that have inputs.
    double present;
    ARRAY(figure) figures; // by handle

    // PREDICTION PLUGS IN HERE. Set both on each update, after picture_advance. Without it, the avatar is
    // drawn like any other entity.
    bool has_predicted;
    body_state predicted;
} picture;

void picture_free(picture *view);
// `change` is NULL for an entity that has just entered.
void picture_note_state(far_client *client, const snapshot_entity *known, const snapshot_change *change);
// Once an update, after its inputs have been issued: they answer the frame before.
void picture_advance(far_client *client);
drawn_pose picture_pose(const far_client *client, const snapshot_entity *known);
uint16_t picture_take_view_lag(picture *view, uint64_t input_tick);
