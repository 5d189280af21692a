// Walks the table of body properties, so that a new row is checked in every place that it reaches.
#include "common/dynamics/profile.h"
#include "server/config/entity_json.h"
#include "tests/support/game_rig.h"
#include "tests/support/test.h"

#include <math.h>

// The default entity, but for one property.
static entity_def altered(const body_property *property) {
    entity_def def = entity_def_default();
    uint32_t word = body_property_get(property, &def.body) ^ 1;
    if (property->type == PROPERTY_FLOAT) {
        word = float_bits(property->low + 0.3125f * (property->high - property->low));
    }
    assert_int_not_equal(word, body_property_get(property, &def.body));
    body_property_set(property, &def.body, word);
    return def;
}

static void assert_same_properties(const body_def *found, const body_def *expected) {
    for (size_t i = 0; i < BODY_PROPERTY_COUNT; i++) {
        assert_int_equal(body_property_get(&body_properties[i], found),
                         body_property_get(&body_properties[i], expected));
    }
}

static void no_two_rows_share_a_bit_and_none_is_passed_over(void **state) {
    (void)state;
    uint32_t changes = (2 * CHANGE_MOTION - 1) | CHANGE_MOVER;
    uint32_t flags = BODY_FLAG_CHARACTER | BODY_FLAG_PASSES_CHARACTERS;
    for (size_t i = 0; i < BODY_PROPERTY_COUNT; i++) {
        const body_property *row = &body_properties[i];
        assert_false(changes & row->change);
        assert_false(flags & row->flag);
        assert_true(row->flag || i <= BODY_PROPERTY_MASK);
        assert_true(row->type == PROPERTY_FLOAT ? row->low < row->high : row->low == row->high);
        changes |= row->change;
        flags |= row->flag;
    }
    assert_int_equal(changes & (changes + 1), 0);
    assert_int_equal(flags & (flags + 1), 0);
}

static void a_number_out_of_range_is_refused_by_name(void **state) {
    (void)state;
    for (size_t i = 0; i < BODY_PROPERTY_COUNT; i++) {
        const body_property *row = &body_properties[i];
        const float values[] = {row->low, row->high, nextafterf(row->low, -INFINITY),
                                nextafterf(row->high, INFINITY), NAN};
        for (size_t j = 0; row->type == PROPERTY_FLOAT && j < COUNT_OF(values); j++) {
            body_def def = body_def_default();
            body_property_set(row, &def, float_bits(values[j]));
            failure why = {0};
            assert_int_equal(body_def_check(&def, &why), j < 2);
            assert_string_equal(why.field, j < 2 ? "" : row->name);
        }
    }
}

static void bodies_that_differ_in_one_property_have_their_own_profile_and_digest(void **state) {
    (void)state;
    const step_timing timing = {0};
    const body_def usual = body_def_default();
    profile_table table;
    profiles_init(&table, &timing);
    assert_int_equal(profile_acquire(&table, &usual, &timing), 1);
    for (size_t i = 0; i < BODY_PROPERTY_COUNT; i++) {
        const body_def def = altered(&body_properties[i]).body;
        assert_false(body_defs_equal(&def, &usual));
        assert_int_not_equal(body_def_digest(&def), body_def_digest(&usual));
        assert_int_equal(profile_acquire(&table, &def, &timing), i + 2);
        assert_int_equal(profile_acquire(&table, &def, &timing), i + 2);
    }
    profiles_free(&table);
}

static void each_property_is_one_part_of_a_change_and_one_key_of_its_json(void **state) {
    (void)state;
    for (size_t i = 0; i < BODY_PROPERTY_COUNT; i++) {
        const entity_def wanted = altered(&body_properties[i]);
        entity_def def = entity_def_default();
        entity_change change = entity_change_between(&def, &wanted);
        assert_int_equal(change.parts, body_properties[i].change);

        json_writer out = {0};
        json_put_entity_parts(&out, NULL, &change.to, change.parts);
        const char *text = json_writer_text(&out);
        json_document *document = json_parse(text, strlen(text), (json_limits){1024, 1024}, NULL, NULL);
        assert_non_null(json_get(json_root(document), body_properties[i].name));
        entity_change read;
        assert_true(json_read_entity_change(json_root(document), &read, NULL));
        assert_int_equal(read.parts, change.parts);
        entity_change_apply(&read, &def);
        assert_same_properties(&def.body, &wanted.body);
        json_free(document);
        json_writer_free(&out);
    }
}

static void copy_the_first_entity(const far_world *calls) {
    far_body body = game_rig_get(calls, 1);
    (void)game_rig_spawn(calls, &body);
}

static void each_property_passes_through_a_game_and_a_save(void **state) {
    (void)state;
    static const far_game table = {GAME_RIG_TABLE, .command = game_rig_run_script};
    for (size_t i = 0; i < BODY_PROPERTY_COUNT; i++) {
        const entity_def wanted = altered(&body_properties[i]);
        world *sim = game_rig_world(&table);
        world_apply(sim, &(command){.type = COMMAND_SPAWN, .spawn = &wanted}, 1);
        game_rig_play(sim, copy_the_first_entity);
        sim = game_rig_restart(sim, &table);
        entity_def copy;
        assert_true(world_entity_def(sim, 2, &copy));
        assert_same_properties(&copy.body, &wanted.body);
        world_destroy(sim);
    }
}

static void use_a_body_that_ends_before_rolling_resistance(const far_world *calls) {
    far_body body = game_rig_get(calls, 1);
    body.size = offsetof(far_body, rolling_resistance);
    body.rolling_resistance = NAN;
    assert_int_equal(calls->set(calls, 1, &body), FAR_OK);
    assert_true(game_rig_get(calls, 1).rolling_resistance == 0.3125f);
    assert_true(game_rig_get(calls, game_rig_spawn(calls, &body)).rolling_resistance == 0.02f);
}

static void a_game_that_does_not_know_a_property_keeps_it_or_gets_its_default(void **state) {
    (void)state;
    static const far_game table = {GAME_RIG_TABLE, .command = game_rig_run_script};
    const entity_def first = altered(&body_properties[BODY_PROPERTY_ROLLING_RESISTANCE]);
    world *sim = game_rig_world(&table);
    world_apply(sim, &(command){.type = COMMAND_SPAWN, .spawn = &first}, 1);
    game_rig_play(sim, use_a_body_that_ends_before_rolling_resistance);
    world_destroy(sim);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_two_rows_share_a_bit_and_none_is_passed_over),
        cmocka_unit_test(a_number_out_of_range_is_refused_by_name),
        cmocka_unit_test(bodies_that_differ_in_one_property_have_their_own_profile_and_digest),
        cmocka_unit_test(each_property_is_one_part_of_a_change_and_one_key_of_its_json),
        cmocka_unit_test(each_property_passes_through_a_game_and_a_save),
        cmocka_unit_test(a_game_that_does_not_know_a_property_keeps_it_or_gets_its_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
