// Measures the CPU time that the worst request of each admin route takes from the thread that ticks. A
// tick can run between two turns, so the longest turn is how late a request can make one.
#include "common/base/ensure.h"
#include "farfield/game.h"
#include "server/admin/routes.h"
#include "tests/support/host_rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define TOKEN "0123456789abcdef"
#define GRID(x, y, z, gap)                                                                                   \
    "\"grid\": {\"count\": [" #x "," #y "," #z "], \"spacing\": [" #gap "," #gap "," #gap "]}"
#define RAY(from, direction, more)                                                                           \
    "{\"from\": " from ", \"direction\": " direction ", \"distance\": 100000" more "}"

enum {
    PLAYERS = 200000,
};

// Over generated voxels: 100,000 drifting bodies with a chunk each, 100,000 static ones in one chunk, and
// 1,000 that have 4 KiB of fields.
static const char WORLD[] =
    "{\"terrain\": {\"type\": \"voxel\"}, \"gravity\": [0, 0, 0], \"game\": {\"module\": \"built in\"},"
    " \"server\": {\"journal\": {\"checkpoint_work_ms\": 3600000}}, \"entities\": ["
    "{\"position\": [-800, 200, -800], \"velocity\": [1, 0, 0], " GRID(
        50, 40, 50,
        32) "},"
            "{\"position\": [3201, 3201, 1], \"motion\": \"static\", \"shape\": {\"type\": \"sphere\", "
            "\"radius\": 0.2}, " GRID(
                50, 40, 50,
                0.6) "},"
                     "{\"position\": [0, 5000, 0], \"motion\": \"static\", \"kind\": \"chest\", " GRID(
                         10, 10, 10, 2) "}]}";

typedef struct {
    const char *verb, *what, *path, *query, *body;
} request_case;

static char removals[16 << 10];

static void write_removals(void) {
    int used = snprintf(removals, sizeof removals, "{\"ids\": [");
    for (int id = 1000; id < 1000 + 2048; id++) {
        used += snprintf(removals + used, sizeof removals - (size_t)used, "%d,", id);
    }
    (void)snprintf(removals + used, sizeof removals - (size_t)used, "]}");
}

// clang-format off
static const request_case cases[] = {
    {"status"}, {"metrics"}, {"health"}, {"role"}, {"openapi"}, {"events"},
    {"entities", "a full page", .query = "cursor=150000"},
    {"entities", "a name that none has", .query = "name=x"},
    {"entities", "near, 1,000 m", .query = "near=0,800,0&radius=1000"},
    {"entities", "near, 200 m", .query = "near=0,800,0&radius=200"},
    {"entities", "the crowded chunk", .query = "chunk=100,100,0"},
    {"entities", "large fields", .query = "kind=chest"},
    {"entity", "large fields", "/v1/entities/200001"},
    {"chunks"},
    {"chunk", "the crowded one", "/v1/chunks/100,100,0"},
    {"raycast", "100 km just over voxels", .body = RAY("[0, 18, 0]", "[1, 0, 0.7]", "")},
    {"raycast", "100 km through the bodies", .body = RAY("[-900, 100, -890]", "[1, 0.8, 1]", ", \"kind\": \"chest\"")},
    {"raycast", "through the crowded chunk", .body = RAY("[3200, 3200, 0]", "[1, 0.8, 1]", ", \"kind\": \"chest\"")},
    {"world"}, {"sessions"},
    {"view", "10,000", .query = "near=0,800,0&radius=2000&limit=10000"},
    {"map", .query = "limit=16384"},
    {"heights", .query = "from=0,0&spacing=1000&count=129"},
    {"edits", .query = "near=0,0,0&radius=512"},
    {"read-voxels", "the first, making the cache", .query = "min=0,0,0&max=511,0,511"},
    {"read-voxels", "a later one", .query = "min=1024,0,0&max=1535,0,511"},
    {"clients"}, {"kick", .path = "/v1/clients/1"}, {"token", .body = "{\"client_id\": 1}"},
    {"game-state"}, {"fields"}, {"players", "200,000"}, {"player", .path = "/v1/players/1"},
    {"game", .body = "{}"},
    {"change", .path = "/v1/entities/1", .body = "{\"position\": [0, 9000, 0]}"},
    {"push", .path = "/v1/entities/1/push", .body = "{\"impulse\": [0, 1, 0]}"},
    {"input", .path = "/v1/entities/1/input", .body = "{\"forward\": 1}"},
    {"remove", .path = "/v1/entities/2"},
    {"remove-many", "2,048", .body = removals},
    {"spawn", "2,048", .body = "{\"position\": [0, 8000, 0], " GRID(16, 8, 16, 40) "}"},
    {"spawn", "2,048 vehicles", .body = "{\"position\": [0, 10000, 0], \"vehicle\": {}, " GRID(16, 8, 16, 40) "}"},
    {"spawn", "2,048 with large fields", .body = "{\"position\": [0, 12000, 0], \"kind\": \"chest\", " GRID(16, 8, 16, 40) "}"},
    {"voxels", "18 chunks, at the surface", .body = "{\"min\": [0, -32, 0], \"max\": [95, 31, 95]}"},
    {"voxels", "18 chunks, one layer", .body = "{\"min\": [1024, -17, 0], \"max\": [1215, -17, 95]}"},
    {"timeline"}, {"seek", .body = "{\"tick\": 0}"},
    {"pause"}, {"step", "one tick"}, {"resume"}, {"save"}, {"shutdown"},
};

// Simpler ground takes larger boxes.
static const request_case hill_cases[] = {
    {"voxels", "36 chunks of hills", .body = "{\"min\": [0, -32, 0], \"max\": [191, 31, 95]}"},
    {"voxels", "36 chunks, one layer", .body = "{\"min\": [1024, 0, 0], \"max\": [1215, 0, 191]}"},
    {"raycast", "100 km just over hills", .body = RAY("[0, 10, 0]", "[1, 0, 0.7]", "")},
};
static const request_case flat_cases[] = {
    {"voxels", "128 chunks of flat ground", .body = "{\"min\": [0, -1, 0], \"max\": [255, 0, 255]}"},
};
// clang-format on

typedef struct {
    uint32_t items[1024];
} chest;

static bool on_command(const far_world *game, const char *text) {
    for (uint64_t id = 1; strstr(text, "enrol") && id <= PLAYERS; id++) {
        *(uint32_t *)game->player_fields(game, id * 0x9e3779b97f4a7c15, sizeof(uint32_t)) = 1;
    }
    return true;
}

static const far_game *game_table(void) {
    typedef struct {
        uint32_t score;
    } player;
    static const far_field_def chest_fields[] = {FAR_FIELD(chest, items, FAR_UINT32, FAR_TO_NO_ONE)};
    static const far_field_def player_fields[] = {FAR_FIELD(player, score, FAR_UINT32, FAR_TO_NO_ONE)};
    static const far_record_def records[] = {FAR_RECORD(FAR_SCOPE_ENTITY, "chest", chest, chest_fields),
                                             FAR_RECORD(FAR_SCOPE_PLAYER, NULL, player, player_fields)};
    static const far_game table = {.size = sizeof table,
                                   .version = FAR_GAME_VERSION,
                                   .id = "costs",
                                   .build = "1",
                                   .records = records,
                                   .record_count = COUNT_OF(records),
                                   .command = on_command};
    return &table;
}

static double cpu_ms(void) {
    struct timespec now;
    ENSURE(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) == 0);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

typedef struct {
    unsigned status, turns;
    double longest_ms, total_ms;
} cost;

static void end_turn(cost *spent, double began_ms) {
    double took_ms = cpu_ms() - began_ms;
    spent->longest_ms = took_ms > spent->longest_ms ? took_ms : spent->longest_ms;
    spent->total_ms += took_ms;
}

static const admin_route *route_of(const char *verb) {
    const admin_route *route = admin_routes;
    while (strcmp(route->verb, verb) != 0) {
        ENSURE(++route < admin_routes + admin_route_count);
    }
    return route;
}

static admin_call *begin(admin *api, const request_case *asked) {
    const admin_route *route = route_of(asked->verb);
    char text[200];
    admin_parameter query[ROUTE_MAX_INPUTS];
    size_t count = 0;
    (void)snprintf(text, sizeof text, "%s", asked->query ? asked->query : "");
    for (char *rest = text; rest && *rest; count++) {
        query[count].name = strsep(&rest, "=");
        query[count].value = strsep(&rest, "&");
    }
    return admin_begin(api, &(admin_request){route->method, asked->path ? asked->path : route->path, query,
                                             count, "Bearer " TOKEN, .body = (const uint8_t *)asked->body,
                                             .body_size = asked->body ? strlen(asked->body) : 0});
}

// The clock stands still meanwhile, so no tick runs.
static cost measure(admin *api, host_rig *rig, const request_case *asked) {
    cost spent = {0};
    admin_call *call = begin(api, asked);
    for (; !admin_is_done(call); spent.turns++) {
        if (!admin_has_work(call)) {
            journal_work_keyframe(rig->journal);
            (void)journal_work_records(rig->journal, rig->network.now_ns, true);
        }
        double began_ms = cpu_ms();
        if (!admin_has_work(call)) {
            host_advance(rig->server);
        }
        (void)admin_advance(call, rig->server);
        end_turn(&spent, began_ms);
    }
    spent.status = admin_finish(call).status;
    admin_call_free(call);
    return spent;
}

static void report(admin *api, host_rig *rig, const request_case *all, size_t count) {
    for (const request_case *asked = all; asked < all + count; asked++) {
        cost spent = measure(api, rig, asked);
        (void)printf("%-12s %-28s %6u %6u %16.2f %9.2f\n", asked->verb, asked->what ? asked->what : "",
                     spent.status, spent.turns, spent.longest_ms, spent.total_ms);
    }
    host_rig_destroy(rig);
}

int main(void) {
    write_removals();
    admin *api = admin_create(&(admin_options){.token = TOKEN});
    host_rig *rig = host_rig_create_game(WORLD, false, game_table());
    (void)measure(api, rig, &(request_case){"game", .body = "\"enrol\""});
    // Long enough to have touched the memory that a checkpoint is copied into.
    host_rig_run(rig, 6 * NS_PER_SECOND);
    (void)printf("%-12s %-28s %6s %6s %16s %9s\n", "route", "request", "status", "turns", "longest turn, ms",
                 "total, ms");
    report(api, rig, cases, COUNT_OF(cases));
    report(api, host_rig_create("{\"terrain\": {\"type\": \"hills\"}}", false), hill_cases,
           COUNT_OF(hill_cases));
    report(api, host_rig_create("{\"terrain\": {\"type\": \"flat\"}}", false), flat_cases,
           COUNT_OF(flat_cases));
    admin_destroy(api);
    return 0;
}
