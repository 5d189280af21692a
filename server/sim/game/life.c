// Makes a world's game, and answers questions about it.
#include "common/base/ensure.h"
#include "common/rules/rules.h"
#include "server/sim/game/state.h"

#include <xxhash.h>

static uint64_t fields_digest(const field_store *fields) {
    byte_writer bytes = {0};
    write_varint(&bytes, fields->offsets.count);
    for (size_t i = 0; i < fields->offsets.count; i++) {
        write_field_def(&bytes, &fields->defs.items[i]);
    }
    uint64_t digest = XXH3_64bits(bytes.data, bytes.size);
    writer_free(&bytes);
    return digest;
}

game_state *game_create(world *sim) {
    const world_settings *settings = world_get_settings(sim);
    const game_def *def = &settings->game;
    game_state *game = memory_zeroed(1, sizeof *game);
    game->sim = sim;
    game->chance = (dice){&settings->secret, DICE_FOR_GAME, mix_in(settings->seed, 'g')};
    game->calls = (far_world){.size = sizeof game->calls,
                              .tick_rate = settings->tick_rate,
                              .seed = settings->seed,
                              .origin = position_of_metres(settings->origin),
                              .settings = def->settings ? def->settings : "{}",
                              .maths = &game_maths};
    offer_general_calls(&game->calls);
    offer_entity_calls(&game->calls);
    offer_query_calls(&game->calls);
    offer_session_calls(&game->calls);
    active_chunks_reset(game, window_def_copy(&settings->window));
    if (def->table) {
        game->table = table_known(def->table);
        const mover_hook hook = rules_mover_hook(game->table.rules);
        movers_set_hook(sim, rules_known(game->table.rules).move ? &hook : NULL);
        ENSURE(table_declare_fields(&game->table, &game->fields, NULL));
        game->identity = mix_in(mix_in(fields_digest(&game->fields), def->module_hash),
                                mix_in(XXH3_64bits(def->build, strlen(def->build)),
                                       XXH3_64bits(game->calls.settings, strlen(game->calls.settings))));
    }
    return game;
}

void game_destroy(game_state *game) {
    field_store_free(&game->fields);
    active_chunks_free(&game->active);
    cell_map_free(&game->timers.places);
    cell_map_free(&game->marks.recent_places);
    ARRAY_FREE(game->marks.recent);
    ARRAY_FREE(game->setting_changes);
    arena_free(&game->step_memory);
    arena_free(&game->callback_memory);
    void *blocks[] = {game->timers.heap.items,
                      game->marks.all.items,
                      game->saved_index.items,
                      game->outputs.items,
                      game->kicks.items,
                      game->inputs.items,
                      game->steered.items,
                      game->ids.items,
                      game->spare.items,
                      game->slots.items,
                      game->neighbours.items,
                      game->incoming.data,
                      game};
    memory_free_all(blocks, COUNT_OF(blocks));
}

// It leaves out which module this is, so that a replay with a fixed one agrees until the fix matters.
uint64_t game_digest(const game_state *game) {
    uint64_t digest = mix_in(mix_in(game->fields.digest, game->chance.counter), game->reports);
    digest = mix_in(mix_in(mix_in(digest, game->timers.digest), game->timers.last_id), game->marks.digest);
    return game->started ? digest : 0;
}

const char *world_game_callback(const world *sim) {
    if (game_code_running) {
        return game_code_running;
    }
    const game_state *game = sim ? world_game(sim) : NULL;
    return game ? atomic_load_explicit(&game->callback, memory_order_relaxed) : NULL;
}

void world_observe_game(world *sim, game_observer observer) {
    game_state *game = world_game(sim);
    if (game) {
        game->observer = observer;
    }
}

const game_output *world_game_outputs(const world *sim, size_t *count) {
    const game_state *game = world_game(sim);
    *count = game ? game->outputs.count : 0;
    return game ? game->outputs.items : NULL;
}

game_summary world_game_summary(const world *sim) {
    const game_state *game = world_game(sim);
    return !game ? (game_summary){0}
                 : (game_summary){.started = game->started,
                                  .reports = game->reports,
                                  .timers = game->timers.heap.count,
                                  .active_chunks = game->active.holders.count,
                                  .timers_digest = game->timers.digest,
                                  .marks_digest = game->marks.digest,
                                  .fields_digest = game->fields.digest};
}
