// DIR/spent-tokens: the connect tokens that have had their session, kept until they expire so that a
// restart does not make them good again, and until that session ends so that a restart knows how long to wait
// for its client. A thread of its own writes it, so the tick never waits.
#pragma once

#include "protocol/netcode/netcode.h"
#include "server/os/real_disk.h"

#define SPENT_TOKENS_FILE "spent-tokens"

typedef struct spent_tokens spent_tokens;

// Reads the file if there is one, and writes nothing yet. Borrows `directory`.
spent_tokens *spent_tokens_open(const real_disk *directory, failure *why);
// Hands them over in order, and starts the thread. `visit` says whether the token's client has a session.
void spent_tokens_start(spent_tokens *store, bool (*visit)(void *context, const spent_token *token),
                        void *context);

// These four may be called from any thread.
void spent_tokens_add(spent_tokens *store, const spent_token *token);
void spent_tokens_end_session(spent_tokens *store, uint64_t client_id);
// How many of the added tokens are on disk.
uint64_t spent_tokens_stored(const spent_tokens *store);
// False from a failed write until one succeeds. It is tried again every second or so. `why` may be NULL.
bool spent_tokens_are_writable(spent_tokens *store, failure *why);

// Writes what is left. Takes NULL.
void spent_tokens_close(spent_tokens *store);
