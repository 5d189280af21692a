// Turns the sections of a version 1 keyframe into today's.
#include "server/legacy/trace.h"

// Writes today's form of one item, and fails `old` when it is malformed.
typedef void item_translator(const legacy_keyframe *keyframe, byte_reader *old, byte_writer *out);

typedef struct {
    char tag[5];
    item_translator *translate; // NULL when the layout is the same
} old_section;

static const old_section old_sections[] = {
    {"WRLD"}, {"VOXL"}, {"FREE"}, {"ENTS"}, {"MOVE"}, {"SESS"}, {"VIEW"},
    {"PAST"}, {"CONT"}, {"GAME"}, {"FLDS"}, {"TIME"}, {"MARK"},
};

static const old_section *find_old_section(uint32_t tag) {
    for (size_t i = 0; i < COUNT_OF(old_sections); i++) {
        if (load_little_endian((const uint8_t *)old_sections[i].tag, 4) == tag) {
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

static bool translate_section(const legacy_keyframe *keyframe, save_section *section, byte_writer *out,
                              failure *why) {
    const old_section *kind = find_old_section(section->tag);
    if (!kind->translate) {
        return true;
    }
    byte_reader old = reader_over(section->data, section->size);
    out->size = 0;
    do {
        kind->translate(keyframe, &old, out);
    } while (!old.failed && reader_left(&old));
    section->data = out->data;
    section->size = out->size;
    return !old.failed || refuse(why, FAILURE_DAMAGED, NULL, "the section %s is malformed", kind->tag);
}

bool legacy_keyframe_restore(const legacy_keyframe *keyframe, world_restore *restore, failure *why) {
    byte_writer out = {0};
    bool whole = true;
    for (size_t i = 0; whole && i < keyframe->count; i++) {
        save_section section = keyframe->items[i];
        whole = translate_section(keyframe, &section, &out, why) &&
                (section.size == 0 || world_restore_section(restore, &section, why));
    }
    writer_free(&out);
    return whole;
}

void legacy_keyframe_free(legacy_keyframe *keyframe) {
    for (size_t i = 0; i < keyframe->count; i++) {
        memory_free((void *)keyframe->items[i].data);
    }
    ARRAY_FREE(*keyframe);
}
