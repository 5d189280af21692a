// The snapshot codec round-trips, and the store refuses what is not a packet.
#include "protocol/snapshot/packet.h"
#include "tests/support/playtest.h"
#include "tests/support/test.h"

#include <math.h>

TEST(golomb_codes_have_their_textbook_form_and_hold_any_size) {
    uint8_t data[2048] = {0};
    bit_writer writer = {.data = data};
    put_golomb(&writer, 0, 0); // 1
    put_golomb(&writer, 4, 0); // 0 0 1, then 01 lowest first
    put_golomb(&writer, 1, 1); // 1, then 1
    assert_int_equal(writer.count, 8);
    assert_int_equal(data[0], 0xd9);
    for (unsigned size = 0; size <= 61; size++) {
        put_golomb(&writer, low_bits(UINT64_MAX, size), size % 3);
    }
    bit_reader reader = {.data = data, .count = writer.count, .offset = 8};
    for (unsigned size = 0; size <= 61; size++) {
        assert_int_equal(take_golomb(&reader, size % 3, UINT64_MAX), low_bits(UINT64_MAX, size));
    }
    assert_false(reader.failed);
    (void)take_bits(&reader, 1);
    assert_true(reader.failed);
}

static body_state random_state(rng *random) {
    float values[13];
    float scale = ldexpf(1, -(int)rng_below(random, 16));
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = rng_symmetric(random, 1);
    }
    return (body_state){
        position_moved((far_position){0}, vec3_scale(vec3(values[0], values[1], values[2]), 300 * scale)),
        quat_normalize((far_quat){values[3], values[4], values[5], values[6]}),
        vec3_scale(vec3(values[7], values[8], values[9]), BODY_MAX_SPEED * scale),
        vec3_scale(vec3(values[10], values[11], values[12]), BODY_MAX_SPIN * scale)};
}

TEST(any_motion_round_trips_whole_and_against_any_baseline) {
    rng random = {1};
    int deltas = 0;
    for (uint32_t trial = 0; trial < 20000; trial++) {
        snapshot_parameters parameters = {4 + trial % 16, 6 + trial % 10, trial % 7 ? 60 : 1, {0, -2511, 9}};
        body_state states[2];
        quantised_motion motions[2];
        for (int i = 0; i < 2; i++) {
            states[i] = random_state(&random);
            quantise_motion(&parameters, &states[i], (flight_mode)rng_below(&random, 3), &motions[i]);
        }
        const chunk_coord centre = chunk_at(-CHUNK_LIMIT, CHUNK_LIMIT - 1, 0);
        uint32_t ticks = trial % 100 ? rng_below(&random, 80) : PREDICTION_TICKS_MAX;
        uint8_t data[2 * STATE_CODE_BYTES_MAX + BITS_SLACK_BYTES];
        bit_writer writer = {.data = data};
        put_whole_motion(&writer, &parameters, centre, chunk_of_position(&states[1].position), &motions[1]);
        assert_true(writer.count < 8 * (STATE_CODE_BYTES_MAX - 3));
        bool has_delta = put_motion_delta(&writer, &parameters, &motions[0], ticks, &motions[1]);

        bit_reader reader = {.data = data, .count = writer.count};
        quantised_motion decoded;
        chunk_coord chunk;
        take_whole_motion(&reader, &parameters, centre, &chunk, &decoded);
        assert_true(quantised_motion_equal(&decoded, &motions[1]));
        assert_memory_equal(chunk.along, states[1].position.chunk, sizeof chunk);
        if (has_delta) {
            take_motion_delta(&reader, &parameters, &motions[0], ticks, &decoded);
            assert_true(quantised_motion_equal(&decoded, &motions[1]));
            deltas++;
        }
        assert_false(reader.failed);
        assert_int_equal(reader.offset, writer.count);
    }
    assert_in_range(deltas, 15000, 19999);
}

TEST(a_steady_spin_is_predicted_as_the_closed_formula_gives_it) {
    const snapshot_parameters parameters = {11, 10, 60};
    rng random = {2};
    for (int trial = 0; trial < 1000; trial++) {
        body_state state = random_state(&random);
        state.angular_velocity = vec3_limit(state.angular_velocity, 15);
        quantised_motion base;
        quantise_motion(&parameters, &state, FLIGHT_COASTING, &base);
        float half_angle = vec3_length(state.angular_velocity) * 0.15f / 2;
        far_vec3 v = vec3_scale(vec3_normalize_or(state.angular_velocity, vec3(1, 0, 0)), sinf(half_angle));
        far_quat q = quat_mul((far_quat){v.x, v.y, v.z, cosf(half_angle)}, state.rotation);
        int32_t p[4];
        (void)predict_rotation(&parameters, &base, &base, 9, p);
        far_quat turn =
            quat_mul((far_quat){(float)p[0], (float)p[1], (float)p[2], (float)p[3]}, quat_inverse(q));
        assert_near(vec3_length(vec3(turn.x, turn.y, turn.z)), 0, 3);
        assert_near(float_abs(turn.w), 722, 3);
    }
}

TEST(the_corners_of_the_range_stay_inside_it) {
    const snapshot_parameters parameters = {11, 10, 60};
    body_state state = {
        .position = {{-CHUNK_LIMIT, CHUNK_LIMIT - 1, -1}, {LATTICE_METRES, 32 - LATTICE_METRES, 0}},
        .rotation = QUAT_IDENTITY};
    quantised_motion motion;
    body_state decoded;
    quantise_motion(&parameters, &state, FLIGHT_JOSTLED, &motion);
    assert_true(dequantise_motion(&parameters, &motion, state.position.chunk, &decoded));
    assert_true(position_is_valid(&decoded.position));
    assert_true(position_distance(&decoded.position, &state.position) < 0.0005);
    motion.position[1]++;
    assert_false(dequantise_motion(&parameters, &motion, state.position.chunk, &decoded));
}

// The example in docs/snapshots.md.
static const uint8_t example[] = {0x60, 0x01, 0xac, 0x02, 0x1e, 0x08, 0x00, 0x00, 0x01, 0x3f, 0x01, 0x06,
                                  0x0b, 0x0a, 0x3c, 0x00, 0x00, 0x00, 0x00, 0x96, 0x70, 0x30, 0x01, 0x00,
                                  0x00, 0x7e, 0x00, 0x00, 0x00, 0x7e, 0x00, 0x00, 0x00, 0x7e, 0x02, 0x08,
                                  0x00, 0x00, 0x00, 0x7e, 0x00, 0x08, 0xe0, 0xe4, 0xde, 0xe0, 0xaa, 0x00,
                                  0x80, 0x01, 0x08, 0x00, 0xf8, 0x43, 0x10, 0x10, 0x10, 0x30, 0x00};
static const uint8_t next_example[] = {0x60, 0x02, 0xaf, 0x02, 0x1e, 0x08, 0x00,
                                       0x00, 0x01, 0x3f, 0x00, 0x52, 0x0e, 0x00};

TEST(the_documented_packet_decodes_as_documented) {
    snapshot_store *store = snapshot_store_create(NULL);
    assert_int_equal(snapshot_store_decode(store, example, sizeof example), SNAPSHOT_ACCEPTED);
    assert_int_equal(snapshot_store_decode(store, example, sizeof example), SNAPSHOT_STALE);
    const snapshot_entity *ball = snapshot_store_find(store, 7);
    assert_string_equal(ball->def->kind, "prop");
    assert_int_equal(ball->tick, 300);
    assert_int_equal(ball->state.position.chunk[0], 968);
    assert_near(ball->state.position.local[0], 24, 0);
    assert_near(ball->state.velocity.x, 1, 0);
    assert_int_equal(snapshot_store_decode(store, next_example, sizeof next_example), SNAPSHOT_ACCEPTED);
    assert_near(snapshot_store_find(store, 7)->state.position.local[0], 24 + 103 / 2048.0, 0);
    snapshot_store_destroy(store);
}

TEST(a_section_that_is_not_known_is_skipped) {
    const size_t first_section = 10;
    const uint8_t unknown[] = {200, 3, 1, 2, 3};
    byte_writer packet = {0};
    write_bytes(&packet, example, first_section);
    write_bytes(&packet, unknown, sizeof unknown);
    write_bytes(&packet, example + first_section, sizeof example - first_section);
    snapshot_store *store = snapshot_store_create(NULL);
    assert_int_equal(snapshot_store_decode(store, packet.data, packet.size), SNAPSHOT_ACCEPTED);
    assert_non_null(snapshot_store_find(store, 7));
    snapshot_store_destroy(store);
    writer_free(&packet);
}

TEST(a_tick_past_the_protocols_limit_is_refused) {
    const size_t tick_offset = 2;
    const size_t after_tick = 4;
    for (uint64_t past = 0; past < 2; past++) {
        byte_writer packet = {0};
        write_bytes(&packet, example, tick_offset);
        write_varint(&packet, (UINT64_C(1) << 44) - 1 + past);
        write_bytes(&packet, example + after_tick, sizeof example - after_tick);
        snapshot_store *store = snapshot_store_create(NULL);
        assert_int_equal(snapshot_store_decode(store, packet.data, packet.size),
                         past ? SNAPSHOT_MALFORMED : SNAPSHOT_ACCEPTED);
        snapshot_store_destroy(store);
        writer_free(&packet);
    }
}

static uint64_t digest_of(const snapshot_store *store) {
    const snapshot_progress *progress = snapshot_store_progress(store);
    uint64_t digest = mix_in(mix_in(progress->snapshots, progress->tick), progress->complete_tick);
    for (size_t i = 0; i < snapshot_store_count(store); i++) {
        const snapshot_entity *entity = snapshot_store_at(store, i);
        assert_true(position_is_valid(&entity->state.position));
        assert_true(body_def_check(&entity->def->body, NULL));
        assert_ptr_equal(snapshot_store_find(store, entity->id), entity);
        digest = mix_in(mix_in(digest, entity->id), entity->tick);
        digest = mix_in(mix_in(digest, (uintptr_t)entity->def), float_bits(entity->state.position.local[0]));
    }
    return digest;
}

// Leaves two packets held: the first of all, and then one with every type of record.
static playtest *playtest_with_packets(void) {
    playtest *play = playtest_create(playtest_world_settings(), NULL);
    far_id ids[12];
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        entity_def def = playtest_ghost((double)i, 0, 0);
        def.state.velocity = def.state.angular_velocity = vec3((float)i, 1, 0);
        ids[i] = playtest_spawn(play, def);
    }
    playtest_player *player = playtest_join(play);
    player->hold = true;
    playtest_run(play, 3);
    replication_packet_acknowledged(player->view, player->held.items[0].receipt);
    playtest_remove(play, ids[2]);
    playtest_teleport(play, ids[4], 9000, 0, 0);
    playtest_teleport(play, ids[6], 9, 0, 0);
    entity_def wall = playtest_ghost(3, 3, 3);
    wall.body.motion = MOTION_STATIC;
    (void)playtest_spawn(play, wall);
    playtest_run(play, 3);
    assert_int_equal(player->held.count, 2);
    return play;
}

TEST(cut_padded_and_random_payloads_are_refused_and_change_nothing) {
    playtest *play = playtest_with_packets();
    playtest_player *player = &play->players[0];
    assert_int_equal(playtest_deliver(player, &player->held.items[1]), SNAPSHOT_MALFORMED);
    for (size_t i = 0; i < 2; i++) {
        const playtest_packet *real = &player->held.items[i];
        uint64_t before = digest_of(player->store);
        playtest_packet bad = *real;
        bad.data[real->bytes] = 0;
        for (bad.bytes = 0; bad.bytes <= real->bytes + 1; bad.bytes++) {
            assert_true(bad.bytes == real->bytes || playtest_deliver(player, &bad) == SNAPSHOT_MALFORMED);
        }
        for (int trial = 0; trial < 5000; trial++) {
            bad.bytes = (uint16_t)rng_below(&play->random, SNAPSHOT_PACKET_BYTES);
            for (size_t byte = 0; byte < bad.bytes; byte++) {
                bad.data[byte] = (uint8_t)rng_next(&play->random);
            }
            assert_int_not_equal(playtest_deliver(player, &bad), SNAPSHOT_ACCEPTED);
        }
        assert_int_equal(digest_of(player->store), before);
        assert_int_equal(player->entered.count + player->updates, i ? 13 : 0);
        assert_int_equal(playtest_deliver(player, real), SNAPSHOT_ACCEPTED);
    }
    assert_int_equal(player->left.count + player->destroyed.count + player->teleports, 3);
    playtest_destroy(play);
}

// A flipped bit can make another good packet. The transport rules that out; the store must only survive it.
TEST(a_flipped_bit_leaves_the_store_sound) {
    playtest *play = playtest_with_packets();
    const playtest_packet *packets = play->players[0].held.items;
    size_t refused = 0;
    for (size_t damaged = 0; damaged < 2; damaged++) {
        for (size_t bit = 0; bit < 8 * (size_t)packets[damaged].bytes; bit++) {
            snapshot_store *store = snapshot_store_create(NULL);
            for (size_t i = 0; i < 2; i++) {
                playtest_packet packet = packets[i];
                packet.data[bit / 8] ^= (uint8_t)((i == damaged) << bit % 8);
                uint64_t before = digest_of(store);
                bool accepted = snapshot_store_decode(store, packet.data, packet.bytes) == SNAPSHOT_ACCEPTED;
                assert_int_equal(digest_of(store) != before, accepted);
                refused += !accepted;
            }
            snapshot_store_destroy(store);
        }
    }
    assert_true(refused > 500);
    playtest_destroy(play);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(golomb_codes_have_their_textbook_form_and_hold_any_size),
        cmocka_unit_test(any_motion_round_trips_whole_and_against_any_baseline),
        cmocka_unit_test(a_steady_spin_is_predicted_as_the_closed_formula_gives_it),
        cmocka_unit_test(the_corners_of_the_range_stay_inside_it),
        cmocka_unit_test(the_documented_packet_decodes_as_documented),
        cmocka_unit_test(a_section_that_is_not_known_is_skipped),
        cmocka_unit_test(a_tick_past_the_protocols_limit_is_refused),
        cmocka_unit_test(cut_padded_and_random_payloads_are_refused_and_change_nothing),
        cmocka_unit_test(a_flipped_bit_leaves_the_store_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
