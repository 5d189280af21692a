// The ledger has a page for each owner with a value that is sent, so a world of zeros costs nothing.
#include "server/replication/field_feed.h"

#include "common/base/ensure.h"
#include "protocol/channel/field_messages.h"
#include "protocol/channel/greeting.h"

#define NOT_SENT UINT32_MAX

typedef struct {
    uint32_t field;
    uint64_t version;
} field_stamp;

typedef struct {
    far_owner owner;
    uint64_t opened, version;  // a client from before `opened` needs every value
    ARRAY(field_stamp) stamps; // of the fields that have changed since then
} ledger_page;

struct field_ledger {
    const world *sim;
    field_def_array table;
    u32_array number_of; // by the world's index of a field
    uint64_t version;
    ARRAY(ledger_page) pages;
    u32_array free_pages;
    cell_map index;     // to one more than a place in `pages`
    chunk_grid *chunks; // its members are the pages of chunks
    size_t page_counts[FAR_SCOPE_PLAYER + 1];

    chunk_occupancy_array nearby;
    byte_writer message, values;
};

static ledger_page *find_page(const field_ledger *ledger, const far_owner *owner) {
    uint32_t place = cell_map_find(&ledger->index, key_of_owner(owner).cell);
    return place ? &ledger->pages.items[place - 1] : NULL;
}

static uint32_t number_of(const field_ledger *ledger, uint32_t field) {
    return field < ledger->number_of.count ? ledger->number_of.items[field] : NOT_SENT;
}

static bool has_values_to_send(const field_ledger *ledger, const far_owner *owner) {
    uint32_t field = 0;
    field_value value;
    for (size_t cursor = 0; world_next_field(ledger->sim, owner, &cursor, &field, &value);) {
        if (number_of(ledger, field) != NOT_SENT) {
            return true;
        }
    }
    return false;
}

static void open_page(field_ledger *ledger, const far_owner *owner) {
    u32_array *unused = &ledger->free_pages;
    uint32_t place = unused->count ? unused->items[--unused->count] : (uint32_t)ledger->pages.count++;
    ARRAY_RESERVE(ledger->pages, (size_t)place + 1);
    ENSURE(ledger->pages.items);
    ledger->version++;
    ledger->pages.items[place] = (ledger_page){*owner, ledger->version, ledger->version};
    ledger->page_counts[owner->scope]++;
    cell_map_insert(&ledger->index, key_of_owner(owner).cell, place + 1);
    if (owner->scope == FAR_SCOPE_CHUNK) {
        chunk_grid_insert(ledger->chunks, place, 0, chunk_from_array(owner->chunk));
    }
}

static void close_page(field_ledger *ledger, ledger_page *page) {
    uint32_t place = cell_map_remove(&ledger->index, key_of_owner(&page->owner).cell) - 1;
    if (page->owner.scope == FAR_SCOPE_CHUNK) {
        chunk_grid_remove(ledger->chunks, place);
    }
    ledger->version++;
    ledger->page_counts[page->owner.scope]--;
    ARRAY_FREE(page->stamps);
    ARRAY_PUSH(ledger->free_pages, place);
}

field_ledger *field_ledger_create(const world *sim) {
    field_ledger *ledger = memory_zeroed(1, sizeof *ledger);
    ledger->sim = sim;
    ledger->chunks = chunk_grid_create();
    size_t count = 0;
    const field_def *defs = world_field_defs(sim, &count);
    for (size_t i = 0; i < count; i++) {
        bool is_sent = !defs[i].retired && defs[i].visibility != FIELD_TO_NO_ONE;
        ARRAY_PUSH(ledger->number_of, is_sent ? (uint32_t)ledger->table.count : NOT_SENT);
        if (is_sent) {
            ARRAY_PUSH(ledger->table, defs[i]);
        }
    }
    owner_array owners = {0};
    for (int scope = FAR_SCOPE_WORLD; scope <= FAR_SCOPE_PLAYER; scope++) {
        world_field_owners(sim, (far_scope)scope, &owners);
    }
    for (size_t i = 0; i < owners.count; i++) {
        if (has_values_to_send(ledger, &owners.items[i])) {
            open_page(ledger, &owners.items[i]);
        }
    }
    ARRAY_FREE(owners);
    return ledger;
}

void field_ledger_destroy(field_ledger *ledger) {
    for (size_t i = 0; i < ledger->pages.count; i++) {
        ARRAY_FREE(ledger->pages.items[i].stamps);
    }
    memory_free_all((void *[]){ledger->table.items, ledger->number_of.items, ledger->pages.items,
                               ledger->free_pages.items, ledger->nearby.items},
                    5);
    cell_map_free(&ledger->index);
    chunk_grid_destroy(ledger->chunks);
    writer_free(&ledger->message);
    writer_free(&ledger->values);
    memory_free(ledger);
}

field_def_array field_ledger_table(const field_ledger *ledger) {
    return ledger->table;
}

static void stamp_field(field_ledger *ledger, ledger_page *page, uint32_t field) {
    size_t i = 0;
    while (i < page->stamps.count && page->stamps.items[i].field != field) {
        i++;
    }
    ARRAY_RESIZE(page->stamps, page->stamps.count + (size_t)(i == page->stamps.count));
    page->version = ++ledger->version;
    page->stamps.items[i] = (field_stamp){field, page->version};
}

static void note_change(field_ledger *ledger, const field_change *change) {
    ledger_page *page = find_page(ledger, &change->owner);
    bool has_values = has_values_to_send(ledger, &change->owner);
    if (page && has_values) {
        stamp_field(ledger, page, change->field);
    } else if (page) {
        close_page(ledger, page);
    } else if (has_values) {
        open_page(ledger, &change->owner);
    }
}

void field_ledger_observe(field_ledger *ledger) {
    if (ledger->table.count == 0) {
        return;
    }
    size_t count = 0;
    const field_change *changes = world_field_changes(ledger->sim, &count);
    for (size_t i = 0; i < count; i++) {
        if (number_of(ledger, changes[i].field) != NOT_SENT) {
            note_change(ledger, &changes[i]);
        }
    }
    const world_event *events = world_events(ledger->sim, &count);
    for (size_t i = 0; i < count; i++) {
        ledger_page *page = events[i].type == EVENT_REMOVED
                                ? find_page(ledger, &(far_owner){FAR_SCOPE_ENTITY, events[i].entity})
                                : NULL;
        if (page) {
            close_page(ledger, page);
        }
        ledger->version += events[i].type == EVENT_JOINED || events[i].type == EVENT_LEFT;
    }
}

void field_feed_free(field_feed *feed) {
    ARRAY_FREE(feed->held);
    ARRAY_FREE(feed->marked);
    cell_map_free(&feed->index);
}

// One client's turn.
typedef struct {
    field_feed *feed;
    field_ledger *ledger;
    const replication_client *view;
    const world_session *session;
} feed_turn;

static bool is_in_sight(const feed_turn *turn, const far_owner *owner) {
    const world *sim = turn->ledger->sim;
    switch (owner->scope) {
    case FAR_SCOPE_ENTITY:
        return world_entity_name(sim, owner->id) && replication_client_sees(turn->view, owner->id);
    case FAR_SCOPE_CHUNK:
        return window_shape_contains(world_window_shape(sim), turn->session->window_centre,
                                     chunk_from_array(owner->chunk));
    case FAR_SCOPE_PLAYER:
        return world_find_session(sim, owner->id) != NULL;
    default:
        return true;
    }
}

static void consider(const feed_turn *turn, far_owner owner) {
    field_feed *feed = turn->feed;
    owner_cell key = key_of_owner(&owner);
    if (find_page(turn->ledger, &owner) && !cell_map_find(&feed->index, key.cell) &&
        is_in_sight(turn, &owner)) {
        ARRAY_PUSH(feed->held, (held_owner){owner});
        cell_map_insert(&feed->index, key.cell, (uint32_t)feed->held.count);
    }
}

static void find_new_owners(const feed_turn *turn) {
    field_ledger *ledger = turn->ledger;
    const size_t *pages = ledger->page_counts;
    consider(turn, (far_owner){FAR_SCOPE_WORLD});
    for (size_t i = 0; pages[FAR_SCOPE_PLAYER] && i < world_session_count(ledger->sim); i++) {
        consider(turn, (far_owner){FAR_SCOPE_PLAYER, world_session_at(ledger->sim, i)->client_id});
    }
    far_id id = 0;
    for (size_t cursor = 0;
         pages[FAR_SCOPE_ENTITY] && (id = replication_next_in_view(turn->view, &cursor));) {
        consider(turn, (far_owner){FAR_SCOPE_ENTITY, id});
    }
    chunk_box bounds = window_shape_bounds(world_window_shape(ledger->sim), turn->session->window_centre);
    ledger->nearby.count = 0;
    chunk_grid_occupied(ledger->chunks, bounds, &ledger->nearby);
    for (size_t i = 0; i < ledger->nearby.count; i++) {
        consider(turn, owner_of_chunk(ledger->nearby.items[i].chunk));
    }
}

// Gives 1 if the client may have it.
static size_t add_value(field_ledger *ledger, uint32_t field, field_value value, bool owned) {
    uint32_t number = number_of(ledger, field);
    if (number == NOT_SENT || (!owned && ledger->table.items[number].visibility != FIELD_TO_EVERYONE)) {
        return 0;
    }
    write_varint(&ledger->values, number);
    write_varint(&ledger->values, value.size);
    write_bytes(&ledger->values, value.data, value.size);
    return 1;
}

static void write_note(field_ledger *ledger, note_action action, const far_owner *owner, size_t count) {
    write_u8(&ledger->message, (uint8_t)action);
    write_owner(&ledger->message, owner);
    if (action != NOTE_FORGET) {
        write_varint(&ledger->message, count);
        write_bytes(&ledger->message, ledger->values.data, ledger->values.size);
    }
    ledger->values.size = 0;
}

static void send_news(field_ledger *ledger, const ledger_page *page, held_owner *held, bool owned) {
    bool whole = held->version < page->opened || held->owned != owned;
    size_t count = 0;
    uint32_t field = 0;
    field_value value;
    for (size_t cursor = 0; whole && world_next_field(ledger->sim, &held->owner, &cursor, &field, &value);) {
        count += add_value(ledger, field, value, owned);
    }
    for (size_t i = 0; !whole && i < page->stamps.count; i++) {
        field = page->stamps.items[i].field;
        if (page->stamps.items[i].version > held->version) {
            count += add_value(ledger, field, world_field_value(ledger->sim, &held->owner, field), owned);
        }
    }
    if (count > 0 || (whole && held->version > 0)) {
        write_note(ledger, whole ? NOTE_REPLACE : NOTE_UPDATE, &held->owner, count);
    }
    held->version = page->version;
    held->owned = owned;
}

// False when the client no longer holds it.
static bool bring_up_to_date(const feed_turn *turn, held_owner *held) {
    const far_owner *owner = &held->owner;
    const ledger_page *page = find_page(turn->ledger, owner);
    bool in_sight = is_in_sight(turn, owner);
    if (!page || !in_sight) {
        if (held->version > 0) {
            write_note(turn->ledger, in_sight ? NOTE_REPLACE : NOTE_FORGET, owner, 0);
        }
        return false;
    }
    bool owned = (owner->scope == FAR_SCOPE_ENTITY && owner->id == turn->session->avatar) ||
                 (owner->scope == FAR_SCOPE_PLAYER && owner->id == turn->session->client_id);
    if (page->version != held->version || owned != held->owned) {
        send_news(turn->ledger, page, held, owned);
    }
    return true;
}

static void let_go(field_feed *feed, size_t place) {
    (void)cell_map_remove(&feed->index, key_of_owner(&feed->held.items[place].owner).cell);
    feed->held.items[place] = feed->held.items[--feed->held.count];
    if (place < feed->held.count) {
        owner_cell moved = key_of_owner(&feed->held.items[place].owner);
        (void)cell_map_remove(&feed->index, moved.cell);
        cell_map_insert(&feed->index, moved.cell, (uint32_t)place + 1);
    }
}

// Each turn goes on from the last, so that owners that change all the time cannot starve the rest.
// True when it reached the end.
static bool visit_owners(const feed_turn *turn, size_t budget_bytes) {
    field_feed *feed = turn->feed;
    while (feed->next < feed->held.count) {
        if (turn->ledger->message.size >= budget_bytes) {
            return false;
        }
        if (bring_up_to_date(turn, &feed->held.items[feed->next])) {
            feed->next++;
        } else {
            let_go(feed, feed->next);
        }
    }
    feed->next = 0;
    return true;
}

void field_feed_fill(field_feed *feed, field_ledger *ledger, const replication_client *view,
                     uint64_t client_id, size_t budget_bytes, stream_sender *stream) {
    const world_session *session = ledger->table.count ? world_find_session(ledger->sim, client_id) : NULL;
    uint64_t view_changes = replication_view_changes(view);
    if (!session ||
        (feed->next == 0 && feed->version == ledger->version && feed->view_changes == view_changes &&
         feed->avatar == session->avatar && chunk_equal(feed->centre, session->window_centre))) {
        return;
    }
    feed_turn turn = {feed, ledger, view, session};
    ledger->message.size = 0;
    if (feed->next == 0 || visit_owners(&turn, budget_bytes)) {
        // New owners join only as a round begins, which bounds what a slow client is owed.
        find_new_owners(&turn);
        feed->version = visit_owners(&turn, budget_bytes) ? ledger->version : 0;
        feed->view_changes = view_changes;
        feed->avatar = session->avatar;
        feed->centre = session->window_centre;
    }
    if (ledger->message.size > 0) {
        ENSURE(stream_queue(stream, MESSAGE_FIELDS, ledger->message.data, ledger->message.size));
    }
}

_Static_assert((int)RELEVANCE_ALWAYS == FAR_RELEVANT_ALWAYS && (int)RELEVANCE_NEVER == FAR_RELEVANT_NEVER,
               "marks are passed on as they are");

void field_feed_mark(field_feed *feed, const world *sim, replication *rep, replication_client *view,
                     uint64_t client_id) {
    if (feed->marks_version == world_relevance_version(sim) + 1) {
        return;
    }
    feed->marks_version = world_relevance_version(sim) + 1;
    // Those that have gone come first, to make room.
    for (size_t i = 0; i < feed->marked.count; i++) {
        if (world_relevance(sim, client_id, feed->marked.items[i]) == FAR_RELEVANT_IN_VIEW) {
            (void)replication_mark(rep, view, feed->marked.items[i], RELEVANCE_BY_POSITION);
        }
    }
    feed->marked.count = 0;
    const uint64_t audiences[] = {client_id, FAR_EVERYONE};
    for (size_t audience = 0; audience < COUNT_OF(audiences); audience++) {
        size_t count = 0;
        const relevance_mark *marks = world_relevance_marks(sim, audiences[audience], &count);
        for (size_t i = 0; i < count; i++) {
            far_id entity = marks[i].entity;
            (void)replication_mark(rep, view, entity, (relevance)world_relevance(sim, client_id, entity));
            ARRAY_PUSH(feed->marked, entity);
        }
    }
}
