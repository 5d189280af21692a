// Keeps every state that the world has had and every promise made about it, and holds recovery to them.
#include "tests/simulator/simulation.h"

#include <inttypes.h>

// A failed keyframe is tried again within 4 s.
static const uint64_t RECORDING_RESUMES_NS = 4 * NS_PER_SECOND;

static lookup_key key_of_state(uint64_t tick, uint64_t hash) {
    return key_of_id(mix_in(hash, tick));
}

bool history_knows(const simulation *run, uint64_t tick, uint64_t hash) {
    return lookup_find(&run->history.known, key_of_state(tick, hash)) != NULL;
}

void history_note_state(simulation *run, const world *sim) {
    run_history *history = &run->history;
    past_state state = {world_tick(sim), world_hash(sim), run->network.now_ns, run->lives,
                        run->plan.has_game || world_awake_count(sim) > 0};
    past_state last =
        history->states.count ? history->states.items[history->states.count - 1] : (past_state){0};
    if (last.life == state.life && last.tick == state.tick && last.hash == state.hash) {
        return;
    }
    bool after_tick = last.life == state.life && last.tick < state.tick;
    run->counts->of[PLAY_TICK] += after_tick;
    run->digest = mix_in(run->digest, state.hash);
    run->shields++;
    ARRAY_PUSH(history->states, state);
    lookup_set(&history->known, key_of_state(state.tick, state.hash), 1);
    check_membership(run, sim, after_tick);
    run->shields--;
}

void promise_tick(simulation *run, uint64_t tick, const char *promise) {
    if (tick > run->history.promised_tick) {
        run->history.promised_tick = tick;
        run->history.promise = promise;
    }
}

// Judged by what the disk did, never by what the journal says of itself. A power cut may take more of the
// ticks in which nothing moved, even after the process has gone.
void promise_recent_play(simulation *run, crash_kind kind) {
    const server_life *life = &run->life;
    uint64_t interval_ns = run->plan.file.server.journal.sync_interval_ms * NS_PER_MS;
    uint64_t troubled_ns = run->storage.troubled_ns;
    bool was_healthy = troubled_ns < life->began_ns || troubled_ns < run->storage.proven_ns ||
                       troubled_ns + RECORDING_RESUMES_NS + 4 * interval_ns < run->network.now_ns;
    if (!was_healthy || run->plan.has_tiny_buffer) {
        return;
    }
    uint64_t crashed_ns = life->out_of_memory ? life->out_of_memory_ns : run->network.now_ns;
    const past_state *states = run->history.states.items;
    for (size_t i = run->history.states.count; i-- > 1 && states[i - 1].life == run->lives;) {
        if (states[i].tick <= states[i - 1].tick || states[i].at_ns + interval_ns > crashed_ns) {
            continue;
        }
        if (kind == CRASH_PROCESS && states[i].tick > run->history.idle_tick) {
            run->history.idle_tick = states[i].tick;
        }
        if (states[i - 1].moving) {
            note(run, CHECK_PLAY_LOST);
            promise_tick(run, states[i].tick, "sync_interval_ms");
            return;
        }
    }
}

// An acknowledgement makes durable the world that this life began with.
static void settle_earlier_changes(simulation *run) {
    for (uint32_t i = 0; i < run->admin.change_count; i++) {
        asked_change *change = &run->admin.changes[i];
        if (change->life < run->lives && change->promise == CHANGE_UNSETTLED) {
            change->promise = change->recovered ? CHANGE_MUST_STAY : CHANGE_MUST_BE_ABSENT;
        }
    }
}

void promise_change(simulation *run, asked_change *change, const host_outcome *outcome) {
    if (outcome->refusal) {
        bool in_doubt = outcome->refusal->code == FAILURE_IN_DOUBT;
        change->promise = in_doubt ? CHANGE_UNSETTLED : CHANGE_MUST_BE_ABSENT;
        return;
    }
    change->promise = CHANGE_MUST_STAY;
    run->admin.acknowledged = true;
    for (uint32_t i = 0; i < change->spawn_count; i++) {
        change->spawned[i] = outcome->commands[i].entity;
    }
    settle_earlier_changes(run);
}

voxel_fill change_marker(const simulation *run, uint32_t number) {
    const int64_t *origin = run->plan.file.settings.origin;
    int64_t x = origin[0] + number % 32;
    int64_t y = origin[1] + 100000 + number / 32;
    return (voxel_fill){{{x, y, origin[2] + 100000}, {x, y, origin[2] + 100000}}, {.material = 1}};
}

void change_spawn_name(uint32_t number, uint32_t index, char name[ENTITY_NAME_BYTES]) {
    (void)snprintf(name, ENTITY_NAME_BYTES, "%u.%u", number, index);
}

static bool was_removed(const simulation *run, far_id id) {
    for (uint32_t i = 0; i < run->admin.change_count; i++) {
        if (run->admin.changes[i].removed == id && run->admin.changes[i].recovered) {
            return true;
        }
    }
    return false;
}

// Without an answer the id is not known, and nor is whether a later change removed it.
static void check_spawn(simulation *run, const world *sim, uint32_t number, uint32_t index) {
    const asked_change *change = &run->admin.changes[number];
    char name[ENTITY_NAME_BYTES];
    change_spawn_name(number, index, name);
    size_t copies = 0;
    far_id found = 0;
    for (uint32_t slot = 0; slot < world_slot_limit(sim); slot++) {
        far_id id = world_entity_in_slot(sim, slot);
        if (id && strcmp(world_entity_name(sim, id), name) == 0) {
            copies++;
            found = id;
        }
    }
    far_id promised = change->spawned[index];
    REQUIRE(run, copies <= change->recovered, "durability: change %u has left %zu entities named %s", number,
            copies, name);
    REQUIRE(run, !promised || found == (was_removed(run, promised) ? 0 : promised),
            "durability: change %u spawned entity %" PRIu64 ", which is now %" PRIu64, number, promised,
            found);
}

static uint8_t times_game_ran(const world *sim, uint32_t number) {
    size_t count = 0;
    const field_def *defs = world_field_defs(sim, &count);
    for (uint32_t field = 0; field < count; field++) {
        if (strcmp(defs[field].name, "commands") == 0) {
            field_value value = world_field_value(sim, &(far_owner){FAR_SCOPE_WORLD}, field);
            return number < value.size ? value.data[number] : 0;
        }
    }
    return 0;
}

static void check_change(simulation *run, const world *sim, uint32_t number) {
    const asked_change *change = &run->admin.changes[number];
    if (change->promise == CHANGE_MUST_STAY) {
        REQUIRE(run, change->recovered, "durability: change %u is lost", number);
        note(run, CHECK_CHANGE_KEPT);
    } else if (change->promise == CHANGE_MUST_BE_ABSENT) {
        REQUIRE(run, !change->recovered, "durability: change %u was refused, but has been applied", number);
        note(run, CHECK_CHANGE_ABSENT);
    }
    for (uint32_t i = 0; i < change->spawn_count; i++) {
        check_spawn(run, sim, number, i);
    }
    REQUIRE(run, !change->recovered || !world_entity_body(sim, change->removed),
            "durability: change %u removed entity %" PRIu64 ", which is back", number, change->removed);
    REQUIRE(run, times_game_ran(sim, number) == (change->for_game && change->recovered),
            "durability: the game ran change %u %d times", number, times_game_ran(sim, number));
}

static void check_changes(simulation *run, const world *sim) {
    terrain_view *view = terrain_view_create(world_terrain(sim));
    for (uint32_t number = 0; number < run->admin.change_count; number++) {
        run->admin.changes[number].recovered =
            terrain_voxel(view, change_marker(run, number).box.min).material != 0;
    }
    terrain_view_destroy(view);
    for (uint32_t number = 0; number < run->admin.change_count; number++) {
        check_change(run, sim, number);
    }
}

static void check_recovered(simulation *run, const world *sim, const recovery_report *report) {
    const run_history *history = &run->history;
    uint64_t tick = world_tick(sim);
    narrate(run, "recovered tick %" PRIu64 " from %s, and completed %" PRIu64 " changes", tick, report->trace,
            report->changes_completed);
    REQUIRE(run, tick >= history->promised_tick,
            "durability: recovery ends at tick %" PRIu64 ", but %s promised %" PRIu64, tick, history->promise,
            history->promised_tick);
    REQUIRE(run, tick >= history->idle_tick,
            "durability: recovery ends at tick %" PRIu64 ", but idle ticks to %" PRIu64 " were due", tick,
            history->idle_tick);
    REQUIRE(run, report->changes_completed || report->upgraded || history_knows(run, tick, world_hash(sim)),
            "durability: recovery gives a state at tick %" PRIu64 " that the world never had", tick);
    REQUIRE(run, world_game_summary(sim).reports >= history->last_report,
            "durability: report %" PRIu64 " was given, but never happened", history->last_report);
    check_changes(run, sim);
    note(run, CHECK_RECOVERY);
    run->counts->of[PLAY_OPEN_CHANGE] += report->changes_completed;
    run->counts->of[PLAY_UPGRADE] += report->upgraded;
}

static bool attach_game(void *context, world_settings *settings, failure *why) {
    (void)context;
    return !game_def_is_set(&settings->game) || world_settings_attach_game(settings, &SIMULATED_GAME, why);
}

trace_assets game_assets(void) {
    return (trace_assets){.attach = attach_game};
}

bool recover_and_check(simulation *run, const disk *store, world **sim, recovery_report *report,
                       failure *why) {
    if (!recover_world(store, &run->plan.file.settings, NULL, &(game_recovery){game_assets()}, sim, report,
                       why)) {
        return false;
    }
    REQUIRE(run, *sim || !run->history.has_served, "durability: the whole world is lost");
    if (*sim) {
        run->shields++;
        check_recovered(run, *sim, report);
        run->shields--;
    }
    return true;
}
