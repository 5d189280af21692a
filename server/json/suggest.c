// Nearest names, by edit distance with transpositions.
#include "server/json/suggest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_NAME = 48
};

static int folded(char letter) {
    return letter == '-' || letter == ' ' ? '_' : tolower((unsigned char)letter);
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t replaced = cost[i - 1][j - 1] + (folded(a[i - 1]) != folded(b[j - 1]));
            cost[i][j] = least(replaced, least(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && folded(a[i - 1]) == folded(b[j - 2]) &&
                folded(a[i - 2]) == folded(b[j - 1])) {
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
            }
        }
    }
    return cost[a_length][b_length];
}

void suggestion_offer(suggestion *search, const char *name) {
    size_t used = strlen(search->names);
    (void)snprintf(search->names + used, sizeof search->names - used, "%s%s", used ? ", " : "", name);

    size_t typed_length = strlen(search->typed);
    size_t length = strlen(name);
    if (typed_length > LONGEST_NAME || length > LONGEST_NAME) {
        return;
    }
    size_t distance = edit_distance(search->typed, typed_length, name, length);
    // "pos" and "damping" are many edits from "position" and "linear_damping", yet clearly meant.
    int part =
        least(typed_length, length) >= 3 && (strstr(name, search->typed) || strstr(search->typed, name));
    if ((part || distance <= (length + 1) / 3) && (!search->best || distance < search->best_distance)) {
        search->best = name;
        search->best_distance = distance;
    }
}

const char *suggestion_advice(suggestion *search) {
    if (search->best) {
        (void)snprintf(search->advice, sizeof search->advice, "did you mean \"%s\"?", search->best);
    } else if (search->names[0]) {
        (void)snprintf(search->advice, sizeof search->advice, "expected one of: %s", search->names);
    } else {
        return "none is expected here";
    }
    return search->advice;
}
