// Keeps states as the sections of a save, whose size is known.
#include "server/trace/waypoints.h"

#include <math.h>

static void waypoint_free(waypoint *point) {
    for (size_t i = 0; i < point->sections.count; i++) {
        memory_free((void *)point->sections.items[i].data);
    }
    ARRAY_FREE(point->sections);
    world_settings_free(&point->settings);
}

void waypoints_free(waypoints *store) {
    for (size_t i = 0; i < store->kept.count; i++) {
        waypoint_free(&store->kept.items[i]);
    }
    ARRAY_FREE(store->kept);
    store->bytes = 0;
}

static bool keep_section(void *context, const save_section *section) {
    waypoint *point = context;
    save_section copy = *section;
    copy.data = memcpy(memory_alloc(section->size), section->data, section->size);
    ARRAY_PUSH(point->sections, copy);
    point->bytes += sizeof copy + copy.size;
    return true;
}

static waypoint waypoint_of(const world *sim) {
    const world_settings *settings = world_get_settings(sim);
    waypoint point = {world_tick(sim),
                      sizeof point + settings->materials.count * sizeof(material) +
                          settings->window.offset_count * sizeof *settings->window.offsets,
                      world_settings_copy(settings)};
    world_capture *capture = world_capture_create();
    world_capture_take(capture, sim);
    (void)world_capture_write(capture, keep_section, &point);
    world_capture_destroy(capture);
    return point;
}

static size_t count_up_to(const waypoints *store, uint64_t tick) {
    size_t low = 0;
    for (size_t high = store->kept.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (store->kept.items[middle].tick <= tick) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

// The gap that losing one would leave, over its distance from the focus. Gaps then grow with distance, so a
// short move is always quick.
static double worth_of(const waypoints *store, size_t index, uint64_t focus) {
    const waypoint *points = store->kept.items;
    uint64_t before = index > 0 ? points[index - 1].tick : 0;
    uint64_t after = points[index + (index + 1 < store->kept.count)].tick;
    return (double)(after - before) / (fabs((double)points[index].tick - (double)focus) + 1);
}

static void drop_least_worth(waypoints *store, uint64_t focus) {
    size_t victim = 0;
    for (size_t i = 1; i < store->kept.count; i++) {
        victim = worth_of(store, i, focus) < worth_of(store, victim, focus) ? i : victim;
    }
    waypoint *point = &store->kept.items[victim];
    store->bytes -= point->bytes;
    waypoint_free(point);
    ARRAY_REMOVE(store->kept, victim);
}

void waypoints_add(waypoints *store, const world *sim, uint64_t focus) {
    size_t index = count_up_to(store, world_tick(sim));
    ARRAY_INSERT(store->kept, index, waypoint_of(sim));
    store->bytes += store->kept.items[index].bytes;
    while (store->bytes > store->budget_bytes) {
        drop_least_worth(store, focus);
    }
}

const waypoint *waypoints_find(const waypoints *store, uint64_t tick) {
    size_t count = count_up_to(store, tick);
    return count > 0 ? &store->kept.items[count - 1] : NULL;
}

world *waypoint_restore(const waypoint *point, const world_options *options, failure *why) {
    world_restore *restore = world_restore_begin(&point->settings, options, SIMULATION_REVISION);
    for (size_t i = 0; i < point->sections.count; i++) {
        if (!world_restore_section(restore, &point->sections.items[i], why)) {
            world_restore_abandon(restore);
            return NULL;
        }
    }
    return world_restore_finish(restore, why);
}
