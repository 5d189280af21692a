// What goes out to clients. Snapshots are encoded and sealed on the workers, each into its own outbox,
// and then handed over on the caller's thread.
#include "server/gateway/gateway_state.h"

#include "common/base/prefetch.h"

#define HELLO_PATIENCE_NS (30 * NS_PER_SECOND)

enum {
    PEERS_PER_TASK = 16,
    SEGMENTS_PER_TICK = 8,
    SEGMENTS_PER_SECOND_MIN = 8,
    HEADER_MAX_BYTES = 48,
    SEGMENT_ON_WIRE_BYTES = SEGMENT_BYTES + HEADER_MAX_BYTES + REPLICATION_PACKET_OVERHEAD_BYTES,
    FIELD_TURN_BYTES = 4 * SEGMENT_BYTES,
    // At a rate that loss has cut below this, paying for status packets would leave nothing for snapshots.
    STATUS_PAID_FROM_BYTES_PER_SECOND = 1000,
};

typedef struct {
    gateway *gate;
    replication_client *const *due;
    size_t count;
} snapshot_job;

static void write_header(byte_writer *writer, payload_type type, const gateway *gate, const peer *client) {
    uint64_t tick = world_tick(gate->sim);
    int64_t arrival = client->arrival - (int64_t)tick * TICK_FRACTIONS;
    bool has_arrival = client->has_arrival && !gate->paused && arrival >= INT32_MIN && arrival <= INT32_MAX;
    write_u8(writer, (uint8_t)type);
    write_acks(writer, &client->acks, gate->now_ns);
    write_timing(writer, &(server_timing){.tick = tick,
                                          .paused = gate->paused,
                                          .has_arrival = has_arrival,
                                          .arrival = has_arrival ? (int32_t)arrival : 0,
                                          .missed = (uint8_t)client->inputs.missed});
}

static void post(gateway *gate, peer *client, const byte_writer *payload, const uint32_t *receipt,
                 uint32_t worker) {
    uint64_t sequence = netcode_server_next_sequence(gate->transport, client->client_index);
    acks_track(&client->acks, sequence, (payload_type)payload->data[0], receipt, gate->now_ns);
    client->sent_ns = gate->now_ns;
    datagram sealed;
    netcode_server_seal(gate->transport, client->client_index, payload->data, payload->size, &sealed);
    byte_writer *outbox = &gate->outboxes[worker];
    write_u32(outbox, client->client_index);
    write_u16(outbox, (uint16_t)sealed.size);
    write_bytes(outbox, sealed.data, sealed.size);
}

static void flush_outboxes(gateway *gate) {
    for (uint32_t worker = 0; worker < workers_count(gate->options.pool); worker++) {
        byte_writer *outbox = &gate->outboxes[worker];
        byte_reader reader = reader_over(outbox->data, outbox->size);
        while (reader_left(&reader) > 0) {
            uint32_t client_index = read_u32(&reader);
            size_t size = read_u16(&reader);
            netcode_server_send(gate->transport, client_index, reader_take(&reader, size), size,
                                gate->now_ns);
        }
        outbox->size = 0;
    }
}

static void prefetch_for_snapshot(const peer *client) {
    prefetch(client);
    prefetch(&client->acks.received);
    prefetch(&client->acks.unsettled);
    prefetch(&client->inputs.missed);
}

static void post_snapshot(gateway *gate, peer *client, uint32_t worker) {
    uint8_t header_bytes[HEADER_MAX_BYTES];
    byte_writer header = writer_over(header_bytes, sizeof header_bytes);
    write_header(&header, PAYLOAD_STATE, gate, client);

    uint8_t payloads[REPLICATION_PACKETS_MAX][NETCODE_PAYLOAD_MAX_BYTES];
    replication_packet packets[REPLICATION_PACKETS_MAX];
    for (size_t i = 0; i < REPLICATION_PACKETS_MAX; i++) {
        packets[i] = (replication_packet){.data = payloads[i] + header.size};
    }
    size_t room = NETCODE_PAYLOAD_MAX_BYTES - header.size;
    replication_output output = {.packets = packets,
                                 .packet_count = REPLICATION_PACKETS_MAX,
                                 .packet_bytes = room < SNAPSHOT_PACKET_BYTES ? room : SNAPSHOT_PACKET_BYTES,
                                 .input_tick = client->inputs.latest_tick,
                                 .worker = worker};
    size_t count = replication_write(gate->replicator, client->view, &output);
    for (size_t i = 0; i < count; i++) {
        memcpy(payloads[i], header.data, header.size);
        byte_writer payload = {.data = payloads[i], .size = header.size + packets[i].bytes};
        post(gate, client, &payload, &packets[i].receipt, worker);
    }
}

static void post_snapshots(void *context, size_t begin, size_t end, uint32_t worker) {
    const snapshot_job *job = context;
    for (size_t i = begin; i < end; i++) {
        if (i + 2 < end) {
            replication_prefetch_client(job->due[i + 2]);
        }
        if (i + 1 < end) {
            replication_prefetch_view(job->due[i + 1]);
        }
        post_snapshot(job->gate, replication_client_owner(job->due[i]), worker);
        if (i + 2 < end) {
            prefetch_for_snapshot(replication_client_owner(job->due[i + 2]));
        }
    }
}

static void send_snapshots(gateway *gate) {
    snapshot_job job = {gate};
    job.due = replication_prepare(gate->replicator, gate->options.pool, &job.count);
    workers_run(gate->options.pool, job.count, PEERS_PER_TASK, post_snapshots, &job);
    for (size_t i = 0; i < job.count; i++) {
        const peer *client = replication_client_owner(job.due[i]);
        gate->counters.snapshots += client->sent_ns == gate->now_ns;
    }
}

static bool may_post_segment(const gateway *gate, peer *client) {
    if (client->view) {
        return client->segments_paid_ns <= gate->now_ns;
    }
    uint32_t per_second = gate->options.client_bytes_per_second / SEGMENT_BYTES;
    per_second = per_second > SEGMENTS_PER_SECOND_MIN ? per_second : SEGMENTS_PER_SECOND_MIN;
    return rate_limit_take(&client->segments, per_second, gate->now_ns);
}

// Once snapshots flow, segments come out of the same budget, and their share is half of it; they also get
// what snapshots leave unused. A game's messages keep coming while sends are skipped, so those ticks' shares
// are kept, and snapshots pay for only one.
static void pay_for_segment(const gateway *gate, peer *client, size_t bytes) {
    uint64_t saved_ns = gate->send_ticks * NS_PER_SECOND / gate->greeting.tick_rate;
    if (client->segments_paid_ns + saved_ns < gate->now_ns) {
        client->segments_paid_ns = gate->now_ns - saved_ns;
    }
    client->segments_paid_ns +=
        2 * NS_PER_SECOND * bytes / replication_charge(client->view, bytes / gate->send_ticks);
}

static void feed_edits_and_fields(gateway *gate, peer *client) {
    edit_feed_fill(&client->edits, gate->sim, client->client_id, &client->outgoing);
    if (gate->now_ns >= client->fields_due_ns) {
        // Half a tick early, or the jitter of ticks would often make it wait for one more.
        client->fields_due_ns = gate->now_ns + NS_PER_SECOND / gate->greeting.snapshot_rate -
                                NS_PER_SECOND / 2 / gate->greeting.tick_rate;
        field_feed_fill(&client->fields, gate->ledger, client->view, client->client_id, FIELD_TURN_BYTES,
                        &client->outgoing);
    }
}

// Edits, fields and messages are written only as the stream runs low, and then all are, so none starves.
// Messages that have fallen further behind than `send` allows for get the stream to themselves.
static void fill_stream(gateway *gate, peer *client) {
    if (stream_backlog_bytes(&client->outgoing) >= SEGMENT_BYTES) {
        return;
    }
    if (client->view && client->mail.size - client->mail_taken <= MESSAGE_BACKLOG_MAX_BYTES) {
        feed_edits_and_fields(gate, client);
    }
    forward_mail(client);
}

static void post_segments(gateway *gate, peer *client) {
    uint32_t per_tick =
        SEGMENTS_PER_TICK + gate->options.client_bytes_per_second / SEGMENT_BYTES / gate->greeting.tick_rate;
    for (uint32_t i = 0; i < per_tick * gate->send_ticks; i++) {
        fill_stream(gate, client);
        if (!stream_has_segment(&client->outgoing)) {
            return;
        }
        bool from_share = may_post_segment(gate, client);
        if (!from_share && !(client->view && replication_charge_idle(client->view, SEGMENT_ON_WIRE_BYTES))) {
            return;
        }
        uint8_t bytes[NETCODE_PAYLOAD_MAX_BYTES];
        byte_writer payload = writer_over(bytes, sizeof bytes);
        write_header(&payload, PAYLOAD_SEGMENT, gate, client);
        uint32_t number = stream_write_segment(&client->outgoing, &payload);
        post(gate, client, &payload, &number, 0);
        if (client->view && from_share) {
            pay_for_segment(gate, client, payload.size + REPLICATION_PACKET_OVERHEAD_BYTES);
        }
    }
}

// Acknowledgements and timing must flow even when no snapshot does.
static void post_status(gateway *gate, peer *client) {
    if (client->welcomed && has_elapsed(gate->now_ns, client->sent_ns, NETCODE_REPEAT_NS)) {
        uint8_t bytes[HEADER_MAX_BYTES];
        byte_writer payload = writer_over(bytes, sizeof bytes);
        write_header(&payload, PAYLOAD_STATE, gate, client);
        post(gate, client, &payload, NULL, 0);
        if (client->view && replication_charge(client->view, 0) >= STATUS_PAID_FROM_BYTES_PER_SECOND) {
            (void)replication_charge(client->view, REPLICATION_PACKET_OVERHEAD_BYTES);
        }
    }
}

static void meter_traffic(const gateway *gate, peer *client) {
    if (!has_elapsed(gate->now_ns, client->metered_ns, NS_PER_SECOND)) {
        return;
    }
    netcode_traffic total = netcode_server_traffic(gate->transport, client->client_index);
    float seconds = (float)(gate->now_ns - client->metered_ns) / (float)NS_PER_SECOND;
    client->sent_bytes_per_second = (float)(total.sent_bytes - client->metered.sent_bytes) / seconds;
    client->received_bytes_per_second =
        (float)(total.received_bytes - client->metered.received_bytes) / seconds;
    client->metered = total;
    client->metered_ns = gate->now_ns;
}

// May free the peer.
static void review_peer(gateway *gate, peer *client) {
    if (!client->welcomed && has_elapsed(gate->now_ns, client->connected_ns, HELLO_PATIENCE_NS)) {
        dismiss_peer(gate, client, FAREWELL_BROKEN_PROTOCOL, "no hello came within 30 seconds");
        return;
    }
    acks_expire(&client->acks, gate->now_ns);
    meter_traffic(gate, client);
    if (!client->view && client->welcomed && client->outgoing.oldest >= client->welcome_segments) {
        client->view = replication_add_client(gate->replicator, client->client_id, client);
    }
    if (client->view) {
        field_feed_mark(&client->fields, gate->sim, gate->replicator, client->view, client->client_id);
    }
}

void gateway_send(gateway *gate, net_time time) {
    gate->now_ns = time.now_ns;
    gate->paused = !gate->unsent_ticks && !tick_clock_runs(gate, time.now_ns);
    gate->send_ticks = gate->unsent_ticks ? gate->unsent_ticks : 1;
    gate->unsent_ticks = 0;
    for (size_t i = gate->peers.count; i-- > 0;) {
        if (i >= PEERS_AHEAD) {
            const peer *later = gate->peers.items[i - PEERS_AHEAD];
            prefetch(later);
            prefetch(&later->fields.marks_version);
            prefetch(&later->acks.unsettled);
            prefetch(&later->acks.round_trip_ns);
        }
        review_peer(gate, gate->peers.items[i]);
    }
    send_snapshots(gate);
    for (size_t i = 0; i < gate->peers.count; i++) {
        if (i + PEERS_AHEAD < gate->peers.count) {
            prefetch_bytes(gate->peers.items[i + PEERS_AHEAD], offsetof(peer, outgoing.window));
        }
        post_segments(gate, gate->peers.items[i]);
        post_status(gate, gate->peers.items[i]);
    }
    flush_outboxes(gate);
    netcode_server_update(gate->transport, time.now_ns);
}

// There is no one left to repeat it to, so it goes several times at once.
void send_farewell(gateway *gate, const peer *client) {
    uint8_t bytes[NETCODE_PAYLOAD_MAX_BYTES];
    byte_writer payload = writer_over(bytes, sizeof bytes);
    write_u8(&payload, PAYLOAD_FAREWELL);
    write_farewell(&payload, &client->goodbye);
    for (int i = 0; i < FAREWELL_COPIES; i++) {
        datagram sealed;
        netcode_server_seal(gate->transport, client->client_index, payload.data, payload.size, &sealed);
        netcode_server_send(gate->transport, client->client_index, sealed.data, sealed.size, gate->now_ns);
    }
}
