// A world's life, and its tick.
#include "common/base/ensure.h"
#include "common/math/float_mode.h"
#include "server/sim/game.h"
#include "server/sim/save/section.h"
#include "server/sim/world_state.h"

#include <xxhash.h>

static void update_membership(void *context, const world_event *crossings, size_t count) {
    chunk_move moves[CHUNK_MOVES_MAX];
    for (size_t i = 0, ready = 0; i < count; i++) {
        moves[ready++] = (chunk_move){crossings[i].slot, crossings[i].crossing.to};
        if (ready == CHUNK_MOVES_MAX || i + 1 == count) {
            chunk_grid_move_all(context, moves, ready);
            ready = 0;
        }
    }
}

world *world_create(const world_settings *settings, const world_options *options) {
    float_mode_reset();
    world *sim = memory_alloc(sizeof *sim);
    *sim = (world){.settings = world_settings_copy(settings),
                   .ids.next = 1,
                   .chunks = chunk_grid_create(),
                   .window = window_shape_create(&settings->window)};
    step_timing timing = step_timing_of(settings->tick_rate, settings->gravity, settings->sleep);
    sim->ground = terrain_create(&settings->ground, &settings->materials, settings->seed, settings->origin);
    sim->physics = scene_create(&timing, sim->ground, &sim->settings.materials, &sim->events);
    scene_watch_crossings(sim->physics, (crossing_watcher){update_membership, sim->chunks});
    world_set_options(sim, options);
    ARRAY_PUSH(sim->records, (entity_record){0}); // slot 0 is terrain's
    sim->game = game_def_is_set(&settings->game) ? game_create(sim) : NULL;
    world_update_hash(sim);
    return sim;
}

void world_destroy(world *sim) {
    if (!sim) {
        return;
    }
    for (size_t i = STATE_SECTION_COUNT; i-- > 0;) {
        if (state_sections[i]->destroy) {
            state_sections[i]->destroy(sim);
        }
    }
    window_shape_destroy(sim->window);
    world_settings_free(&sim->settings);
    ARRAY_FREE(sim->events);
    memory_free(sim);
}

void world_set_options(world *sim, const world_options *options) {
    sim->options = options ? *options : (world_options){0};
    scene_set_options(sim->physics, &sim->options);
}

void world_update_hash(world *sim) {
    ENSURE(sim->sessions.count > 0 || sim->sessions_digest == 0);
    ENSURE(sim->entity_count > 0 || sim->movers.digest == 0);
    uint64_t sums[HASH_SUMS] = {0};
    for (size_t i = 0; i < STATE_SECTION_COUNT; i++) {
        if (state_sections[i]->digest) {
            sums[state_sections[i]->sum] += state_sections[i]->digest(sim);
        }
    }
    const uint64_t parts[] = {sim->tick, sim->entity_count, sums[SUM_OF_BODIES], sums[SUM_OF_TERRAIN],
                              sums[SUM_OF_THE_REST]};
    uint8_t bytes[sizeof parts];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        store_little_endian(&bytes[i * sizeof parts[0]], parts[i], sizeof parts[0]);
    }
    sim->hash = XXH3_64bits(bytes, sizeof bytes);
}

uint64_t laws_digest(const world_settings *settings) {
    byte_writer laws = {0};
    write_u32(&laws, settings->tick_rate);
    write_vec3(&laws, settings->gravity);
    write_u8(&laws, settings->sleep);
    write_material_table(&laws, &settings->materials);
    uint64_t digest = XXH3_64bits(laws.data, laws.size);
    writer_free(&laws);
    return digest;
}

static void begin_with_commands(world *sim, const command *commands, size_t count, bool stepping) {
    float_mode_reset();
    sim->events.count = sim->history.events_read = 0;
    entities_reserve_ids(sim, commands, count);
    if (sim->game) {
        game_begin(sim->game, count, stepping);
    }
    apply_commands(sim, commands, count);
    entities_spend_ids(sim, commands, count);
    if (sim->game && stepping) {
        game_tick(sim->game);
    }
    scene_settle(sim->physics);
    entities_release_removed(sim);
}

void world_apply(world *sim, const command *commands, size_t count) {
    begin_with_commands(sim, commands, count, false);
    sessions_use_inputs(sim, false);
    sessions_follow(sim);
    if (sim->game) {
        game_finish(sim->game);
    }
    pose_history_record(sim);
    world_update_hash(sim);
}

void world_step(world *sim, const command *commands, size_t count) {
    begin_with_commands(sim, commands, count, true);
    sessions_use_inputs(sim, true);
    movers_step(sim);
    report_phase(&sim->options, PHASE_COMMANDS);

    size_t first_event = sim->events.count;
    scene_step(sim->physics);
    movers_report(sim, first_event);
    movers_take_loads(sim);

    sessions_follow(sim);
    if (sim->game) {
        game_finish(sim->game);
    }
    report_phase(&sim->options, PHASE_MEMBERSHIP);

    pose_history_record(sim);
    if (sim->game) {
        allowance_drain(sim);
    }
    sim->tick++;
    pose_history_forget_old(sim);
    world_update_hash(sim);
    report_phase(&sim->options, PHASE_HASH);
}

const char *world_kernel_name(const world *sim) {
    return scene_kernel_name(sim->physics);
}

const world_event *world_events(const world *sim, size_t *count) {
    *count = sim->events.count;
    return sim->events.items;
}

uint64_t world_tick(const world *sim) {
    return sim->tick;
}

uint64_t world_hash(const world *sim) {
    return sim->hash;
}

const world_settings *world_get_settings(const world *sim) {
    return &sim->settings;
}

const terrain *world_terrain(const world *sim) {
    return sim->ground;
}

const scene *world_scene(const world *sim) {
    return sim->physics;
}

const chunk_grid *world_chunks(const world *sim) {
    return sim->chunks;
}

const window_shape *world_window_shape(const world *sim) {
    return sim->window;
}

game_state *world_game(const world *sim) {
    return sim->game;
}

game_state *world_ensure_game(world *sim) {
    sim->game = sim->game ? sim->game : game_create(sim);
    return sim->game;
}

void world_settle(world *sim) {
    scene_settle(sim->physics);
}

terrain_view *world_terrain_view(world *sim) {
    return scene_terrain_view(sim->physics, 0);
}

uint64_t world_last_event_id(const world *sim) {
    return sim->numbering.offset + world_game_summary(sim).reports;
}

const event_ids *world_event_ids(const world *sim) {
    return &sim->numbering;
}

void world_set_event_ids(world *sim, const event_ids *ids) {
    sim->numbering = *ids;
    if (ids->jump_count && sim->ids.next <= ids->jumps[ids->jump_count - 1].to) {
        sim->ids.next = ids->jumps[ids->jump_count - 1].to + 1;
    }
}

void world_fork_event_ids(world *sim) {
    if (!sim->numbering.forked) {
        sim->numbering.forked = true;
        sim->numbering.fork = world_last_event_id(sim);
    }
}

void world_unfork_event_ids(world *sim) {
    sim->numbering.forked = false;
    sim->numbering.fork = 0;
}
