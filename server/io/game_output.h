// Where a game's words go: its log lines to the log, and its reports to the event feed.
#pragma once

#include "server/io/event_feed.h"
#include "server/sim/game.h"

void game_log_line(const game_output *line);
void game_feed_report(event_feed *feed, uint64_t tick, const game_output *report);
