// Plays a world's game for a while with made-up players, to find state that it keeps outside its fields.
#pragma once

#include "server/config/world_file.h"

// Refuses with the first finding that does harm, and prints the others on standard error. True for a world
// without a game.
bool exercise_game(const world_file *file, failure *why);
