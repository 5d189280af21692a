// The soak: a real server under steady churn, whose memory must stay flat and whose every tick must replay.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// False when either does not hold. Memory takes a few minutes to settle, so a short run may well fail.
bool report_soak(uint32_t seconds, uint32_t server_threads, bool json);
