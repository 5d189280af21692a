// A world's state is a list of sections. Each is one state_section, which says how that part is hashed,
// copied, written, restored, compared and freed, and one line of STATE_SECTIONS. docs/state-format.md gives
// their layouts.
#pragma once

#include "common/dynamics/scene_save.h"
#include "common/space/chunk.h"
#include "server/sim/save/hidden_state.h"
#include "server/sim/save/save.h"

// In the order in which they are written and restored. They are destroyed in the opposite one.
#define STATE_SECTIONS(X)                                                                                    \
    X(totals_section)                                                                                        \
    X(ids_section)                                                                                           \
    X(voxels_section)                                                                                        \
    X(entities_section)                                                                                      \
    X(movers_section)                                                                                        \
    X(touches_section)                                                                                       \
    X(sessions_section)                                                                                      \
    X(view_times_section)                                                                                    \
    X(past_poses_section)                                                                                    \
    X(contacts_section)                                                                                      \
    X(game_section)                                                                                          \
    X(global_fields_section)                                                                                 \
    X(placed_fields_section)                                                                                 \
    X(timers_section)                                                                                        \
    X(marks_section)                                                                                         \
    X(backlogs_section)

// The world's hash is of its tick, its count of entities, and these sums of digests.
typedef enum {
    SUM_OF_THE_REST,
    SUM_OF_BODIES,
    SUM_OF_TERRAIN,
    HASH_SUMS
} hash_sum;

typedef struct section_writer section_writer;
typedef struct hidden_walk hidden_walk;

// Every section has `write` and `read_item`. It leaves out whichever of the others it does not need.
typedef struct {
    char tag[5];
    const char *holds; // for messages

    // It runs on every tick, so keep a running sum.
    uint64_t (*digest)(const world *sim);
    hash_sum sum;

    // The tick waits for `capture`, so that only copies, and leaves sorting and coding to `write`. A copy has
    // `copy_bytes`, starts as zero, and is used again by the next capture.
    size_t copy_bytes;
    void (*prepare)(void *copy, const world *sim); // see world_capture_prepare
    void (*capture)(void *copy, const world *sim);
    void (*write)(void *copy, section_writer *out);
    void (*free_copy)(void *copy);

    // These trust nothing, and give false for what no world could hold. `finish` runs after the last item,
    // and also when there was none.
    bool (*read_item)(world_restore *restore, byte_reader *reader);
    bool (*finish)(world_restore *restore);

    // Names, for `diff`, the values that no dump shows.
    void (*visit)(const world *sim, hidden_walk *walk);
    bool visit_last; // they only decide later ticks, so any other difference says more

    void (*destroy)(world *sim);
} state_section;

#define DECLARE_SECTION(name) extern const state_section name;
STATE_SECTIONS(DECLARE_SECTION)

#define NUMBER_SECTION(name) name##_index,
enum {
    STATE_SECTIONS(NUMBER_SECTION) STATE_SECTION_COUNT
};

extern const state_section *const state_sections[STATE_SECTION_COUNT];

// ---- Writing ----

// A `free_copy` for a copy that is one ARRAY.
void free_array_copy(void *copy);
// The copy that another section made in the same capture.
void *section_copy(const section_writer *out, const state_section *section);

// Where to write the next item of a section that has no place, or that gives its slabs in order.
byte_writer *section_item(section_writer *out);
byte_writer *section_item_in(section_writer *out, slab_coord slab);
// The next item goes in another record, even if it has the same place.
void section_end(section_writer *out);

// What belongs to an entity or a chunk is placed first, with 0 as a chunk's id. section_next_placed then
// gives the items back by slab, id and index, and NULL after the last.
void section_place(section_writer *out, slab_coord slab, far_id id, size_t index);
byte_writer *section_next_placed(section_writer *out, size_t *index);
// The bodies and contacts as they were at the capture.
scene_copy *captured_scene(const section_writer *out);
// Where a living entity was at the capture.
slab_coord captured_slab_of(const section_writer *out, far_id id);

// ---- Restoring ----

struct world_restore {
    world *sim;
    struct {
        uint64_t hash, laws, entities, sessions, contacts;
    } totals; // as the first section gives them

    // Of the section that is being read.
    size_t index;
    slab_coord slab;
    uint64_t items_read;
    u64_array pending; // what its items leave for its `finish`
    failure cause;     // it may say here why it failed

    bool same_revision;
};

// ---- Comparing ----

// The values that follow are members of this item.
void hidden_begin(hidden_walk *walk, far_id entity, const char *format, ...) PRINTF_LIKE(3, 4);
void hidden_put(hidden_walk *walk, const char *member, hidden_type type, uint64_t number, const void *data);
void hidden_number(hidden_walk *walk, const char *member, uint64_t number);
void hidden_float(hidden_walk *walk, const char *member, float value);
void hidden_vec3(hidden_walk *walk, const char *member, far_vec3 value);
void hidden_pose(hidden_walk *walk, const far_position *at, far_quat rotation);
