// Which game modules may run on a trace's word alone. A module is native code, and a trace may be anyone's.
//
// One is trusted when this user has run it before, or when it lies in a data directory that this user's own
// server has sealed. Both go by the BLAKE2b of its bytes.
#pragma once

#include "server/assets/content_store.h"

#define MODULE_SEAL_FILE "modules.seal"

// `folder` is the trace's.
bool module_is_trusted(const content_id *id, const real_disk *folder);
// Adds it to the user's list. It does nothing for a user who has nowhere to keep one.
void module_trust_remember(const content_id *id);
// Vouches for these copies in a data directory. The seal does not survive being copied or sent.
void module_trust_seal(const real_disk *folder, const content_id *ids, size_t count);
