// Acknowledgements and the reliable stream between two ends of a bad link, and the messages that they carry.
#include "protocol/channel/acks.h"
#include "protocol/channel/greeting.h"
#include "protocol/channel/stream.h"
#include "tests/support/fake_network.h"
#include "tests/support/test.h"

enum {
    PACKETS_MAX = 20000
};

// Stands where netcode would, giving packets their numbers.
typedef struct {
    fake_port port;
    net_address other;
    uint64_t sequence;
    ack_tracker acks;
    stream_sender outgoing;
    stream_receiver incoming;
    byte_writer messages;
    bool received[PACKETS_MAX], reported[PACKETS_MAX];
} end;

typedef struct {
    fake_network network;
    end ends[2];
} pair;

static void on_settled(void *context, const sent_packet *packet, bool arrived) {
    end *self = context;
    assert_false(self->reported[packet->sequence]);
    self->reported[packet->sequence] = arrived;
    if (packet->has_receipt) {
        stream_segment_settled(&self->outgoing, packet->receipt, arrived);
    }
}

static void on_datagram(void *context, const net_address *from, const uint8_t *data, size_t size) {
    (void)from;
    end *self = context;
    byte_reader reader = reader_over(data, size);
    uint64_t sequence = read_varint(&reader);
    if (self->received[sequence]) {
        return;
    }
    self->received[sequence] = true;
    ack_report report = read_acks(&reader, 0, self->sequence);
    assert_false(reader.failed);
    assert_true(reader_left(&reader) == 0 || stream_read_segment(&self->incoming, &reader));
    (void)acks_receive(&self->acks, sequence, self->port.network->now_ns);
    (void)acks_apply(&self->acks, &report, self->port.network->now_ns);
    for (stream_message message;
         stream_next_message(&self->incoming, MESSAGE_TO_CLIENT_MAX_BYTES, &message) == STREAM_MESSAGE;) {
        write_u8(&self->messages, message.type);
        write_bytes(&self->messages, message.body.data, message.body.size);
    }
}

static pair *open_pair(link_faults faults) {
    pair *both = memory_zeroed(1, sizeof *both);
    for (end *self = both->ends; self < both->ends + 2; self++) {
        fake_network_attach(&both->network, &self->port, on_datagram, self);
        self->acks.listener = on_settled;
        self->acks.context = self;
        self->port.up = self->port.down = faults;
    }
    both->ends[0].other = both->ends[1].port.address;
    both->ends[1].other = both->ends[0].port.address;
    return both;
}

static void close_pair(pair *both) {
    for (end *self = both->ends; self < both->ends + 2; self++) {
        stream_sender_free(&self->outgoing);
        stream_receiver_free(&self->incoming);
        writer_free(&self->messages);
    }
    fake_network_free(&both->network);
    memory_free(both);
}

// Each end sends a packet every 10 ms.
static void exchange(pair *both, int packets) {
    for (int i = 0; i < packets; i++) {
        for (end *self = both->ends; self < both->ends + 2; self++) {
            uint8_t bytes[DATAGRAM_MAX_BYTES];
            byte_writer writer = writer_over(bytes, sizeof bytes);
            acks_expire(&self->acks, both->network.now_ns);
            write_varint(&writer, self->sequence);
            write_acks(&writer, &self->acks, both->network.now_ns);
            bool has_segment = stream_has_segment(&self->outgoing);
            uint32_t number = has_segment ? stream_write_segment(&self->outgoing, &writer) : 0;
            assert_true(self->sequence < PACKETS_MAX);
            acks_track(&self->acks, self->sequence++, PAYLOAD_SEGMENT, has_segment ? &number : NULL,
                       both->network.now_ns);
            fake_port_send(&self->port, &self->other, bytes, writer.size);
        }
        fake_network_advance(&both->network, 10 * NS_PER_MS);
    }
}

TEST(exactly_the_packets_that_arrived_are_acknowledged) {
    pair *both = open_pair((link_faults){0.3f, 0.5f, 50 * NS_PER_MS, 80 * NS_PER_MS});
    exchange(both, 3000);
    assert_memory_equal(both->ends[0].reported, both->ends[1].received, 2900);
    assert_near(both->ends[0].acks.loss, 0.3, 0.1);
    close_pair(both);
}

TEST(the_round_trip_is_measured_even_when_it_outlasts_the_first_guess) {
    pair *both = open_pair((link_faults){.delay_ns = 500 * NS_PER_MS});
    exchange(both, 800);
    assert_near(both->ends[0].acks.round_trip_ns, NS_PER_SECOND, NS_PER_MS);
    assert_near(both->ends[0].acks.loss, 0, 0.01);
    close_pair(both);
}

TEST(acknowledging_what_was_never_sent_is_malformed) {
    byte_reader reader = reader_over("\x06\0\0", 3);
    (void)read_acks(&reader, 0, 5);
    assert_true(reader.failed);
    reader = reader_over("\x06\0\0", 3);
    (void)read_acks(&reader, 1000, 1005);
    assert_true(reader.failed);
}

static size_t acknowledgement_bytes(uint64_t first, uint64_t count, bool first_is_known) {
    static ack_tracker acks;
    acks = (ack_tracker){.received_first = first_is_known ? first : 0};
    for (uint64_t sequence = first + (count > 70 ? count - 70 : 0); sequence < first + count; sequence++) {
        (void)acks_receive(&acks, sequence, 0);
    }
    uint8_t bytes[32];
    byte_writer writer = writer_over(bytes, sizeof bytes);
    write_acks(&writer, &acks, 0);
    byte_reader reader = reader_over(bytes, writer.size);
    ack_report report = read_acks(&reader, first, first + count);
    assert_false(reader.failed);
    assert_int_equal(report.packets.end, first + count);
    return writer.size;
}

TEST(acknowledgements_count_from_the_first_packet_once_it_is_known) {
    uint64_t first = UINT64_C(0xfedc12345678);
    assert_int_equal(acknowledgement_bytes(first, 1, false), 18);
    assert_int_equal(acknowledgement_bytes(first, 1, true), 3);
    assert_int_equal(acknowledgement_bytes(first, 16383, false), 9);
    assert_int_equal(acknowledgement_bytes(first, 16383, true), 4);
    assert_int_equal(acknowledgement_bytes(first, 2000000, true), 5);
}

TEST(messages_of_every_size_arrive_once_and_in_order) {
    pair *both = open_pair((link_faults){0.3f, 0.5f, 50 * NS_PER_MS, 200 * NS_PER_MS});
    end *sender = &both->ends[0];
    byte_writer expected = {0};
    rng random = {4};
    for (int i = 0; i < 300; i++) {
        size_t size = i == 150 ? MESSAGE_TO_CLIENT_MAX_BYTES : rng_below(&random, 1u << (i % 13));
        write_u8(&expected, (uint8_t)i);
        uint8_t *body = writer_extend(&expected, size);
        for (size_t j = 0; j < size; j++) {
            body[j] = (uint8_t)rng_next(&random);
        }
        assert_true(stream_queue(&sender->outgoing, (uint8_t)i, body, size));
        both->ends[1].port.up.loss = i >= 100 && i < 250 ? 1 : 0.3f;
        exchange(both, 4);
    }
    while (sender->outgoing.oldest != sender->outgoing.end || stream_backlog_bytes(&sender->outgoing) > 0) {
        exchange(both, 10);
    }
    assert_int_equal(both->ends[1].messages.size, expected.size);
    assert_memory_equal(both->ends[1].messages.data, expected.data, expected.size);
    writer_free(&expected);
    close_pair(both);
}

TEST(a_peer_that_reads_nothing_costs_bounded_memory) {
    pair *both = open_pair((link_faults){.loss = 1});
    uint64_t before = memory_usage_now().live_bytes;
    static const uint8_t body[4000];
    int refused = 0;
    for (int i = 0; i < 6000; i++) {
        refused += !stream_queue(&both->ends[0].outgoing, 1, body, sizeof body);
        exchange(both, 1);
    }
    assert_true(refused > 5000);
    assert_true(memory_usage_now().live_bytes - before < 3 * STREAM_BACKLOG_MAX_BYTES);
    close_pair(both);
}

TEST(segments_beyond_the_window_and_messages_beyond_the_limit_are_refused) {
    stream_receiver stream = {0};
    byte_reader beyond = reader_over("\x40x", 2);
    assert_false(stream_read_segment(&stream, &beyond));
    byte_reader huge = reader_over("\0\1\xff\xff\xff\xff", 6);
    assert_true(stream_read_segment(&stream, &huge));
    stream_message message;
    assert_int_equal(stream_next_message(&stream, MESSAGE_TO_SERVER_MAX_BYTES, &message), STREAM_BROKEN);
    stream_receiver_free(&stream);
}

TEST(inputs_that_do_not_fit_lose_their_oldest) {
    input_run run = {.newest_tick = 100, .count = INPUTS_PER_PACKET_MAX};
    for (size_t i = 0; i < run.count; i++) {
        run.inputs[i] = (player_input){.game_size = INPUT_GAME_BYTES, .game = {(uint8_t)i}};
    }
    uint8_t bytes[NETCODE_PAYLOAD_MAX_BYTES];
    byte_writer writer = writer_over(bytes, sizeof bytes);
    write_input_run(&writer, &run);
    byte_reader reader = reader_over(bytes, writer.size);
    read_input_run(&reader, &run);
    assert_false(reader.failed);
    assert_int_equal(run.count, (sizeof bytes - 2) / (2 + INPUT_GAME_BYTES));
    assert_int_equal(run.inputs[run.count - 1].game[0], INPUTS_PER_PACKET_MAX - 1);
}

TEST(a_long_farewell_is_cut_between_characters) {
    char text[401] = "";
    for (size_t i = 0; i < 400; i++) {
        text[i] = "\xc3\xa9"[i % 2];
    }
    assert_int_equal(strlen(farewell_of(FAREWELL_KICKED, text).text), 254);
}

TEST(a_welcome_may_have_only_a_gravity_that_a_world_could) {
    const float strengths[] = {1000, 1001, 1e14f};
    for (size_t i = 0; i < COUNT_OF(strengths); i++) {
        welcome sent = {.tick_rate = 60, .snapshot_rate = 20, .gravity.y = -strengths[i]};
        sent.ground = terrain_def_default(TERRAIN_FLAT);
        byte_writer bytes = {0};
        write_welcome(&bytes, &sent);
        byte_reader reader = reader_over(bytes.data, bytes.size);
        welcome got = read_welcome(&reader);
        assert_int_equal(reader.failed, i > 0);
        welcome_free(&got);
        writer_free(&bytes);
    }
}

TEST(a_welcome_passes_over_sections_of_later_releases) {
    welcome sent = {.tick_rate = 60, .snapshot_rate = 20, .window.radius = {4, 2, 3}};
    sent.ground = terrain_def_default(TERRAIN_FLAT);
    byte_writer bytes = {0};
    write_welcome(&bytes, &sent);
    write_bytes(&bytes, "\x63\3new", 5);
    for (size_t cut = 0; cut < 2; cut++) {
        byte_reader reader = reader_over(bytes.data, bytes.size - cut);
        welcome got = read_welcome(&reader);
        assert_int_equal(reader.failed, cut > 0);
        assert_int_equal(got.ground.type, TERRAIN_FLAT);
        assert_int_equal(got.window.radius[2], 3);
        welcome_free(&got);
    }
    writer_free(&bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exactly_the_packets_that_arrived_are_acknowledged),
        cmocka_unit_test(the_round_trip_is_measured_even_when_it_outlasts_the_first_guess),
        cmocka_unit_test(acknowledging_what_was_never_sent_is_malformed),
        cmocka_unit_test(acknowledgements_count_from_the_first_packet_once_it_is_known),
        cmocka_unit_test(messages_of_every_size_arrive_once_and_in_order),
        cmocka_unit_test(a_peer_that_reads_nothing_costs_bounded_memory),
        cmocka_unit_test(segments_beyond_the_window_and_messages_beyond_the_limit_are_refused),
        cmocka_unit_test(inputs_that_do_not_fit_lose_their_oldest),
        cmocka_unit_test(a_long_farewell_is_cut_between_characters),
        cmocka_unit_test(a_welcome_may_have_only_a_gravity_that_a_world_could),
        cmocka_unit_test(a_welcome_passes_over_sections_of_later_releases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
