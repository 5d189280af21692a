// Finds the first difference between two worlds in what their dumps do not show.
#pragma once

#include "server/cli/diff/state_diff.h"

// `first` must hold no difference yet, and stays so when there is none.
void diff_hidden_state(const world *const sims[2], state_difference *first);
