// Drives a host as the tick's thread does, with time that passes only when a test says so.
#include "tests/support/host_rig.h"

#include "protocol/client/client_state.h"
#include "protocol/client/public_address.h"
#include "server/config/world_file.h"
#include "tests/support/test.h"

#include <stdio.h>

static const int64_t START_UNIX_MS = 1700000000000;

static journal_time rig_time(const host_rig *rig) {
    return (journal_time){rig->network.now_ns, START_UNIX_MS + (int64_t)(rig->network.now_ns / NS_PER_MS)};
}

static journal_time read_clock(void *context) {
    host_rig *rig = context;
    rig->network.now_ns += rig->clock_read_ns;
    return rig_time(rig);
}

static void note_lost_time(void *context, uint64_t lost_ns) {
    ((host_rig *)context)->lost_seconds += (double)lost_ns * 1e-9;
}

static void send_to_player(void *context, const net_address *to, const uint8_t *data, size_t size) {
    host_rig *rig = context;
    if (rig->send_ns && rig->sent_tick != world_tick(rig->sim)) {
        rig->sent_tick = world_tick(rig->sim);
        rig->network.now_ns += rig->send_ns;
    }
    fake_port_send(&rig->port, to, data, size);
}

static void send_to_host(void *context, const far_address *to, const uint8_t *data, size_t size) {
    net_address address = address_from_public(to);
    fake_port_send(&((rig_player *)context)->port, &address, data, size);
}

static void arrive_at_host(void *context, const net_address *from, const uint8_t *data, size_t size) {
    host_rig *rig = context;
    host_receive(rig->server, from, data, size, rig->network.now_ns);
}

static void arrive_at_player(void *context, const net_address *from, const uint8_t *data, size_t size) {
    rig_player *player = context;
    far_address address = address_to_public(from);
    far_client_receive(player->client, &address, data, size, player->clock_ns);
}

static void note_event(void *context, far_client *client, const far_event *event) {
    (void)client;
    rig_player *player = context;
    if (event->type == FAR_EVENT_DISCONNECTED) {
        player->reason = event->reason;
        (void)snprintf(player->text, sizeof player->text, "%s", event->text);
    }
}

static void count_report(void *context, uint64_t tick, const game_output *report) {
    (void)tick;
    assert_int_equal(report->number, ++((host_rig *)context)->reports);
}

host_rig *host_rig_create(const char *world_json, bool paused) {
    return host_rig_create_game(world_json, paused, NULL);
}

host_rig *host_rig_create_game(const char *world_json, bool paused, const far_game *table) {
    world_file file;
    failure why;
    if (!world_file_parse(world_json, strlen(world_json), "world", &file, &why) ||
        (table && !world_settings_attach_game(&file.settings, table, &why))) {
        fail_msg("%s", why.message);
    }
    host_rig *rig = memory_zeroed(1, sizeof *rig);
    rig->network.now_ns = NS_PER_SECOND;
    rig->frame_ns = 8 * NS_PER_MS;
    fake_network_attach(&rig->network, &rig->port, arrive_at_host, rig);
    rig->sim = world_create(&file.settings, NULL);
    world_file_populate(&file, rig->sim);
    rig->storage = fake_disk_create(1);
    rig->journal = journal_start(&rig->storage->store, rig->sim, &(recovery_report){.lineage = 1},
                                 &file.server.journal, (journal_threads){0}, rig_time(rig), &why);
    assert_non_null(rig->journal);
    rig->server = host_create(&(host_options){
        .sim = rig->sim,
        .journal = rig->journal,
        .network = {.private_key = {7},
                    .public_addresses = &rig->port.address,
                    .public_address_count = 1,
                    .max_clients = file.server.max_clients,
                    .snapshot_rate = file.server.replication.snapshot_rate,
                    .client_bytes_per_second = file.server.replication.client_bytes_per_second,
                    .replication = &file.server.replication,
                    .rejoin_grace_ms = file.server.rejoin_grace_ms,
                    .send = send_to_player,
                    .context = rig},
        .paused = paused,
        .now = read_clock,
        .report_durable = count_report,
        .time_lost = note_lost_time});
    world_file_free(&file);
    return rig;
}

void host_rig_destroy(host_rig *rig) {
    for (size_t i = 0; i < rig->player_count; i++) {
        far_client_destroy(rig->players[i].client);
    }
    host_destroy(rig->server);
    journal_abandon(rig->journal);
    world_destroy(rig->sim);
    fake_disk_destroy(rig->storage);
    fake_network_free(&rig->network);
    memory_free(rig);
}

rig_player *host_rig_connect(host_rig *rig, uint64_t client_id) {
    assert_true(rig->player_count < RIG_PLAYERS_MAX);
    rig_player *player = &rig->players[rig->player_count++];
    *player = (rig_player){.clock_ns = rig->network.now_ns, .clock_percent = 100};
    fake_network_attach(&rig->network, &player->port, arrive_at_player, player);
    player->client = far_client_create(&(far_client_config){
        .size = sizeof(far_client_config), .context = player, .send = send_to_host, .on_event = note_event});
    assert_non_null(player->client);
    uint8_t token[HOST_TOKEN_BYTES];
    assert_true(host_mint_token(rig->server, client_id, 60, NULL, 0, token, NULL));
    assert_true(far_client_connect(player->client, token, sizeof token));
    while (far_client_get_state(player->client) != FAR_CLIENT_CONNECTED) {
        assert_int_equal(player->reason, FAR_REASON_NONE);
        host_rig_run(rig, rig->frame_ns);
    }
    return player;
}

static void update_players(host_rig *rig) {
    for (rig_player *player = rig->players; player < rig->players + rig->player_count; player++) {
        player->clock_ns += (rig->network.now_ns - rig->updated_ns) * player->clock_percent / 100;
        if (player->floods && player->client->session) {
            player->client->session->sent_input_tick = 0;
        }
        far_client_update(player->client, player->clock_ns);
    }
    rig->updated_ns = rig->network.now_ns;
}

static uint64_t earlier(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

void host_rig_run(host_rig *rig, uint64_t duration_ns) {
    uint64_t end_ns = rig->network.now_ns + duration_ns;
    while (rig->network.now_ns < end_ns) {
        uint64_t wake_ns =
            earlier(earlier(end_ns, rig->network.now_ns + rig->frame_ns), host_deadline_ns(rig->server));
        // Work that is due at once still takes a moment, or a long step would never let time pass.
        rig->network.now_ns = wake_ns > rig->network.now_ns ? wake_ns : rig->network.now_ns + NS_PER_MS / 10;
        update_players(rig);
        fake_network_advance(&rig->network, 0);
        host_advance(rig->server);
        if (!rig->disk_stalled) {
            journal_work_keyframe(rig->journal);
            (void)journal_work_records(rig->journal, rig->network.now_ns, false);
        }
    }
}

host_status host_rig_status(const host_rig *rig) {
    host_status status;
    host_get_status(rig->server, &status);
    return status;
}

world *host_rig_recover(host_rig *rig) {
    world *recovered = NULL;
    recovery_report report;
    failure why;
    if (!recover_world(&rig->storage->store, world_get_settings(rig->sim), NULL, &(game_recovery){0},
                       &recovered, &report, &why)) {
        fail_msg("%s", why.message);
    }
    return recovered;
}
