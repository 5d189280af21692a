// The game's messages and fields, as they arrive and as the public header presents them.
#include "common/base/ensure.h"
#include "protocol/channel/field_messages.h"
#include "protocol/client/client_state.h"

#include <stdio.h>

enum {
    MIRROR_MAX_BYTES = 256 << 20,
    VALUE_OVERHEAD_BYTES = 128, // more than a value and its owner take beside its bytes
};

static mirrored_owner *find_owner(const game_mirror *mirror, const far_owner *owner) {
    uint32_t place = cell_map_find(&mirror->index, key_of_owner(owner).cell);
    return place ? &mirror->owners.items[place - 1] : NULL;
}

static mirrored_value *find_value(const mirrored_owner *held, uint32_t field) {
    for (size_t i = 0; held && i < held->values.count; i++) {
        if (held->values.items[i].field == field) {
            return &held->values.items[i];
        }
    }
    return NULL;
}

static void drop_value(game_mirror *mirror, mirrored_owner *held, mirrored_value *value) {
    mirror->bytes -= value->size + VALUE_OVERHEAD_BYTES;
    memory_free(value->data);
    ENSURE(held->values.items);
    *value = held->values.items[--held->values.count];
}

static void drop_owner(game_mirror *mirror, mirrored_owner *held) {
    for (size_t i = held->values.count; i-- > 0;) {
        drop_value(mirror, held, &held->values.items[i]);
    }
    ARRAY_FREE(held->values);
    uint32_t place = cell_map_remove(&mirror->index, key_of_owner(&held->owner).cell);
    *held = mirror->owners.items[--mirror->owners.count];
    if (place <= mirror->owners.count) {
        (void)cell_map_remove(&mirror->index, key_of_owner(&held->owner).cell);
        cell_map_insert(&mirror->index, key_of_owner(&held->owner).cell, place);
    }
}

void game_mirror_free(game_mirror *mirror) {
    for (size_t i = mirror->owners.count; i-- > 0;) {
        drop_owner(mirror, &mirror->owners.items[i]);
    }
    ARRAY_FREE(mirror->owners);
    cell_map_free(&mirror->index);
}

static uint8_t *copy_with_terminator(const uint8_t *data, size_t size) {
    uint8_t *copy = memory_alloc(size + 1);
    copy[size] = 0;
    return memcpy(copy, data, size);
}

static void set_value(far_client *client, mirrored_owner *held, uint32_t field, field_value value) {
    game_mirror *mirror = &client->session->game;
    mirrored_value *old = find_value(held, field);
    if (old ? old->size == value.size && memcmp(old->data, value.data, value.size) == 0 : value.size == 0) {
        return;
    }
    if (old) {
        drop_value(mirror, held, old);
    }
    if (value.size > 0) {
        mirror->bytes += value.size + VALUE_OVERHEAD_BYTES;
        ARRAY_PUSH(held->values, (mirrored_value){field, (uint32_t)value.size,
                                                  copy_with_terminator(value.data, value.size)});
    }
    if (client->config.on_event) {
        queued_event *event = ARRAY_ADD(client->events);
        *event = (queued_event){.type = FAR_EVENT_FIELD_CHANGED, .change.owner = held->owner};
        memcpy(event->change.name, client->session->world.fields.items[field].name, FIELD_NAME_BYTES);
    }
}

static bool take_values(far_client *client, mirrored_owner *held, note_action action, byte_reader *body) {
    const field_def_array *table = &client->session->world.fields;
    uint8_t listed[FIELDS_MAX / 8] = {0};
    for (uint64_t count = read_varint_up_to(body, table->count); count > 0; count--) {
        uint32_t field = (uint32_t)read_varint_up_to(body, table->count - 1);
        field_value value = {.size = (size_t)read_varint_up_to(body, FIELD_MAX_BYTES)};
        value.data = reader_take(body, value.size);
        const field_def *def = &table->items[field];
        if (body->failed || def->scope != held->owner.scope || !field_value_is_valid(def, value)) {
            return false;
        }
        listed[field / 8] |= (uint8_t)(1 << field % 8);
        set_value(client, held, field, value);
    }
    for (size_t i = held->values.count; action == NOTE_REPLACE && i-- > 0;) {
        uint32_t field = held->values.items[i].field;
        if (!(listed[field / 8] >> field % 8 & 1)) {
            set_value(client, held, field, (field_value){listed, 0});
        }
    }
    return !body->failed;
}

static bool take_note(far_client *client, byte_reader *body) {
    game_mirror *mirror = &client->session->game;
    note_action action = (note_action)read_varint_up_to(body, NOTE_FORGET);
    far_owner owner = read_owner(body);
    if (body->failed) {
        return false;
    }
    mirrored_owner *held = find_owner(mirror, &owner);
    if (!held) {
        held = ARRAY_ADD(mirror->owners);
        *held = (mirrored_owner){owner};
        cell_map_insert(&mirror->index, key_of_owner(&owner).cell, (uint32_t)mirror->owners.count);
    }
    bool whole = action == NOTE_FORGET || take_values(client, held, action, body);
    if (action == NOTE_FORGET || held->values.count == 0) {
        drop_owner(mirror, held);
    }
    return whole && mirror->bytes <= MIRROR_MAX_BYTES;
}

bool game_mirror_take_message(far_client *client, stream_message *message) {
    byte_reader *body = &message->body;
    bool good = client->session->welcomed;
    if (message->type == MESSAGE_FIELDS) {
        while (good && reader_left(body) > 0) {
            good = take_note(client, body);
        }
    } else if (message->type != MESSAGE_GAME) {
        return true;
    } else if (good && client->config.on_event) {
        ARRAY_PUSH(client->events,
                   (queued_event){.type = FAR_EVENT_MESSAGE,
                                  .message = {copy_with_terminator(body->data, body->size), body->size}});
    }
    return good;
}

bool far_client_send(far_client *client, const void *message, size_t bytes) {
    if (far_client_get_state(client) != FAR_CLIENT_CONNECTED) {
        return client_refuse(client, "the client is not connected");
    }
    if (bytes > FAR_GAME_MESSAGE_MAX_BYTES || (bytes > 0 && !message)) {
        return client_refuse(client, "message: expected up to 16,384 bytes");
    }
    return stream_queue(&client->session->outgoing, MESSAGE_GAME, message, bytes) ||
           client_refuse(client, "message: 2 MiB are already waiting to be sent");
}

size_t far_client_field_count(const far_client *client) {
    return client->session ? client->session->world.fields.count : 0;
}

bool far_client_field_at(const far_client *client, size_t index, far_field_info *info) {
    if (index >= far_client_field_count(client)) {
        return false;
    }
    const field_def *def = &client->session->world.fields.items[index];
    return copy_sized(info, &(far_field_info){sizeof *info, def->scope, def->kind, def->name, def->type,
                                              def->count, def->visibility == FIELD_TO_OWNER});
}

static void copy_value(const field_def *def, const mirrored_value *value, void *values, size_t bytes) {
    size_t whole_bytes = def->count * field_element_bytes(def->type);
    void *whole = bytes < whole_bytes ? memory_alloc(whole_bytes) : values;
    field_unpack(def, (field_value){value->data, value->size}, whole);
    if (whole != values) {
        size_t kept = bytes - (def->type == FAR_TEXT);
        // Text is cut between characters.
        while (def->type == FAR_TEXT && kept > 0 && (((const uint8_t *)whole)[kept] & 0xc0) == 0x80) {
            kept--;
        }
        memcpy(values, whole, kept);
        memory_free(whole);
    }
}

bool far_client_get_field(far_client *client, far_owner owner, const char *name, far_field_type type,
                          void *values, size_t bytes) {
    if (!name || !values || bytes == 0) {
        return client_refuse(client, "a field needs a name, and room for its value");
    }
    memset(values, 0, bytes);
    const client_session *session = client->session;
    if (!session) {
        return client_refuse(client, "the client is not connected");
    }
    // Fields may arrive before their entity does, and then any kind's will do.
    const snapshot_entity *entity =
        owner.scope == FAR_SCOPE_ENTITY ? snapshot_store_find(session->store, owner.id) : NULL;
    const mirrored_owner *held = find_owner(&session->game, &owner);
    bool exists = false;
    for (uint32_t i = 0; i < session->world.fields.count; i++) {
        const field_def *def = &session->world.fields.items[i];
        if (def->scope != owner.scope || def->type != type || strcmp(def->name, name) != 0) {
            continue;
        }
        const mirrored_value *value = find_value(held, i);
        if (value) {
            copy_value(def, value, values, bytes);
            return true;
        }
        exists |= !entity || strcmp(entity->def->kind, def->kind) == 0;
    }
    if (exists) {
        return true;
    }
    char text[CLIENT_ERROR_BYTES];
    (void)snprintf(text, sizeof text, "name: the game sends no field \"%.40s\" of that type for that owner",
                   name);
    return client_refuse(client, text);
}

size_t far_client_list_owners(const far_client *client, far_scope scope, far_owner *owners, size_t room) {
    size_t count = 0;
    for (size_t i = 0; client->session && i < client->session->game.owners.count; i++) {
        const far_owner *owner = &client->session->game.owners.items[i].owner;
        if (owner->scope == scope && count++ < room) {
            owners[count - 1] = *owner;
        }
    }
    return count;
}
