// Settings are long and seldom change, so they go out only until a packet with them is acknowledged.
#include "server/replication/avatar.h"

#include "protocol/snapshot/avatar_state.h"

#include <xxhash.h>

// Platforms and contacts tell where a body is, so they must not name one that is hidden from the client.
static void keep_those_in_view(const scene *physics, const replication_client *client, u32_array *close) {
    const body_store *bodies = scene_bodies(physics);
    size_t kept = 0;
    for (size_t i = 0; i < close->count; i++) {
        if (view_find(&client->view, bodies->slots.items[close->items[i]].id) != NO_HANDLE) {
            close->items[kept++] = close->items[i];
        }
    }
    close->count = kept;
}

static void write_visible_state(byte_writer *writer, const replication_client *client, const mover_def *def,
                                const mover_state *state) {
    mover_state censored;
    if (def->type == MOVER_CHARACTER && state->character.ground &&
        view_find(&client->view, state->character.ground) == NO_HANDLE) {
        censored = *state;
        censored.character.ground = 0;
        state = &censored;
    }
    write_mover_state(writer, def, state);
}

bool describe_avatar(const entity_tracker *tracker, replication_client *client, uint64_t input_tick,
                     size_t room_bytes, u32_array *close, snapshot_own *own) {
    const tracked_entity *avatar = tracker_entity(tracker, client->avatar);
    if (!avatar) {
        client->settings_hash = 0;
        return false;
    }
    own->id = avatar->id;
    own->state = avatar->state;
    own->asleep = !avatar->fixed && avatar->mover_index == NOT_TRACKED;

    static const mover_def plain;
    const mover_def *def = world_entity_mover(tracker->sim, avatar->id);
    uint8_t settings_bytes[AVATAR_STATE_SETTINGS_BYTES_MAX];
    byte_writer settings = writer_over(settings_bytes, sizeof settings_bytes);
    write_avatar_settings(&settings, world_entity_body(tracker->sim, avatar->id), def ? def : &plain);
    uint64_t hash = XXH3_64bits_withSeed(settings.data, settings.size, avatar->id) | 1;
    if (hash != client->settings_hash) {
        client->settings_hash = hash;
        client->settings_round = tracker->round;
        client->has_settings = false;
    }
    uint8_t state_bytes[MOVER_STATE_MAX_BYTES];
    byte_writer mover = writer_over(state_bytes, sizeof state_bytes);
    if (def) {
        write_visible_state(&mover, client, def, world_entity_mover_state(tracker->sim, avatar->id));
    }
    avatar_state point = {.teleports = avatar->teleports,
                          .input_tick = input_tick,
                          .settings = reader_over(settings.data, client->has_settings ? 0 : settings.size),
                          .mover = reader_over(mover.data, mover.size)};
    const scene *physics = world_scene(tracker->sim);
    uint32_t slot = store_find(scene_bodies(physics), avatar->id);
    find_close_bodies(physics, slot, close);
    keep_those_in_view(physics, client, close);
    choose_platforms(physics, close, &point);

    byte_writer extra = writer_over(own->extra, room_bytes);
    write_avatar_state(&extra, &point, tracker->history.now->tick);
    write_traces(&extra, physics, slot, close);
    own->extra_bytes = extra.failed ? 0 : (uint16_t)extra.size;
    return true;
}
