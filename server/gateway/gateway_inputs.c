// A missing input is bridged by the latest one, briefly, so that a lost packet does not stop a player
// and a lost player does not run on.
#include "server/gateway/gateway_inputs.h"

#include "common/base/ensure.h"
#include "common/base/prefetch.h"

drop_reason input_queue_add(input_queue *queue, const input_run *run, uint64_t done_tick) {
    ENSURE(run->count <= INPUTS_PER_PACKET_MAX && run->count <= run->newest_tick); // as read_input_run checks
    drop_reason reason = DROP_NONE;
    for (size_t i = 0; i < run->count; i++) {
        uint64_t tick = run->newest_tick - (run->count - 1 - i);
        if (tick > done_tick + INPUT_QUEUE_TICKS) {
            return DROP_INPUT_TOO_EARLY;
        }
        if (tick > done_tick) {
            ENSURE(queue->ticks[tick % INPUT_QUEUE_TICKS] <= tick); // none that still waits is displaced
            queue->ticks[tick % INPUT_QUEUE_TICKS] = tick;
            queue->inputs[tick % INPUT_QUEUE_TICKS] = run->inputs[i];
        } else if (tick > queue->latest_tick) {
            // Too late for its tick, but a better guess at the next than an older one.
            queue->latest = run->inputs[i];
            queue->latest_tick = tick;
            queue->repeats = 0;
            reason = DROP_INPUT_LATE;
        }
    }
    return reason;
}

const player_input *input_queue_take(input_queue *queue, uint64_t tick, uint32_t max_repeats) {
    ENSURE(tick > 0 && tick >= queue->latest_tick);
    if (queue->ticks[tick % INPUT_QUEUE_TICKS] == tick) {
        queue->latest = queue->inputs[tick % INPUT_QUEUE_TICKS];
        queue->latest_tick = tick;
        queue->repeats = 0;
        queue->applied++;
        return &queue->latest;
    }
    if (queue->latest_tick == 0) {
        return NULL;
    }
    queue->missed++;
    if (queue->repeats >= max_repeats) {
        return NULL;
    }
    queue->repeats++;
    return &queue->latest;
}

void input_queue_prefetch(const input_queue *queue, uint64_t tick) {
    prefetch(&queue->ticks[tick % INPUT_QUEUE_TICKS]);
    prefetch_bytes(&queue->inputs[tick % INPUT_QUEUE_TICKS], sizeof(player_input));
    prefetch_bytes(&queue->latest, sizeof *queue - offsetof(input_queue, latest));
}
