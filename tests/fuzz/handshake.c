// Both ends of netcode. Real clients and a real server talk, while steps forge tokens and packets under the
// right keys, replay datagrams, and move the clock. A step's second byte picks the client.
#include "tests/fuzz/fuzz.h"

#include "protocol/netcode/client.h"
#include "protocol/netcode/server.h"

#include <sodium.h>

enum {
    CLIENTS = 4,
    FORGED_CLIENT_ID = 99,
    SLOTS = 2,
    STEPS_MAX = 64,
    START_UNIX_S = 1700000000,
    TOKEN_PLAIN_BYTES = TOKEN_SEALED_BYTES - NETCODE_MAC_BYTES,
};

typedef enum {
    STEP_MINT,          // u8 client id, u8 seconds of life, i8 time-out, u8 which addresses
    STEP_PUBLIC_TOKEN,  // a token's fields after the sealed part; the client starts with it
    STEP_PRIVATE_TOKEN, // the plain text of its sealed part
    STEP_WHOLE_TOKEN,
    STEP_EXCHANGE,  // u8 tenths of a second to wait; then the last datagram each way arrives
    STEP_SEAL_UP,   // u8 type, varint sequence, body
    STEP_SEAL_DOWN, // the same
    STEP_RAW,       // a datagram for both ends
    STEP_ALTER,     // u8 client whose last datagram is taken, u16 offset, bytes to XOR from there
    STEP_END,       // u8 how
    STEP_KINDS,
} step_kind;

typedef struct {
    netcode_client end;
    net_address address;
    uint8_t token[CONNECT_TOKEN_BYTES];
    datagram up, down; // the last that each end sent
} visitor;

static const uint8_t private_key[NETCODE_KEY_BYTES] = {1};

static struct {
    net_address addresses[3]; // the server has the first and the last
    netcode_server *server;
    net_time time;
    visitor visitors[CLIENTS];
    bool slot_taken[SLOTS];
    ARRAY(spent_token) spent;
} rig;

static void keep(datagram *last, const uint8_t *data, size_t size) {
    ENSURE(size <= DATAGRAM_MAX_BYTES);
    memcpy(last->data, data, size);
    last->size = size;
}

static void client_sends(void *context, const net_address *to, const uint8_t *data, size_t size) {
    (void)to;
    keep(&((visitor *)context)->up, data, size);
}

static void server_sends(void *context, const net_address *to, const uint8_t *data, size_t size) {
    (void)context;
    ENSURE(to->port >= 1 && to->port <= CLIENTS);
    keep(&rig.visitors[to->port - 1].down, data, size);
}

static void on_connected(void *context, uint32_t slot, const applicant *who) {
    (void)context;
    ENSURE(slot < SLOTS && !rig.slot_taken[slot]);
    rig.slot_taken[slot] = true;
    for (size_t i = 0; i < rig.spent.count; i++) {
        ENSURE(memcmp(rig.spent.items[i].mac, who->token.mac, NETCODE_MAC_BYTES) != 0);
    }
    ARRAY_PUSH(rig.spent, who->token);
    reach("a session from a forged token", who->client_id == FORGED_CLIENT_ID);
}

static void on_ending(void *context, uint32_t slot, netcode_ending cause) {
    (void)context;
    (void)cause;
    ENSURE(rig.slot_taken[slot]);
    rig.slot_taken[slot] = false;
}

static drop_reason on_payload(void *context, uint32_t slot, uint64_t sequence, const datagram *payload) {
    (void)context;
    (void)sequence;
    ENSURE(rig.slot_taken[slot]);
    if (payload->size > 0 && payload->size <= NETCODE_PAYLOAD_MAX_BYTES) {
        reach("a payload", true);
        datagram echo;
        netcode_server_seal(rig.server, slot, payload->data, payload->size, &echo);
        netcode_server_send(rig.server, slot, echo.data, echo.size, rig.time.now_ns);
    }
    return DROP_NONE;
}

static void deliver(visitor *client, bool to_server, const uint8_t *data, size_t size) {
    byte_reader bytes = reader_over(data, size);
    uint8_t *copy = copy_rest(&bytes, &size);
    netcode_client *end = &client->end;
    netcode_delivery delivery;
    ENSURE(drop_reason_name(to_server
                                ? netcode_server_receive(rig.server, &client->address, copy, size, rig.time)
                                : netcode_client_receive(end, &end->token.terms.addresses[end->address_index],
                                                         copy, size, rig.time.now_ns, &delivery)));
    reach("a denial", end->state == NETCODE_DENIED);
    memory_free(copy);
}

static void start(visitor *client) {
    public_token token;
    failure why;
    if (token_read(client->token, sizeof client->token, &token, &why)) {
        netcode_client_start(&client->end, &token, client_sends, client, rig.time.now_ns);
    }
}

static void mint(visitor *client, byte_reader *step) {
    token_request request = {.client_id = read_u8(step), .now_unix_s = rig.time.unix_s};
    request.expires_s = read_u8(step);
    request.timeout_s = (int32_t)read_u8(step) - 1;
    uint8_t which = read_u8(step);
    request.addresses = &rig.addresses[which & 1];
    request.address_count = which & 2 ? 2 : 1;
    ENSURE(token_mint(&request, private_key, client->token, NULL));
}

// Writes over `to` as far as the step goes.
static void overwrite(uint8_t *to, size_t capacity, byte_reader *step) {
    read_bytes(step, to, reader_left(step) < capacity ? reader_left(step) : capacity);
}

enum {
    TOKEN_EXPIRY_OFFSET = NETCODE_VERSION_BYTES + 8 + 8,
    TOKEN_NONCE_OFFSET = TOKEN_EXPIRY_OFFSET + 8,
    TOKEN_SEALED_OFFSET = TOKEN_NONCE_OFFSET + TOKEN_NONCE_BYTES,
    TOKEN_TERMS_OFFSET = TOKEN_SEALED_OFFSET + TOKEN_SEALED_BYTES,
};

// As a backend with a bug would.
static void reseal(uint8_t token[CONNECT_TOKEN_BYTES], byte_reader *step) {
    uint8_t plain[TOKEN_PLAIN_BYTES] = {0};
    overwrite(plain, sizeof plain, step);
    uint8_t associated[NETCODE_VERSION_BYTES + 8 + 8];
    byte_writer writer = writer_over(associated, sizeof associated);
    write_netcode_identity(&writer);
    write_bytes(&writer, token + TOKEN_EXPIRY_OFFSET, 8);
    (void)crypto_aead_xchacha20poly1305_ietf_encrypt(token + TOKEN_SEALED_OFFSET, NULL, plain, sizeof plain,
                                                     associated, sizeof associated, NULL,
                                                     token + TOKEN_NONCE_OFFSET, private_key);
}

static void exchange(visitor *client, uint8_t tenths) {
    rig.time.now_ns += tenths * NETCODE_REPEAT_NS;
    rig.time.unix_s = START_UNIX_S + rig.time.now_ns / NS_PER_SECOND;
    netcode_server_update(rig.server, rig.time.now_ns);
    netcode_client_update(&client->end, rig.time.now_ns);
    deliver(client, true, client->up.data, client->up.size);
    deliver(client, false, client->down.data, client->down.size);
}

static void seal(visitor *client, bool to_server, byte_reader *step) {
    packet_type type = (packet_type)(read_u8(step) & 15);
    uint64_t sequence = read_varint(step);
    size_t size = reader_left(step) % (NETCODE_PAYLOAD_MAX_BYTES + 1);
    const uint8_t *body = reader_take(step, size);
    const token_terms *terms = &client->end.token.terms;
    if (body) {
        datagram sealed;
        packet_seal(type, sequence, to_server ? terms->client_key : terms->server_key, body, size, &sealed);
        deliver(client, to_server, sealed.data, sealed.size);
    }
}

static void alter(visitor *client, byte_reader *step) {
    datagram altered = rig.visitors[read_u8(step) % CLIENTS].up;
    for (size_t at = read_u16(step); at < altered.size && !step->failed; at++) {
        altered.data[at] ^= read_u8(step);
    }
    deliver(client, true, altered.data, altered.size);
}

static void end_somehow(visitor *client, uint8_t how) {
    if (how < SLOTS && rig.slot_taken[how]) {
        netcode_server_disconnect(rig.server, how, rig.time.now_ns);
    } else if (how == SLOTS) {
        netcode_server_close(rig.server);
    } else {
        netcode_client_disconnect(&client->end);
    }
}

static void run_step(byte_reader *step) {
    step_kind kind = (step_kind)(read_u8(step) % STEP_KINDS);
    visitor *client = &rig.visitors[read_u8(step) % CLIENTS];
    if (kind == STEP_MINT) {
        mint(client, step);
    } else if (kind == STEP_PUBLIC_TOKEN) {
        overwrite(client->token + TOKEN_TERMS_OFFSET, CONNECT_TOKEN_BYTES - TOKEN_TERMS_OFFSET, step);
    } else if (kind == STEP_PRIVATE_TOKEN) {
        reseal(client->token, step);
    } else if (kind == STEP_WHOLE_TOKEN) {
        overwrite(client->token, CONNECT_TOKEN_BYTES, step);
    } else if (kind == STEP_EXCHANGE) {
        exchange(client, read_u8(step));
    } else if (kind == STEP_SEAL_UP || kind == STEP_SEAL_DOWN) {
        seal(client, kind == STEP_SEAL_UP, step);
    } else if (kind == STEP_RAW) {
        deliver(client, true, step->data + step->offset, reader_left(step));
        deliver(client, false, step->data + step->offset, reader_left(step));
    } else if (kind == STEP_ALTER) {
        alter(client, step);
    } else {
        end_somehow(client, read_u8(step));
    }
    if (kind <= STEP_WHOLE_TOKEN) {
        start(client);
    }
}

static void prepare(void) {
    memset(&rig, 0, sizeof rig);
    rig.time = (net_time){NS_PER_SECOND, START_UNIX_S};
    rig.addresses[0] = address_ipv4((const uint8_t[4]){192, 0, 2, 1}, 7777);
    rig.addresses[1] = address_ipv4((const uint8_t[4]){192, 0, 2, 2}, 7777);
    rig.addresses[2] = address_ipv6((const uint8_t[16]){0x20, 0x01, 0x0d, 0xb8, [15] = 1}, 7777);
    for (size_t i = 0; i < CLIENTS; i++) {
        rig.visitors[i].address = rig.addresses[1 + i % 2];
        rig.visitors[i].address.port = (uint16_t)(i + 1);
    }
}

static void run(byte_reader *input) {
    prepare();
    admission *door = admission_create(private_key, (net_address[]){rig.addresses[0], rig.addresses[2]}, 2);
    rig.server = netcode_server_create(
        &(netcode_server_options){SLOTS, server_sends, on_connected, on_ending, on_payload}, door);
    byte_reader step;
    for (size_t i = 0; i < STEPS_MAX && next_step(input, &step); i++) {
        run_step(&step);
    }
    netcode_server_destroy(rig.server);
    admission_destroy(door);
    ARRAY_FREE(rig.spent);
}

static void seed_connection(byte_writer *seed, uint8_t client, uint8_t addresses) {
    seed_step(seed, STEP_MINT, (uint8_t[]){client, client, 60, 6, addresses}, 5);
    for (int i = 0; i < 3; i++) {
        seed_step(seed, STEP_EXCHANGE, (uint8_t[]){client, 1}, 2);
    }
}

// The terms of a real token serve as both of its parts.
static void seed_forged_token(uint8_t addresses) {
    enum {
        TERMS_BYTES = 128
    };
    visitor *client = &rig.visitors[0];
    mint(client, &(byte_reader){(uint8_t[]){7, 60, 6, addresses}, 4});
    uint8_t bytes[1 + 8 + TERMS_BYTES] = {0};
    byte_writer seed = {0};
    memcpy(bytes + 1, client->token, TOKEN_NONCE_OFFSET);
    seed_step(&seed, STEP_WHOLE_TOKEN, bytes, 1 + TOKEN_NONCE_OFFSET);
    memcpy(bytes + 1, client->token + TOKEN_TERMS_OFFSET, TERMS_BYTES);
    seed_step(&seed, STEP_PUBLIC_TOKEN, bytes, 1 + TERMS_BYTES);
    memcpy(bytes + 1 + 8, client->token + TOKEN_TERMS_OFFSET, TERMS_BYTES);
    store_little_endian(bytes + 1, FORGED_CLIENT_ID, 8);
    seed_step(&seed, STEP_PRIVATE_TOKEN, bytes, sizeof bytes);
    for (int i = 0; i < 3; i++) {
        seed_step(&seed, STEP_EXCHANGE, (uint8_t[]){0, 1}, 2);
    }
    seed_finish(&seed);
}

static void make_seeds(void) {
    prepare();
    seed_forged_token(0);
    seed_forged_token(3);
    byte_writer seed = {0};
    for (int type = PACKET_DENIED; type <= PACKET_DISCONNECT; type++) {
        const uint8_t packet[3 + CHALLENGE_BYTES] = {0, (uint8_t)type, 9};
        size_t size = type == PACKET_CHALLENGE || type == PACKET_RESPONSE   ? CHALLENGE_BYTES
                      : type == PACKET_KEEP_ALIVE || type == PACKET_PAYLOAD ? KEEP_ALIVE_BYTES
                                                                            : 0;
        seed_connection(&seed, 0, 0);
        seed_step(&seed, STEP_SEAL_UP, packet, 3 + size);
        seed_step(&seed, STEP_SEAL_DOWN, packet, 3 + size);
        seed_finish(&seed);
    }
    for (int client = 0; client < CLIENTS; client++) {
        seed_connection(&seed, (uint8_t)client, (uint8_t)client);
    }
    seed_step(&seed, STEP_ALTER, (uint8_t[]){0, 3, 20, 0, 1}, 5);
    seed_step(&seed, STEP_END, (uint8_t[]){0, 0}, 2);
    seed_step(&seed, STEP_EXCHANGE, (uint8_t[]){0, 200}, 2);
    seed_finish(&seed);
}

const fuzz_target handshake_target = {
    "handshake", run, make_seeds, {"a session from a forged token", "a payload", "a denial"}};
