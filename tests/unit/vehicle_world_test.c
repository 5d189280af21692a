// Vehicles as a world file gives them.
#include "server/config/vehicle_json.h"
#include "tests/support/test.h"

static bool parse(const char *text, vehicle_def *def, failure *why) {
    json_document *document = json_parse(text, strlen(text), (json_limits){1 << 16, 1000}, NULL, why);
    assert_non_null(document);
    *def = vehicle_def_default();
    bool read = vehicle_def_from_json(json_root(document), def, why);
    json_free(document);
    return read;
}

TEST(settings_come_back_from_json_and_bytes_and_bad_ones_are_named) {
    vehicle_def def;
    failure why;
    assert_true(parse("{\"grip\":0.7,\"wheels\":[{\"position\":[1,0,2],\"steer\":-0.5,\"driven\":false}]}",
                      &def, &why));
    json_writer out = {0};
    json_put_vehicle_def(&out, NULL, &def);
    assert_true(parse(json_writer_text(&out), &def, &why));
    byte_writer bytes = {0};
    write_vehicle_def(&bytes, &def);
    byte_reader reader = reader_over(bytes.data, bytes.size);
    def = read_vehicle_def(&reader);
    assert_true(!reader.failed && def.grip == 0.7f && def.top_speed == 70 && def.wheel_count == 1);
    assert_true(def.wheels[0].position.z == 2 && def.wheels[0].steer == -0.5f && !def.wheels[0].driven);
    json_writer_free(&out);
    writer_free(&bytes);

    static const char *const refused[][2] = {
        {"{\"top_speed\":0}", "top_speed"},
        {"{\"gripp\":1}", "gripp"},
        {"{\"wheels\":[{}]}", "wheels[0].position"},
        {"{\"wheels\":[{},{},{},{},{},{},{},{},{}]}", "wheels"},
        {"{\"wheels\":[{\"position\":[0,0,0]},{\"position\":[0,0,0],\"radius\":0}]}", "wheels[1].radius"}};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_false(parse(refused[i][0], &def, &why));
        assert_string_equal(why.field, refused[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(settings_come_back_from_json_and_bytes_and_bad_ones_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
