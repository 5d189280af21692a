// An admin who changes the world, pauses, steps, saves, kicks and shuts down, and notes every answer.
#include "tests/simulator/simulation.h"

#include <inttypes.h>

static const uint64_t JOIN_TAKES_NS = 200 * NS_PER_MS;

enum {
    CHANGES_KEPT_FOR_CALM = 16,
    GROUND_METRES = 3, // no ground is higher than this above the origin
};

static far_position any_place(simulation *run) {
    far_position at = position_of_metres(run->plan.file.settings.origin);
    float spread = ONE_OF(run, float, 4, 30, 30, 100, 2500);
    float x = rng_symmetric(&run->random, spread);
    float z = rng_symmetric(&run->random, spread);
    return position_moved(at, vec3(x, (float)(GROUND_METRES + below(run, 8)), z));
}

static far_vec3 any_velocity(simulation *run) {
    float speed = ONE_OF(run, float, 0, 2, 20, 200);
    float x = rng_symmetric(&run->random, speed);
    return vec3(x, 0, rng_symmetric(&run->random, speed));
}

// Now and then one that is gone, which is refused.
static far_id any_entity(simulation *run) {
    const world *sim = run->life.sim;
    if (world_session_count(sim) && chance(run, 0.25f)) {
        return world_session_at(sim, below(run, (uint32_t)world_session_count(sim)))->avatar;
    }
    return world_entity_in_slot(sim, below(run, world_slot_limit(sim)));
}

static void add_spawns(simulation *run, asked_change *change, command_list *commands) {
    const world_file *file = &run->plan.file;
    change->spawn_count = 1 + below(run, SPAWNS_MAX);
    for (uint32_t i = 0; i < change->spawn_count; i++) {
        entity_def def = file->entries.items[below(run, (uint32_t)file->entries.count)].def;
        def.state.position = any_place(run);
        change_spawn_name((uint32_t)(change - run->admin.changes), i, def.name);
        command_list_add(commands, &(command){.type = COMMAND_SPAWN, .spawn = &def});
    }
}

static entity_change any_alteration(simulation *run) {
    entity_change change = {.to = entity_def_default()};
    entity_def *to = &change.to;
    change.parts = ONE_OF(run, uint32_t, CHANGE_POSITION, CHANGE_POSITION, CHANGE_VELOCITY, CHANGE_KIND,
                          CHANGE_SHAPE, CHANGE_MOTION);
    if (change.parts == CHANGE_POSITION) {
        to->state.position = any_place(run);
    } else if (change.parts == CHANGE_VELOCITY) {
        to->state.velocity = any_velocity(run);
    } else if (change.parts == CHANGE_KIND) {
        (void)snprintf(to->kind, sizeof to->kind, "%s", chance(run, 0.5f) ? "prop" : "beacon");
    } else if (change.parts == CHANGE_SHAPE) {
        to->body.form = shape_sphere(ONE_OF(run, float, 0.1f, 1, 2.5f));
    } else {
        to->body.motion = (body_motion)below(run, 3);
    }
    return change;
}

static command any_fill(simulation *run) {
    far_position near = any_place(run);
    command cmd = {.type = COMMAND_FILL_VOXELS, .fill.value.material = (uint16_t)below(run, 4)};
    FOR_AXES (axis) {
        cmd.fill.box.min[axis] = position_metre(&near, axis) - (axis == 1 ? 8 : 0);
        cmd.fill.box.max[axis] = cmd.fill.box.min[axis] + below(run, 6);
    }
    ARRAY_PUSH(run->admin.fills, cmd.fill.box);
    return cmd;
}

static void add_any_commands(simulation *run, asked_change *change, command_list *commands) {
    far_id entity = any_entity(run);
    uint32_t choice = below(run, 12);
    if (choice < 2) {
        add_spawns(run, change, commands);
    } else if (choice < 4) {
        change->removed = entity;
        command_list_add(commands, &(command){.type = COMMAND_REMOVE, .entity = entity});
    } else if (choice < 7) {
        const entity_change alteration = any_alteration(run);
        command_list_add(commands, &(command){COMMAND_CHANGE, entity, .change = &alteration});
    } else if (choice < 8) {
        entity_push push = {.impulse = vec3_scale(any_velocity(run), 100), .offset = {0, 0.2f, 0}};
        command_list_add(commands, &(command){.type = COMMAND_PUSH, .entity = entity, .push = push});
    } else if (choice < 9) {
        entity_steering steer = {{.forward = INPUT_AXIS_MAX, .right = 9000}, below(run, 100)};
        command_list_add(commands, &(command){.type = COMMAND_STEER, .entity = entity, .steer = steer});
    } else if (choice < 11 || !run->plan.has_game) {
        const command fill = any_fill(run);
        command_list_add(commands, &fill);
    } else {
        char body[32];
        (void)snprintf(body, sizeof body, "{\"change\": %td}", change - run->admin.changes);
        const command for_game = command_for_game(body);
        command_list_add(commands, &for_game);
        change->for_game = true;
    }
}

static void answer_change(void *context, const host_outcome *outcome) {
    asked_change *change = context;
    simulation *run = change->run;
    run->admin.waiting--;
    narrate(run, "change %td: %s", change - run->admin.changes,
            outcome->refusal ? outcome->refusal->message : "acknowledged");
    note(run, outcome->refusal ? PLAY_CHANGE_REFUSED : PLAY_CHANGE);
    if (outcome->refusal && strstr(outcome->refusal->message, "out of memory")) {
        REQUIRE(run, run->life.allocation_denied, "allocation: %s", outcome->refusal->message);
        note(run, FAULT_ALLOCATION_REFUSED);
    }
    promise_change(run, change, outcome);
    bool raced = run->life.races_checkpoint;
    run->life.races_checkpoint = false;
    if (run->storming && chance(run, raced ? 0.5f : run->plan.crash_on_answer)) {
        lane_crash(run);
    }
}

typedef void command_maker(simulation *run, asked_change *change, command_list *commands);

// With no `add_commands`, the change is its marker alone.
static void ask_for_change(simulation *run, command_maker *add_commands) {
    simulated_operator *admin = &run->admin;
    uint32_t number = admin->change_count++;
    asked_change *change = &admin->changes[number];
    *change = (asked_change){.run = run, .life = run->lives};
    command_list commands = {0};
    run->shields++;
    if (add_commands) {
        add_commands(run, change, &commands);
    }
    command_list_add(&commands, &(command){.type = COMMAND_FILL_VOXELS, .fill = change_marker(run, number)});
    run->shields--;
    narrate(run, "change %u is asked for: %s %" PRIu64, number, command_type_name(commands.items[0].type),
            commands.items[0].entity);
    if (add_commands && chance(run, run->plan.allocation_fault_rate / 10)) {
        run->life.allocations_left = 1 + below(run, 5);
    }
    admin->waiting++;
    host_change(run->life.server, commands.items, commands.count, NULL, answer_change, change);
    command_list_free(&commands);
}

typedef struct {
    simulation *run;
    tally_kind kind;
    uint64_t tick; // when it was asked for
} request;

static void answer_request(void *context, const host_outcome *outcome) {
    request *asked = context;
    simulation *run = asked->run;
    run->admin.waiting--;
    if (!outcome->refusal) {
        note(run, asked->kind);
    }
    if (!outcome->refusal && asked->kind == PLAY_SAVE) {
        narrate(run, "saved");
        promise_tick(run, asked->tick, "a save");
    }
    memory_free(asked);
}

static request *new_request(simulation *run, tally_kind kind, const char *name) {
    narrate(run, "the operator asks for %s at tick %" PRIu64, name, world_tick(run->life.sim));
    run->shields++;
    request *asked = memory_alloc(sizeof *asked);
    run->shields--;
    *asked = (request){run, kind, world_tick(run->life.sim)};
    run->admin.waiting++;
    return asked;
}

static void ask_for_pause(simulation *run) {
    host_pause(run->life.server, answer_request, new_request(run, PLAY_PAUSE, "a pause"));
}

static void ask_to_resume(simulation *run) {
    narrate(run, "the operator resumes");
    host_resume(run->life.server, NULL, NULL);
}

static bool may_change(const simulation *run) {
    return run->admin.change_count < CHANGES_MAX - CHANGES_KEPT_FOR_CALM;
}

static void take_turn(simulation *run) {
    host *server = run->life.server;
    uint32_t choice = below(run, 20);
    if (choice < 5 && host_is_paused(server)) {
        ask_to_resume(run);
    } else if (choice < 9 && host_is_paused(server)) {
        uint64_t ticks = any_scale(run, 20);
        host_step(server, ticks, answer_request, new_request(run, PLAY_STEP, "a step"));
    } else if (choice < 1) {
        ask_for_pause(run);
    } else if (choice < 3) {
        host_save(server, answer_request, new_request(run, PLAY_SAVE, "a save"));
        if (may_change(run) && chance(run, run->plan.race_checkpoint)) {
            run->life.races_checkpoint = true;
            ask_for_change(run, add_any_commands);
        }
    } else if (choice < 4) {
        run->counts->of[PLAY_KICK] += host_kick(server, 1 + below(run, 2 * PLAYERS_MAX), "out", NULL);
    } else if (may_change(run)) {
        ask_for_change(run, add_any_commands);
    }
}

static bool take_wish(bool *wish) {
    bool was = *wish;
    *wish = false;
    return was;
}

void operator_act(simulation *run) {
    simulated_operator *admin = &run->admin;
    for (; admin->turns > 0; admin->turns--) {
        take_turn(run);
    }
    bool join_is_near = run->network.now_ns < run->life.connected_ns + JOIN_TAKES_NS;
    if (run->storming && join_is_near && !admin->waiting && may_change(run) &&
        chance(run, run->plan.race_join)) {
        ask_for_change(run, add_spawns);
    }
    if (take_wish(&admin->wants_resume)) {
        ask_to_resume(run);
    }
    if (take_wish(&admin->wants_change)) {
        ask_for_change(run, NULL);
    }
    if (take_wish(&admin->wants_pause)) {
        ask_for_pause(run);
    }
    if (admin->wants_shutdown && !run->life.asked_to_stop) {
        run->life.asked_to_stop = true;
        host_shutdown(run->life.server, answer_request, new_request(run, PLAY_SAVE, "a shutdown"));
    }
}
