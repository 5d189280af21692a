// A voxel sandbox: players dig, build and shoot, and enemies appear in active chunks and chase them.
#include "sandbox.h"

#include <farfield/game.h>

#include <inttypes.h>
#include <stdio.h>

enum {
    PLAYER_HEALTH = 100,
    ENEMY_HEALTH = 50,
    SHOT_DAMAGE = 25,
    BITE_DAMAGE = 10,
    ACTIONS_PER_SECOND = 4,
    BITES_PER_SECOND = 2,
};

#define ENEMY_SIGHT_METRES 48.0f
#define ENEMY_BITE_METRES 1.0f
#define ENEMY_CLEARANCE_METRES 8.0f // none appears nearer to a player

enum {
    TIMER_RESPAWN
};

typedef struct {
    uint32_t enemies_spawned, bites;
} totals;

// It outlasts death, leaving and restarts.
typedef struct {
    uint32_t blocks; // dug, and not yet built with
    uint32_t dug, built, hits, kills, deaths;
    uint64_t respawn_timer;
} player;

// Avatars and enemies both have this.
typedef struct {
    int32_t health;
    uint64_t client;   // an avatar's
    uint64_t ready_at; // the tick of its next action
} creature;

typedef struct {
    bool active;
} region;

static const far_field_def totals_fields[] = {
    FAR_FIELD(totals, enemies_spawned, FAR_UINT32, FAR_TO_NO_ONE),
    FAR_FIELD(totals, bites, FAR_UINT32, FAR_TO_NO_ONE),
};
static const far_field_def player_fields[] = {
    FAR_FIELD(player, blocks, FAR_UINT32, FAR_TO_OWNER),
    FAR_FIELD(player, dug, FAR_UINT32, FAR_TO_OWNER),
    FAR_FIELD(player, built, FAR_UINT32, FAR_TO_OWNER),
    FAR_FIELD(player, hits, FAR_UINT32, FAR_TO_OWNER),
    FAR_FIELD(player, kills, FAR_UINT32, FAR_TO_EVERYONE),
    FAR_FIELD(player, deaths, FAR_UINT32, FAR_TO_EVERYONE),
    FAR_FIELD(player, respawn_timer, FAR_UINT64, FAR_TO_NO_ONE),
};
static const far_field_def creature_fields[] = {
    FAR_FIELD(creature, health, FAR_INT32, FAR_TO_EVERYONE),
    FAR_FIELD(creature, client, FAR_UINT64, FAR_TO_EVERYONE),
    FAR_FIELD(creature, ready_at, FAR_UINT64, FAR_TO_NO_ONE),
};
static const far_field_def region_fields[] = {
    FAR_FIELD(region, active, FAR_BOOL, FAR_TO_NO_ONE),
};
static const far_record_def records[] = {
    FAR_RECORD(FAR_SCOPE_WORLD, NULL, totals, totals_fields),
    FAR_RECORD(FAR_SCOPE_PLAYER, NULL, player, player_fields),
    FAR_RECORD(FAR_SCOPE_ENTITY, "player", creature, creature_fields),
    FAR_RECORD(FAR_SCOPE_ENTITY, "enemy", creature, creature_fields),
    FAR_RECORD(FAR_SCOPE_CHUNK, NULL, region, region_fields),
};

static totals *totals_of(const far_world *world) {
    return world->world_fields(world, sizeof(totals));
}

static player *player_of(const far_world *world, uint64_t client) {
    return world->player_fields(world, client, sizeof(player));
}

// NULL for terrain, for anything else that has no health, and for what is gone.
static creature *creature_of(const far_world *world, far_id entity) {
    return world->entity_fields(world, entity, sizeof(creature));
}

static far_id avatar_of(const far_world *world, uint64_t client) {
    far_session session = {.size = sizeof session};
    world->get_session(world, client, &session);
    return session.avatar;
}

static far_body body_of(const far_world *world, far_id entity) {
    far_body body = {.size = sizeof body};
    world->get(world, entity, &body);
    return body;
}

static double setting(const far_world *world, const char *name, double usual) {
    double value = usual;
    world->json_number(world, world->settings, name, &value);
    return value < 0 ? 0 : value > 100000 ? 100000 : value;
}

// ---- Life and death ----

static void bring_to_life(const far_world *world, uint64_t client, far_id avatar) {
    creature *self = creature_of(world, avatar);
    if (self) {
        *self = (creature){.health = PLAYER_HEALTH, .client = client};
    }
}

// True when that killed it. A dead player's session goes on, watching from where it fell.
static bool hurt(const far_world *world, far_id entity, int32_t damage) {
    creature *victim = creature_of(world, entity);
    victim->health -= damage;
    if (victim->health > 0) {
        return false;
    }
    if (avatar_of(world, victim->client) == entity) {
        player *dead = player_of(world, victim->client);
        uint64_t ticks = 1 + (uint64_t)(setting(world, "respawn_seconds", 3) * world->tick_rate);
        dead->deaths++;
        world->start_timer(world, ticks, TIMER_RESPAWN, victim->client, &dead->respawn_timer);
        char json[48];
        (void)snprintf(json, sizeof json, "{\"player\": \"%" PRIu64 "\"}", victim->client);
        world->report(world, "death", json);
    }
    world->remove(world, entity);
    return true;
}

static bool take_turn(const far_world *world, creature *self, uint32_t turns_per_second) {
    if (world->tick < self->ready_at) {
        return false;
    }
    self->ready_at = world->tick + world->tick_rate / turns_per_second;
    return true;
}

// ---- What players do ----

// The voxel within reach that a ray meets, or with `side` 1 the empty one in front of it.
static bool aim_at_voxel(const far_world *world, far_query ray, float side, int64_t voxel[3]) {
    far_cast_hit hit = {.size = sizeof hit};
    ray.distance = REACH_METRES;
    if (world->cast(world, &ray, &hit) != FAR_OK || hit.entity || hit.started_inside) {
        return false;
    }
    far_vec3 half = {hit.normal.x * side / 2, hit.normal.y * side / 2, hit.normal.z * side / 2};
    world->maths->voxel_of(world->maths->moved(hit.position, half), voxel);
    return true;
}

static void dig(const far_world *world, player *self, far_query ray) {
    int64_t voxel[3];
    uint16_t material = MATERIAL_AIR;
    if (aim_at_voxel(world, ray, -1, voxel) && world->get_voxel(world, voxel, &material, NULL) == FAR_OK &&
        material != MATERIAL_AIR && material != MATERIAL_BEDROCK &&
        world->fill_voxels(world, voxel, voxel, MATERIAL_AIR, 0) == FAR_OK) {
        self->blocks++;
        self->dug++;
    }
}

static void build(const far_world *world, player *self, far_query ray) {
    int64_t voxel[3];
    if (self->blocks == 0 || !aim_at_voxel(world, ray, 1, voxel)) {
        return;
    }
    // Nobody is to be walled in.
    far_vec3 half = {0.5f, 0.5f, 0.5f};
    far_query space = {
        .size = sizeof space, .shape = FAR_SHAPE_BOX, .half_extents = half, .ignore_terrain = true};
    space.from = world->maths->moved(world->maths->corner_of(voxel), half);
    far_ids occupants = {0};
    world->overlap(world, &space, &occupants);
    if (occupants.count == 0 && world->fill_voxels(world, voxel, voxel, MATERIAL_BRICK, 0) == FAR_OK) {
        self->blocks--;
        self->built++;
    }
}

// Targets are where the shooter saw them, so nobody has to aim ahead by their latency.
static void shoot(const far_world *world, uint64_t client, player *self, far_query ray) {
    far_cast_hit hit = {.size = sizeof hit};
    ray.distance = SHOT_METRES;
    if (world->cast_as_seen(world, client, &ray, &hit) == FAR_OK && creature_of(world, hit.entity)) {
        self->hits++;
        self->kills += hurt(world, hit.entity, SHOT_DAMAGE);
    }
}

// ---- Enemies ----

// 0 when there is none within `metres`.
static far_id nearest_player(const far_world *world, far_position from, float metres) {
    far_query around = {.size = sizeof around, .from = from, .distance = metres, .kind = "player"};
    far_ids found = {0};
    world->nearest(world, &around, 1, &found);
    return found.count > 0 ? found.items[0] : 0;
}

// Tries one spot in one active chunk. It has to be ground, and not too near a player.
static void try_to_spawn_enemy(const far_world *world) {
    far_owners chunks = {0};
    world->list_active_chunks(world, &chunks);
    if (chunks.count == 0) {
        return;
    }
    const int64_t *chunk = chunks.items[world->random_below(world, (uint32_t)chunks.count)].chunk;
    far_query drop = {.size = sizeof drop, .direction = {0, -1, 0}, .distance = FAR_CHUNK_METRES};
    drop.from = (far_position){{chunk[0], chunk[1] + 1, chunk[2]}, {0, 0.5f, 0}};
    drop.from.local[0] = (float)world->random_below(world, FAR_CHUNK_METRES) + 0.5f;
    drop.from.local[2] = (float)world->random_below(world, FAR_CHUNK_METRES) + 0.5f;
    far_cast_hit ground = {.size = sizeof ground};
    if (world->cast(world, &drop, &ground) != FAR_OK || ground.entity || ground.started_inside ||
        nearest_player(world, ground.position, ENEMY_CLEARANCE_METRES)) {
        return;
    }
    far_body body = {.size = sizeof body};
    far_id enemy = 0;
    world->default_body(world, FAR_MOVER_CHARACTER, &body);
    body.kind = "enemy";
    body.character.step_height = 1.05f;
    body.position = world->maths->moved(ground.position, (far_vec3){0, 1, 0});
    if (world->spawn(world, &body, &enemy) == FAR_OK) {
        creature_of(world, enemy)->health = ENEMY_HEALTH;
        totals_of(world)->enemies_spawned++;
    }
}

// An enemy lasts only while some player's window holds its chunk, so the rest of the world costs nothing.
static void move_enemy(const far_world *world, far_id enemy) {
    far_position at = body_of(world, enemy).position;
    const region *here = world->chunk_fields(world, at.chunk, sizeof *here);
    if (!here || !here->active) {
        world->remove(world, enemy);
        return;
    }
    far_id prey = nearest_player(world, at, ENEMY_SIGHT_METRES);
    if (!prey) {
        return;
    }
    far_vec3 way = world->maths->offset(at, body_of(world, prey).position);
    far_input chase = {.size = sizeof chase, .forward = 1, .yaw = world->maths->angle_of(-way.x, -way.z)};
    world->steer(world, enemy, &chase);
    if (nearest_player(world, at, ENEMY_BITE_METRES) &&
        take_turn(world, creature_of(world, enemy), BITES_PER_SECOND)) {
        totals_of(world)->bites++;
        hurt(world, prey, BITE_DAMAGE);
    }
}

// ---- Callbacks ----

static void on_join(const far_world *world, uint64_t client, const far_session *session, bool resumed) {
    if (!resumed) {
        bring_to_life(world, client, session->avatar);
    }
}

static void on_leave(const far_world *world, uint64_t client) {
    world->cancel_timer(world, player_of(world, client)->respawn_timer);
}

static void on_input(const far_world *world, uint64_t client, const far_input *input) {
    far_id avatar =
        input->buttons & (BUTTON_DIG | BUTTON_BUILD | BUTTON_SHOOT) ? avatar_of(world, client) : 0;
    if (!creature_of(world, avatar) || !take_turn(world, creature_of(world, avatar), ACTIONS_PER_SECOND)) {
        return;
    }
    const far_maths *maths = world->maths;
    float level = maths->cosine(input->pitch);
    far_query ray = {
        .size = sizeof ray,
        .from = maths->moved(body_of(world, avatar).position, (far_vec3){0, EYE_METRES, 0}),
        .direction = {-maths->sine(input->yaw) * level, maths->sine(input->pitch),
                      -maths->cosine(input->yaw) * level},
        .ignore_entity = avatar,
    };
    if (input->buttons & BUTTON_SHOOT) {
        shoot(world, client, player_of(world, client), ray);
    } else if (input->buttons & BUTTON_DIG) {
        dig(world, player_of(world, client), ray);
    } else {
        build(world, player_of(world, client), ray);
    }
}

static void on_timer(const far_world *world, uint32_t tag, uint64_t client) {
    far_id avatar = 0;
    if (tag == TIMER_RESPAWN && world->spawn_avatar(world, client, &avatar) == FAR_OK) {
        bring_to_life(world, client, avatar);
    }
}

static void on_tick(const far_world *world) {
    far_ids clients = {0};
    far_ids enemies = {0};
    world->list_clients(world, &clients);
    world->list_entities(world, NULL, "enemy", &enemies);
    for (size_t i = 0; i < enemies.count; i++) {
        move_enemy(world, enemies.items[i]);
    }
    double wanted = setting(world, "enemies_per_player", 3) * (double)clients.count;
    if ((double)enemies.count < wanted && world->tick % 10 == 0) {
        try_to_spawn_enemy(world);
    }
}

static void on_chunk(const far_world *world, const int64_t chunk[3], bool active) {
    region *fields = world->chunk_fields(world, chunk, sizeof *fields);
    if (fields) {
        fields->active = active;
    }
}

const far_game *far_game_entry(void) {
    static const far_game game = {
        .size = sizeof game,
        .version = FAR_GAME_VERSION,
        .id = SANDBOX_ID,
        .build = "1",
        .records = records,
        .record_count = sizeof records / sizeof records[0],
        .rules = &sandbox_rules,
        .join = on_join,
        .leave = on_leave,
        .input = on_input,
        .timer = on_timer,
        .tick = on_tick,
        .chunk = on_chunk,
    };
    return &game;
}
