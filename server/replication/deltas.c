// Fills the history's tables of shared deltas.
#include "server/replication/deltas.h"

enum {
    TRACKS_PER_TASK = 1024,
    TRACKS_PER_DEMAND_MAX = 2,
};

typedef struct {
    const entity_tracker *tracker;
    uint32_t age;
} delta_job;

static inline bool code_from(const entity_tracker *tracker, const motion_frame *base, uint32_t track,
                             bit_writer *writer) {
    const motion_frame *now = tracker->history.now;
    uint64_t ticks = now->tick - base->tick;
    return ticks <= PREDICTION_TICKS_MAX &&
           put_motion_delta(writer, &tracker->parameters, &base->tracks.items[track].motion, (uint32_t)ticks,
                            &now->tracks.items[track].motion);
}

bool delta_code(const entity_tracker *tracker, uint32_t track, uint32_t age, bit_writer *writer) {
    if (!code_from(tracker, baseline_frame_of(tracker, age), track, writer)) {
        return false;
    }
    // Others take a shared delta as a sign that they need it.
    if (delta_is_news(tracker, track, age)) {
        history_share_delta(&tracker->history, age, track, writer->data, (unsigned)writer->count);
    }
    return true;
}

static void code_tracks(void *context, size_t begin, size_t end, uint32_t worker) {
    (void)worker;
    const delta_job *job = context;
    const motion_frame *base = baseline_frame_of(job->tracker, job->age);
    uint8_t code[STATE_CODE_BYTES_MAX + BITS_SLACK_BYTES] = {0};
    for (uint32_t track = (uint32_t)begin; track < end; track++) {
        bit_writer writer = {.data = code};
        if (delta_is_news(job->tracker, track, job->age) && code_from(job->tracker, base, track, &writer)) {
            history_share_delta(&job->tracker->history, job->age, track, code, (unsigned)writer.count);
        }
    }
}

void deltas_code_ahead(const entity_tracker *tracker, const uint32_t demand[BASELINE_AGE_MAX + 1],
                       workers *pool) {
    uint32_t tracks = tracker->history.track_count;
    for (uint32_t age = 1; age <= BASELINE_AGE_MAX; age++) {
        if (demand[age] > tracks / TRACKS_PER_DEMAND_MAX) {
            workers_run(pool, tracks, TRACKS_PER_TASK, code_tracks, &(delta_job){tracker, age});
        }
    }
}
