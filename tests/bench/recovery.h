// What durability costs in the drift scene: a checkpoint's stall, and the time to serve again after a kill.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// False when the recovered world is behind what the server had called durable.
bool report_recovery(uint32_t server_threads, bool json);
