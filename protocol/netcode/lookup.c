// Open addressing with linear probing, at most half full. Removal shifts entries back, so there are no
// tombstones for a long run to fill the table with.
#include "protocol/netcode/lookup.h"

#include "common/base/bytes.h"
#include "common/base/memory.h"
#include "common/base/random.h"

#include <sodium.h>

lookup_key key_of_mac(const uint8_t mac[NETCODE_MAC_BYTES]) {
    return (lookup_key){{load_little_endian(mac, 8), load_little_endian(mac + 8, 8), 1}};
}

lookup_key key_of_address(const net_address *address) {
    lookup_key key = key_of_mac(address->bytes);
    key.words[2] |= (uint64_t)address->port << 16 | (uint64_t)address->family << 32;
    return key;
}

lookup_key key_of_id(uint64_t id) {
    return (lookup_key){{id, 0, 1}};
}

uint64_t key_hash(lookup_key key, uint64_t seed) {
    return mix_in(mix_in(mix_in(seed, key.words[0]), key.words[1]), key.words[2]);
}

static size_t home_of(const lookup *table, lookup_key key) {
    return (size_t)key_hash(key, table->seed) & (table->capacity - 1);
}

// The key's entry, or the empty one where it would go.
static lookup_entry *probe(const lookup *table, lookup_key key) {
    size_t index = home_of(table, key);
    while (lookup_entry_is_used(&table->entries[index]) &&
           memcmp(&table->entries[index].key, &key, sizeof key) != 0) {
        index = (index + 1) & (table->capacity - 1);
    }
    return &table->entries[index];
}

static void grow(lookup *table) {
    lookup larger = {.count = table->count, .capacity = table->capacity ? 2 * table->capacity : 16};
    larger.entries = memory_zeroed(larger.capacity, sizeof *larger.entries);
    randombytes_buf(&larger.seed, sizeof larger.seed);
    for (size_t i = 0; i < table->capacity; i++) {
        if (lookup_entry_is_used(&table->entries[i])) {
            *probe(&larger, table->entries[i].key) = table->entries[i];
        }
    }
    memory_free(table->entries);
    *table = larger;
}

void lookup_free(lookup *table) {
    memory_free(table->entries);
    *table = (lookup){0};
}

const uint64_t *lookup_find(const lookup *table, lookup_key key) {
    if (table->count == 0) {
        return NULL;
    }
    const lookup_entry *entry = probe(table, key);
    return lookup_entry_is_used(entry) ? &entry->value : NULL;
}

void lookup_set(lookup *table, lookup_key key, uint64_t value) {
    if (2 * table->count >= table->capacity) {
        grow(table);
    }
    lookup_entry *entry = probe(table, key);
    table->count += !lookup_entry_is_used(entry);
    *entry = (lookup_entry){key, value};
}

void lookup_remove(lookup *table, lookup_key key) {
    if (!lookup_find(table, key)) {
        return;
    }
    size_t mask = table->capacity - 1;
    size_t hole = (size_t)(probe(table, key) - table->entries);
    for (size_t i = (hole + 1) & mask; lookup_entry_is_used(&table->entries[i]); i = (i + 1) & mask) {
        if (((i - home_of(table, table->entries[i].key)) & mask) >= ((i - hole) & mask)) {
            table->entries[hole] = table->entries[i];
            hole = i;
        }
    }
    table->entries[hole] = (lookup_entry){0};
    table->count--;
}
