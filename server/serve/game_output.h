// Puts a game's lines in the log.
#pragma once

#include "server/sim/game.h"

void game_log_line(const game_output *line);
