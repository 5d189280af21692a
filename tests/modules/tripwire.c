// A game that does nothing, but says so as soon as any of its code runs.
#include "farfield/game.h"

#include <stdio.h>

__attribute__((constructor)) static void trip(void) {
    (void)fputs("the tripwire has run\n", stderr);
}

const far_game *far_game_entry(void) {
    static const far_game game = {sizeof game, 1, "tripwire", "1"};
    return &game;
}
