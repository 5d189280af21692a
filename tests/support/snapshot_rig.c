// Steps the world, carries packets and reports over the links, and checks what arrives.
#include "tests/support/snapshot_rig.h"

#include "common/base/ensure.h"
#include "protocol/snapshot/motion.h"

#include <math.h>

world_settings rig_world_settings(void) {
    world_settings physics = world_settings_default();
    physics.gravity = vec3(0, 0, 0);
    physics.player = rig_ghost(16, 16, 16);
    physics.player_spread = 0;
    return physics;
}

entity_def rig_ghost(double x, double y, double z) {
    entity_def def = entity_def_default();
    def.body.mask = 0;
    ENSURE(position_normalize((const int64_t[3]){0}, (const double[3]){x, y, z}, &def.state.position));
    return def;
}

snapshot_rig *rig_around(world *sim, const replication_settings *settings) {
    snapshot_rig *rig = memory_zeroed(1, sizeof *rig);
    rig->sim = sim;
    rig->settings = settings ? *settings : replication_settings_default();
    rig->rep = replication_create(sim, &rig->settings);
    rig->packet_count = REPLICATION_PACKETS_MAX;
    return rig;
}

snapshot_rig *rig_create(world_settings physics, const replication_settings *settings) {
    world *sim = world_create(&physics, NULL);
    world_settings_free(&physics);
    return rig_around(sim, settings);
}

void rig_destroy(snapshot_rig *rig) {
    for (size_t i = 0; i < rig->player_count; i++) {
        rig_player *player = &rig->players[i];
        snapshot_store_destroy(player->store);
        ARRAY_FREE(player->held);
        ARRAY_FREE(player->packets);
        ARRAY_FREE(player->reports);
        ARRAY_FREE(player->entered);
        ARRAY_FREE(player->left);
        ARRAY_FREE(player->destroyed);
    }
    for (size_t i = 0; i < RIG_HISTORY_TICKS; i++) {
        ARRAY_FREE(rig->history[i].by_slot);
    }
    replication_destroy(rig->rep);
    world_destroy(rig->sim);
    memory_free(rig);
}

static const entity_status *true_status(const rig_truth *truth, far_id id) {
    uint32_t slot = entity_slot(id);
    return slot < truth->by_slot.count && truth->by_slot.items[slot].id == id ? &truth->by_slot.items[slot]
                                                                              : NULL;
}

static bool same_vector(far_vec3 a, far_vec3 b) {
    return vec3_is_zero(vec3_sub(a, b));
}

static bool same_state(const body_state *a, const body_state *b) {
    far_quat p = a->rotation;
    far_quat q = b->rotation;
    return position_equal(&a->position, &b->position) && p.x == q.x && p.y == q.y && p.z == q.z &&
           p.w == q.w && same_vector(a->velocity, b->velocity) &&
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
               float_abs(vec3_axis(vec3_sub(got->velocity, real->velocity), axis)) < 0.07f &&
               float_abs(vec3_axis(vec3_sub(got->angular_velocity, real->angular_velocity), axis)) < 0.26f;
    }
    far_quat turn = quat_mul(got->rotation, quat_inverse(real->rotation));
    return near &&
           (double)vec3_length(vec3(turn.x, turn.y, turn.z)) < ldexp(2.7, -(int)settings->rotation_bits);
}

static bool shows(const snapshot_rig *rig, const snapshot_entity *entity, const entity_status *real) {
    if (entity->at_rest) {
        return same_state(&entity->state, &real->state);
    }
    snapshot_parameters parameters = {rig->settings.position_bits, rig->settings.rotation_bits};
    for (flight_mode flight = FLIGHT_JOSTLED; flight <= FLIGHT_COASTING; flight++) {
        quantised_motion motion;
        body_state expected;
        quantise_motion(&parameters, &real->state, flight, &motion);
        if (dequantise_motion(&parameters, &motion, real->state.position.chunk, &expected) &&
            same_state(&entity->state, &expected)) {
            return !real->asleep && within_precision(&rig->settings, &entity->state, &real->state);
        }
    }
    return false;
}

static void check_entity(const snapshot_rig *rig, const snapshot_entity *entity) {
    if (!rig->unchecked) {
        const entity_status *real = true_status(rig->truth, entity->id);
        ENSURE(real && shows(rig, entity, real));
    }
}

static void on_entered(void *context, const snapshot_entity *entity) {
    rig_player *player = context;
    ARRAY_PUSH(player->entered, entity->id);
    check_entity(player->rig, entity);
}

static void on_updated(void *context, const snapshot_entity *entity, const snapshot_change *change) {
    rig_player *player = context;
    player->updates++;
    player->moves += change->moved;
    player->teleports += change->teleported;
    player->redefinitions += change->redefined;
    player->last_change = *change;
    check_entity(player->rig, entity);
}

static void on_left(void *context, const snapshot_entity *entity, bool destroyed) {
    rig_player *player = context;
    u64_array *list = destroyed ? &player->destroyed : &player->left;
    ARRAY_PUSH(*list, entity->id);
    ENSURE(!destroyed || !world_entity_body(player->rig->sim, entity->id));
}

static void on_own_updated(void *context, const snapshot_own *own) {
    const rig_player *player = context;
    if (!player->rig->unchecked) {
        const entity_status *real = true_status(player->rig->truth, own->id);
        ENSURE(real && same_state(&own->state, &real->state) && own->asleep == real->asleep);
    }
}

far_id rig_apply(snapshot_rig *rig, command order) {
    ENSURE(command_check(&order, NULL));
    world_assign_ids(rig->sim, &order, 1);
    world_apply(rig->sim, &order, 1);
    replication_observe(rig->rep);
    return order.entity;
}

rig_player *rig_join(snapshot_rig *rig) {
    ENSURE(rig->player_count < RIG_PLAYERS_MAX);
    rig_player *player = &rig->players[rig->player_count++];
    player->rig = rig;
    player->client_id = rig->player_count;
    player->avatar = rig_apply(rig, (command){.type = COMMAND_JOIN, .client_id = player->client_id});
    player->view = replication_add_client(rig->rep, player->client_id, player);
    player->store =
        snapshot_store_create(&(snapshot_listener){player, on_entered, on_updated, on_left, on_own_updated});
    return player;
}

far_id rig_spawn(snapshot_rig *rig, entity_def def) {
    return rig_apply(rig, (command){.type = COMMAND_SPAWN, .spawn = def});
}

void rig_change(snapshot_rig *rig, far_id id, uint32_t parts, entity_def to) {
    (void)rig_apply(rig, (command){.type = COMMAND_CHANGE, .entity = id, .change = {parts, to}});
}

void rig_teleport(snapshot_rig *rig, far_id id, double x, double y, double z) {
    entity_def to = entity_def_default();
    to.state.position = rig_ghost(x, y, z).state.position;
    rig_change(rig, id, CHANGE_POSITION, to);
}

void rig_set_velocity(snapshot_rig *rig, far_id id, far_vec3 velocity) {
    entity_def to = entity_def_default();
    to.state.velocity = velocity;
    rig_change(rig, id, CHANGE_VELOCITY, to);
}

void rig_remove(snapshot_rig *rig, far_id id) {
    (void)rig_apply(rig, (command){.type = COMMAND_REMOVE, .entity = id});
}

static void remember_world(snapshot_rig *rig) {
    rig_truth *truth = &rig->history[rig->now % RIG_HISTORY_TICKS];
    truth->taken_at = rig->now;
    ARRAY_RESIZE(truth->by_slot, world_slot_limit(rig->sim));
    for (uint32_t slot = 0; slot < truth->by_slot.count; slot++) {
        far_id id = world_entity_in_slot(rig->sim, slot);
        if (!id || !world_entity_status(rig->sim, id, &truth->by_slot.items[slot])) {
            truth->by_slot.items[slot].id = 0;
        }
    }
}

// Writes into `held`, from where the caller moves the packets on.
static void write_snapshots(void *context, size_t begin, size_t end, uint32_t worker) {
    replication_client *const *due = context;
    for (size_t i = begin; i < end; i++) {
        rig_player *player = replication_client_owner(due[i]);
        const snapshot_rig *rig = player->rig;
        ARRAY_RESERVE(player->held, player->held.count + REPLICATION_PACKETS_MAX);
        rig_packet *room = player->held.items + player->held.count;
        replication_packet packets[REPLICATION_PACKETS_MAX];
        for (size_t part = 0; part < REPLICATION_PACKETS_MAX; part++) {
            packets[part].data = room[part].data;
        }
        size_t count = replication_write(rig->rep, due[i],
                                         &(replication_output){packets, rig->packet_count, 0, rig->own_extra,
                                                               rig->own_extra_bytes, worker});
        for (size_t part = 0; part < count; part++) {
            ENSURE(packets[part].bytes <= SNAPSHOT_PACKET_BYTES);
            room[part].sent_at = rig->now;
            room[part].receipt = packets[part].receipt;
            room[part].bytes = (uint16_t)packets[part].bytes;
        }
        player->held.count += count;
    }
}

static bool happens(snapshot_rig *rig, uint32_t percent) {
    return rng_below(&rig->random, 100) < percent;
}

static uint64_t arrival(snapshot_rig *rig, const rig_link *link) {
    return rig->now + link->delay_ticks + rng_below(&rig->random, link->jitter_ticks + 1);
}

// A loss is noticed only when the packets after it are answered.
static void report(rig_player *player, uint32_t receipt, bool delivered) {
    const rig_link *link = &player->link;
    if (!link->up_is_cut && !link->down_is_cut) {
        delivered = delivered && !happens(player->rig, link->loss_percent / 2);
        uint64_t wait = delivered ? 0 : link->delay_ticks + 2 * link->jitter_ticks + 3;
        ARRAY_PUSH(player->reports, (rig_report){arrival(player->rig, link) + wait, receipt, delivered});
    }
}

static void send_held(rig_player *player) {
    for (size_t i = 0; i < player->held.count; i++) {
        rig_packet *packet = &player->held.items[i];
        if (player->link.down_is_cut || happens(player->rig, player->link.loss_percent)) {
            report(player, packet->receipt, false);
            continue;
        }
        for (int copies = 1 + happens(player->rig, player->link.duplicate_percent); copies > 0; copies--) {
            packet->arrives_at = arrival(player->rig, &player->link);
            ARRAY_PUSH(player->packets, *packet);
        }
    }
    player->held.count = 0;
}

snapshot_verdict rig_deliver(rig_player *player, const rig_packet *packet) {
    snapshot_rig *rig = player->rig;
    rig->truth = &rig->history[packet->sent_at % RIG_HISTORY_TICKS];
    snapshot_verdict verdict = snapshot_store_decode(player->store, packet->data, packet->bytes);
    ENSURE(verdict != SNAPSHOT_ACCEPTED || rig->unchecked || rig->truth->taken_at == packet->sent_at);
    player->last_truth = verdict == SNAPSHOT_ACCEPTED ? rig->truth : player->last_truth;
    return verdict;
}

static void carry(rig_player *player) {
    size_t kept = 0;
    for (size_t i = 0; i < player->packets.count; i++) {
        const rig_packet *packet = &player->packets.items[i];
        if (packet->arrives_at > player->rig->now) {
            memmove(&player->packets.items[kept++], packet, sizeof *packet);
            continue;
        }
        snapshot_verdict verdict = rig_deliver(player, packet);
        ENSURE(verdict != SNAPSHOT_MALFORMED);
        report(player, packet->receipt, verdict == SNAPSHOT_ACCEPTED);
    }
    player->packets.count = kept;
    kept = 0;
    for (size_t i = 0; i < player->reports.count; i++) {
        rig_report told = player->reports.items[i];
        if (told.arrives_at > player->rig->now) {
            player->reports.items[kept++] = told;
        } else {
            (told.delivered ? replication_packet_acknowledged : replication_packet_lost)(player->view,
                                                                                         told.receipt);
        }
    }
    player->reports.count = kept;
}

// Reports that arrive in a tick come after its snapshots, as they do when they take a little longer.
void rig_run(snapshot_rig *rig, uint32_t ticks) {
    for (uint32_t tick = 0; tick < ticks; tick++) {
        rig->now++;
        if (!rig->paused) {
            world_step(rig->sim, NULL, 0);
            replication_observe(rig->rep);
        }
        size_t due_count;
        replication_client *const *due = replication_prepare(rig->rep, &due_count);
        if (due_count && !rig->unchecked) {
            remember_world(rig);
        }
        workers_run(rig->pool, due_count, 1, write_snapshots, (void *)due);
        for (size_t i = 0; i < rig->player_count; i++) {
            if (!rig->players[i].hold) {
                send_held(&rig->players[i]);
            }
            carry(&rig->players[i]);
        }
    }
}

// How far the sphere is outside the window along its worst axis, in metres.
static double metres_outside(const rig_player *player, const entity_status *real) {
    const world *sim = player->rig->sim;
    const window_def *extent = &world_get_settings(sim)->window;
    const int64_t *centre = snapshot_store_progress(player->store)->window_centre;
    const body_def *body = world_entity_body(sim, real->id);
    double outside = -HUGE_VAL;
    for (int axis = 0; axis < 3; axis += extent->columns ? 2 : 1) {
        const far_position *at = &real->state.position;
        double from_middle = (double)(at->chunk[axis] - centre[axis]) * 32 + (double)at->local[axis] - 16;
        outside = fmax(outside, fabs(from_middle) - (extent->radius[axis] * 32 + 16));
    }
    return outside - (double)body->form.radius;
}

bool rig_player_matches(const rig_player *player) {
    const snapshot_rig *rig = player->rig;
    const snapshot_progress *progress = snapshot_store_progress(player->store);
    if (!player->last_truth || progress->complete_tick != progress->tick) {
        return false;
    }
    size_t found = 0;
    for (size_t slot = 0; slot < player->last_truth->by_slot.count; slot++) {
        const entity_status *real = &player->last_truth->by_slot.items[slot];
        if (!real->id) {
            continue;
        }
        if (!world_entity_body(rig->sim, real->id)) {
            return false;
        }
        const snapshot_entity *entity = snapshot_store_find(player->store, real->id);
        double outside = metres_outside(player, real);
        if (entity ? outside > 32.001 || !shows(rig, entity, real) : outside < -0.001) {
            return false;
        }
        found += entity != NULL;
    }
    return found == snapshot_store_count(player->store);
}
