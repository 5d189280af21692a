// What a client makes of shapes, properties and movers that a later release might add.
#include "protocol/client/client_state.h"
#include "protocol/snapshot/packet.h"
#include "tests/support/fake_game.h"
#include "tests/support/test.h"

enum {
    LATER_NUMBER = 77,
    FRICTION_TAG = 9
};

#define BOULDER_METRES 1.25f
#define ODD_FRICTION 0.123f

static const far_position ZERO;

// ---- Made-up definitions in made-up packets ----

// With a literal of bytes for its shape and its properties, and bytes after its kind.
#define DEFINITION(bounds, body) definition_of(bounds, body, sizeof(body) - 1)
#define UNIT_SPHERE "\1\4\0\0\x80\x3f"
#define LATER_SHAPE "\x4d\5cloud"

static introduction definition_of(far_vec3 bounds, const char *body, size_t size) {
    introduction intro = {.id = 7};
    byte_writer writer = writer_over(intro.def, DEF_BYTES_MAX);
    write_vec3(&writer, bounds);
    write_bytes(&writer, body, size);
    write_text(&writer, "novelty");
    write_text(&writer, "more");
    intro.def_bytes = (uint8_t)writer.size;
    return intro;
}

static void put_resting_entity(bit_writer *writer, record_cursor *cursor, const introduction *intro) {
    const packet_header at_zero = {0};
    put_record_head(writer, cursor, &(record_head){RECORD_ENTER, cursor->next_handle});
    put_introduction(writer, intro);
    put_state_head(writer, 0, true);
    put_exact_pose(writer, at_zero.centre, &(body_state){.rotation = QUAT_IDENTITY});
}

// Decodes a packet with this entity and then a plain one, which shows that the reader kept its place.
// NULL when the packet is refused.
static const snapshot_entity *introduce(introduction intro, unsigned stance_form) {
    static snapshot_store *store;
    snapshot_store_destroy(store);
    store = snapshot_store_create(NULL);
    uint8_t packet[SNAPSHOT_PACKET_BYTES] = {0};
    byte_writer front = writer_over(packet, sizeof packet);
    write_packet_header(&front,
                        &(packet_header){.number = 1, .has_parameters = true, .parameters = {11, 10, 60}});
    bit_writer writer = {.data = packet, .count = 8 * front.size};
    record_cursor cursor = {0};
    put_resting_entity(&writer, &cursor, &intro);
    put_bits(&writer, stance_form != STANCE_NONE, 1);
    if (stance_form != STANCE_NONE) {
        put_bits(&writer, stance_form, 4);
        put_golomb(&writer, 70, 3);
        put_wide_bits(&writer, UINT64_MAX, 64);
        put_bits(&writer, 0, 6);
    }
    introduction plain = DEFINITION(vec3(1, 1, 1), UNIT_SPHERE "\0");
    plain.id = ~intro.id;
    put_resting_entity(&writer, &cursor, &plain);
    put_bits(&writer, 0, 1);
    put_record_end(&writer);
    if (snapshot_store_decode(store, packet, (writer.count + 7) / 8) != SNAPSHOT_ACCEPTED) {
        return NULL;
    }
    assert_near(snapshot_store_find(store, plain.id)->def->body.form.radius, 1, 0);
    const snapshot_entity *entity = snapshot_store_find(store, intro.id);
    assert_string_equal(entity->def->kind, "novelty");
    return entity;
}

TEST(a_later_shape_is_the_box_of_its_bounds) {
    const snapshot_def *def = introduce(DEFINITION(vec3(1, 2, 3), LATER_SHAPE "\3\x0e\1\6"), 0)->def;
    assert_int_equal(def->unknown.shape, LATER_NUMBER);
    assert_int_equal(def->body.form.type, SHAPE_BOX);
    assert_memory_equal(&def->body.form.half_extents, ((float[]){1, 2, 3}), sizeof(far_vec3));
    assert_int_equal(def->body.layer, 6);

    def = introduce(DEFINITION(vec3(60, 0, 1e9f), LATER_SHAPE "\0"), 0)->def;
    assert_memory_equal(&def->body.form.half_extents, ((float[]){60, SHAPE_MIN_METRES, SHAPE_MAX_METRES}),
                        sizeof(far_vec3));
}

TEST(a_later_property_is_passed_over_and_a_later_motion_is_kinematic) {
    const snapshot_def *def =
        introduce(DEFINITION(vec3(1, 1, 1), UNIT_SPHERE "\x0d\xe8\7\7magnets\x0e\1\6"), 0)->def;
    body_def expected = body_def_default();
    expected.form = shape_sphere(1);
    expected.layer = 6;
    assert_true(body_defs_equal(&def->body, &expected));
    assert_true(def->unknown.property && !def->unknown.shape);

    def = introduce(DEFINITION(vec3(1, 1, 1), UNIT_SPHERE "\3\1\1\x09"), 0)->def;
    assert_int_equal(def->body.motion, MOTION_KINEMATIC);
    assert_true(def->unknown.property);
}

TEST(a_later_movers_stance_is_passed_over) {
    for (unsigned form = 11; form <= 15; form++) {
        const entity_stance *stance = &introduce(DEFINITION(vec3(1, 1, 1), UNIT_SPHERE "\0"), form)->stance;
        assert_int_equal(stance->form, STANCE_UNKNOWN);
        assert_int_equal(stance_wheel_count(stance), 0);
    }
}

TEST(what_is_known_must_still_be_sound) {
    const far_vec3 unit = vec3(1, 1, 1);
    const introduction broken[] = {
        DEFINITION(vec3(1, -1, 1), LATER_SHAPE "\0"),
        DEFINITION(unit, "\0\0\0"),                           // no shape
        DEFINITION(unit, "\1\4\0\0\x80\xbf\0"),               // a radius of -1
        DEFINITION(unit, "\x4d\x7f\0"),                       // a shape longer than the definition
        DEFINITION(unit, LATER_SHAPE "\6\x09\4\0\0\xc0\x7f"), // a friction that is not a number
        DEFINITION(unit, UNIT_SPHERE "\7\x0e\5\1\1\1\1\1"),   // a layer of five bytes
        DEFINITION(unit, UNIT_SPHERE "\3\x10\1\2"),           // a sensor of 2
        DEFINITION(unit, UNIT_SPHERE "\3\x4d\2\0"),           // a property longer than the list
    };
    for (size_t i = 0; i < COUNT_OF(broken); i++) {
        assert_null(introduce(broken[i], 0));
    }
}

TEST(an_id_may_have_any_bits) {
    introduction intro = DEFINITION(vec3(1, 1, 1), UNIT_SPHERE "\0");
    for (unsigned bit = 0; bit < 64; bit++) {
        intro.id = UINT64_C(1) << bit;
        assert_int_equal(introduce(intro, 0)->id, intro.id);
    }
}

TEST(every_property_crosses_the_wire) {
    for (size_t i = 0; i < BODY_PROPERTY_COUNT; i++) {
        const body_property *row = &body_properties[i];
        body_def sent = body_def_default();
        uint32_t usual = body_property_get(row, &sent);
        body_property_set(row, &sent, row->type == PROPERTY_FLOAT ? float_bits(row->high) : !usual);
        sent.character = i & 1;
        sent.passes_characters = i & 2;
        uint8_t bytes[DEF_BYTES_MAX];
        byte_writer writer = writer_over(bytes, sizeof bytes);
        write_wire_body(&writer, &sent);
        byte_reader reader = reader_over(bytes, writer.size);
        unknown_parts unknown;
        body_def got = read_wire_body(&reader, &unknown);
        assert_true(!reader.failed && !unknown.property && body_defs_equal(&got, &sent));
    }
}

// ---- A whole session, with today's server made to sound like a later one ----

// Wherever a payload has these bytes, at any bit, the first of them becomes LATER_NUMBER on the way.
static struct {
    uint8_t bytes[6];
    size_t size;
    fake_player *player;
    datagram_sender *receive;
} disguise;

static void disguise_payload(datagram *payload) {
    uint8_t padded[DATAGRAM_MAX_BYTES + BITS_SLACK_BYTES] = {0};
    memcpy(padded, payload->data, payload->size);
    uint64_t wanted = load_little_endian(disguise.bytes, disguise.size);
    for (size_t bit = 0; bit + 8 * disguise.size <= 8 * payload->size; bit++) {
        uint64_t word = load_word(padded + bit / 8);
        if (low_bits(word >> bit % 8, 8 * (unsigned)disguise.size) == wanted) {
            store_word(padded + bit / 8, word ^ (uint64_t)(disguise.bytes[0] ^ LATER_NUMBER) << bit % 8);
        }
    }
    memcpy(payload->data, padded, payload->size);
}

static void receive_disguised(void *context, const net_address *from, const uint8_t *data, size_t size) {
    const uint8_t *key = disguise.player->client->session->transport.token.terms.server_key;
    sealed_packet packet;
    datagram payload;
    datagram sealed;
    if (packet_peek(data, size, &packet) != DROP_NONE || packet.type != PACKET_PAYLOAD) {
        disguise.receive(context, from, data, size);
        return;
    }
    assert_int_equal(packet_open(&packet, key, &(replay_window){0}, &payload), DROP_NONE);
    disguise_payload(&payload);
    packet_seal(PACKET_PAYLOAD, packet.sequence, key, payload.data, payload.size, &sealed);
    disguise.receive(context, from, sealed.data, sealed.size);
}

// `head` is a type or a tag with its length, or the like, and `value` the float that follows it.
static void disguise_as_later(const char *head, float value) {
    byte_writer writer = writer_over(disguise.bytes, sizeof disguise.bytes);
    write_bytes(&writer, head, strlen(head));
    write_f32(&writer, value);
    disguise.size = writer.size;
}

typedef struct {
    fake_game *game;
    far_client *client;
    far_id avatar, boulder;
} outing;

static entity_def walker(void) {
    entity_def def = entity_def_default();
    def.state.position = position_moved(ZERO, vec3(0, 1, 0));
    def.mover = mover_def_default(MOVER_CHARACTER);
    mover_shape_body(&def.mover, &def.body);
    return def;
}

// A round one, 20 m ahead of the player.
static entity_def boulder(void) {
    entity_def def = entity_def_default();
    def.state.position = position_moved(ZERO, vec3(0, 1, -20));
    def.body.form = shape_sphere(BOULDER_METRES);
    def.body.motion = MOTION_STATIC;
    return def;
}

static outing set_out(entity_def player, entity_def other) {
    world_settings settings = world_settings_default();
    settings.ground = terrain_def_default(TERRAIN_FLAT);
    settings.player = player;
    settings.player_spread = 0;
    fake_game *game = fake_game_create(&settings, NULL, 1);
    world_settings_free(&settings);
    fake_game_apply(game, &(command){.type = COMMAND_SPAWN, .spawn = &other});
    disguise.player = fake_game_join(game, 1, NULL);
    disguise.receive = disguise.player->port.receive;
    disguise.player->port.receive = receive_disguised;
    fake_game_run(game, 1500);
    far_client *client = disguise.player->client;
    outing trip = {.game = game, .client = client, .avatar = far_client_avatar(client)};
    assert_int_equal(far_client_entity_count(client), 2);
    far_entity entity = {.size = sizeof entity};
    for (size_t i = 0; far_client_entity_at(client, i, &entity); i++) {
        trip.boulder = entity.id == trip.avatar ? trip.boulder : entity.id;
    }
    return trip;
}

static far_prediction_status prediction_status(const outing *trip) {
    far_prediction prediction = {.size = sizeof prediction};
    (void)far_client_get_prediction(trip->client, &prediction);
    return prediction.status;
}

// Returns how far ahead of its start the avatar is then drawn.
static float walk(const outing *trip, float forward, uint64_t span_ms) {
    assert_true(
        far_client_set_input(trip->client, &(far_input){.size = sizeof(far_input), .forward = forward}));
    fake_game_run(trip->game, span_ms);
    far_pose pose = {.size = sizeof pose};
    assert_true(far_client_pose(trip->client, trip->avatar, &pose));
    return -position_offset(&ZERO, &pose.position).z;
}

static void end_without_a_correction(const outing *trip) {
    far_client_stats stats = {.size = sizeof stats};
    assert_true(far_client_get_stats(trip->client, &stats));
    assert_int_equal(stats.corrections, 0);
    fake_game_destroy(trip->game);
}

TEST(a_later_shape_is_drawn_and_hit_by_its_bounds) {
    disguise_as_later("\1\4", BOULDER_METRES);
    outing trip = set_out(walker(), boulder());
    far_entity entity = {.size = sizeof entity};
    assert_true(far_client_find_entity(trip.client, trip.boulder, &entity));
    assert_int_equal(entity.shape, LATER_NUMBER);
    assert_memory_equal(&entity.half_extents, ((float[]){BOULDER_METRES, BOULDER_METRES, BOULDER_METRES}),
                        sizeof(far_vec3));

    // It passes the sphere, and meets a corner of the box.
    far_ray ray = {.size = sizeof ray,
                   .from = position_moved(ZERO, vec3(1.2f, 2.2f, 0)),
                   .direction = {0, 0, -1},
                   .distance = 50};
    far_ray_hit hit = {.size = sizeof hit};
    assert_true(far_client_raycast(trip.client, &ray, &hit));
    assert_int_equal(hit.entity, trip.boulder);
    assert_near(hit.distance, 20 - BOULDER_METRES, 1e-3);
    end_without_a_correction(&trip);
}

TEST(prediction_waits_while_a_later_shape_is_near) {
    disguise_as_later("\1\4", BOULDER_METRES);
    outing trip = set_out(walker(), boulder());
    assert_int_equal(prediction_status(&trip), FAR_PREDICTING);
    assert_near(walk(&trip, 1, 7000), 20 - BOULDER_METRES - walker().body.form.radius, 0.1);
    assert_int_equal(prediction_status(&trip), FAR_PREDICTION_UNREADABLE);
    assert_true(walk(&trip, -1, 7000) < 0);
    assert_int_equal(prediction_status(&trip), FAR_PREDICTING);
    end_without_a_correction(&trip);
}

TEST(a_later_shape_that_cannot_stop_the_avatar_does_not_stop_prediction) {
    disguise_as_later("\1\4", BOULDER_METRES);
    entity_def ghosts[] = {boulder(), boulder()};
    ghosts[0].body.sensor = true;
    ghosts[1].body.mask = 2;
    for (size_t i = 0; i < COUNT_OF(ghosts); i++) {
        outing trip = set_out(walker(), ghosts[i]);
        while (walk(&trip, 1, 100) < 22) {
            assert_int_equal(prediction_status(&trip), FAR_PREDICTING);
            assert_true(world_tick(trip.game->sim) < 1000);
        }
        end_without_a_correction(&trip);
    }
}

TEST(a_neighbour_with_a_later_property_is_predicted_without_it) {
    disguise_as_later((const char[]){FRICTION_TAG, 4, 0}, ODD_FRICTION);
    entity_def odd = boulder();
    odd.body.friction = ODD_FRICTION;
    outing trip = set_out(walker(), odd);
    assert_true(find_entity_in_view(trip.client, trip.boulder)->def->unknown.property);
    assert_near(walk(&trip, 1, 7000), 20 - BOULDER_METRES - walker().body.form.radius, 0.1);
    assert_int_equal(prediction_status(&trip), FAR_PREDICTING);
    end_without_a_correction(&trip);
}

static void expect_to_play_unpredicted(entity_def player) {
    outing trip = set_out(player, boulder());
    assert_true(walk(&trip, 1, 2000) > 1);
    assert_int_equal(prediction_status(&trip), FAR_PREDICTION_UNREADABLE);
    end_without_a_correction(&trip);
}

TEST(an_avatar_with_a_later_shape_property_or_mover_plays_without_prediction) {
    entity_def player = entity_def_default();
    player.state.position = walker().state.position;
    player.body.form = shape_sphere(0.7f);
    disguise_as_later("\1\4", 0.7f);
    expect_to_play_unpredicted(player);

    player = walker();
    player.body.friction = ODD_FRICTION;
    disguise_as_later((const char[]){FRICTION_TAG, 4, 0}, ODD_FRICTION);
    expect_to_play_unpredicted(player);

    disguise_as_later((const char[]){MOVER_CHARACTER << 1, 0}, walker().mover.character.radius);
    expect_to_play_unpredicted(walker());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_later_shape_is_the_box_of_its_bounds),
        cmocka_unit_test(a_later_property_is_passed_over_and_a_later_motion_is_kinematic),
        cmocka_unit_test(a_later_movers_stance_is_passed_over),
        cmocka_unit_test(what_is_known_must_still_be_sound),
        cmocka_unit_test(an_id_may_have_any_bits),
        cmocka_unit_test(every_property_crosses_the_wire),
        cmocka_unit_test(a_later_shape_is_drawn_and_hit_by_its_bounds),
        cmocka_unit_test(prediction_waits_while_a_later_shape_is_near),
        cmocka_unit_test(a_later_shape_that_cannot_stop_the_avatar_does_not_stop_prediction),
        cmocka_unit_test(a_neighbour_with_a_later_property_is_predicted_without_it),
        cmocka_unit_test(an_avatar_with_a_later_shape_property_or_mover_plays_without_prediction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
