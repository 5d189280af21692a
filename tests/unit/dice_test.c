// A world's random numbers, with and without a secret seed.
#include "common/base/random.h"
#include "server/config/world_file.h"
#include "tests/support/game_rig.h"
#include "tests/support/sandbox.h"
#include "tests/support/test.h"

#include <sodium.h>

TEST(the_rolls_are_the_key_stream_of_libsodiums_chacha20) {
    assert_true(sodium_init() >= 0);
    rng random = {1};
    for (int trial = 0; trial < 50; trial++) {
        secret_seed secret = {SECRET_DRAWN};
        for (size_t i = 0; i < sizeof secret.key; i++) {
            secret.key[i] = (uint8_t)rng_next(&random);
        }
        uint64_t first_block = rng_next(&random) >> 4;
        dice chance = {&secret, (dice_purpose)(trial % 2), 8 * first_block};
        const uint8_t nonce[8] = {(uint8_t)chance.purpose};
        uint8_t stream[192] = {0};
        crypto_stream_chacha20_xor_ic(stream, stream, sizeof stream, nonce, first_block, secret.key);
        for (size_t at = 0; at < sizeof stream; at += 8) {
            uint32_t bound = (uint32_t)rng_next(&random);
            unsigned __int128 product = (unsigned __int128)load_little_endian(stream + at, 8) * bound;
            assert_int_equal(dice_below(&chance, bound), (uint32_t)(product >> 64));
        }
    }
}

TEST(without_a_secret_the_rolls_are_those_of_splitmix64) {
    rng open = {77};
    dice chance = {&(secret_seed){0}, DICE_FOR_GAME, 77};
    for (uint32_t i = 0; i < 100; i++) {
        assert_int_equal(dice_below(&chance, UINT32_MAX - i), rng_below(&open, UINT32_MAX - i));
        assert_true(dice_unit(&chance) == rng_unit(&open));
    }
}

static uint32_t rolled;

static void roll(const far_world *calls) {
    rolled = calls->random_below(calls, UINT32_MAX);
}

static const far_game scripted = {GAME_RIG_TABLE, .command = game_rig_run_script};

static world *world_with_secret(uint8_t last_byte) {
    world_settings settings = game_rig_settings(&scripted);
    settings.secret = (secret_seed){SECRET_DRAWN, {[CHACHA20_KEY_BYTES - 1] = last_byte}};
    return game_rig_create(&settings);
}

static uint32_t next_roll(world *sim) {
    game_rig_play(sim, roll);
    return rolled;
}

TEST(the_secret_decides_rolls_and_places_but_is_not_in_the_hash_and_a_restore_rolls_on) {
    world *first = world_with_secret(1);
    world *same = world_with_secret(1);
    world *other = world_with_secret(2);
    for (int i = 0; i < 20; i++) {
        same = game_rig_restart(same, &scripted);
        uint32_t expected = next_roll(first);
        assert_int_equal(next_roll(same), expected);
        assert_int_not_equal(next_roll(other), expected);
        assert_int_equal(world_hash(other), world_hash(first));
    }
    world *worlds[] = {first, same, other};
    double x[3];
    for (size_t i = 0; i < COUNT_OF(worlds); i++) {
        game_rig_join(worlds[i], 7);
        x[i] = sandbox_place(worlds[i], 1).x;
        world_destroy(worlds[i]);
    }
    assert_true(x[0] == x[1] && x[0] != x[2]);
}

static bool parse(const char *text, secret_seed *secret, failure *why) {
    world_file file;
    if (!world_file_parse(text, strlen(text), "world.json", &file, why)) {
        return false;
    }
    *secret = file.settings.secret;
    world_file_free(&file);
    return true;
}

TEST(a_world_file_gives_a_number_or_a_whole_key_and_a_refusal_does_not_quote_it) {
    static const char *const twelves[] = {
        "{\"secret_seed\": 12}", "{\"secret_seed\": \"12\"}",
        "{\"secret_seed\": \"0C00000000000000000000000000000000000000000000000000000000000000\"}"};
    secret_seed secret = {0};
    for (size_t i = 0; i < COUNT_OF(twelves); i++) {
        assert_true(parse(twelves[i], &secret, NULL));
        assert_memory_equal(secret.key, ((uint8_t[CHACHA20_KEY_BYTES]){12}), sizeof secret.key);
    }
    assert_true(parse("{\"secret_seed\": 0}", &secret, NULL) && secret.source == SECRET_FIXED);
    assert_true(parse("{}", &secret, NULL) && secret.source == SECRET_NONE);
    failure why;
    assert_false(parse("{\"secret_seed\": \"c0ffee\"}", &secret, &why));
    assert_string_equal(why.field, "secret_seed");
    assert_null(strstr(why.message, "c0ffee"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rolls_are_the_key_stream_of_libsodiums_chacha20),
        cmocka_unit_test(without_a_secret_the_rolls_are_those_of_splitmix64),
        cmocka_unit_test(the_secret_decides_rolls_and_places_but_is_not_in_the_hash_and_a_restore_rolls_on),
        cmocka_unit_test(a_world_file_gives_a_number_or_a_whole_key_and_a_refusal_does_not_quote_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
