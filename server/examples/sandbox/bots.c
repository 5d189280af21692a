// Bots for the sandbox: they walk, dig, build with what they dug, and shoot at whoever they can see.
#include "../bot_runner.h"
#include "sandbox.h"

#include <math.h>

#define CHORE_SECONDS 0.7
#define SIGHT_METRES 30.0f

// Aims at the nearest creature that a ray reaches. It aims at the picture, as a person would, and leaves
// latency to the server.
static bool take_aim(bot *self, far_position eye, far_input *input) {
    far_ray ray = {.size = sizeof ray, .from = eye, .distance = SIGHT_METRES};
    ray.ignore_entity = far_client_avatar(self->client);
    far_entity other = {.size = sizeof other};
    for (size_t i = 0; far_client_entity_at(self->client, i, &other); i++) {
        int32_t health = 0;
        far_pose pose = {.size = sizeof pose};
        far_ray_hit hit = {.size = sizeof hit};
        far_client_get_field(self->client, (far_owner){FAR_SCOPE_ENTITY, other.id}, "health", FAR_INT32,
                             &health, sizeof health);
        if (health <= 0 || other.id == ray.ignore_entity || !far_client_pose(self->client, other.id, &pose)) {
            continue;
        }
        far_vec3 way = far_camera_relative(&eye, &pose.position);
        ray.direction = way;
        if (hypotf(way.x, way.z) < ray.distance && far_client_raycast(self->client, &ray, &hit) &&
            hit.entity == other.id) {
            ray.distance = hit.distance;
            input->yaw = atan2f(-way.x, -way.z);
            input->pitch = atan2f(way.y, hypotf(way.x, way.z));
        }
    }
    return ray.distance < SIGHT_METRES;
}

static void play(bot *self, const far_pose *avatar, far_input *input) {
    far_position eye = avatar->position;
    far_position_move(&eye, (far_vec3){0, EYE_METRES, 0});
    uint64_t chore = (uint64_t)(self->seconds / CHORE_SECONDS) + self->id % 5;
    input->yaw = (float)((chore / 5 + self->id) % 16) * 2.4f;
    input->pitch = -0.7f;
    if (chore % 5 == 0) {
        input->buttons = BUTTON_DIG;
    } else if (chore % 5 == 1) {
        input->yaw += 2;
        input->buttons = BUTTON_BUILD;
    } else if (take_aim(self, eye, input)) {
        input->right = 0.5f;
        input->buttons = BUTTON_SHOOT;
    } else {
        input->forward = 1;
        input->buttons = FAR_BUTTON_RUN;
    }
}

int main(int argument_count, char **arguments) {
    static const char *const scores[] = {"dug", "built", "hits", "kills", "deaths", NULL};
    return bots_main(&(bot_game){.id = SANDBOX_ID, .rules = &sandbox_rules, .play = play, .scores = scores},
                     argument_count, arguments);
}
