// Turns the sections of a version 1 keyframe into today's.
#include "server/legacy/trace.h"

#include "server/sim/entity_ids.h"

#include <stdlib.h>

// An id was a slot under a generation that rose each time the slot was emptied. Islands and contacts named
// bodies by slot.
enum {
    OLD_SLOT_BITS = 24
};

typedef struct {
    keyed_array by_slot; // the living ids, in order of slot
    far_id highest;      // that was ever given
} old_ids;

// Writes today's form of one item, and fails `old` when it is malformed.
typedef void item_translator(const old_ids *ids, byte_reader *old, byte_writer *out);

typedef struct {
    char tag[5];
    item_translator *translate; // NULL when the layout is the same
} old_section;

static void copy_since(const byte_reader *old, size_t start, byte_writer *out) {
    write_bytes(out, old->data + start, old->offset - start);
}

static void translate_slot(const old_ids *ids, byte_reader *old, byte_writer *out) {
    uint64_t slot = read_varint(old);
    const keyed_value *found = ids->by_slot.count ? bsearch(&slot, ids->by_slot.items, ids->by_slot.count,
                                                            sizeof *found, compare_u64)
                                                  : NULL;
    old->failed |= slot && !found;
    write_varint(out, found ? found->value : 0);
}

// Reads up to the slot of the next sleeper in its island.
static far_id pass_entity(byte_reader *old) {
    far_id id = read_varint_up_to(old, WANTED_ID_MAX);
    (void)read_entity_def(old);
    (void)read_varint(old);
    return id;
}

static void translate_entity(const old_ids *ids, byte_reader *old, byte_writer *out) {
    size_t start = old->offset;
    (void)pass_entity(old);
    copy_since(old, start, out);
    translate_slot(ids, old, out);
}

static void translate_contact(const old_ids *ids, byte_reader *old, byte_writer *out) {
    translate_slot(ids, old, out);
    translate_slot(ids, old, out);
    size_t start = old->offset;
    (void)read_u8(old); // flags
    size_t points = read_u8(old);
    (void)read_varint(old); // part
    (void)read_varint(old); // material
    (void)reader_take(old, (13 + 5 * points) * sizeof(float));
    copy_since(old, start, out);
}

// What it says is in the counter of ids.
static void drop_free_slot(const old_ids *ids, byte_reader *old, byte_writer *out) {
    (void)ids, (void)out;
    (void)read_varint_up_to(old, WANTED_ID_MAX);
}

static const old_section old_sections[] = {
    {"WRLD"},
    {"VOXL"},
    {"FREE", drop_free_slot},
    {"ENTS", translate_entity},
    {"MOVE"},
    {"SESS"},
    {"VIEW"},
    {"PAST"},
    {"CONT", translate_contact},
    {"GAME"},
    {"FLDS"},
    {"TIME"},
    {"MARK"},
};

static const old_section *find_old_section(uint32_t tag) {
    for (size_t i = 0; i < COUNT_OF(old_sections); i++) {
        if (section_tag(old_sections[i].tag) == tag) {
            return &old_sections[i];
        }
    }
    return NULL;
}

bool legacy_section_is_known(uint32_t tag, uint32_t version, failure *why) {
    return (find_old_section(tag) && version == 1) ||
           refuse(why, FAILURE_DAMAGED, NULL, "format version 1 has no section of tag %08x and version %u",
                  (unsigned)tag, (unsigned)version);
}

bool legacy_keyframe_add(legacy_keyframe *keyframe, const save_section *section, failure *why) {
    if (!legacy_section_is_known(section->tag, section->version, why)) {
        return false;
    }
    save_section copy = *section;
    copy.data = memcpy(memory_alloc(section->size + 1), section->data, section->size);
    ARRAY_PUSH(*keyframe, copy);
    return true;
}

// What is malformed is refused when its section is translated.
static old_ids gather_ids(const legacy_keyframe *keyframe) {
    const far_id generation = (far_id)1 << OLD_SLOT_BITS;
    old_ids ids = {0};
    for (size_t i = 0; i < keyframe->count; i++) {
        const save_section *section = &keyframe->items[i];
        byte_reader old = reader_over(section->data, section->size);
        bool living = section->tag == section_tag("ENTS");
        while ((living || section->tag == section_tag("FREE")) && !old.failed && reader_left(&old)) {
            far_id id = living ? pass_entity(&old) : read_varint_up_to(&old, WANTED_ID_MAX);
            if (living) {
                (void)read_varint(&old);
                ARRAY_PUSH(ids.by_slot, (keyed_value){id % generation, id});
            } else {
                id = id > generation ? id - generation : 0; // it is the one that the slot would give next
            }
            ids.highest = id > ids.highest ? id : ids.highest;
        }
    }
    sort_keyed(&ids.by_slot);
    return ids;
}

static bool restore_counter(const old_ids *ids, world_restore *restore, byte_writer *out, failure *why) {
    out->size = 0;
    write_entity_ids(out, &(entity_ids){.next = ids->highest + 1, .unordered = true});
    const save_section section = {
        .tag = section_tag("NEXT"), .version = SECTION_VERSION, .data = out->data, .size = out->size};
    return world_restore_section(restore, &section, why);
}

static bool translate_section(const old_ids *ids, save_section *section, byte_writer *out, failure *why) {
    const old_section *kind = find_old_section(section->tag);
    if (!kind->translate) {
        return true;
    }
    byte_reader old = reader_over(section->data, section->size);
    out->size = 0;
    do {
        kind->translate(ids, &old, out);
    } while (!old.failed && reader_left(&old));
    section->data = out->data;
    section->size = out->size;
    return !old.failed || refuse(why, FAILURE_DAMAGED, NULL, "the section %s is malformed", kind->tag);
}

bool legacy_keyframe_restore(const legacy_keyframe *keyframe, world_restore *restore, failure *why) {
    byte_writer out = {0};
    old_ids ids = gather_ids(keyframe);
    bool whole = true;
    for (size_t i = 0; whole && i < keyframe->count; i++) {
        save_section section = keyframe->items[i];
        whole = translate_section(&ids, &section, &out, why) &&
                (section.size == 0 || world_restore_section(restore, &section, why));
        if (whole && section.tag == section_tag("WRLD")) {
            whole = restore_counter(&ids, restore, &out, why);
        }
    }
    ARRAY_FREE(ids.by_slot);
    writer_free(&out);
    return whole;
}

void legacy_keyframe_free(legacy_keyframe *keyframe) {
    for (size_t i = 0; i < keyframe->count; i++) {
        memory_free((void *)keyframe->items[i].data);
    }
    ARRAY_FREE(*keyframe);
}
