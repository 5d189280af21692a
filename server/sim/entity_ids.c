// The counter of ids, and the list of those that it has passed over.
#include "server/sim/entity_ids.h"

#include "common/base/ensure.h"

#include <stdlib.h>

void entity_ids_skip_to(entity_ids *ids, far_id next) {
    if (next > ids->next) {
        ENSURE(ids->skipped.count == 0 || ids->skipped.items[ids->skipped.count - 1].end <= ids->next);
        ARRAY_PUSH(ids->skipped, (id_range){ids->next, next});
        ids->next = next;
    }
}

static int compare_with_range(const void *key, const void *item) {
    far_id id = *(const far_id *)key;
    const id_range *range = item;
    return (id >= range->end) - (id < range->first);
}

bool entity_ids_take(entity_ids *ids, far_id id) {
    size_t count = ids->skipped.count;
    id_range *found =
        count ? bsearch(&id, ids->skipped.items, count, sizeof *found, compare_with_range) : NULL;
    if (!found) {
        return ids->unordered && id != 0 && id < ids->next;
    }
    size_t index = (size_t)(found - ids->skipped.items);
    if (found->end - found->first == 1) {
        ARRAY_REMOVE(ids->skipped, index);
    } else if (id == found->first) {
        found->first++;
    } else if (id + 1 == found->end) {
        found->end--;
    } else {
        const id_range after = {id + 1, found->end};
        found->end = id;
        ARRAY_INSERT(ids->skipped, index + 1, after);
    }
    return true;
}

void write_entity_ids(byte_writer *writer, const entity_ids *ids) {
    write_varint(writer, ids->next);
    write_u8(writer, ids->unordered);
    write_varint(writer, ids->skipped.count);
    for (size_t i = 0; i < ids->skipped.count; i++) {
        write_varint(writer, ids->skipped.items[i].first);
        write_varint(writer, ids->skipped.items[i].end);
    }
}

bool read_entity_ids(byte_reader *reader, entity_ids *ids) {
    ids->next = read_varint_up_to(reader, INT64_MAX);
    ids->unordered = read_varint_up_to(reader, 1);
    ids->skipped.count = 0;
    far_id least = 1;
    for (uint64_t left = read_varint_up_to(reader, SKIPPED_RANGES_MAX); left > 0; left--) {
        id_range range = {.first = read_varint(reader)};
        range.end = read_varint_up_to(reader, ids->next);
        if (reader->failed || range.first < least || range.end <= range.first) {
            return false;
        }
        ARRAY_PUSH(ids->skipped, range);
        least = range.end;
    }
    return !reader->failed && ids->next > 0;
}
