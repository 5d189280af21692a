// Whether a running server is well, as /healthz and Agones are told. Any thread may ask, also while a tick is
// stuck.
#pragma once

#include "server/serve/agones.h"
#include "server/serve/game_watch.h"
#include "server/serve/tick_thread.h"

typedef struct {
    tick_thread *ticker;
    journal_writer *journal;
    spent_tokens *spent;
    const game_watch *watch;
    uint32_t max_clients;
} health_sources;

bool health_check(const health_sources *server, failure *why);
// Takes the health_sources.
agones_status health_for_agones(void *context);
