// Measures what replication costs in bits and in processor time, at the default precision.
#pragma once

#include <stdbool.h>

// Prints the figures on standard output. False when a bit count misses its target.
bool report_replication_costs(bool json);
