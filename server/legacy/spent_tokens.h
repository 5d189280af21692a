// In 0.1.0's file of spent tokens, a record ends after the token's expiry.
#pragma once

#include "common/base/bytes.h"

// Rewrites the contents of such a file in today's form, and leaves any other as it is.
void legacy_translate_spent_tokens(byte_writer *contents);
