// Prints named figures.
#include "tests/bench/figures.h"

#include <stdio.h>

void figures_print(const char *title, const figure *figures, size_t count, bool json) {
    if (!json) {
        printf("\n%s\n", title);
    }
    for (size_t i = 0; i < count; i++) {
        if (json) {
            printf("%s\"%s\": %.2f%s", i ? ", " : "{", figures[i].key, figures[i].value,
                   i + 1 < count ? "" : "}\n");
        } else {
            printf("%8.2f  %s\n", figures[i].value, figures[i].meaning);
        }
    }
}
