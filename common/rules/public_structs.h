// Exchanges the public headers' structs with code that was compiled against another release of them.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// Both structs begin with their size. Copies what they have in common after it.
// False when the size of either was never set.
static inline bool copy_sized(void *to, const void *from) {
    uint32_t sizes[2];
    memcpy(&sizes[0], to, sizeof sizes[0]);
    memcpy(&sizes[1], from, sizeof sizes[1]);
    uint32_t common = sizes[0] < sizes[1] ? sizes[0] : sizes[1];
    if (common > sizeof common) {
        memcpy((char *)to + sizeof common, (const char *)from + sizeof common, common - sizeof common);
    }
    return common != 0;
}
