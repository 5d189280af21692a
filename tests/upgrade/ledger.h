// The game that the kept files were recorded with.
#pragma once

#include "farfield/game.h"

// A compiled module is not kept with the files, so they name it by a hash that no file has.
#define LEDGER_MODULE_HASH UINT64_C(0x0123456789abcdef)

enum {
    LEDGER_TIMER_TICKS = 9
};
