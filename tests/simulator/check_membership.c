// Compares the chunk grid and the windows with what positions alone say.
#include "tests/simulator/simulation.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    WINDOW_REACH_CHUNKS = 2, // of the windows that plans have
    WINDOW_SIDE_CHUNKS = 2 * WINDOW_REACH_CHUNKS + 1,
    ACTIVE_CHUNKS_EVERY_TICKS = 8,
};

bool window_holds(const window_def *extent, const int64_t centre[3], const int64_t chunk[3]) {
    int64_t x = chunk[0] - centre[0];
    int64_t y = extent->columns ? 0 : chunk[1] - centre[1];
    int64_t z = chunk[2] - centre[2];
    for (uint32_t i = 0; i < extent->offset_count; i++) {
        if (extent->offsets[i][0] == x && extent->offsets[i][1] == y && extent->offsets[i][2] == z) {
            return true;
        }
    }
    return extent->offset_count == 0 && llabs(x) <= extent->radius[0] && llabs(y) <= extent->radius[1] &&
           llabs(z) <= extent->radius[2];
}

// Kept between calls, because every state is checked.
static u32_array members;
static chunk_occupancy_array occupied;

static size_t times_listed(const world *sim, const entity_status *entity, uint16_t kind) {
    members.count = 0;
    chunk_grid_members(world_chunks(sim), chunk_of_position(&entity->state.position), kind, &members);
    size_t times = 0;
    for (size_t i = 0; i < members.count; i++) {
        times += members.items[i] == world_entity_slot(sim, entity->id);
    }
    return times;
}

// Every entity is listed once where it is, and the lists hold no more than that.
static void check_grid(simulation *run, const world *sim) {
    const chunk_grid *grid = world_chunks(sim);
    size_t entities = 0;
    for (uint32_t slot = 0; slot < world_slot_limit(sim); slot++) {
        entity_status entity;
        if (world_entity_status(sim, world_entity_in_slot(sim, slot), &entity)) {
            entities++;
            REQUIRE(
                run,
                position_is_valid(&entity.state.position) &&
                    chunk_equal(chunk_grid_chunk_of(grid, slot), chunk_of_position(&entity.state.position)) &&
                    times_listed(sim, &entity, entity.kind) == 1,
                "membership: at tick %" PRIu64 ", entity %" PRIu64 " is not listed once in its chunk",
                world_tick(sim), entity.id);
        }
    }
    occupied.count = members.count = 0;
    chunk_grid_occupied(grid, ALL_CHUNKS, &occupied);
    for (size_t i = 0; i < occupied.count; i++) {
        size_t before = members.count;
        chunk_grid_members(grid, occupied.items[i].chunk, CHUNK_ANY_KIND, &members);
        REQUIRE(run, members.count > before && members.count - before == occupied.items[i].members,
                "membership: at tick %" PRIu64 ", a chunk's count is not its list's", world_tick(sim));
    }
    REQUIRE(run, members.count == entities && entities == world_entity_count(sim),
            "membership: at tick %" PRIu64 ", chunks hold %zu of %zu entities", world_tick(sim),
            members.count, entities);
}

static void check_window_centres(simulation *run, const world *sim) {
    for (size_t i = 0; i < world_session_count(sim); i++) {
        const world_session *session = world_session_at(sim, i);
        entity_status viewpoint;
        REQUIRE(run,
                !session->viewpoint ||
                    (world_entity_status(sim, session->viewpoint, &viewpoint) &&
                     cells_equal(session->window_centre.along, viewpoint.state.position.chunk)),
                "membership: at tick %" PRIu64 ", the window of client %" PRIu64 " is not at its viewpoint",
                world_tick(sim), session->client_id);
    }
}

// A chunk counts for the first session whose window holds it.
static size_t count_chunks_in_windows(const world *sim) {
    const window_def *extent = &world_get_settings(sim)->window;
    size_t total = 0;
    for (size_t session = 0; session < world_session_count(sim); session++) {
        const int64_t *centre = world_session_at(sim, session)->window_centre.along;
        int layers = extent->columns ? 1 : WINDOW_SIDE_CHUNKS;
        for (int i = 0; i < WINDOW_SIDE_CHUNKS * WINDOW_SIDE_CHUNKS * layers; i++) {
            int64_t chunk[3] = {centre[0] + i % WINDOW_SIDE_CHUNKS - WINDOW_REACH_CHUNKS,
                                centre[1] + i / WINDOW_SIDE_CHUNKS / WINDOW_SIDE_CHUNKS - WINDOW_REACH_CHUNKS,
                                centre[2] + i / WINDOW_SIDE_CHUNKS % WINDOW_SIDE_CHUNKS -
                                    WINDOW_REACH_CHUNKS};
            size_t first = 0;
            while (first <= session &&
                   !window_holds(extent, world_session_at(sim, first)->window_centre.along, chunk)) {
                first++;
            }
            total += first == session;
        }
    }
    return total;
}

void check_membership(simulation *run, const world *sim, bool after_tick) {
    check_grid(run, sim);
    check_window_centres(run, sim);
    note(run, CHECK_MEMBERSHIP);
    if (run->plan.has_game && after_tick && world_tick(sim) % ACTIVE_CHUNKS_EVERY_TICKS == 0) {
        size_t active = world_game_summary(sim).active_chunks;
        size_t expected = count_chunks_in_windows(sim);
        REQUIRE(run, active == expected, "membership: at tick %" PRIu64 ", %zu chunks are active, not %zu",
                world_tick(sim), active, expected);
        note(run, CHECK_ACTIVE_CHUNKS);
    }
}
