// Builds a world from the sections of a save, trusting nothing in them.
#include "common/base/utf8.h"
#include "common/dynamics/scene_save.h"
#include "server/sim/save/save.h"
#include "server/sim/save/sections.h"
#include "server/sim/world_state.h"

#include <inttypes.h>

typedef struct {
    far_id id, island_next;
    uint32_t still_ticks;
} pending_sleep;

struct world_restore {
    world *sim;
    bool same_revision;
    size_t stage; // how far through the kinds of section it is
    // As the world section gives them.
    uint64_t hash, laws, entity_count, session_count, contact_count;
    uint64_t contacts_read;
    // Bodies go to sleep only once all are there, or each newcomer would wake its neighbours.
    ARRAY(pending_sleep) sleeps;
};

static bool read_world(world_restore *restore, byte_reader *reader) {
    world *sim = restore->sim;
    sim->tick = read_u64(reader);
    restore->hash = read_u64(reader);
    restore->laws = read_u64(reader);
    restore->entity_count = read_varint(reader);
    restore->session_count = read_varint(reader);
    restore->contact_count = read_varint(reader);
    size_t kinds = (size_t)read_varint_up_to(reader, ENTITY_KINDS_MAX);
    for (size_t i = 0; i < kinds; i++) {
        char name[ENTITY_KIND_BYTES];
        uint16_t kind = 0;
        read_text(reader, name, sizeof name);
        if (!name[0] || !utf8_is_valid(name, sizeof name) || !kind_intern(sim, name, &kind) || kind != i) {
            return false;
        }
    }
    return reader_left(reader) == 0 && sim->tick < INT64_MAX;
}

static bool read_ids(world_restore *restore, byte_reader *reader) {
    return read_entity_ids(reader, &restore->sim->ids);
}

static bool read_entity(world_restore *restore, byte_reader *reader) {
    world *sim = restore->sim;
    pending_sleep pending = {.id = read_varint_up_to(reader, sim->ids.next - 1)};
    entity_def def = read_entity_def(reader);
    pending.still_ticks = (uint32_t)read_varint_up_to(reader, TICK_RATE_MAX);
    pending.island_next = read_varint(reader);
    if (pending.still_ticks || pending.island_next) {
        ARRAY_PUSH(restore->sleeps, pending);
    }
    sim->events.count = 0;
    return !reader->failed && pending.id && !entity_exists(sim, pending.id) &&
           entity_add(sim, pending.id, &def);
}

static bool read_mover(world_restore *restore, byte_reader *reader) {
    return movers_read_saved(restore->sim, reader);
}

static bool read_session(world_restore *restore, byte_reader *reader) {
    world *sim = restore->sim;
    world_session shown = {.client_id = read_varint(reader)};
    shown.avatar = read_varint(reader);
    shown.viewpoint = read_varint(reader);
    bool in_range = true;
    FOR_AXES (axis) {
        shown.window_centre[axis] = read_signed_varint(reader);
        in_range =
            in_range && shown.window_centre[axis] >= -CHUNK_LIMIT && shown.window_centre[axis] < CHUNK_LIMIT;
    }
    read_user_data(reader, shown.user_data);
    if (!in_range || sim->sessions.count == SESSIONS_MAX || world_find_session(sim, shown.client_id) ||
        (shown.avatar && !entity_exists(sim, shown.avatar)) ||
        (shown.viewpoint && !entity_exists(sim, shown.viewpoint))) {
        return false;
    }
    session_insert(sim, &shown);
    return true;
}

static bool read_view_time(world_restore *restore, byte_reader *reader) {
    session *member = session_find(restore->sim, read_varint(reader));
    if (member) {
        member->view_time = read_varint(reader);
    }
    return member != NULL;
}

static bool read_past_pose(world_restore *restore, byte_reader *reader) {
    return pose_history_read(restore->sim, reader);
}

static bool put_sleepers_to_rest(world_restore *restore) {
    bool any = restore->sleeps.count > 0;
    bool whole = true;
    for (size_t i = 0; i < restore->sleeps.count && whole; i++) {
        const pending_sleep *pending = &restore->sleeps.items[i];
        const sleep_state sleep = {pending->still_ticks,
                                   world_entity_slot(restore->sim, pending->island_next)};
        whole =
            (sleep.island_next || !pending->island_next) &&
            scene_restore_sleep(restore->sim->physics, world_entity_slot(restore->sim, pending->id), sleep);
    }
    ARRAY_FREE(restore->sleeps);
    return whole && (!any || scene_check_islands(restore->sim->physics));
}

static bool read_contact(world_restore *restore, byte_reader *reader) {
    restore->contacts_read++;
    far_id first = read_varint(reader);
    far_id second = read_varint(reader);
    return put_sleepers_to_rest(restore) && scene_read_contact(restore->sim->physics, first, second, reader);
}

// What a game left is kept even when the world no longer has one.
static bool read_game(world_restore *restore, byte_reader *reader) {
    world *sim = restore->sim;
    sim->game = sim->game ? sim->game : game_create(sim);
    return game_read_header(sim->game, reader);
}

static bool read_fields(world_restore *restore, byte_reader *reader) {
    return restore->sim->game && game_read_fields(restore->sim->game, reader);
}

static bool read_timer(world_restore *restore, byte_reader *reader) {
    return restore->sim->game && game_read_timer(restore->sim->game, reader);
}

static bool read_mark(world_restore *restore, byte_reader *reader) {
    return restore->sim->game && game_read_mark(restore->sim->game, reader);
}

static bool read_backlog(world_restore *restore, byte_reader *reader) {
    return restore->sim->game && allowance_read(restore->sim, reader);
}

static const struct {
    uint32_t tag;
    const char *holds;
    bool (*read_item)(world_restore *restore, byte_reader *reader);
} section_kinds[] = {
    {SECTION_WORLD, "the world's totals", read_world},
    {SECTION_IDS, "the counter of ids", read_ids},
    {SECTION_VOXELS, "voxel edits", NULL},
    {SECTION_ENTITIES, "entities", read_entity},
    {SECTION_MOVERS, "movers", read_mover},
    {SECTION_SESSIONS, "sessions", read_session},
    {SECTION_VIEW_TIMES, "view times", read_view_time},
    {SECTION_PAST_POSES, "past poses", read_past_pose},
    {SECTION_CONTACTS, "contacts", read_contact},
    {SECTION_GAME, "the game", read_game},
    {SECTION_FIELDS, "the game's fields", read_fields},
    {SECTION_TIMERS, "timers", read_timer},
    {SECTION_MARKS, "relevance marks", read_mark},
    {SECTION_BACKLOGS, "backlogs of messages", read_backlog},
};

world_restore *world_restore_begin(const world_settings *settings, const world_options *options,
                                   uint32_t revision) {
    world_restore *restore = memory_alloc(sizeof *restore);
    *restore = (world_restore){.sim = world_create(settings, options),
                               .same_revision = revision == SIMULATION_REVISION};
    return restore;
}

static size_t kind_of_section(uint32_t tag) {
    size_t kind = 0;
    while (kind < COUNT_OF(section_kinds) && section_kinds[kind].tag != tag) {
        kind++;
    }
    return kind;
}

bool save_section_is_known(uint32_t tag, uint32_t version, failure *why) {
    return (kind_of_section(tag) < COUNT_OF(section_kinds) && version == SECTION_VERSION) ||
           refuse(why, FAILURE_NEWER_FORMAT, NULL,
                  "the save has a section (tag %08x, version %u) that this release does not know; use a "
                  "newer one",
                  (unsigned)tag, (unsigned)version);
}

bool world_restore_section(world_restore *restore, const save_section *section, failure *why) {
    if (!save_section_is_known(section->tag, section->version, why)) {
        return false;
    }
    size_t kind = kind_of_section(section->tag);
    if (kind < restore->stage || (kind > 0 && restore->stage == 0)) {
        return refuse(why, FAILURE_DAMAGED, NULL, "the section of %s is out of order",
                      section_kinds[kind].holds);
    }
    restore->stage = kind ? kind : 1;
    byte_reader reader = reader_over(section->data, section->size);
    if (section->tag == SECTION_VOXELS) {
        return terrain_read_piece(restore->sim->ground, section->slab, &reader, why);
    }
    do {
        size_t offset = reader.offset;
        if (!section_kinds[kind].read_item(restore, &reader) || reader.failed) {
            if (reader.unknown) {
                return refuse(
                    why, FAILURE_NEWER_FORMAT, NULL,
                    "the section of %s holds something that this release does not know; use a newer one",
                    section_kinds[kind].holds);
            }
            return refuse(why, FAILURE_DAMAGED, NULL, "the section of %s is malformed at its byte %zu",
                          section_kinds[kind].holds, offset);
        }
    } while (reader_left(&reader));
    return true;
}

static bool complete(world_restore *restore, failure *why) {
    world *sim = restore->sim;
    if (restore->stage == 0 || sim->entity_count != restore->entity_count ||
        sim->sessions.count != restore->session_count || restore->contacts_read != restore->contact_count) {
        return refuse(why, FAILURE_DAMAGED, NULL, "the save lacks some of its sections");
    }
    if (!put_sleepers_to_rest(restore)) {
        return refuse(why, FAILURE_DAMAGED, NULL, "the save's sleeping islands do not fit together");
    }
    scene_settle(sim->physics);
    bool same_laws = restore->laws == laws_digest(&sim->settings);
    if (!same_laws) {
        scene_disturb_all(sim->physics);
    }
    sim->events.count = 0;
    pose_history_resume(sim);
    if (sim->game) {
        game_restored(sim->game);
    }
    world_update_hash(sim);
    return !same_laws || !restore->same_revision || sim->hash == restore->hash ||
           refuse(why, FAILURE_DAMAGED, NULL,
                  "the restored world has the hash %016" PRIx64 ", but was saved with %016" PRIx64, sim->hash,
                  restore->hash);
}

world *world_restore_finish(world_restore *restore, failure *why) {
    world *sim = NULL;
    if (complete(restore, why)) {
        sim = restore->sim;
        restore->sim = NULL;
    }
    world_restore_abandon(restore);
    return sim;
}

void world_restore_abandon(world_restore *restore) {
    world_destroy(restore->sim);
    ARRAY_FREE(restore->sleeps);
    memory_free(restore);
}
