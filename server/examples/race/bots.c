// Bots that race: they read the course from the world's fields, and steer for their next gate.
#include "../bot_runner.h"
#include "race.h"

#include <math.h>
#include <string.h>

#define STUCK_SECONDS 3.0
#define CORNERING 7.0f // m/s^2 that a bot dares to ask of its tyres

// In radians to the right of the car's nose.
static float bearing_of(far_quat turn, far_vec3 target) {
    float nose_x = -2 * (turn.x * turn.z + turn.w * turn.y);
    float nose_z = 2 * (turn.x * turn.x + turn.y * turn.y) - 1;
    return atan2f(nose_x * target.z - nose_z * target.x, nose_x * target.x + nose_z * target.z);
}

static void drive(bot *self, const far_pose *car, far_input *input) {
    far_owner world = {FAR_SCOPE_WORLD};
    uint32_t gate_count = bot_count_of(self, world, "gate_count");
    uint32_t next = bot_count_of(self, bot_player(self), "gates_passed") + 1;
    far_position course[RACE_GATES_MAX];
    far_client_get_field(self->client, world, "course", FAR_POSITION, course, sizeof course);
    if (gate_count == 0 || gate_count > RACE_GATES_MAX) {
        return;
    }
    far_vec3 gate = far_camera_relative(&car->position, &course[next % gate_count]);
    float bearing = bearing_of(car->rotation, gate);
    float distance = hypotf(gate.x, gate.z);
    float speed = hypotf(car->velocity.x, car->velocity.z);

    // Slow enough for the arc that reaches this gate, and then for the one that reaches the next.
    far_vec3 leg = far_camera_relative(&course[next % gate_count], &course[(next + 1) % gate_count]);
    float corner = fabsf(atan2f(gate.x * leg.z - gate.z * leg.x, gate.x * leg.x + gate.z * leg.z));
    float radius = fminf(distance / (2 * sinf(fminf(fabsf(bearing), 1.5f)) + 0.01f),
                         hypotf(leg.x, leg.z) / (2 * sinf(fminf(corner, 1.5f)) + 0.01f) + distance);
    float daring = 0.85f + 0.05f * (float)(self->id % 4);
    float wanted = fmaxf(daring * sqrtf(CORNERING * radius), 6);

    input->right = 2 * bearing;
    input->forward = speed < wanted ? 1 : 0;
    input->buttons = speed > wanted + 2 ? FAR_BUTTON_BRAKE : 0;
    if (speed > 2) {
        self->deadline = self->seconds + STUCK_SECONDS;
    } else if (self->seconds > self->deadline) {
        far_client_send(self->client, RACE_RECOVER, strlen(RACE_RECOVER));
        self->deadline = self->seconds + STUCK_SECONDS;
    }
}

static void play(bot *self, const far_pose *car, far_input *input) {
    uint8_t phase = RACE_LOBBY;
    bool racing = false;
    far_client_get_field(self->client, (far_owner){FAR_SCOPE_WORLD}, "phase", FAR_UINT8, &phase,
                         sizeof phase);
    far_client_get_field(self->client, bot_player(self), "racing", FAR_BOOL, &racing, sizeof racing);
    if (phase == RACE_RUNNING && racing) {
        drive(self, car, input);
    } else {
        // Those who have finished coast out of the way.
        input->buttons = phase == RACE_RUNNING ? 0 : FAR_BUTTON_BRAKE;
        self->deadline = self->seconds + STUCK_SECONDS;
    }
}

int main(int argument_count, char **arguments) {
    static const char *const scores[] = {"laps_driven", "best_lap_ms", "wins", NULL};
    return bots_main(&(bot_game){.id = RACE_ID, .play = play, .scores = scores}, argument_count, arguments);
}
