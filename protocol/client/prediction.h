// Runs the avatar ahead of the server with the server's own code, and puts it right when they differ.
// docs/prediction.md explains it.
#pragma once

#include "farfield/client.h"
#include "protocol/snapshot/avatar_state.h"
#include "protocol/snapshot/store.h"

typedef struct predictor predictor;

predictor *predictor_create(void);
// Takes NULL. Call it before the session's terrain goes.
void predictor_destroy(predictor *ahead);

// For every avatar state that arrives, since settings are in only some of them.
void predictor_take_avatar(void *client, const snapshot_own *own);
void predictor_take_input(predictor *ahead, uint64_t tick, const player_input *input);
// Once a frame, after the inputs that are due were issued. It gives the picture the avatar's pose.
void predictor_update(far_client *client);

// The avatar's settings and its newest exact state, which is predicted or else the server's.
// NULL for any other entity.
const avatar_settings *predictor_avatar(const far_client *client, far_id id, const mover_state **state);
