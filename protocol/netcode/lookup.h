// A hash table from addresses, token MACs or client ids to numbers.
#pragma once

#include "protocol/netcode/netcode.h"

typedef struct {
    uint64_t words[3];
} lookup_key;

typedef struct {
    lookup_key key;
    uint64_t value;
} lookup_entry;

// Zero is empty. Each table draws its own secret seed, so that peers cannot choose keys that collide.
typedef struct {
    lookup_entry *entries; // those in use have a key that is not all zero
    size_t count, capacity;
    uint64_t seed;
} lookup;

lookup_key key_of_address(const net_address *address);
lookup_key key_of_mac(const uint8_t mac[NETCODE_MAC_BYTES]);
lookup_key key_of_id(uint64_t id);
uint64_t key_hash(lookup_key key, uint64_t seed);

static inline bool lookup_entry_is_used(const lookup_entry *entry) {
    return entry->key.words[2] != 0;
}

void lookup_free(lookup *table);
// NULL when it is absent. Valid until the table next changes.
const uint64_t *lookup_find(const lookup *table, lookup_key key);
void lookup_set(lookup *table, lookup_key key, uint64_t value);
void lookup_remove(lookup *table, lookup_key key);
