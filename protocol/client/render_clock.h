// Decides which moment of the server's time is drawn: far enough back that the next snapshot has usually
// arrived, and moving so evenly that no change of pace can be seen. Ticks are doubles here.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double tick_rate, period; // the period is the most ticks from one snapshot to the next

    bool synchronised, running;
    bool stopped; // the server sends the same tick again, as it does while paused
    uint64_t epoch_ns, advanced_ns;
    double newest;
    double arrival; // the tick of a snapshot that took the usual time, and came at the epoch
    uint32_t outliers;
    double wait;  // the recent worst by which such snapshots ran ahead of those that had come
    double delay; // that the clock aims for
    double now;
} render_clock;

render_clock render_clock_of(uint32_t tick_rate, uint32_t snapshot_rate);
// The first packet of a snapshot has arrived.
void render_clock_sample(render_clock *clock, uint64_t tick, uint64_t now_ns);
// Only while synchronised. It stops `overrun` ticks past the newest snapshot.
void render_clock_advance(render_clock *clock, double least_delay, double overrun, uint64_t now_ns);
