// Keeps a ring of frames, and hands out their tracks.
#include "server/replication/history.h"

#include "common/base/ensure.h"

_Static_assert(BASELINE_AGE_MAX *PHASES_MAX < UINT8_MAX, "a framed motion counts rounds in a byte");

static void cover_tracks(motion_history *history) {
    motion_frame *frame = history->now;
    size_t covered = frame->tracks.count;
    ARRAY_RESIZE(frame->tracks, history->track_count);
    memset(frame->tracks.items + covered, 0, (history->track_count - covered) * sizeof(framed_motion));
    if (history->track_count <= history->delta_capacity) {
        return;
    }
    history->delta_capacity = history->track_count + history->track_count / 4;
    memory_free(history->deltas[1].heads);
    atomic_uint_least64_t *words =
        memory_zeroed(history->delta_capacity * 2 * BASELINE_AGE_MAX, sizeof *words);
    for (size_t age = 1; age <= BASELINE_AGE_MAX; age++, words += 2 * history->delta_capacity) {
        history->deltas[age].heads = words;
        history->deltas[age].tails = words + history->delta_capacity;
    }
}

void history_init(motion_history *history, uint32_t phases) {
    *history = (motion_history){.frame_count = BASELINE_AGE_MAX * phases + 1,
                                .now = history->frames,
                                .track_count = NO_TRACK + 1,
                                .deltas = memory_zeroed(BASELINE_AGE_MAX + 1, sizeof(delta_table))};
    cover_tracks(history);
}

void history_free(motion_history *history) {
    for (size_t i = 0; i < history->frame_count; i++) {
        ARRAY_FREE(history->frames[i].tracks);
    }
    ARRAY_FREE(history->free_tracks);
    memory_free(history->deltas[1].heads);
    memory_free(history->deltas);
}

void history_begin_round(motion_history *history, uint64_t round, uint64_t tick) {
    history->before = history->now;
    history->now = &history->frames[round % history->frame_count];
    ENSURE(history->now != history->before && tick >= history->before->tick);
    history->now->tick = tick;
    cover_tracks(history);
    for (size_t age = 1; age <= BASELINE_AGE_MAX; age++) {
        if (atomic_exchange_explicit(&history->deltas[age].used, false, memory_order_relaxed)) {
            memset((void *)history->deltas[age].heads, 0, history->track_count * sizeof(uint64_t));
        }
    }
}

uint32_t history_take_track(motion_history *history) {
    if (history->free_tracks.count) {
        return history->free_tracks.items[--history->free_tracks.count];
    }
    history->track_count++;
    cover_tracks(history);
    return history->track_count - 1;
}

void history_release_track(motion_history *history, uint32_t track) {
    ENSURE(track != NO_TRACK && track < history->track_count);
    ENSURE(history->free_tracks.count + 1 < history->track_count);
    ARRAY_PUSH(history->free_tracks, track);
}

void history_share_delta(const motion_history *history, uint32_t age, uint32_t track, const uint8_t *code,
                         unsigned bits) {
    delta_table *table = &history->deltas[age];
    if (bits > SHARED_DELTA_BITS_MAX) {
        return;
    }
    if (!atomic_load_explicit(&table->used, memory_order_relaxed)) {
        atomic_store_explicit(&table->used, true, memory_order_relaxed);
    }
    if (bits > BITS_AT_ONCE) {
        atomic_store_explicit(&table->tails[track], load_word(code + BITS_AT_ONCE / 8), memory_order_relaxed);
    }
    uint64_t head = low_bits(load_word(code), bits < BITS_AT_ONCE ? bits : BITS_AT_ONCE);
    atomic_store_explicit(&table->heads[track], head << SHARED_LENGTH_BITS | bits, memory_order_release);
}
