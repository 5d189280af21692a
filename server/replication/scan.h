// Moves a client's view along with its session's window.
#pragma once

#include "server/replication/interest.h"

// For each client whose turn it is, after interest_spread_news.
void scan_follow_session(interest_index *interest, replication_client *client);
// Starts fetching what that will read.
void scan_prefetch(const interest_index *interest, const replication_client *client);
