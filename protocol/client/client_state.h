// What the client library's files share.
#pragma once

#include "common/rules/public_structs.h"
#include "farfield/client.h"
#include "protocol/channel/acks.h"
#include "protocol/channel/greeting.h"
#include "protocol/channel/stream.h"
#include "protocol/client/departures.h"
#include "protocol/client/game_mirror.h"
#include "protocol/client/input_clock.h"
#include "protocol/client/landscape.h"
#include "protocol/client/picture.h"
#include "protocol/client/prediction.h"
#include "protocol/netcode/client.h"
#include "protocol/snapshot/store.h"

enum {
    CLIENT_ERROR_BYTES = 160
};

// Everything that starts afresh with each token.
typedef struct {
    bool started;
    netcode_client transport;
    uint64_t closed_ns, sent_ns;
    ack_tracker acks;
    bool owes_ack;
    stream_sender outgoing;
    stream_receiver incoming;

    bool welcomed;
    welcome world;
    snapshot_store *store;
    departures leaving; // out of the store, but still in the picture
    server_timing timing;
    game_mirror game;
    landscape land; // the terrain and the window
    picture view;   // where entities are drawn

    input_clock clock;
    player_input history[INPUTS_PER_PACKET_MAX]; // by tick
    uint64_t first_input_tick, input_tick;       // of those in `history` that are still worth sending
    uint64_t sent_input_tick;
    predictor *ahead;
} client_session;

typedef struct {
    far_event_type type;
    far_reason reason;
    bool will_reconnect;
    union {
        far_entity entity;
        struct {
            chunk_coord chunk;
            uint32_t chunk_slot;
        } place;
        struct {
            uint8_t *data; // freed once it has been dispatched
            size_t size;
        } message;
        struct {
            far_owner owner;
            char name[FIELD_NAME_BYTES];
        } change;
        char text[FAREWELL_TEXT_BYTES];
    };
} queued_event;

struct far_client {
    far_client_config config;
    far_rules rules; // all NULL when there are none
    hello greeting;
    char error[CLIENT_ERROR_BYTES];
    uint64_t now_ns;
    client_session *session; // NULL unless connecting or connected

    uint32_t attempts_left; // 0 unless a lost session is being regained
    bool is_waiting, has_asked;
    uint64_t retry_ns, retry_delay_ns;

    player_input input;
    uint16_t pressed; // buttons that no tick has taken yet

    picture_settings view_settings;
    bool draws_nothing; // bots set it before connecting; no tracks are kept, and a pose is the newest state
    // Bots set it in place of terrain_file, so that they share one heightmap rather than each reading it.
    bool (*attach_terrain)(void *context, terrain_def *def, failure *why);

    ARRAY(queued_event) events;
    bool is_dispatching;
    far_client_stats totals;
};

// Sets what far_client_error gives for `client`, which may be NULL. Returns false.
bool client_refuse(far_client *client, const char *text);

// In client.c. Frees the session.
void end_session(far_client *client, far_reason reason, const char *text);

// In session.c. Receiving and updating may end the session.
client_session *session_create(far_client *client, const public_token *token);
void session_destroy(client_session *session);
void session_receive(far_client *client, const net_address *from, const uint8_t *data, size_t size);
void session_update(far_client *client);

// In inputs.c. Gives the ticks that are due their inputs, and returns whether a packet should carry them.
bool issue_inputs(far_client *client);
void write_recent_inputs(byte_writer *writer, client_session *session);

// In entities.c.
snapshot_store *create_entity_store(far_client *client);
// Reports those whose last moment the picture has passed.
void report_departures(far_client *client);
void report_all_entities_left(far_client *client);
// Of those in view, which are the store's and those that are leaving. NULL when there is none.
const snapshot_entity *entity_in_view_at(const far_client *client, size_t index);
const snapshot_entity *find_entity_in_view(const far_client *client, far_id id);
