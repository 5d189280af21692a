// Decides when each tick's input must leave, so that it reaches the server just before that tick.
//
// The server says when packets arrived, on its tick clock; the client knows when it sent them. The
// difference covers both the clocks' offset and the way there, and does not depend on how inputs were
// stamped, so there is no feedback loop to oscillate. Ticks are doubles here.
#pragma once

#include "protocol/channel/payload.h"

// Zero is unsynchronised, once the first two members are set.
typedef struct {
    uint32_t tick_rate;
    uint32_t ticks_per_packet;

    bool synchronised;
    uint64_t epoch_ns, advanced_ns;
    double arrival;   // the server's clock on arrival of a packet sent at the epoch
    double deviation; // of samples from that
    uint32_t outliers;
    double frame;  // the recent worst gap between updates
    double loss;   // the recent worst
    double boost;  // extra margin, earned by inputs that came too late
    double margin; // how early inputs should arrive
    double shift;  // follows arrival + margin gently
    double due;    // input_window's, with its fraction, as of the last advance
} input_clock;

// A packet sent at `sent_ns` arrived when the server's clock read `server_ticks`.
void input_clock_sample(input_clock *clock, uint64_t sent_ns, double server_ticks);
void input_clock_note_miss(input_clock *clock);

typedef struct {
    uint64_t due;    // the newest tick whose input should have left by now
    uint64_t oldest; // the oldest whose input could still be in time
    bool jumped;     // rather than slewed, so ticks that were sent for may be due again
} input_window;

// Only while synchronised. `loss` is the share of this client's packets that are lost.
input_window input_clock_advance(input_clock *clock, float loss, uint64_t now_ns);
