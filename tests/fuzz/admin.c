// Admin requests, through parse, run and format on a real host and journal. The first step picks the world.
// Each of the others is "METHOD PATH?QUERY", the Authorization and Last-Event-ID headers, and the body, with
// a line feed after each but the last. Reading HTTP itself is libmicrohttpd's job.
#include "tests/fuzz/fuzz.h"

#include "server/admin/call.h"
#include "server/admin/replay.h"
#include "server/config/entity_json.h"
#include "server/trace/playback.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/specimens.h"
#include "tests/support/host_rig.h"

#include <stdio.h>

#define TOKEN "0123456789abcdef"

enum {
    REQUESTS_MAX = 6,
    WAITS_MAX = 8, // before a long step is cut short
    WORLDS = 4,    // the rig cannot attach a heightmap, and generated voxels are slow
    RUNNING = 4,   // the other bits of the first step
    WITH_CLIENT = 8,
    RECORDING = 16, // the requests go to a playback of the first few ticks
};

static bool is_healthy(void *context, failure *why) {
    (void)context;
    (void)why;
    return true;
}

static size_t split_query(char *target, admin_parameter query[ADMIN_MAX_PARAMETERS + 1]) {
    size_t count = 0;
    for (char *at = strchr(target, '?'); at && count <= ADMIN_MAX_PARAMETERS; count++) {
        *at = '\0';
        char *name = at + 1;
        at = strchr(name, '&');
        char *equals = memchr(name, '=', at ? (size_t)(at - name) : strlen(name));
        if (equals) {
            *equals = '\0';
        }
        query[count] = (admin_parameter){name, equals ? equals + 1 : NULL};
    }
    return count;
}

// Frees the request before the call runs, since nothing in it may be kept.
static admin_call *begin(admin *api, byte_reader *step) {
    char *method = take_text(step, ' ');
    char *target = take_text(step, '\n');
    char *authorization = take_text(step, '\n');
    char *last_event = take_text(step, '\n');
    admin_parameter query[ADMIN_MAX_PARAMETERS + 1];
    admin_request request = {
        .method = method,
        .path = target,
        .query = query,
        .query_count = split_query(target, query),
        .authorization = *authorization ? authorization : "Bearer " TOKEN,
        .last_event_id = *last_event ? last_event : NULL,
    };
    uint8_t *body = copy_rest(step, &request.body_size);
    request.body = body;
    admin_call *call = admin_begin(api, &request);
    memory_free_all((void *[]){method, target, authorization, last_event, body}, 5);
    return call;
}

static uint64_t read_clock(void) {
    static uint64_t now_ns;
    return now_ns += NS_PER_MS;
}

static bool attach(void *context, world_settings *settings, failure *why) {
    (void)context;
    return specimen_attach(settings, why);
}

static trace_playback *play_back(host_rig *rig) {
    host_rig_run(rig, 40 * NS_PER_MS);
    (void)journal_work_records(rig->journal, rig->network.now_ns, true);
    failure why;
    trace_playback *playback = playback_open(
        (trace_source){&rig->storage->store},
        &(playback_options){{.assets = {attach}, .clock_ns = read_clock}, UINT64_MAX, 1 << 20}, &why);
    check_accepted(playback != NULL, &why);
    return playback;
}

static void serve(host_rig *rig, trace_playback *playback, admin *api, byte_reader *step) {
    admin_call *call = begin(api, step);
    if (call->commands.count > PLAYED_ENTITIES_MAX * 4) {
        admin_abandon(call);
    }
    while (playback && !admin_advance_on_recording(call, playback)) {
        playback_advance(playback);
        reach("a seek", world_tick(playback_world(playback)) > 0);
    }
    for (int waits = 0; !admin_advance(call, rig->server); waits += !admin_has_work(call)) {
        if (waits == WAITS_MAX) {
            host_pause(rig->server, NULL, NULL);
        }
        host_rig_run(rig, NS_PER_MS);
    }
    admin_response response = admin_finish(call);
    ENSURE(response.status != 500);
    reach("an answer", response.status == 200 && response.body_size > 1000);
    reach("a stream", response.streams);
    if (strcmp(response.content_type, "application/json") == 0) {
        check_is_json(response.body, response.body_size);
    }
    ENSURE(!response.header_value || !strpbrk(response.header_value, "\r\n"));
    admin_call_free(call);
}

static void run(byte_reader *input) {
    byte_reader step;
    if (!next_step(input, &step)) {
        return;
    }
    unsigned choices = read_u8(&step);
    const char *text = specimen_worlds[choices % WORLDS];
    host_rig *rig = host_rig_create_game(text, !(choices & (RUNNING | WITH_CLIENT | RECORDING)),
                                         strstr(text, "specimen.so") ? &specimen_game : NULL);
    rig->clock_read_ns = NS_PER_MS / 10;
    if (choices & WITH_CLIENT) {
        (void)host_rig_connect(rig, 1);
        host_rig_run(rig, 20 * NS_PER_MS);
    }
    trace_playback *playback = choices & RECORDING ? play_back(rig) : NULL;
    admin *api = admin_create(&(admin_options){
        .token = TOKEN, .read_token = "read", .mint_token = "mint", .is_healthy = is_healthy});
    bool small = true;
    uint64_t hash = world_hash(rig->sim);
    for (size_t i = 0; i < REQUESTS_MAX && small && next_step(input, &step); i++) {
        serve(rig, playback, api, &step);
        reach("a spawn", world_entity_count(rig->sim) > 6);
        small = world_entity_count(rig->sim) <= PLAYED_ENTITIES_MAX;
    }
    if (small && world_hash(rig->sim) != hash) {
        check_world(rig->sim);
    }
    admin_destroy(api);
    if (playback) {
        playback_close(playback);
    }
    host_rig_destroy(rig);
}

static const char *sample_for(const route_input *input) {
    static const char *const by_name[][2] = {
        {"X,Y,Z", "0,0,0"}, {"X,Z", "0,0"}, {"MIN", "2,-1,2"}, {"MAX", "4,1,4"}};
    for (size_t i = 0; input->value_name && i < COUNT_OF(by_name); i++) {
        if (strcmp(input->value_name, by_name[i][0]) == 0) {
            return by_name[i][1];
        }
    }
    static const char *const by_form[] = {[FORM_TEXT] = "\"1\"",
                                          [FORM_NUMBER] = "9",
                                          [FORM_NUMBERS] = "[0,-1,0]",
                                          [FORM_COORDINATES] = "[8,\"4.5\",6]",
                                          [FORM_FLAG] = "false"};
    return input->place != IN_BODY_KEY ? "4" : input->form < COUNT_OF(by_form) ? by_form[input->form] : "1";
}

static void append(byte_writer *seed, const char *text) {
    write_bytes(seed, text, strlen(text));
}

// With its required inputs, and the one numbered `extra`, or all of them if there is no such one.
static void append_request(byte_writer *seed, const admin_route *route, size_t extra) {
    size_t count = route_input_count(route);
    size_t before = strcspn(route->path, "{");
    append(seed, STEP_SEPARATOR);
    append(seed, route->method);
    append(seed, " ");
    write_bytes(seed, route->path, before);
    if (route->path[before]) {
        append(seed, strstr(route->path, "{id}") ? "1" : sample_for(&route->inputs[0]));
        append(seed, strchr(route->path, '}') + 1);
    }
    json_writer body = {0};
    json_begin_object(&body, NULL);
    const char *joint = "?";
    for (size_t i = 0; i < count; i++) {
        const route_input *input = &route->inputs[i];
        bool wanted = input->required || i == extra || extra == count;
        if (wanted && input->place == IN_QUERY) {
            append(seed, joint);
            append(seed, input->name);
            append(seed, "=");
            append(seed, sample_for(input));
            joint = "&";
        } else if (wanted && input->place == IN_BODY_KEY) {
            json_put_raw(&body, input->name, sample_for(input));
        }
    }
    json_end_object(&body);
    append(seed, "\n\n\n");
    // A whole body stands in the route's example, between single quotes.
    const char *example = route->example ? strstr(route->example, "'{") : NULL;
    if (example) {
        write_bytes(seed, example + 1, strcspn(example + 1, "'"));
    } else {
        append(seed, json_writer_text(&body));
    }
    json_writer_free(&body);
}

static void seed_request(uint8_t choices, const char *request) {
    byte_writer seed = {0};
    write_u8(&seed, choices);
    append(&seed, STEP_SEPARATOR);
    append(&seed, request);
    append(&seed, STEP_SEPARATOR "POST /v1/step\n\n\n{\"ticks\":2}");
    seed_finish(&seed);
}

static void seed_entity(size_t index, far_id id) {
    world *sim = specimen_world(index);
    entity_report record;
    ENSURE(entity_record_take(sim, id, &record));
    json_writer out = {0};
    json_put_entity(&out, NULL, &record);
    static const char *const forms[][2] = {{"POST /v1/entities\n\n\n[", "]"},
                                           {"PATCH /v1/entities/1\n\n\n", ""}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        char request[4096];
        (void)snprintf(request, sizeof request, "%s%s%s", forms[i][0], json_writer_text(&out), forms[i][1]);
        seed_request((uint8_t)index % WORLDS, request);
    }
    json_writer_free(&out);
    entity_record_free(&record);
    world_destroy(sim);
}

// From the table of routes, so that a new route is fuzzed with no change here.
static void make_seeds(void) {
    for (const admin_route *route = admin_routes; route < admin_routes + admin_route_count; route++) {
        for (size_t extra = 0; extra <= route_input_count(route); extra++) {
            if (extra == route_input_count(route) || !route->inputs[extra].required) {
                byte_writer seed = {0};
                write_u8(&seed,
                         strstr(route->path, "client") || strstr(route->path, "player") ? WITH_CLIENT : 0);
                append_request(&seed, route, extra);
                seed_finish(&seed);
            }
        }
    }
    seed_entity(0, 2);
    seed_entity(2, 1);
    seed_entity(4, 2);
    seed_request(3, "POST /v1/entities\n\n\n{\"grid\":{\"count\":[2,1,2],\"spacing\":[2,2,2]}}");
    seed_request(0, "GET /v1/entities?near=8,0,6&radius=9&limit=1\nBearer " TOKEN "\n\n");
    seed_request(0, "POST /v1/game\n\n\n{\"path\":\"a.0\",\"a\":[1.5]}");
    seed_request(RECORDING, "POST /v1/replay\n\n\n{\"tick\":1,\"speed\":2}");
    seed_request(RECORDING, "GET /v1/status\nBearer read\n\n");
    seed_request(1, "GET /v1/terrain/heights?from=0,0&count=2\n\n\n");
    seed_request(2, "GET /v1/terrain/heights?from=0,0&count=2&spacing=9\n\n\n");
    seed_request(0, "GET /v1/events\n\n7\n");
}

const fuzz_target admin_target = {
    "admin", run, make_seeds, {"an answer", "a stream", "a spawn", "a seek"}, true};
