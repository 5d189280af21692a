// Both ends of netcode over a fake network, and its bytes against the standard's text.
#include "protocol/netcode/client.h"
#include "protocol/netcode/server.h"
#include "tests/support/fake_network.h"
#include "tests/support/test.h"

#include <sodium.h>

static const uint8_t KEY[NETCODE_KEY_BYTES] = {1, 2, 3};

typedef struct {
    fake_port port;
    netcode_client client;
} caller;

typedef struct {
    fake_network network;
    fake_port port;
    admission *door;
    netcode_server *server;
    size_t drops[DROP_REASON_COUNT], endings[ENDING_NOT_STORED + 1], connections, payloads;
    applicant last;
    ARRAY(caller *) callers;
} venue;

static void on_send(void *context, const net_address *to, const uint8_t *data, size_t size) {
    fake_port_send(&((venue *)context)->port, to, data, size);
}

static void on_connected(void *context, uint32_t slot, const applicant *who) {
    (void)slot;
    venue *place = context;
    place->connections++;
    place->last = *who;
}

static void on_ending(void *context, uint32_t slot, netcode_ending cause) {
    (void)slot;
    ((venue *)context)->endings[cause]++;
}

static drop_reason on_payload(void *context, uint32_t slot, uint64_t sequence, const datagram *payload) {
    (void)slot;
    (void)sequence;
    ((venue *)context)->payloads += payload->size > 0;
    return DROP_NONE;
}

static drop_reason offer(venue *place, const net_address *from, const uint8_t *data, size_t size) {
    return netcode_server_receive(place->server, from, data, size, fake_network_time(&place->network));
}

static void server_receive(void *context, const net_address *from, const uint8_t *data, size_t size) {
    ((venue *)context)->drops[offer(context, from, data, size)]++;
}

static void client_receive(void *context, const net_address *from, const uint8_t *data, size_t size) {
    caller *self = context;
    netcode_delivery delivery;
    (void)netcode_client_receive(&self->client, from, data, size, self->port.network->now_ns, &delivery);
}

static venue *open_venue(uint32_t max_clients) {
    venue *place = memory_zeroed(1, sizeof *place);
    fake_network_attach(&place->network, &place->port, server_receive, place);
    place->door = admission_create(KEY, &place->port.address, 1);
    place->server = netcode_server_create(
        &(netcode_server_options){max_clients, on_send, on_connected, on_ending, on_payload, place},
        place->door);
    return place;
}

static void close_venue(venue *place) {
    for (size_t i = 0; i < place->callers.count; i++) {
        memory_free(place->callers.items[i]);
    }
    ARRAY_FREE(place->callers);
    netcode_server_destroy(place->server);
    admission_destroy(place->door);
    fake_network_free(&place->network);
    memory_free(place);
}

static void run(venue *place, int span_ms) {
    for (int ms = 0; ms < span_ms; ms += 10) {
        for (size_t i = 0; i < place->callers.count; i++) {
            netcode_client_update(&place->callers.items[i]->client, place->network.now_ns);
        }
        fake_network_advance(&place->network, 10 * NS_PER_MS);
        netcode_server_update(place->server, place->network.now_ns);
    }
}

static token_request request_for(const venue *place, uint64_t client_id) {
    return (token_request){client_id, &place->port.address, 1, fake_network_time(&place->network).unix_s,
                           .timeout_s = 2};
}

static public_token mint(token_request request, const uint8_t key[NETCODE_KEY_BYTES]) {
    uint8_t bytes[CONNECT_TOKEN_BYTES];
    public_token token;
    assert_true(token_mint(&request, key, bytes, NULL));
    assert_true(token_read(bytes, sizeof bytes, &token, NULL));
    return token;
}

static caller *dial_with(venue *place, public_token token) {
    caller *self = memory_zeroed(1, sizeof *self);
    fake_network_attach(&place->network, &self->port, client_receive, self);
    netcode_client_start(&self->client, &token, fake_port_send, &self->port, place->network.now_ns);
    ARRAY_PUSH(place->callers, self);
    return self;
}

static caller *dial(venue *place, uint64_t client_id) {
    return dial_with(place, mint(request_for(place, client_id), KEY));
}

TEST(a_packet_is_laid_out_as_the_standard_says) {
    netcode_start_crypto();
    datagram packet;
    packet_seal(PACKET_PAYLOAD, 1000, KEY, "abc", 3, &packet);
    assert_int_equal(packet.size, 1 + 2 + 3 + 16);
    assert_memory_equal(packet.data, "\x25\xe8\x03", 3);
    static const uint8_t associated[22] = "NETCODE 1.02\0DLEIFRAF\x25";
    static const uint8_t nonce[12] = {0, 0, 0, 0, 0xe8, 0x03};
    uint8_t plain[3];
    assert_int_equal(crypto_aead_chacha20poly1305_ietf_decrypt(plain, NULL, NULL, packet.data + 3, 19,
                                                               associated, sizeof associated, nonce, KEY),
                     0);
    assert_memory_equal(plain, "abc", 3);
}

TEST(a_token_is_laid_out_as_the_standard_says) {
    net_address address;
    assert_true(address_parse("[2001:db8::1]:258", &address, NULL));
    uint8_t token[CONNECT_TOKEN_BYTES];
    assert_true(token_mint(&(token_request){7, &address, 1, 0x100, 0x20, 5, "hi", 2}, KEY, token, NULL));
    assert_memory_equal(token, "NETCODE 1.02\0DLEIFRAF\0\1\0\0\0\0\0\0\x20\1\0\0\0\0\0\0", 37);
    static const uint8_t terms[27] = {5, 0, 0, 0, 1, 0, 0, 0, 2, 0x01, 0x20, 0xb8, 0x0d, [23] = 1, 0, 2, 1};
    assert_memory_equal(token + 1085, terms, sizeof terms);

    static const uint8_t associated[29] = "NETCODE 1.02\0DLEIFRAF\x20\1";
    uint8_t plain[1008];
    assert_int_equal(crypto_aead_xchacha20poly1305_ietf_decrypt(
                         plain, NULL, NULL, token + 61, 1024, associated, sizeof associated, token + 37, KEY),
                     0);
    assert_int_equal(load_little_endian(plain, 8), 7);
    assert_memory_equal(plain + 8, token + 1085, sizeof terms + 64);
    assert_string_equal((const char *)plain + 8 + sizeof terms + 64, "hi");
}

TEST(bad_token_requests_name_their_field) {
    net_address good = {{127, 0, 0, 1}, 1, ADDRESS_IPV4};
    net_address any = {{0}, 1, ADDRESS_IPV4};
    uint8_t token[CONNECT_TOKEN_BYTES] = {0};
    const token_request requests[] = {{1, &good, 0},
                                      {1, &any, 1},
                                      {1, &good, 1, .expires_s = TOKEN_MAX_EXPIRES_S + 1},
                                      {1, &good, 1, .user_data = token, .user_data_size = 257}};
    static const char *const fields[] = {"addresses", "addresses", "expires", "user_data"};
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        failure why;
        assert_false(token_mint(&requests[i], KEY, token, &why));
        assert_string_equal(why.field, fields[i]);
    }
}

TEST(each_sequence_number_opens_once_up_to_the_very_last) {
    static const uint64_t starts[] = {0, UINT64_MAX - 1999};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        bool seen[2000] = {0};
        uint32_t newest = 0;
        replay_window window = {0};
        rng random = {3};
        for (uint32_t step = 0; step <= 1600 * 4; step++) {
            uint32_t offset = step / 4 + rng_below(&random, 400);
            datagram packet;
            datagram body;
            sealed_packet sealed;
            packet_seal(PACKET_PAYLOAD, starts[i] + offset, KEY, "x", 1, &packet);
            assert_int_equal(packet_peek(packet.data, packet.size, &sealed), DROP_NONE);
            bool is_new = !seen[offset] && offset + REPLAY_WINDOW_PACKETS > newest;
            assert_int_equal(packet_open(&sealed, KEY, &window, &body), is_new ? DROP_NONE : DROP_REPLAYED);
            seen[offset] = true;
            newest = offset > newest ? offset : newest;
        }
    }
}

TEST(a_client_connects_over_a_bad_link_and_brings_its_user_data) {
    venue *place = open_venue(4);
    token_request request = request_for(place, 77);
    request.user_data = "team red";
    request.user_data_size = 8;
    caller *self = dial_with(place, mint(request, KEY));
    self->port.up = self->port.down = (link_faults){0.3f, 0.5f, 20 * NS_PER_MS, 100 * NS_PER_MS};
    run(place, 20000);
    assert_int_equal(self->client.state, NETCODE_CONNECTED);
    assert_int_equal(place->connections, 1);
    assert_int_equal(place->last.client_id, 77);
    assert_string_equal((const char *)place->last.user_data, "team red");
    assert_true(place->drops[DROP_REPLAYED] > 0);
    netcode_client_disconnect(&self->client);
    run(place, 200);
    assert_int_equal(place->endings[ENDING_BY_CLIENT], 1);
    close_venue(place);
}

TEST(challenges_number_from_a_random_point_in_the_upper_half) {
    uint64_t sequences[2];
    for (int i = 0; i < 2; i++) {
        venue *place = open_venue(1);
        dial(place, 1)->port.down.loss = 1;
        run(place, 10);
        sealed_packet packet;
        assert_int_equal(packet_peek(place->port.last_sent.data, place->port.last_sent.size, &packet),
                         DROP_NONE);
        assert_int_equal(packet.type, PACKET_CHALLENGE);
        assert_int_equal(packet.sequence >> 63, 1);
        sequences[i] = packet.sequence;
        close_venue(place);
    }
    assert_int_not_equal(sequences[0], sequences[1]);
}

TEST(tokens_that_are_not_for_this_server_now_get_no_answer) {
    venue *place = open_venue(4);
    static const uint8_t other_key[NETCODE_KEY_BYTES] = {9};
    dial_with(place, mint(request_for(place, 1), other_key));
    token_request request = request_for(place, 2);
    request.now_unix_s -= TOKEN_DEFAULT_EXPIRES_S;
    dial_with(place, mint(request, KEY));
    request = request_for(place, 3);
    request.addresses = &(net_address){{127, 0, 0, 1}, 9, ADDRESS_IPV4};
    public_token elsewhere = mint(request, KEY);
    elsewhere.terms.addresses[0] = place->port.address;
    caller *last = dial_with(place, elsewhere);
    run(place, 2100);
    assert_int_equal(place->port.last_sent.size, 0);
    assert_int_equal(last->client.state, NETCODE_NO_ANSWER);
    assert_int_equal(place->drops[DROP_TOKEN_INVALID], 20);
    assert_int_equal(place->drops[DROP_TOKEN_EXPIRED], 20);
    assert_int_equal(place->drops[DROP_TOKEN_FOR_OTHER_SERVER], 20);
    close_venue(place);
}

TEST(a_token_is_good_for_one_session_even_when_the_clock_is_set_back) {
    venue *place = open_venue(4);
    public_token token = mint(request_for(place, 1), KEY);
    caller *first = dial_with(place, token);
    caller *rival = dial_with(place, token);
    netcode_client_update(&first->client, 0);
    datagram request = first->port.last_sent;
    run(place, 100);
    netcode_client_disconnect(&first->client);
    run(place, 2100);
    assert_int_equal(rival->client.state, NETCODE_NO_ANSWER);
    assert_int_equal(offer(place, &first->port.address, request.data, request.size), DROP_TOKEN_USED);
    assert_int_equal(place->connections, 1);

    place->network.now_ns += 400 * NS_PER_SECOND;
    dial(place, 2);
    run(place, 100);
    net_time set_back = {place->network.now_ns, token.created_unix_s};
    assert_int_equal(
        netcode_server_receive(place->server, &first->port.address, request.data, request.size, set_back),
        DROP_TOKEN_EXPIRED);
    close_venue(place);
}

TEST(a_full_server_denies_strangers_but_lets_a_fresh_token_take_over) {
    venue *place = open_venue(1);
    caller *old = dial(place, 1);
    run(place, 50);
    caller *stranger = dial(place, 2);
    caller *heir = dial(place, 1);
    heir->port.down.loss = 1;
    run(place, 500);
    assert_int_equal(stranger->client.state, NETCODE_DENIED);
    assert_int_equal(old->client.state, NETCODE_CONNECTED);
    heir->port.down.loss = 0;
    run(place, 200);
    assert_int_equal(heir->client.state, NETCODE_CONNECTED);
    assert_int_equal(old->client.state, NETCODE_CLOSED_BY_SERVER);
    assert_int_equal(place->endings[ENDING_REPLACED], 1);
    close_venue(place);
}

TEST(a_client_moves_on_to_the_next_address) {
    venue *place = open_venue(1);
    net_address addresses[2] = {{{127, 0, 0, 1}, 9, ADDRESS_IPV4}, place->port.address};
    token_request request = request_for(place, 1);
    request.addresses = addresses;
    request.address_count = 2;
    caller *patient = dial_with(place, mint(request, KEY));
    request.expires_s = 1;
    caller *hurried = dial_with(place, mint(request, KEY));
    run(place, 2100);
    assert_int_equal(patient->client.state, NETCODE_CONNECTED);
    assert_int_equal(hurried->client.state, NETCODE_TOKEN_EXPIRED);
    close_venue(place);
}

TEST(silence_times_out_both_ends_but_their_own_freeze_does_not) {
    venue *place = open_venue(1);
    caller *self = dial(place, 1);
    run(place, 100);
    place->network.now_ns += 60 * NS_PER_SECOND;
    netcode_server_update(place->server, place->network.now_ns);
    run(place, 3000);
    self->port.up.loss = self->port.down.loss = 1;
    run(place, 1800);
    assert_int_equal(self->client.state, NETCODE_CONNECTED);
    assert_int_equal(place->endings[ENDING_TIMED_OUT], 0);
    run(place, 300);
    assert_int_equal(self->client.state, NETCODE_TIMED_OUT);
    assert_int_equal(place->endings[ENDING_TIMED_OUT], 1);
    close_venue(place);
}

TEST(truncated_altered_and_replayed_packets_are_dropped) {
    venue *place = open_venue(1);
    caller *self = dial(place, 1);
    run(place, 100);
    self->port.up.loss = 1;
    netcode_client_send(&self->client, (const uint8_t *)"payload", 7, place->network.now_ns);
    datagram packet = self->port.last_sent;
    const net_address *from = &self->port.address;
    for (size_t size = 0; size < packet.size; size++) {
        assert_int_equal(offer(place, from, packet.data, size),
                         size < 18 ? DROP_WRONG_SIZE : DROP_UNDECRYPTABLE);
    }
    for (size_t bit = 0; bit < 8 * packet.size; bit++) {
        datagram altered = packet;
        altered.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_int_not_equal(offer(place, from, altered.data, altered.size), DROP_NONE);
    }
    uint8_t oversized[DATAGRAM_MAX_BYTES + 1] = {0x15};
    assert_int_equal(offer(place, from, oversized, sizeof oversized), DROP_WRONG_SIZE);
    assert_int_equal(offer(place, &place->port.address, packet.data, packet.size), DROP_UNKNOWN_ADDRESS);
    assert_int_equal(place->payloads, 0);
    assert_int_equal(offer(place, from, packet.data, packet.size), DROP_NONE);
    assert_int_equal(offer(place, from, packet.data, packet.size), DROP_REPLAYED);
    assert_int_equal(place->payloads, 1);
    close_venue(place);
}

TEST(a_response_must_echo_its_own_challenge) {
    venue *place = open_venue(1);
    caller *self = dial(place, 1);
    self->port.down.loss = 1;
    run(place, 10);
    self->client.state = NETCODE_RESPONDING;
    run(place, 2100);
    assert_true(place->drops[DROP_CHALLENGE_INVALID] > 0);
    assert_int_equal(place->connections, 0);
    assert_true(admission_is_idle(place->door));
    close_venue(place);
}

TEST(a_thousand_clients_of_one_host_connect_beside_a_stream_of_bad_tokens) {
    venue *place = open_venue(1000);
    caller *noisy = dial(place, 0);
    noisy->port.up.loss = 1;
    run(place, 10);
    datagram junk = noisy->port.last_sent;
    for (uint64_t i = 0; i < 20000; i++) {
        store_little_endian(junk.data + junk.size - 8, i, 8);
        server_receive(place, &noisy->port.address, junk.data, junk.size);
    }
    assert_int_equal(place->drops[DROP_TOKEN_INVALID], 50);
    assert_int_equal(place->drops[DROP_RATE_LIMITED], 20000 - 50);
    for (uint64_t id = 1; id <= 1000; id++) {
        dial(place, id);
    }
    run(place, 300);
    assert_int_equal(place->connections, 1000);
    close_venue(place);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_packet_is_laid_out_as_the_standard_says),
        cmocka_unit_test(a_token_is_laid_out_as_the_standard_says),
        cmocka_unit_test(bad_token_requests_name_their_field),
        cmocka_unit_test(each_sequence_number_opens_once_up_to_the_very_last),
        cmocka_unit_test(a_client_connects_over_a_bad_link_and_brings_its_user_data),
        cmocka_unit_test(challenges_number_from_a_random_point_in_the_upper_half),
        cmocka_unit_test(tokens_that_are_not_for_this_server_now_get_no_answer),
        cmocka_unit_test(a_token_is_good_for_one_session_even_when_the_clock_is_set_back),
        cmocka_unit_test(a_full_server_denies_strangers_but_lets_a_fresh_token_take_over),
        cmocka_unit_test(a_client_moves_on_to_the_next_address),
        cmocka_unit_test(silence_times_out_both_ends_but_their_own_freeze_does_not),
        cmocka_unit_test(truncated_altered_and_replayed_packets_are_dropped),
        cmocka_unit_test(a_response_must_echo_its_own_challenge),
        cmocka_unit_test(a_thousand_clients_of_one_host_connect_beside_a_stream_of_bad_tokens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
