// Checks text against UTF-8 as RFC 3629 defines it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// The length of the character at `text`, or 0 when those bytes are not one: a surrogate, an overlong
// form, or a sequence that runs past `size`.
size_t utf8_character_bytes(const char *text, size_t size);

// True when `text` has a terminator within `capacity` and is UTF-8 up to it.
bool utf8_is_valid(const char *text, size_t capacity);

// Turns each byte that is not part of a character into a question mark.
void utf8_mend(char *text);
