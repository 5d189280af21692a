// A race: lobby, countdown, laps and results, over and over.
// The course is the world file's entities of kind "gate", in order. The first is the start and the finish.
#include "race.h"

#include <farfield/game.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    uint8_t phase;
    uint64_t phase_ends; // a tick
    uint32_t number, laps;
    uint32_t gate_count;
    far_id gates[RACE_GATES_MAX];
    far_position course[RACE_GATES_MAX]; // the gates' centres, for clients that cannot see that far
    uint32_t racer_count;
    uint64_t standings[RACE_RACERS_MAX]; // client ids, the leader first
    uint64_t began;                      // a tick
} race;

typedef struct {
    // In the present race.
    bool racing;
    uint32_t gates_passed; // the start line does not count
    uint64_t lap_began;    // a tick
    uint32_t finish_ms;
    // For good.
    uint32_t best_lap_ms, laps_driven, wins;
} driver;

typedef struct {
    uint64_t driver;
} car;

static const far_field_def race_fields[] = {
    FAR_FIELD(race, phase, FAR_UINT8, FAR_TO_EVERYONE),
    FAR_FIELD(race, phase_ends, FAR_UINT64, FAR_TO_EVERYONE),
    FAR_FIELD(race, number, FAR_UINT32, FAR_TO_EVERYONE),
    FAR_FIELD(race, laps, FAR_UINT32, FAR_TO_EVERYONE),
    FAR_FIELD(race, gate_count, FAR_UINT32, FAR_TO_EVERYONE),
    FAR_FIELD(race, gates, FAR_ID, FAR_TO_NO_ONE),
    FAR_FIELD(race, course, FAR_POSITION, FAR_TO_EVERYONE),
    FAR_FIELD(race, racer_count, FAR_UINT32, FAR_TO_EVERYONE),
    FAR_FIELD(race, standings, FAR_UINT64, FAR_TO_EVERYONE),
    FAR_FIELD(race, began, FAR_UINT64, FAR_TO_EVERYONE),
};
static const far_field_def driver_fields[] = {
    FAR_FIELD(driver, racing, FAR_BOOL, FAR_TO_EVERYONE),
    FAR_FIELD(driver, gates_passed, FAR_UINT32, FAR_TO_EVERYONE),
    FAR_FIELD(driver, lap_began, FAR_UINT64, FAR_TO_OWNER),
    FAR_FIELD(driver, finish_ms, FAR_UINT32, FAR_TO_EVERYONE),
    FAR_FIELD(driver, best_lap_ms, FAR_UINT32, FAR_TO_EVERYONE),
    FAR_FIELD(driver, laps_driven, FAR_UINT32, FAR_TO_OWNER),
    FAR_FIELD(driver, wins, FAR_UINT32, FAR_TO_EVERYONE),
};
static const far_field_def car_fields[] = {
    FAR_FIELD(car, driver, FAR_UINT64, FAR_TO_EVERYONE),
};
static const far_record_def records[] = {
    FAR_RECORD(FAR_SCOPE_WORLD, NULL, race, race_fields),
    FAR_RECORD(FAR_SCOPE_PLAYER, NULL, driver, driver_fields),
    FAR_RECORD(FAR_SCOPE_ENTITY, "car", car, car_fields),
};

static race *race_of(const far_world *world) {
    return world->world_fields(world, sizeof(race));
}

static driver *driver_of(const far_world *world, uint64_t client) {
    return world->player_fields(world, client, sizeof(driver));
}

// 0 for someone who watches, or has left.
static far_id car_of(const far_world *world, uint64_t client) {
    far_session session = {.size = sizeof session};
    world->get_session(world, client, &session);
    return session.avatar;
}

static double setting(const far_world *world, const char *name, double usual, double least) {
    double value = usual;
    world->json_number(world, world->settings, name, &value);
    return value < least ? least : value > 100000 ? 100000 : value;
}

static uint32_t ms_since(const far_world *world, uint64_t tick) {
    return (uint32_t)((world->tick - tick) * 1000 / world->tick_rate);
}

static void enter_phase(const far_world *world, race_phase phase) {
    static const struct {
        const char *name;
        double usual;
    } lengths[] = {
        {"lobby_seconds", 5}, {"countdown_seconds", 3}, {"race_seconds", 180}, {"results_seconds", 5}};
    race *state = race_of(world);
    double seconds = setting(world, lengths[phase].name, lengths[phase].usual, 0);
    state->phase = (uint8_t)phase;
    state->phase_ends = world->tick + (uint64_t)(seconds * world->tick_rate);
}

// ---- Cars ----

// Stands a car on the ground, `aside` and `behind` a gate and facing through it.
static void place_car(const far_world *world, far_id entity, far_id gate, float aside, float behind) {
    far_body arch = {.size = sizeof arch};
    far_body body = {.size = sizeof body};
    if (world->get(world, gate, &arch) != FAR_OK || world->get(world, entity, &body) != FAR_OK) {
        return;
    }
    far_vec3 offset = {aside, 1 - arch.half_extents.y, behind};
    body.position = world->maths->moved(arch.position, world->maths->rotate(arch.rotation, offset));
    body.rotation = arch.rotation;
    body.velocity = body.angular_velocity = (far_vec3){0};
    world->set(world, entity, &body);
}

static void give_car(const far_world *world, uint64_t client) {
    far_id entity = car_of(world, client);
    if (!entity) {
        world->spawn_avatar(world, client, &entity);
    }
    car *fields = world->entity_fields(world, entity, sizeof *fields);
    if (fields) {
        fields->driver = client;
    }
}

static void make_spectator(const far_world *world, uint64_t client) {
    world->remove(world, car_of(world, client));
    world->control(world, client, 0, race_of(world)->gates[0]);
}

// ---- A race's phases ----

static void open_lobby(const far_world *world, far_ids clients) {
    enter_phase(world, RACE_LOBBY);
    for (size_t i = 0; i < clients.count; i++) {
        give_car(world, clients.items[i]);
    }
}

// The queue for the grid turns with each race, so everyone gets a go.
static void form_grid(const far_world *world, far_ids clients) {
    race *state = race_of(world);
    enter_phase(world, RACE_COUNTDOWN);
    state->laps = (uint32_t)setting(world, "laps", 2, 1);
    state->racer_count = 0;
    memset(state->standings, 0, sizeof state->standings);
    for (size_t i = 0; i < clients.count; i++) {
        uint64_t client = clients.items[(i + state->number) % clients.count];
        if (i >= RACE_RACERS_MAX) {
            make_spectator(world, client);
            continue;
        }
        driver *racer = driver_of(world, client);
        racer->racing = true;
        racer->gates_passed = racer->finish_ms = 0;
        state->standings[state->racer_count++] = client;
        place_car(world, car_of(world, client), state->gates[0], i % 2 ? 3 : -3, 4 + 4 * (float)i);
    }
    state->number++;
}

static void wave_flag(const far_world *world) {
    race *state = race_of(world);
    enter_phase(world, RACE_RUNNING);
    state->began = world->tick;
    for (uint32_t i = 0; i < state->racer_count; i++) {
        driver_of(world, state->standings[i])->lap_began = world->tick;
    }
}

// A backend can pay out on this event: it comes once the result is on disk, and never twice.
static void publish_results(const far_world *world) {
    race *state = race_of(world);
    char json[64 + 96 * RACE_RACERS_MAX];
    int used = snprintf(json, sizeof json, "{\"race\": %" PRIu32 ", \"standings\": [", state->number);
    for (uint32_t i = 0; i < state->racer_count; i++) {
        driver *racer = driver_of(world, state->standings[i]);
        racer->racing = false;
        racer->wins += i == 0 && racer->finish_ms > 0;
        used += snprintf(json + used, sizeof json - (size_t)used,
                         "%s{\"player\": \"%" PRIu64 "\", \"laps\": %" PRIu32 ", \"finish_ms\": %" PRIu32 "}",
                         i ? ", " : "", state->standings[i], racer->gates_passed / state->gate_count,
                         racer->finish_ms);
    }
    (void)snprintf(json + used, sizeof json - (size_t)used, "]}");
    world->report(world, "results", json);
    world->send(world, FAR_EVERYONE, json, strlen(json));
    enter_phase(world, RACE_RESULTS);
}

static void finish_lap(const far_world *world, driver *racer) {
    const race *state = race_of(world);
    uint32_t lap_ms = ms_since(world, racer->lap_began);
    racer->lap_began = world->tick;
    racer->laps_driven++;
    if (racer->best_lap_ms == 0 || lap_ms < racer->best_lap_ms) {
        racer->best_lap_ms = lap_ms;
    }
    if (racer->gates_passed == state->laps * state->gate_count) {
        racer->racing = false;
        racer->finish_ms = ms_since(world, state->began);
    }
}

// Of two who have passed as many gates, the one who got there first stays ahead.
static void sort_standings(const far_world *world) {
    race *state = race_of(world);
    for (uint32_t i = state->racer_count; i-- > 1;) {
        uint64_t ahead = state->standings[i - 1];
        uint64_t behind = state->standings[i];
        if (driver_of(world, behind)->gates_passed > driver_of(world, ahead)->gates_passed) {
            state->standings[i - 1] = behind;
            state->standings[i] = ahead;
        }
    }
}

// ---- Callbacks ----

static void on_start(const far_world *world) {
    race *state = race_of(world);
    far_ids gates = {0};
    world->list_entities(world, NULL, "gate", &gates);
    if (gates.count < 2 || gates.count > RACE_GATES_MAX) {
        world->log(world, FAR_LOG_ERROR, "a race needs 2 to %d gates, not %zu", RACE_GATES_MAX, gates.count);
        return;
    }
    for (size_t i = 0; i < gates.count; i++) {
        far_body gate = {.size = sizeof gate};
        world->get(world, gates.items[i], &gate);
        state->gates[i] = gates.items[i];
        state->course[i] = gate.position;
    }
    state->gate_count = (uint32_t)gates.count;
    enter_phase(world, RACE_LOBBY);
}

static void on_join(const far_world *world, uint64_t client, const far_session *session, bool resumed) {
    (void)session;
    if (resumed) {
        return;
    }
    if (race_of(world)->phase == RACE_LOBBY) {
        give_car(world, client);
    } else {
        make_spectator(world, client);
    }
}

static void on_leave(const far_world *world, uint64_t client) {
    driver_of(world, client)->racing = false;
}

static void on_message(const far_world *world, uint64_t client, const void *message, size_t bytes) {
    const race *state = race_of(world);
    const driver *racer = driver_of(world, client);
    if (bytes == strlen(RACE_RECOVER) && memcmp(message, RACE_RECOVER, bytes) == 0 && racer->racing &&
        state->phase == RACE_RUNNING) {
        place_car(world, car_of(world, client), state->gates[racer->gates_passed % state->gate_count], 0, 0);
    }
}

static void on_tick(const far_world *world) {
    const race *state = race_of(world);
    far_ids clients = {0};
    world->list_clients(world, &clients);
    bool is_due = world->tick >= state->phase_ends;
    bool anyone_racing = false;
    for (uint32_t i = 0; i < state->racer_count; i++) {
        anyone_racing |= driver_of(world, state->standings[i])->racing;
        if (state->phase == RACE_COUNTDOWN) {
            far_input hold = {.size = sizeof hold, .buttons = FAR_BUTTON_BRAKE};
            world->steer(world, car_of(world, state->standings[i]), &hold);
        }
    }
    if (state->phase == RACE_LOBBY) {
        if (state->gate_count == 0 || (double)clients.count < setting(world, "min_racers", 1, 1)) {
            enter_phase(world, RACE_LOBBY); // its clock runs only while there are enough players
        } else if (is_due) {
            form_grid(world, clients);
        }
    } else if (state->phase == RACE_COUNTDOWN && is_due) {
        wave_flag(world);
    } else if (state->phase == RACE_RUNNING && (is_due || !anyone_racing)) {
        publish_results(world);
    } else if (state->phase == RACE_RESULTS && is_due) {
        open_lobby(world, clients);
    }
}

// Only the next gate counts, so cutting the course gains nothing.
static void on_sensor(const far_world *world, far_id gate, far_id visitor, bool entered) {
    const race *state = race_of(world);
    const car *passing = world->entity_fields(world, visitor, sizeof *passing);
    if (!entered || !passing || state->phase != RACE_RUNNING) {
        return;
    }
    driver *racer = driver_of(world, passing->driver);
    if (racer->racing && gate == state->gates[(racer->gates_passed + 1) % state->gate_count]) {
        if (++racer->gates_passed % state->gate_count == 0) {
            finish_lap(world, racer);
        }
        sort_standings(world);
    }
}

const far_game *far_game_entry(void) {
    static const far_game game = {
        .size = sizeof game,
        .version = FAR_GAME_VERSION,
        .id = RACE_ID,
        .build = "1",
        .records = records,
        .record_count = sizeof records / sizeof records[0],
        .start = on_start,
        .join = on_join,
        .leave = on_leave,
        .message = on_message,
        .tick = on_tick,
        .sensor = on_sensor,
    };
    return &game;
}
