// The margin covers frame time, packet spacing, jitter and the packets that loss is likely to take in a row.
#include "protocol/client/input_clock.h"

#include "common/math/precise.h"

#define JUMP_S 0.25
#define FRAME_MAX_S 0.1
#define BOOST_STEP_S 0.008
#define BOOST_MAX_S 0.15
#define BOOST_DECAY 0.002 // seconds a second
#define MARGIN_MAX_S 0.5
// Being late loses inputs, and being early only delays them.
#define SLEW_FORWARD 0.25
#define SLEW_BACK 0.05
// How often a tick may go without its input because every packet that carried it was lost.
#define MISS_CHANCE 1e-4
// Rare losses are measured late and forgotten between one and the next, so the margin goes by the recent
// worst, and a new link is taken to be lossy until it has shown otherwise.
#define FIRST_LOSS 0.04
#define LOSS_MEMORY_S 10.0

enum {
    OUTLIERS_TO_JUMP = 3,
    SPARE_PACKETS_MAX = 6,
};

static double ticks_between(const input_clock *clock, uint64_t from_ns, uint64_t to_ns) {
    return (double)(int64_t)(to_ns - from_ns) * 1e-9 * clock->tick_rate;
}

void input_clock_sample(input_clock *clock, uint64_t sent_ns, double server_ticks) {
    if (!clock->synchronised) {
        clock->synchronised = true;
        clock->epoch_ns = sent_ns;
        clock->advanced_ns = 0;
        clock->arrival = server_ticks;
        return;
    }
    double error = server_ticks - ticks_between(clock, clock->epoch_ns, sent_ns) - clock->arrival;
    double size = double_abs(error);
    if (size <= JUMP_S * clock->tick_rate + 4 * clock->deviation) {
        clock->outliers = 0;
        clock->arrival += error / 8;
        clock->deviation += (size - clock->deviation) / 16;
    } else if (++clock->outliers == OUTLIERS_TO_JUMP) {
        // One is a delayed packet. Several are a clock that stopped, at either end, or a new route.
        clock->outliers = 0;
        clock->arrival += error;
    }
}

void input_clock_note_miss(input_clock *clock) {
    clock->boost = double_min(clock->boost + BOOST_STEP_S * clock->tick_rate, BOOST_MAX_S * clock->tick_rate);
}

static double wanted_margin(const input_clock *clock) {
    int spare_packets = 0;
    double chance = clock->loss;
    while (chance > MISS_CHANCE && spare_packets < SPARE_PACKETS_MAX) {
        chance *= clock->loss;
        spare_packets++;
    }
    double spacing = double_max(clock->ticks_per_packet, clock->frame);
    double waiting = clock->ticks_per_packet - 1 + clock->frame;
    double margin = 0.5 + waiting + spare_packets * spacing + 3 * clock->deviation + clock->boost;
    return double_min(margin, 1 + MARGIN_MAX_S * clock->tick_rate);
}

static uint64_t whole_tick(double ticks) {
    return (uint64_t)double_clamp(ticks, 1, (double)(TICK_LIMIT - 1));
}

input_window input_clock_advance(input_clock *clock, float loss, uint64_t now_ns) {
    bool is_first = clock->advanced_ns == 0;
    double elapsed = is_first ? 0 : double_max(ticks_between(clock, clock->advanced_ns, now_ns), 0);
    clock->advanced_ns = now_ns;
    double fading = clock->frame * double_max(1 - elapsed / clock->tick_rate / 2, 0);
    clock->frame = double_max(fading, double_min(elapsed, FRAME_MAX_S * clock->tick_rate));
    clock->boost = double_max(clock->boost - BOOST_DECAY * elapsed, 0);
    double remembered = clock->loss * double_max(1 - elapsed / clock->tick_rate / LOSS_MEMORY_S, 0);
    clock->loss = double_max(is_first ? FIRST_LOSS : remembered, (double)loss);
    clock->margin = wanted_margin(clock);

    double gap = clock->arrival + clock->margin - clock->shift;
    bool jumped = is_first || double_abs(gap) > JUMP_S * clock->tick_rate + 1;
    clock->shift += jumped ? gap : double_clamp(gap, -SLEW_BACK * elapsed, SLEW_FORWARD * elapsed);
    double since_epoch = ticks_between(clock, clock->epoch_ns, now_ns);
    clock->due = since_epoch + clock->shift;
    return (input_window){whole_tick(clock->due),
                          whole_tick(since_epoch + clock->arrival - 3 * clock->deviation - 1), jumped};
}
