// A record's struct is the one in the debugging information that has its size and every one of its fields.
#include "server/modules/struct_gaps.h"

#include "common/rules/field.h"
#include "common/rules/public_structs.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdio.h>

enum {
    ALIGNMENT_MAX = 16,
    SCOPE_DEPTH_MAX = 16
};

static void add_gap(const far_record_def *record, struct_gap gap, const char *member,
                    struct_gap_array *gaps) {
    int used = member ? snprintf(gap.label, sizeof gap.label, "the member \"%.100s\" (offset %u)", member,
                                 gap.offset)
                      : snprintf(gap.label, sizeof gap.label, "the member at offset %u", gap.offset);
    (void)snprintf(gap.label + used, sizeof gap.label - (size_t)used, " of the struct for %s \"%s\"",
                   record->kind ? "the kind" : "the scope",
                   record->kind ? record->kind : field_scope_name(record->scope));
    ARRAY_PUSH(*gaps, gap);
}

// False for whatever takes no room in its struct, such as a method.
static bool place_member(Dwarf_Die *member, uint32_t *offset, uint32_t *bytes) {
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    Dwarf_Word start = 0;
    Dwarf_Word size = 0;
    if (dwarf_tag(member) != DW_TAG_member) {
        return false;
    }
    if (dwarf_formudata(dwarf_attr(member, DW_AT_data_bit_offset, &attribute), &start) == 0) {
        *offset = (uint32_t)(start / 8);
        *bytes = (uint32_t)((start + (Dwarf_Word)dwarf_bitsize(member) + 7) / 8) - *offset;
        return true;
    }
    bool placed = dwarf_formudata(dwarf_attr(member, DW_AT_data_member_location, &attribute), &start) == 0 &&
                  dwarf_formref_die(dwarf_attr(member, DW_AT_type, &attribute), &type) &&
                  dwarf_aggregate_size(&type, &size) == 0;
    *offset = (uint32_t)start;
    *bytes = (uint32_t)size;
    return placed;
}

static bool has_member(Dwarf_Die *type, const far_field_def *field) {
    Dwarf_Die member;
    for (int end = dwarf_child(type, &member); end == 0; end = dwarf_siblingof(&member, &member)) {
        uint32_t offset = 0;
        uint32_t bytes = 0;
        const char *name = dwarf_diename(&member);
        if (name && strcmp(name, field->name) == 0 && place_member(&member, &offset, &bytes)) {
            return offset == field->offset && bytes == field->bytes;
        }
    }
    return false;
}

static bool is_struct_of(Dwarf_Die *type, const far_record_def *record) {
    int tag = dwarf_tag(type);
    bool matches = (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) &&
                   dwarf_bytesize(type) == (int)record->bytes;
    for (uint32_t i = 0; matches && i < record->field_count; i++) {
        matches = has_member(type, &record->fields[i]);
    }
    return matches;
}

static bool overlaps_field(const far_record_def *record, uint32_t offset, uint32_t bytes) {
    for (const far_field_def *field = record->fields; field < record->fields + record->field_count; field++) {
        if (field->offset < offset + bytes && offset < field->offset + field->bytes) {
            return true;
        }
    }
    return false;
}

static void add_unlisted_members(const far_record_def *record, uint32_t index, Dwarf_Die *type,
                                 struct_gap_array *gaps) {
    Dwarf_Die member;
    for (int end = dwarf_child(type, &member); end == 0; end = dwarf_siblingof(&member, &member)) {
        struct_gap gap = {index};
        if (place_member(&member, &gap.offset, &gap.bytes) && gap.bytes && gap.offset < record->bytes &&
            gap.bytes <= record->bytes - gap.offset && !overlaps_field(record, gap.offset, gap.bytes)) {
            add_gap(record, gap, dwarf_diename(&member), gaps);
        }
    }
}

typedef struct {
    const far_record_def *record;
    uint32_t index;
    bool found;
    struct_gap_array best;
} struct_search;

// Of several structs that fit, the one with the fewest unlisted members gives no false alarm.
// NOLINTNEXTLINE(misc-no-recursion): its depth is limited
static void search_scope(Dwarf_Die *scope, int depth, struct_search *search) {
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
        if (is_struct_of(&child, search->record)) {
            struct_gap_array gaps = {0};
            add_unlisted_members(search->record, search->index, &child, &gaps);
            if (!search->found || gaps.count < search->best.count) {
                ARRAY_COPY(search->best, gaps);
            }
            search->found = true;
            ARRAY_FREE(gaps);
        } else if (dwarf_tag(&child) == DW_TAG_namespace && depth < SCOPE_DEPTH_MAX) {
            search_scope(&child, depth + 1, search);
        }
    }
}

static bool add_from_debugging(Dwarf *debugging, const far_record_def *record, uint32_t index,
                               struct_gap_array *gaps) {
    struct_search search = {record, index};
    Dwarf_Die unit;
    for (Dwarf_CU *cursor = NULL;
         dwarf_get_units(debugging, cursor, &cursor, NULL, NULL, &unit, NULL) == 0;) {
        search_scope(&unit, 0, &search);
    }
    ARRAY_APPEND(*gaps, search.best.items, search.best.count);
    ARRAY_FREE(search.best);
    return search.found;
}

// The most that its member can plausibly have. Bytes may be any struct, and four floats a vector register.
static uint32_t alignment_of(const far_field_def *field) {
    uint32_t bits = field->offset | field->bytes | ALIGNMENT_MAX;
    uint32_t possible = bits & -bits;
    if (field->type == FAR_BYTES || (field->type == FAR_FLOAT && possible == ALIGNMENT_MAX)) {
        return possible;
    }
    return field->type == FAR_POSITION ? _Alignof(far_position) : (uint32_t)field_element_bytes(field->type);
}

static void add_from_alignment(const far_record_def *record, uint32_t index, struct_gap_array *gaps) {
    const far_field_def *end = record->fields + record->field_count;
    uint32_t widest = 1;
    for (const far_field_def *field = record->fields; field < end; field++) {
        widest = alignment_of(field) > widest ? alignment_of(field) : widest;
    }
    for (uint32_t at = 0; at < record->bytes;) {
        const far_field_def *next = NULL;
        for (const far_field_def *field = record->fields; field < end; field++) {
            next = field->offset >= at && (!next || field->offset < next->offset) ? field : next;
        }
        uint32_t bytes = (next ? next->offset : record->bytes) - at;
        if (bytes) {
            add_gap(record,
                    (struct_gap){index, at, bytes, at > 0 && bytes < (next ? alignment_of(next) : widest)},
                    NULL, gaps);
        }
        at = next ? next->offset + next->bytes : record->bytes;
    }
}

void struct_gaps_list(const far_game *table, const module_file *file, struct_gap_array *gaps) {
    far_game known = {.size = sizeof known};
    (void)copy_sized(&known, table);
    Dwarf *debugging = file ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
    for (uint32_t i = 0; i < known.record_count; i++) {
        if (!debugging || !add_from_debugging(debugging, &known.records[i], i, gaps)) {
            add_from_alignment(&known.records[i], i, gaps);
        }
    }
    (void)dwarf_end(debugging);
}
