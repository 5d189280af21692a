// Payloads to the client, from a server that has the session's key. Between them, an application asks the
// library about all that it has decoded.
#include "tests/fuzz/peer.h"

#include "common/rules/field.h"
#include "protocol/client/public_address.h"
#include "protocol/netcode/token.h"

#include <math.h>

enum {
    WAITS_PER_FRAME = 4,
    FRAMES_PER_LOOK = 4,
    LOOKED_AT_MAX = 8,
};

// Bits of the first step's second byte.
enum {
    WITHOUT_RULES_OR_FILES = 1,
    WITHOUT_PREDICTION = 2,
    CARRYING_VEHICLES = 4,
    READING_CHUNKS = 8,
};

typedef struct {
    far_client *client;
    far_address server_address;
    fuzz_peer server;
    unsigned waits, choices;
} client_rig;

static void check_vector(far_vec3 value) {
    ENSURE(isfinite(value.x) && isfinite(value.y) && isfinite(value.z));
}

// The header promises applications that the library's positions are valid.
static void check_pose(const far_position *at, far_quat rotation, far_vec3 velocity) {
    ENSURE(position_is_valid(at) && isfinite(rotation.w));
    check_vector((far_vec3){rotation.x, rotation.y, rotation.z});
    check_vector(velocity);
}

static void read_fields(far_client *client, far_owner owner) {
    far_field_info field = {sizeof field};
    for (size_t i = 0; i < 2 * LOOKED_AT_MAX && far_client_field_at(client, i, &field); i++) {
        char value[64];
        if (far_client_get_field(client, owner, field.name, field.type, value, sizeof value)) {
            ENSURE(field.type != FAR_TEXT || memchr(value, 0, sizeof value));
        }
    }
}

static void look_at_entity(far_client *client, const far_entity *entity) {
    check_pose(&entity->position, entity->rotation, entity->velocity);
    check_vector(entity->half_extents);
    ENSURE(entity->handle < 65536 && memchr(entity->kind, 0, sizeof entity->kind));
    far_entity found = {sizeof found};
    ENSURE(far_client_find_entity(client, entity->id, &found) || entity->id == 0);
    far_pose pose = {sizeof pose};
    if (far_client_pose(client, entity->id, &pose)) {
        check_pose(&pose.position, pose.rotation, pose.velocity);
    }
    far_stance stance = {sizeof stance};
    far_wheel_state wheel = {sizeof wheel};
    (void)far_client_get_stance(client, entity->id, &stance);
    for (uint32_t i = 0; far_client_get_wheel(client, entity->id, i, &wheel); i++) {
        reach("a wheel", true);
        check_vector(wheel.position);
    }
    read_fields(client, (far_owner){FAR_SCOPE_ENTITY, entity->id});
}

static void look_at_terrain(far_client *client, const far_position *from) {
    far_ground ground = {sizeof ground};
    (void)far_client_ground(client, from, &ground);
    far_ray_hit hit = {sizeof hit};
    if (far_client_raycast(client, &(far_ray){sizeof(far_ray), *from, {1, -1, 1}, 8}, &hit) && hit.hit) {
        far_material stuff = {sizeof stuff};
        ENSURE(far_client_get_material(client, hit.material, &stuff));
        ENSURE(position_is_valid(&hit.position));
    }
}

static void look_around(far_client *client) {
    far_entity entity = {sizeof entity};
    for (size_t i = 0; i < LOOKED_AT_MAX && far_client_entity_at(client, i, &entity); i++) {
        look_at_entity(client, &entity);
        if (i == 0) {
            look_at_terrain(client, &entity.position);
        }
    }
    far_prediction ahead = {sizeof ahead};
    if (far_client_get_prediction(client, &ahead)) {
        check_pose(&ahead.position, ahead.rotation, ahead.velocity);
        check_vector(ahead.error);
        reach("a prediction", true);
    }
    far_owner owners[2];
    for (int scope = FAR_SCOPE_WORLD; scope <= FAR_SCOPE_PLAYER; scope++) {
        if (far_client_list_owners(client, (far_scope)scope, owners, COUNT_OF(owners)) > 0) {
            read_fields(client, owners[0]);
        }
    }
    far_client_get_stats(client, &(far_client_stats){sizeof(far_client_stats)});
    (void)far_client_get_world(client, &(far_world_info){sizeof(far_world_info)});
    (void)far_client_get_view_time(client, &(far_view_time){sizeof(far_view_time)});
    (void)far_client_find_material(client, "ice", &(far_material){sizeof(far_material)});
}

static void look_at_chunk(client_rig *rig, const int64_t chunk[3]) {
    static far_voxel voxels[FAR_CHUNK_VOXELS];
    (void)far_client_chunk_is_edited(rig->client, chunk);
    (void)far_client_voxel(rig->client, (int64_t[3]){32 * chunk[0], 32 * chunk[1], 32 * chunk[2]}, voxels);
    if (rig->choices & READING_CHUNKS) {
        rig->choices ^= READING_CHUNKS; // once is slow enough
        (void)far_client_read_chunk(rig->client, chunk, voxels);
    }
}

static void on_event(void *context, far_client *client, const far_event *event) {
    far_terrain_info land = {sizeof land};
    ENSURE(strlen(event->text) < FAREWELL_TEXT_BYTES && far_reason_name(event->reason));
    reach("a message", event->type == FAR_EVENT_MESSAGE);
    reach("a field", event->type == FAR_EVENT_FIELD_CHANGED);
    reach("an edit", event->type == FAR_EVENT_CHUNK_CHANGED);
    reach("a destruction", event->type == FAR_EVENT_ENTITY_DESTROYED);
    reach("a departure",
          event->type == FAR_EVENT_ENTITY_LEFT && far_client_get_state(client) == FAR_CLIENT_CONNECTED);
    reach("a farewell", event->reason == FAR_REASON_KICKED);
    if (event->type == FAR_EVENT_MESSAGE) {
        ENSURE(((const char *)event->message)[event->message_bytes] == '\0');
        (void)far_client_send(client, event->message, event->message_bytes);
    } else if (event->type == FAR_EVENT_FIELD_CHANGED) {
        ENSURE(strlen(event->field) < FIELD_NAME_BYTES);
    } else if (event->type == FAR_EVENT_CHUNK_ENTERED && far_client_get_terrain(client, &land)) {
        ENSURE(event->chunk_slot < land.window_slots);
    } else if (event->type == FAR_EVENT_CHUNK_CHANGED) {
        look_at_chunk(context, event->chunk);
    } else if (event->entity) {
        check_pose(&event->entity->position, event->entity->rotation, event->entity->velocity);
    }
}

static void client_sends(void *context, const far_address *to, const uint8_t *data, size_t size) {
    (void)to;
    peer_hears(&((client_rig *)context)->server, data, size);
}

static void deliver(void *context, const datagram *sealed) {
    client_rig *rig = context;
    far_client_receive(rig->client, &rig->server_address, sealed->data, sealed->size, rig->server.now_ns);
}

static void wait(void *context) {
    client_rig *rig = context;
    if (++rig->waits % WAITS_PER_FRAME == 0) {
        far_client_update(rig->client, rig->server.now_ns);
    }
    if (rig->waits % (WAITS_PER_FRAME * FRAMES_PER_LOOK) == 0) {
        look_around(rig->client);
    }
}

static void create_client(client_rig *rig) {
    far_client_config config =
        rig->choices & WITHOUT_RULES_OR_FILES ? (far_client_config){sizeof config} : specimen_client_config();
    config.context = rig;
    config.send = client_sends;
    config.on_event = on_event;
    config.no_prediction = rig->choices & WITHOUT_PREDICTION;
    rig->client = far_client_create(&config);
    const far_view_settings view = {sizeof view, .carry_metres = rig->choices & CARRYING_VEHICLES ? 50 : 0};
    ENSURE(far_client_set_view(rig->client, &view));
    ENSURE(far_client_set_input(rig->client, &(far_input){sizeof(far_input), 0.5f, 1}));
}

static void let_client_in(client_rig *rig) {
    static const uint8_t zeros[CHALLENGE_BYTES];
    const net_address address = address_ipv4((const uint8_t[4]){192, 0, 2, 1}, 7777);
    uint8_t bytes[CONNECT_TOKEN_BYTES];
    public_token token;
    ENSURE(token_mint(&(token_request){1, &address, 1}, zeros, bytes, NULL));
    ENSURE(token_read(bytes, sizeof bytes, &token, NULL));
    ENSURE(far_client_connect(rig->client, bytes, sizeof bytes));
    rig->server_address = address_to_public(&address);
    memcpy(rig->server.key, token.terms.server_key, NETCODE_KEY_BYTES);
    far_client_update(rig->client, rig->server.now_ns);
    peer_send(&rig->server, PACKET_CHALLENGE, zeros, CHALLENGE_BYTES);
    peer_send(&rig->server, PACKET_KEEP_ALIVE, zeros, KEEP_ALIVE_BYTES);
    far_client_update(rig->client, rig->server.now_ns);
}

static void run(byte_reader *input) {
    byte_reader first;
    if (!next_step(input, &first)) {
        return;
    }
    client_rig rig = {
        .server = {true, .now_ns = NS_PER_SECOND, .deliver = deliver, .wait = wait, .context = &rig}};
    (void)read_u8(&first);
    rig.choices = read_u8(&first);
    create_client(&rig);
    let_client_in(&rig);
    peer_play(&rig.server, input);
    look_around(rig.client);
    far_client_disconnect(rig.client);
    far_client_destroy(rig.client);
}

static void make_seeds(void) {
    seed_sessions(true);
}

const fuzz_target client_target = {"client",
                                   run,
                                   make_seeds,
                                   {"a wheel", "a prediction", "a message", "a field", "an edit",
                                    "a destruction", "a departure", "a farewell"}};
