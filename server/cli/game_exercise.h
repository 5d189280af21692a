// Plays a world's game for a while with made-up players, to find state that it keeps outside its fields.
#pragma once

#include "server/config/world_file.h"

// Prints each finding on standard error, and refuses with the first. True for a world without a game.
bool exercise_game(const world_file *file, failure *why);
