// One walk over each world keeps only digests, which find the value that differs; a second fetches it.
#include "server/cli/diff/hidden_diff.h"

#include "server/sim/save/hidden_state.h"

#include <stdlib.h>
#include <xxhash.h>

#define ABSENT SIZE_MAX

typedef struct {
    uint64_t name, value;
    size_t place; // in the walk
} value_digest;

typedef struct {
    ARRAY(value_digest) all;
    json_writer text;
} digest_list;

static void put_value(json_writer *out, const hidden_value *value) {
    switch (value->type) {
    case HIDDEN_NUMBER:
        json_put_unsigned(out, NULL, value->number);
        break;
    case HIDDEN_ID:
        json_put_id(out, NULL, value->number);
        break;
    case HIDDEN_HASH:
        json_put_hash(out, NULL, value->number);
        break;
    case HIDDEN_FLOATS:
        if (value->number == 1) {
            json_put_float(out, NULL, *(const float *)value->data);
        } else {
            json_put_floats(out, NULL, value->data, (size_t)value->number);
        }
        break;
    case HIDDEN_POSITION:
        json_put_position(out, NULL, value->data);
        break;
    case HIDDEN_TEXT:
        json_put_text(out, NULL, value->data);
        break;
    case HIDDEN_BYTES:
        json_put_hex(out, NULL, value->data, (size_t)value->number);
        break;
    }
}

static void digest_value(void *context, const hidden_value *value) {
    digest_list *list = context;
    json_writer_clear(&list->text);
    put_value(&list->text, value);
    const value_digest made = {XXH3_64bits_withSeed(value->field, strlen(value->field), value->entity),
                               XXH3_64bits(list->text.bytes.data, list->text.bytes.size), list->all.count};
    ARRAY_PUSH(list->all, made);
}

static int compare_names(const void *first, const void *second) {
    const value_digest *a = first;
    const value_digest *b = second;
    return a->name != b->name ? (a->name < b->name ? -1 : 1) : (a->place > b->place) - (a->place < b->place);
}

static size_t earlier(const size_t places[2]) {
    return places[0] < places[1] ? places[0] : places[1];
}

// Pairs the values by name. Of the pairs that differ, gives the places of the earliest.
static void find_places(const digest_list lists[2], size_t found[2]) {
    found[0] = found[1] = ABSENT;
    for (size_t i = 0, j = 0; i < lists[0].all.count || j < lists[1].all.count;) {
        const value_digest *a = i < lists[0].all.count ? &lists[0].all.items[i] : NULL;
        const value_digest *b = j < lists[1].all.count ? &lists[1].all.items[j] : NULL;
        bool in_a = a && (!b || a->name <= b->name);
        bool in_b = b && (!a || b->name <= a->name);
        const size_t places[2] = {in_a ? a->place : ABSENT, in_b ? b->place : ABSENT};
        if (!(in_a && in_b && a->value == b->value) && earlier(places) < earlier(found)) {
            memcpy(found, places, sizeof places);
        }
        i += in_a;
        j += in_b;
    }
}

typedef struct {
    size_t wanted, place;
    json_writer *out;
    state_difference *first;
} fetch;

static void fetch_value(void *context, const hidden_value *value) {
    fetch *job = context;
    if (job->place++ == job->wanted) {
        put_value(job->out, value);
        job->first->entity = value->entity;
        (void)snprintf(job->first->field, sizeof job->first->field, "%s", value->field);
    }
}

void diff_hidden_state(const world *const sims[2], state_difference *first) {
    digest_list lists[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        world_visit_hidden_state(sims[side], digest_value, &lists[side]);
        if (lists[side].all.count) {
            qsort(lists[side].all.items, lists[side].all.count, sizeof(value_digest), compare_names);
        }
    }
    size_t places[2];
    find_places(lists, places);
    first->found = earlier(places) != ABSENT;
    for (size_t side = 0; side < 2; side++) {
        ARRAY_FREE(lists[side].all);
        json_writer_free(&lists[side].text);
        if (places[side] != ABSENT) {
            world_visit_hidden_state(sims[side], fetch_value,
                                     &(fetch){places[side], 0, &first->values[side], first});
        } else if (first->found) {
            json_put_null(&first->values[side], NULL);
        }
    }
    entity_def def;
    if (first->entity && world_entity_def(sims[0], first->entity, &def)) {
        memcpy(first->name, def.name, sizeof first->name);
    }
}
