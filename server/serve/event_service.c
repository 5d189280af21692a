// The archive has a descriptor of its own, since readers outlast the data directory's lock.
#include "server/serve/event_service.h"

#include "server/os/clock.h"
#include "server/os/folders.h"
#include "server/os/log.h"

#include <inttypes.h>

void event_service_take_up(event_service *events, world *sim) {
    event_ids ids = *world_event_ids(sim);
    if (!ids.forked) {
        return;
    }
    uint64_t fork = ids.fork;
    uint64_t leap = event_ids_jump(&ids, (int64_t)clock_wall_ms());
    world_set_event_ids(sim, &ids);
    for (size_t i = 0; i < events->unrecorded.held.count; i++) {
        game_output *event = &events->unrecorded.held.items[i].event.report;
        event->number += event->number > fork ? leap : 0;
    }
    if (game_def_is_set(&world_get_settings(sim)->game)) {
        log_info("this history was made offline, so after event %" PRIu64 " ids go on from %" PRIu64, fork,
                 fork + leap + 1);
    }
}

bool event_service_start(event_service *events, const world *sim, const real_disk *directory,
                         event_archive archive, failure *why) {
    event_backlog_free(&events->unrecorded);
    events->started = folder_enter(&events->traces, directory, ".", false, why);
    archive.store = &events->traces.store;
    event_feed_resume(events->feed, world_last_event_id(sim), world_event_ids(sim), archive);
    return events->started;
}

void event_service_free(event_service *events) {
    event_feed_destroy(events->feed);
    event_backlog_free(&events->unrecorded);
    if (events->started) {
        real_disk_unpin(&events->traces);
    }
}
