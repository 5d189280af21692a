// DIR/spent-tokens: the connect tokens that have had their session, kept until they expire so that a
// restart does not make them good again. A thread of its own writes it, so the tick never waits.
#pragma once

#include "protocol/netcode/netcode.h"
#include "server/io/real_disk.h"

#define SPENT_TOKENS_FILE "spent-tokens"

typedef struct spent_tokens spent_tokens;

// Reads the file if there is one, and writes nothing yet. Borrows `directory`.
spent_tokens *spent_tokens_open(const real_disk *directory, failure *why);
// Hands over those that have not expired, and starts the thread.
void spent_tokens_start(spent_tokens *store, void (*visit)(void *context, const spent_token *token),
                        void *context);
// From any thread.
void spent_tokens_add(spent_tokens *store, const spent_token *token);
// How many of the added tokens are on disk, or have failed to get there: a full disk must not shut players
// out. From any thread.
uint64_t spent_tokens_settled(const spent_tokens *store);
// Writes what is left. Takes NULL.
void spent_tokens_close(spent_tokens *store);
