// One measure sets the delay: how long each snapshot kept the client waiting. That covers the snapshot
// period, jitter, loss and the application's own frames alike.
#include "protocol/client/render_clock.h"

#include "common/math/precise.h"

#define JUMP_S 0.25
#define WAIT_MAX_S 0.25 // beyond a period; a longer one is an outage, which no delay should cover
#define FORGET_S 20.0
#define SPARE_S 0.008
#define AHEAD_MAX_S 0.05
#define CATCH_UP_S 0.5
#define SLEW_MAX 0.1

enum {
    OUTLIERS_TO_JUMP = 3
};

static double ticks_since(const render_clock *clock, uint64_t then_ns, uint64_t now_ns) {
    return (double)(int64_t)(now_ns - then_ns) * 1e-9 * clock->tick_rate;
}

render_clock render_clock_of(uint32_t tick_rate, uint32_t snapshot_rate) {
    uint32_t period = (tick_rate + snapshot_rate - 1) / snapshot_rate;
    return (render_clock){.tick_rate = tick_rate, .period = period, .wait = period};
}

static void note_wait(render_clock *clock, double wait) {
    if (wait <= clock->period + WAIT_MAX_S * clock->tick_rate) {
        double kept = clock->wait + (wait - clock->wait) * clock->period / (FORGET_S * clock->tick_rate);
        clock->wait = wait > kept ? wait : kept;
    }
}

void render_clock_sample(render_clock *clock, uint64_t tick, uint64_t now_ns) {
    bool was_stopped = clock->stopped;
    clock->stopped = clock->synchronised && (double)tick == clock->newest;
    double expected = clock->arrival + ticks_since(clock, clock->epoch_ns, now_ns);
    double error = (double)tick - expected;
    if (!clock->synchronised || was_stopped || clock->stopped) {
        clock->synchronised = true;
        clock->epoch_ns = now_ns;
        clock->arrival = (double)tick;
    } else if (__builtin_fabs(error) <= JUMP_S * clock->tick_rate) {
        clock->outliers = 0;
        clock->arrival += error / 16;
        note_wait(clock, expected - clock->newest);
    } else if (++clock->outliers == OUTLIERS_TO_JUMP) {
        // One is a delayed packet. Several are a clock that lost time, at either end, or a new route.
        clock->outliers = 0;
        clock->arrival += error;
    }
    clock->newest = (double)tick;
}

void render_clock_advance(render_clock *clock, double least_delay, double overrun, uint64_t now_ns) {
    double elapsed =
        clock->running ? double_clamp(ticks_since(clock, clock->advanced_ns, now_ns), 0, 1e9) : 0;
    clock->advanced_ns = now_ns;
    clock->delay = double_clamp(clock->wait + SPARE_S * clock->tick_rate, least_delay, 1e9);
    double wanted = clock->arrival + ticks_since(clock, clock->epoch_ns, now_ns) - clock->delay;
    double gap = wanted - (clock->now + elapsed);
    double jump = 2 * JUMP_S * clock->tick_rate;
    // Slowing down would take seconds, all of them spent extrapolating, so it waits for the server instead.
    bool waits = gap < -jump || (clock->now > clock->newest && gap < -AHEAD_MAX_S * clock->tick_rate);
    if (!clock->running || (gap > jump && clock->outliers == 0)) {
        clock->now = wanted;
    } else if (clock->stopped) {
        clock->now += elapsed;
    } else if (!waits) {
        double pull = double_clamp(gap / (CATCH_UP_S * clock->tick_rate + elapsed), -SLEW_MAX, SLEW_MAX);
        clock->now += elapsed * (1 + pull);
    }
    clock->running = true;
    clock->now = double_clamp(clock->now, 0, clock->newest + (clock->stopped ? 0 : overrun));
}
