// What this process takes from its machine.
#pragma once

#include "server/admin/admin.h"

// What cannot be learned is 0.
process_usage process_usage_now(void);
