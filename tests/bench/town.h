// The town: the real server with 100,000 bodies, and 1,000 real clients on loopback beside it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Prints what it measured. False unless every bot connected and converged; speed is only reported.
bool report_town(uint32_t seconds, uint32_t server_threads, bool json);
