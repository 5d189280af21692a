// Steps the world, carries packets and reports over the links, and checks what arrives.
#include "tests/support/playtest.h"

#include "common/base/ensure.h"

#include <math.h>

#include <stdlib.h>

world_settings playtest_world_settings(void) {
    world_settings physics = world_settings_default();
    physics.gravity = vec3(0, 0, 0);
    physics.player = playtest_ghost(16, 16, 16);
    physics.player_spread = 0;
    return physics;
}

entity_def playtest_ghost(double x, double y, double z) {
    entity_def def = entity_def_default();
    def.body.mask = 0;
    ENSURE(position_normalize((const int64_t[3]){0}, (const double[3]){x, y, z}, &def.state.position));
    return def;
}

playtest *playtest_around(world *sim, const replication_settings *settings) {
    playtest *play = memory_zeroed(1, sizeof *play);
    play->sim = sim;
    play->settings = settings ? *settings : replication_settings_default();
    play->rep = replication_create(sim, &play->settings);
    play->packet_count = REPLICATION_PACKETS_MAX;
    return play;
}

playtest *playtest_create(world_settings physics, const replication_settings *settings) {
    world *sim = world_create(&physics, NULL);
    world_settings_free(&physics);
    return playtest_around(sim, settings);
}

void playtest_destroy(playtest *play) {
    for (size_t i = 0; i < play->player_count; i++) {
        playtest_player *player = &play->players[i];
        snapshot_store_destroy(player->store);
        ARRAY_FREE(player->held);
        ARRAY_FREE(player->packets);
        ARRAY_FREE(player->reports);
        ARRAY_FREE(player->entered);
        ARRAY_FREE(player->left);
        ARRAY_FREE(player->destroyed);
    }
    for (size_t i = 0; i < PLAYTEST_HISTORY_TICKS; i++) {
        ARRAY_FREE(play->history[i].entities);
    }
    replication_destroy(play->rep);
    world_destroy(play->sim);
    memory_free(play);
}

static const entity_status *true_status(const playtest_truth *truth, far_id id) {
    size_t count = truth->entities.count;
    return count ? bsearch(&id, truth->entities.items, count, sizeof(entity_status), compare_u64) : NULL;
}

static bool same_vector(far_vec3 a, far_vec3 b) {
    return vec3_is_zero(vec3_sub(a, b));
}

static bool same_pose(const body_state *a, const body_state *b) {
    far_quat p = a->rotation;
    far_quat q = b->rotation;
    return position_equal(&a->position, &b->position) && p.x == q.x && p.y == q.y && p.z == q.z && p.w == q.w;
}

static bool same_state(const body_state *a, const body_state *b) {
    return same_pose(a, b) && same_vector(a->velocity, b->velocity) &&
           same_vector(a->angular_velocity, b->angular_velocity);
}

// Without the codec's own arithmetic, in case that is what is wrong.
static bool within_precision(const replication_settings *settings, const body_state *got,
                             const body_state *real) {
    bool near = true;
    FOR_AXES (axis) {
        double step = ldexp(1, -(int)settings->position_bits);
        double rounded = fmin(floor((double)real->position.local[axis] / step + 0.5) * step, 32 - step);
        near = near && got->position.chunk[axis] == real->position.chunk[axis] &&
               (double)got->position.local[axis] == rounded &&
               float_abs(vec3_axis(vec3_sub(got->velocity, real->velocity), axis)) < 1.001f &&
               float_abs(vec3_axis(vec3_sub(got->angular_velocity, real->angular_velocity), axis)) < 8.001f;
    }
    far_quat turn = quat_mul(got->rotation, quat_inverse(real->rotation));
    return near &&
           (double)vec3_length(vec3(turn.x, turn.y, turn.z)) < ldexp(3.3, -(int)settings->rotation_bits);
}

bool dequantise_motion(const snapshot_parameters *parameters, const quantised_motion *motion,
                       const int64_t near[3], body_state *state) {
    *state = (body_state){.position.chunk = {near[0], near[1], near[2]},
                          .rotation = dequantise_rotation(parameters, motion)};
    (void)dequantise_travel(parameters, motion, state);
    return motion_is_in_world(parameters, motion, near);
}

static bool shows(const playtest *play, const snapshot_entity *entity, const entity_status *real) {
    if (entity->at_rest) {
        return same_state(&entity->state, &real->state);
    }
    snapshot_parameters parameters = {play->settings.position_bits, play->settings.rotation_bits};
    quantised_motion motion;
    body_state expected;
    quantise_motion(&parameters, &real->state, FLIGHT_JOSTLED, &motion);
    return dequantise_motion(&parameters, &motion, real->state.position.chunk, &expected) &&
           same_pose(&entity->state, &expected) && !real->asleep &&
           within_precision(&play->settings, &entity->state, &real->state);
}

static void check_entity(const playtest *play, const snapshot_entity *entity) {
    if (!play->unchecked) {
        const entity_status *real = true_status(play->truth, entity->id);
        ENSURE(real && shows(play, entity, real));
    }
}

static void on_entered(void *context, const snapshot_entity *entity) {
    playtest_player *player = context;
    ARRAY_PUSH(player->entered, entity->id);
    check_entity(player->play, entity);
}

static void on_updated(void *context, const snapshot_entity *entity, const snapshot_change *change) {
    playtest_player *player = context;
    player->updates++;
    player->moves += change->moved;
    player->teleports += change->teleported;
    player->redefinitions += change->redefined;
    player->last_change = *change;
    check_entity(player->play, entity);
}

static void on_left(void *context, const snapshot_entity *entity, bool destroyed) {
    playtest_player *player = context;
    u64_array *list = destroyed ? &player->destroyed : &player->left;
    ARRAY_PUSH(*list, entity->id);
    ENSURE(!destroyed || !world_entity_body(player->play->sim, entity->id));
}

static void on_own_updated(void *context, const snapshot_own *own) {
    const playtest_player *player = context;
    if (!player->play->unchecked) {
        const entity_status *real = true_status(player->play->truth, own->id);
        ENSURE(real && same_state(&own->state, &real->state) && own->asleep == real->asleep);
    }
}

far_id playtest_apply(playtest *play, command cmd) {
    ENSURE(command_check(&cmd, NULL));
    world_assign_ids(play->sim, &cmd, 1);
    world_apply(play->sim, &cmd, 1);
    replication_observe(play->rep);
    return cmd.entity;
}

playtest_player *playtest_join(playtest *play) {
    ENSURE(play->player_count < PLAYTEST_PLAYERS_MAX);
    playtest_player *player = &play->players[play->player_count++];
    player->play = play;
    player->client_id = play->player_count;
    player->avatar = playtest_apply(play, (command){.type = COMMAND_JOIN, .client_id = player->client_id});
    player->view = replication_add_client(play->rep, player->client_id, player);
    player->store =
        snapshot_store_create(&(snapshot_listener){player, on_entered, on_updated, on_left, on_own_updated});
    return player;
}

far_id playtest_spawn(playtest *play, entity_def def) {
    return playtest_apply(play, (command){.type = COMMAND_SPAWN, .spawn = &def});
}

void playtest_change(playtest *play, far_id id, uint32_t parts, entity_def to) {
    (void)playtest_apply(
        play, (command){.type = COMMAND_CHANGE, .entity = id, .change = &(entity_change){parts, to}});
}

void playtest_teleport(playtest *play, far_id id, double x, double y, double z) {
    entity_def to = entity_def_default();
    to.state.position = playtest_ghost(x, y, z).state.position;
    playtest_change(play, id, CHANGE_POSITION, to);
}

void playtest_set_velocity(playtest *play, far_id id, far_vec3 velocity) {
    entity_def to = entity_def_default();
    to.state.velocity = velocity;
    playtest_change(play, id, CHANGE_VELOCITY, to);
}

void playtest_remove(playtest *play, far_id id) {
    (void)playtest_apply(play, (command){.type = COMMAND_REMOVE, .entity = id});
}

static void remember_world(playtest *play) {
    playtest_truth *truth = &play->history[play->now % PLAYTEST_HISTORY_TICKS];
    truth->taken_at = play->now;
    u64_array ids = {0};
    world_list_entities(play->sim, 0, ENTITIES_MAX, &ids);
    ARRAY_RESIZE(truth->entities, ids.count);
    for (size_t i = 0; i < ids.count; i++) {
        ENSURE(world_entity_status(play->sim, ids.items[i], &truth->entities.items[i]));
    }
    ARRAY_FREE(ids);
}

// Writes into `held`, from where the caller moves the packets on.
static void write_snapshots(void *context, size_t begin, size_t end, uint32_t worker) {
    replication_client *const *due = context;
    for (size_t i = begin; i < end; i++) {
        playtest_player *player = replication_client_owner(due[i]);
        const playtest *play = player->play;
        ARRAY_RESERVE(player->held, player->held.count + REPLICATION_PACKETS_MAX);
        playtest_packet *room = player->held.items + player->held.count;
        replication_packet packets[REPLICATION_PACKETS_MAX];
        for (size_t part = 0; part < REPLICATION_PACKETS_MAX; part++) {
            packets[part].data = room[part].data;
        }
        size_t count = replication_write(play->rep, due[i],
                                         &(replication_output){packets, play->packet_count, 0, 0, worker});
        for (size_t part = 0; part < count; part++) {
            ENSURE(packets[part].bytes <= SNAPSHOT_PACKET_BYTES);
            room[part].sent_at = play->now;
            room[part].receipt = packets[part].receipt;
            room[part].bytes = (uint16_t)packets[part].bytes;
        }
        player->held.count += count;
    }
}

static bool happens(playtest *play, uint32_t percent) {
    return rng_below(&play->random, 100) < percent;
}

static uint64_t arrival(playtest *play, const playtest_link *link) {
    return play->now + link->delay_ticks + rng_below(&play->random, link->jitter_ticks + 1);
}

// A loss is noticed only when the packets after it are answered.
static void report(playtest_player *player, uint32_t receipt, bool delivered) {
    const playtest_link *link = &player->link;
    if (!link->up_is_cut && !link->down_is_cut) {
        delivered = delivered && !happens(player->play, link->loss_percent / 2);
        uint64_t wait = delivered ? 0 : link->delay_ticks + 2 * link->jitter_ticks + 3;
        ARRAY_PUSH(player->reports,
                   (playtest_report){arrival(player->play, link) + wait, receipt, delivered});
    }
}

static void send_held(playtest_player *player) {
    for (size_t i = 0; i < player->held.count; i++) {
        playtest_packet *packet = &player->held.items[i];
        if (player->link.down_is_cut || happens(player->play, player->link.loss_percent)) {
            report(player, packet->receipt, false);
            continue;
        }
        for (int copies = 1 + happens(player->play, player->link.duplicate_percent); copies > 0; copies--) {
            packet->arrives_at = arrival(player->play, &player->link);
            ARRAY_PUSH(player->packets, *packet);
        }
    }
    player->held.count = 0;
}

snapshot_verdict playtest_deliver(playtest_player *player, const playtest_packet *packet) {
    playtest *play = player->play;
    play->truth = &play->history[packet->sent_at % PLAYTEST_HISTORY_TICKS];
    snapshot_verdict verdict = snapshot_store_decode(player->store, packet->data, packet->bytes);
    ENSURE(verdict != SNAPSHOT_ACCEPTED || play->unchecked || play->truth->taken_at == packet->sent_at);
    player->last_truth = verdict == SNAPSHOT_ACCEPTED ? play->truth : player->last_truth;
    return verdict;
}

static void carry(playtest_player *player) {
    size_t kept = 0;
    for (size_t i = 0; i < player->packets.count; i++) {
        const playtest_packet *packet = &player->packets.items[i];
        if (packet->arrives_at > player->play->now) {
            memmove(&player->packets.items[kept++], packet, sizeof *packet);
            continue;
        }
        snapshot_verdict verdict = playtest_deliver(player, packet);
        ENSURE(verdict != SNAPSHOT_MALFORMED);
        report(player, packet->receipt, verdict == SNAPSHOT_ACCEPTED);
    }
    player->packets.count = kept;
    kept = 0;
    for (size_t i = 0; i < player->reports.count; i++) {
        playtest_report told = player->reports.items[i];
        if (told.arrives_at > player->play->now) {
            player->reports.items[kept++] = told;
        } else {
            (told.delivered ? replication_packet_acknowledged : replication_packet_lost)(player->view,
                                                                                         told.receipt);
        }
    }
    player->reports.count = kept;
}

// Reports that arrive in a tick come after its snapshots, as they do when they take a little longer.
void playtest_run(playtest *play, uint32_t ticks) {
    for (uint32_t tick = 0; tick < ticks; tick++) {
        play->now++;
        if (!play->paused) {
            world_step(play->sim, NULL, 0);
            replication_observe(play->rep);
        }
        size_t due_count;
        replication_client *const *due = replication_prepare(play->rep, NULL, &due_count);
        if (due_count && !play->unchecked) {
            remember_world(play);
        }
        workers_run(play->pool, due_count, 1, write_snapshots, (void *)due);
        for (size_t i = 0; i < play->player_count; i++) {
            if (!play->players[i].hold) {
                send_held(&play->players[i]);
            }
            carry(&play->players[i]);
        }
    }
}

// How far the sphere is outside the window along its worst axis, in metres.
static double metres_outside(const playtest_player *player, const entity_status *real) {
    const world *sim = player->play->sim;
    const window_def *extent = &world_get_settings(sim)->window;
    const int64_t *centre = snapshot_store_progress(player->store)->window_centre.along;
    const body_def *body = world_entity_body(sim, real->id);
    double outside = -HUGE_VAL;
    for (int axis = 0; axis < 3; axis += extent->columns ? 2 : 1) {
        const far_position *at = &real->state.position;
        double from_middle = (double)(at->chunk[axis] - centre[axis]) * 32 + (double)at->local[axis] - 16;
        outside = fmax(outside, fabs(from_middle) - (extent->radius[axis] * 32 + 16));
    }
    return outside - (double)body->form.radius;
}

bool playtest_player_matches(const playtest_player *player) {
    const playtest *play = player->play;
    const snapshot_progress *progress = snapshot_store_progress(player->store);
    if (!player->last_truth || progress->complete_tick != progress->tick) {
        return false;
    }
    size_t found = 0;
    for (size_t i = 0; i < player->last_truth->entities.count; i++) {
        const entity_status *real = &player->last_truth->entities.items[i];
        if (!world_entity_body(play->sim, real->id)) {
            return false;
        }
        const snapshot_entity *entity = snapshot_store_find(player->store, real->id);
        double outside = metres_outside(player, real);
        if (entity ? outside > 32.001 || !shows(play, entity, real) : outside < -0.001) {
            return false;
        }
        found += entity != NULL;
    }
    return found == snapshot_store_count(player->store);
}
