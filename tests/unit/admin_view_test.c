// The routes that a picture is drawn from, compared with brute force and with rays.
#include "tests/support/test.h"

#include "common/terrain/survey.h"
#include "server/admin/admin.h"
#include "server/sim/query.h"
#include "tests/support/answer.h"
#include "tests/support/host_rig.h"
#include "tests/support/scratch.h"

#include <stdlib.h>

#define TOKEN "0123456789abcdef"
#define FAR INT64_C(9007199254740992) // metres; a double cannot hold the whole numbers past it

typedef struct {
    unsigned status;
    const cJSON *json;
    int slices;
} reply;

// `query` is "name=value&name=value".
static reply get(host_rig *rig, const char *path, const char *query) {
    admin_parameter parameters[4];
    size_t count = 0;
    char *rest = scratch_keep(memory_copy_text(query), memory_free);
    while (rest && *rest) {
        char *value = strsep(&rest, "&");
        parameters[count].name = strsep(&value, "=");
        parameters[count++].value = value;
    }
    admin *api = admin_create(&(admin_options){.token = TOKEN});
    admin_call *call = admin_begin(api, &(admin_request){"GET", path, parameters, count, "Bearer " TOKEN});
    reply result = {0};
    for (; !admin_is_done(call); result.slices++) {
        (void)admin_advance(call, rig->server);
    }
    admin_response response = admin_finish(call);
    result.status = response.status;
    result.json = answer_parse(scratch_text("%.*s", (int)response.body_size, response.body));
    admin_call_free(call);
    admin_destroy(api);
    return result;
}

static double number_at(const cJSON *root, const char *list, size_t index) {
    return answer_number(root, scratch_text("%s[%zu]", list, index));
}

static int64_t integer_at(const cJSON *root, const char *list, size_t index) {
    return strtoll(answer_text(root, scratch_text("%s[%zu]", list, index)), NULL, 10);
}

static far_position position_of_row(const cJSON *frame, size_t row) {
    const char *chunk = scratch_text("chunks[%.0f]", number_at(frame, "entities.chunk", row));
    far_position at;
    FOR_AXES (axis) {
        at.chunk[axis] = integer_at(frame, chunk, (size_t)axis);
        at.local[axis] = (float)number_at(frame, "entities.local", 3 * row + (size_t)axis) / (1 << 19);
    }
    return at;
}

// Entity 1 is a floor whose centre is 3 km off. The 10,000 after it fill several slices.
static const char CROWD[] = "{\"origin\": [\"9007199254740992\", 0, \"-9007199254740992\"], \"entities\": ["
                            "{\"motion\": \"static\", \"kind\": \"floor\", \"position\": [3000, -2, 0],"
                            " \"shape\": {\"type\": \"box\", \"half_extents\": [4000, 1, 4000]}},"
                            "{\"motion\": \"static\", \"position\": [-350.3, 1, -550.7],"
                            " \"grid\": {\"count\": [100, 1, 100], \"spacing\": [7.01, 0, 11.3]}}]}";

TEST(a_frame_has_exactly_the_nearest_in_order_at_their_exact_positions) {
    host_rig *rig = host_rig_create(CROWD, true);
    reply view = get(rig, "/v1/view", "near=9007199254741003.25,0,-9007199254740992&limit=200");
    assert_true(view.slices > 3);
    assert_true(answer_bool(view.json, "more") && answer_bool(view.json, "paused"));
    assert_int_equal(answer_count(view.json, "entities.id"), 200);
    assert_int_equal(integer_at(view.json, "entities.id", 0), 1);
    assert_string_equal(answer_text(view.json, "shapes[0].type"), "box");
    assert_int_equal(answer_count(view.json, "shapes"), 2);

    far_position centre = position_moved(position_of_metres((int64_t[]){FAR, 0, -FAR}), vec3(11.25f, 0, 0));
    double farthest = 0;
    entity_status status;
    for (size_t row = 1; row < 200; row++) {
        far_position at = position_of_row(view.json, row);
        assert_true(
            world_entity_status(rig->sim, (far_id)integer_at(view.json, "entities.id", row), &status));
        assert_true(position_equal(&at, &status.state.position));
        assert_true(position_distance(&centre, &at) > farthest - 1e-4);
        farthest = position_distance(&centre, &at);
    }
    size_t as_near = 0;
    size_t within_20 = 0;
    for (far_id id = 2; world_entity_status(rig->sim, id, &status); id++) {
        as_near += position_distance(&centre, &status.state.position) <= farthest;
        within_20 += position_distance(&centre, &status.state.position) - 0.5 <= 20;
    }
    assert_int_equal(as_near, 199);
    view = get(rig, "/v1/view", "near=9007199254741003.25,0,-9007199254740992&radius=20");
    assert_false(answer_bool(view.json, "more"));
    assert_int_equal(answer_count(view.json, "entities.id"), within_20 + 1);

    view = get(rig, "/v1/view", "follow=5000&limit=1");
    assert_int_equal(answer_count(view.json, "entities.id"), 1);
    assert_int_equal(integer_at(view.json, "entities.id", 0), 5000);
    assert_int_equal(get(rig, "/v1/view", "follow=10002").status, 404);
    assert_int_equal(answer_count(get(rig, "/v1/view", "near=-4e18,4e18,0").json, "entities.id"), 0);
    host_rig_destroy(rig);
}

TEST(a_parked_car_shows_its_wheels_on_the_ground_and_a_client_its_window) {
    host_rig *rig =
        host_rig_create("{\"terrain\": {\"type\": \"flat\"}, \"window\": {\"offsets\": [[0, 1]]},"
                        " \"player\": {\"character\": {}, \"position\": [100, 1, 5], \"spread\": 0},"
                        " \"entities\": [{\"vehicle\": {}, \"position\": [0, 1, 0],"
                        " \"rotation\": [0, 0.6, 0, 0.8]}]}",
                        false);
    (void)host_rig_connect(rig, 7);
    host_rig_run(rig, UINT64_C(5000000000));
    const cJSON *frame = get(rig, "/v1/view", "").json;
    assert_false(answer_bool(frame, "paused"));
    assert_int_equal(number_at(frame, "entities.flags", 0), 32 + 1);
    assert_true((int)number_at(frame, "entities.flags", 1) & 16);
    assert_near(number_at(frame, "entities.rotation", 1) / 32767, 0.6, 1e-3);
    assert_int_equal(answer_count(frame, "wheels"), 4);
    assert_near((double)position_of_row(frame, 0).local[1] + answer_number(frame, "wheels[3].centre[1]"),
                answer_number(frame, "wheels[3].radius"), 0.01);

    const cJSON *sessions = get(rig, "/v1/sessions", "").json;
    assert_string_equal(answer_text(sessions, "items[0].id"), "7");
    assert_string_equal(answer_text(sessions, "items[0].entity"), answer_text(frame, "entities.id[1]"));
    assert_int_equal(integer_at(sessions, "items[0].window_centre", 0), 3);
    const cJSON *facts = get(rig, "/v1/world", "").json;
    assert_true(answer_bool(facts, "window.columns") && answer_bool(facts, "terrain.smooth"));
    assert_int_equal(answer_number(facts, "window.offsets[0][2]"), 1);
    host_rig_destroy(rig);
}

TEST(a_map_counts_every_entity_in_the_smallest_cells_that_fit) {
    // A chunk each, from X = -5,000 to 4,999.
    host_rig *rig = host_rig_create("{\"entities\": [{\"motion\": \"static\", \"position\": [-160000, 0, -1],"
                                    " \"grid\": {\"count\": [10000, 1, 1], \"spacing\": [32, 0, 0]}},"
                                    " {\"motion\": \"static\", \"position\": [100, 0, -1]}]}",
                                    true);
    const cJSON *map = get(rig, "/v1/map", "limit=80").json;
    assert_int_equal(answer_number(map, "level"), 7);
    assert_int_equal(answer_count(map, "items"), 80);
    assert_int_equal(integer_at(map, "items[0].cell", 0), -40);
    assert_int_equal(integer_at(map, "items[0].cell", 1), -1);
    assert_int_equal(answer_number(map, "items[0].entities"), 5000 - 39 * 128);
    assert_int_equal(answer_number(map, "items[40].entities"), 129);
    assert_int_equal(answer_number(map, "items[40].chunks"), 128);
    assert_int_equal(integer_at(map, "items[40].fullest", 0), 3);
    assert_int_equal(answer_number(get(rig, "/v1/map", "limit=79").json, "level"), 8);
    map = get(rig, "/v1/map", "near=0,1e9,0&radius=40").json;
    assert_int_equal(answer_number(map, "level"), 0);
    assert_int_equal(answer_count(map, "items"), 4);
    host_rig_destroy(rig);
}

TEST(heights_are_where_rays_meet_the_ground) {
    static const char *const grounds[] = {"\"flat\", \"height\": -3.25", "\"hills\", \"height\": 7",
                                          "\"voxel\", \"caves\": false"};
    for (size_t type = 0; type < COUNT_OF(grounds); type++) {
        host_rig *rig = host_rig_create(
            scratch_text("{\"origin\": [31000, 5000, 0], \"terrain\": {\"type\": %s}}", grounds[type]), true);
        reply ground = get(rig, "/v1/terrain/heights", "from=9007199254740993,-77&spacing=37&count=13");
        assert_true(ground.slices > 1);
        assert_int_equal(answer_count(ground.json, "heights"), 13 * 13);
        for (size_t i = 0; i < (size_t)13 * 13; i++) {
            far_position from = position_of_metres(
                (int64_t[]){FAR + 1 + 37 * (int64_t)(i % 13), 5200, -77 + 37 * (int64_t)(i / 13)});
            from = position_moved(from, vec3(1e-4f, 0, 1e-4f));
            query_hit hit;
            assert_true(world_cast_ray(rig->sim, &from, vec3(0, -1, 0), 400, NULL, &hit));
            assert_near(number_at(ground.json, "heights", i), 200 - hit.distance, 2e-3);
            assert_int_equal(number_at(ground.json, "materials", i), hit.material);
        }
        assert_int_equal(
            get(rig, "/v1/terrain/heights", "from=4611686018427387903,-4611686018427387904&spacing=1048576")
                .status,
            200);
        host_rig_destroy(rig);
    }
    host_rig *rig = host_rig_create("{}", true);
    assert_true(
        cJSON_IsNull(answer_find(get(rig, "/v1/terrain/heights", "from=0,0&count=1").json, "heights[0]")));
    host_rig_destroy(rig);
}

// Ground of material 9 up to a height of X metres.
static void generate_ramp(far_column *column) {
    for (int y = 0; y < FAR_COLUMN_VOXELS; y++) {
        column->materials[y] = column->y + y < column->x ? 9 : 0;
    }
}

TEST(a_games_ground_is_searched_through_its_whole_range) {
    terrain_def def = terrain_def_default(TERRAIN_GAME);
    def.generator.amplitude = 100;
    def.generate = generate_ramp;
    terrain *ground = terrain_create(&def, &(material_table){0}, 1, (int64_t[]){1000, 50, 0});
    terrain_view *view = terrain_view_create(ground);
    for (int x = -130; x <= 100; x++) {
        surface_sample sample = terrain_surface_at(view, 1000 + x, 3);
        assert_near(sample.height, x, 0);
        assert_int_equal(sample.material, 9);
    }
    assert_int_equal(terrain_surface_at(view, 0, 0).material, MATERIAL_AIR);
    terrain_view_destroy(view);
    terrain_destroy(ground);
}

TEST(runs_of_voxels_unpack_to_the_chunk_and_its_edits) {
    host_rig *rig =
        host_rig_create("{\"terrain\": {\"type\": \"voxel\"}, \"voxels\": [{\"min\": [-32, -32, 0],"
                        " \"max\": [-30, -29, 1], \"material\": 300}]}",
                        true);
    reply box = get(rig, "/v1/voxels", "min=-32,-32,0&max=-1,-1,31");
    assert_true(box.slices > 1);
    static voxel expected[CHUNK_VOXELS];
    terrain_view *view = terrain_view_create(world_terrain(rig->sim));
    terrain_read_chunk(view, chunk_at(-1, -1, 0), expected);
    terrain_view_destroy(view);
    size_t done = 0;
    for (const cJSON *run = answer_find(box.json, "materials")->child; run; run = run->next->next) {
        for (int left = run->valueint; left > 0; left--, done++) {
            assert_int_equal(run->next->valueint,
                             expected[done / 32 % 32 + done % 32 * 32 + done / 1024 * 1024].material);
        }
    }
    assert_int_equal(done, CHUNK_VOXELS);
    static const int edited[] = {0, 4, 28, 4, 28, 4, 1024 - 68, 4, 28, 4, 28, 4, CHUNK_VOXELS - 1024 - 68};
    assert_int_equal(answer_count(box.json, "edited"), COUNT_OF(edited));
    for (size_t i = 0; i < COUNT_OF(edited); i++) {
        assert_int_equal(number_at(box.json, "edited", i), edited[i]);
    }

    const cJSON *before = get(rig, "/v1/terrain/edits", "near=0,0,0&radius=1").json;
    assert_int_equal(answer_count(before, "items"), 1);
    assert_int_equal(integer_at(before, "items[0].chunk", 1), -1);
    assert_int_equal(answer_count(get(rig, "/v1/terrain/edits", "near=1,0,0&radius=1").json, "items"), 0);
    assert_string_equal(answer_text(before, "edits"), answer_text(get(rig, "/v1/view", "").json, "edits"));
    world_apply(rig->sim, &(command){COMMAND_FILL_VOXELS, .fill = {{{-1, -1, 0}, {-1, -1, 0}}, {301}}}, 1);
    const cJSON *after = get(rig, "/v1/terrain/edits", "near=0,0,0").json;
    assert_string_not_equal(answer_text(before, "edits"), answer_text(after, "edits"));
    assert_string_not_equal(answer_text(before, "items[0].digest"), answer_text(after, "items[0].digest"));
    host_rig_destroy(rig);
}

// Gives the answer's "chunks". The voxel at `x` is built after the first slice, and taken away after the
// second.
static const cJSON *chunks_read_during_edit(host_rig *rig, int64_t x) {
    admin *api = admin_create(&(admin_options){.token = TOKEN});
    const admin_parameter box[] = {{"min", "0,0,0"}, {"max", "31,31,31"}};
    admin_call *call = admin_begin(api, &(admin_request){"GET", "/v1/voxels", box, 2, "Bearer " TOKEN});
    for (int slice = 0; !admin_advance(call, rig->server); slice++) {
        world_apply(rig->sim, &(command){COMMAND_FILL_VOXELS, .fill = {{{x, 5, 5}, {x, 5, 5}}, {slice == 0}}},
                    1);
    }
    admin_response response = admin_finish(call);
    const cJSON *answer = answer_parse(scratch_text("%.*s", (int)response.body_size, response.body));
    admin_call_free(call);
    admin_destroy(api);
    return answer_find(answer, "chunks");
}

TEST(a_box_of_voxels_names_the_edits_that_it_shows_unless_they_changed_meanwhile) {
    host_rig *rig = host_rig_create("{\"voxels\": [{\"min\": [1, 1, 1], \"max\": [2, 2, 2]}]}", true);
    const cJSON *listed = answer_find(get(rig, "/v1/terrain/edits", "near=0,0,0").json, "items");
    assert_int_equal(cJSON_GetArraySize(listed), 1);
    assert_true(cJSON_Compare(chunks_read_during_edit(rig, 40), listed, true));
    assert_true(cJSON_IsNull(chunks_read_during_edit(rig, 5)));
    host_rig_destroy(rig);
}

TEST(a_bad_query_is_refused_by_name) {
    static const char *const cases[][3] = {
        {"/v1/view", "near=1,2", "near"},
        {"/v1/view", "near=0,0,0&follow=1", "follow"},
        {"/v1/view", "radius=nan", "radius"},
        {"/v1/view", "limit=10001", "limit"},
        {"/v1/map", "near=0,0,0", "radius"},
        {"/v1/map", "limit=3", "limit"},
        {"/v1/terrain/heights", "", "from"},
        {"/v1/terrain/heights", "from=1,2,3", "from"},
        {"/v1/terrain/heights", "from=0.5,0", "from"},
        {"/v1/terrain/heights", "from=0,0&count=130", "count"},
        {"/v1/terrain/heights", "from=0,0&spacing=0", "spacing"},
        {"/v1/terrain/edits", "near=0,0,0&radius=513", "radius"},
        {"/v1/voxels", "min=0,0,0", "max"},
        {"/v1/voxels", "min=0,1,0&max=0,0,0", "max"},
        {"/v1/voxels", "min=0,0,0&max=64,63,63", "max"},
        {"/v1/voxels", "min=-4611686018427387904,0,0&max=4611686018427387903,1,1", "max"},
    };
    host_rig *rig = host_rig_create("{}", true);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        reply refusal = get(rig, cases[i][0], cases[i][1]);
        assert_int_equal(refusal.slices, 0);
        assert_string_equal(answer_text(refusal.json, "error.field"), cases[i][2]);
    }
    assert_int_equal(get(rig, "/v1/replay", "").status, 409);
    host_rig_destroy(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_has_exactly_the_nearest_in_order_at_their_exact_positions),
        cmocka_unit_test(a_parked_car_shows_its_wheels_on_the_ground_and_a_client_its_window),
        cmocka_unit_test(a_map_counts_every_entity_in_the_smallest_cells_that_fit),
        cmocka_unit_test(heights_are_where_rays_meet_the_ground),
        cmocka_unit_test(a_games_ground_is_searched_through_its_whole_range),
        cmocka_unit_test(runs_of_voxels_unpack_to_the_chunk_and_its_edits),
        cmocka_unit_test(a_box_of_voxels_names_the_edits_that_it_shows_unless_they_changed_meanwhile),
        cmocka_unit_test(a_bad_query_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
