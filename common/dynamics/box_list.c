// A list is its boxes, in groups of sixteen or fewer, and then its members. A group is six rows of bytes,
// one for each side. High sides are counted from the far corner, which turns "at least" into "at most".
#include "common/dynamics/box_list.h"

#include "common/base/ensure.h"
#include "common/base/prefetch.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

enum {
    SIDES = 6,
    GROUP_BOXES = 16,
    UNIT_BOXES = 4,
    CONTINUED_SHIFT = 29,
    MEMBER_MASK = (1 << CONTINUED_SHIFT) - 1,
    RESERVED_BOXES_PER_MEMBER = 3,
    PREFETCH_BOXES_MAX = 192,
    SEARCHED_MEMBERS = 1024, // a member that is further down its list is looked up instead
};

// Signed, since that is what SSE2 compares.
typedef int8_t side_row __attribute__((vector_size(GROUP_BOXES)));
typedef uint16_t eight_halves __attribute__((vector_size(16)));
typedef uint32_t four_members __attribute__((vector_size(16)));

// One bit a byte, the first lowest. Each byte is all ones or all zeros.
static inline uint32_t row_bits(side_row mask) {
#if defined(__SSE2__)
    return (uint32_t)_mm_movemask_epi8((__m128i)mask);
#else
    // Adding up the bytes of a word does not depend on their order.
    side_row weighted = mask & (side_row){1, 2, 4, 8, 16, 32, 64, -128, 1, 2, 4, 8, 16, 32, 64, -128};
    uint64_t halves[2];
    memcpy(halves, &weighted, sizeof halves);
    const uint64_t each_byte = 0x0101010101010101;
    return (uint32_t)(halves[0] * each_byte >> 56 | (halves[1] * each_byte >> 56) << 8);
#endif
}

static inline int8_t from_near_corner(uint8_t step) {
    return (int8_t)(step + INT8_MIN);
}

static inline int8_t from_far_corner(uint8_t step) {
    return (int8_t)(INT8_MAX - step);
}

typedef struct {
    int8_t *sides;
    uint32_t *members;
    uint32_t capacity, group_boxes;
} list_view;

static inline list_view view_of(const box_pool *pool, const box_list *list) {
    uint32_t capacity = (uint32_t)UNIT_BOXES << list->size_class;
    int8_t *sides = (int8_t *)&pool->units.items[list->first_unit];
    return (list_view){sides, (uint32_t *)(sides + (size_t)SIDES * capacity), capacity,
                       capacity < GROUP_BOXES ? capacity : GROUP_BOXES};
}

// A box's first side. The others follow at steps of `group_boxes`.
static inline int8_t *sides_at(const list_view *view, size_t index) {
    return view->sides + index / GROUP_BOXES * GROUP_BOXES * SIDES + index % GROUP_BOXES;
}

static inline void put_box(const list_view *view, uint32_t index, uint32_t member, const clipped_box *box) {
    int8_t *sides = sides_at(view, index);
    const clipped_box own = *box; // so that stores to bytes cannot be taken to change it
#pragma GCC unroll 3
    for (size_t axis = 0; axis < 3; axis++) {
        sides[axis * view->group_boxes] = from_near_corner(step_on_axis(own.lows, axis));
        sides[(3 + axis) * view->group_boxes] = from_far_corner(step_on_axis(own.highs, axis));
    }
    view->members[index] = member | own.continued << CONTINUED_SHIFT;
}

static inline void copy_box(const list_view *to, uint32_t to_index, const list_view *from, uint32_t index) {
#pragma GCC unroll 6
    for (size_t side = 0; side < SIDES; side++) {
        sides_at(to, to_index)[side * to->group_boxes] = sides_at(from, index)[side * from->group_boxes];
    }
    to->members[to_index] = from->members[index];
}

static void note_place(box_pool *pool, const box_list *list, uint32_t index) {
    if (index >= SEARCHED_MEMBERS) {
        uint32_t member = view_of(pool, list).members[index] & MEMBER_MASK;
        cell_map_insert(&pool->far_places, (const int64_t[3]){list->first_unit, member}, index);
    }
}

static void forget_place(box_pool *pool, const box_list *list, uint32_t index) {
    if (index >= SEARCHED_MEMBERS) {
        uint32_t member = view_of(pool, list).members[index] & MEMBER_MASK;
        (void)cell_map_remove(&pool->far_places, (const int64_t[3]){list->first_unit, member});
    }
}

static void give_back(box_pool *pool, uint32_t first_unit, uint32_t size_class) {
    pool->units.items[first_unit].words[0] = pool->spare[size_class];
    pool->spare[size_class] = first_unit + 1;
}

// Halves a larger list that is spare before it takes new room.
static uint32_t take_units(box_pool *pool, uint32_t size_class) {
    ENSURE(size_class < BOX_LIST_CLASSES);
    for (uint32_t larger = size_class; larger < BOX_LIST_CLASSES; larger++) {
        if (pool->spare[larger]) {
            uint32_t first = pool->spare[larger] - 1;
            pool->spare[larger] = pool->units.items[first].words[0];
            for (uint32_t rest = size_class; rest < larger; rest++) {
                give_back(pool, first + (1u << rest), rest);
            }
            return first;
        }
    }
    size_t first = pool->units.count;
    size_t end = first + ((size_t)1 << size_class);
    ENSURE(end < UINT32_MAX);
    ARRAY_RESIZE(pool->units, end);
    // A search compares whole rows, before it drops the places that hold no box.
    memset(&pool->units.items[first], 0, (end - first) * sizeof(box_unit));
    return (uint32_t)first;
}

static void resize_list(box_pool *pool, box_list *list, uint32_t size_class) {
    const box_list old = *list;
    *list = (box_list){take_units(pool, size_class), old.count, (uint8_t)size_class};
    if (old.count) {
        const list_view from = view_of(pool, &old);
        const list_view to = view_of(pool, list);
        for (uint32_t i = 0; i < old.count; i++) {
            copy_box(&to, i, &from, i);
            forget_place(pool, &old, i);
            note_place(pool, list, i);
        }
        give_back(pool, old.first_unit, old.size_class);
    }
}

static inline uint32_t find_member(const box_pool *pool, const box_list *list, const list_view *view,
                                   uint32_t member) {
    const uint32_t count = list->count;
    uint32_t at = count > SEARCHED_MEMBERS
                      ? cell_map_find(&pool->far_places, (const int64_t[3]){list->first_unit, member})
                      : 0;
    if (at) {
        return at;
    }
    for (; at + 8 <= count; at += 8) {
        four_members eight[2];
        memcpy(eight, view->members + at, sizeof eight);
        if (row_bits((side_row)(((eight[0] & (uint32_t)MEMBER_MASK) == member) |
                                ((eight[1] & (uint32_t)MEMBER_MASK) == member)))) {
            // Counted rather than searched for, which would be one more branch to mispredict.
            uint32_t place = 0;
#pragma GCC unroll 8
            for (uint32_t i = 1; i < 8; i++) {
                place += i * ((view->members[at + i] & MEMBER_MASK) == member);
            }
            return at + place;
        }
    }
    while (at < count && (view->members[at] & MEMBER_MASK) != member) {
        at++;
    }
    ENSURE(at < count);
    return at;
}

void box_pool_free(box_pool *pool) {
    ARRAY_FREE(pool->units);
    cell_map_free(&pool->far_places);
}

void box_pool_reserve(box_pool *pool, size_t members) {
    ARRAY_RESERVE(pool->units, members * RESERVED_BOXES_PER_MEMBER / UNIT_BOXES);
}

void box_list_add(box_pool *pool, box_list *list, uint32_t member, const clipped_box *box) {
    if (list->count == 0 || list->count == (uint32_t)UNIT_BOXES << list->size_class) {
        resize_list(pool, list, list->count ? list->size_class + 1u : 0);
    }
    const list_view view = view_of(pool, list);
    put_box(&view, list->count, member, box);
    note_place(pool, list, list->count++);
}

void box_list_replace(box_pool *pool, const box_list *list, uint32_t member, const clipped_box *box) {
    const list_view view = view_of(pool, list);
    put_box(&view, find_member(pool, list, &view, member), member, box);
}

void box_list_remove(box_pool *pool, box_list *list, uint32_t member) {
    const list_view view = view_of(pool, list);
    uint32_t at = find_member(pool, list, &view, member);
    forget_place(pool, list, at);
    if (at != --list->count) {
        forget_place(pool, list, list->count);
        copy_box(&view, at, &view, list->count);
        note_place(pool, list, at);
    }
    if (list->count == 0) {
        give_back(pool, list->first_unit, list->size_class);
    } else if (4 * list->count < view.capacity) {
        resize_list(pool, list, list->size_class - 1u);
    }
}

// A bit for each box of a group that is apart from the limits. A short row runs on into the list's own next
// bytes.
static inline uint32_t group_misses(const int8_t *sides, size_t group_boxes, const side_row limits[SIDES]) {
    side_row apart = {0};
#pragma GCC unroll 6
    for (size_t side = 0; side < SIDES; side++) {
        side_row row;
        memcpy(&row, sides + side * group_boxes, sizeof row);
        apart |= (side_row)(row > limits[side]);
    }
    return row_bits(apart);
}

// Fills each row with the most that a box's side may be. Shuffles make all six for the price of two.
static inline void spread_limits(const clipped_box *box, side_row limits[SIDES]) {
    const uint32_t signs = 0x808080;
    uint32_t highs = box->highs ^ signs;
    uint32_t lows = ~box->lows ^ signs;
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    highs = __builtin_bswap32(highs);
    lows = __builtin_bswap32(lows);
#endif
    const four_members near = {highs, lows};
    side_row twice = __builtin_shufflevector((side_row)near, (side_row)near, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5,
                                             5, 6, 6, 7, 7);
    const eight_halves halves = (eight_halves)twice;
    const four_members words[2] = {
        (four_members)__builtin_shufflevector(halves, halves, 0, 0, 1, 1, 2, 2, 3, 3),
        (four_members)__builtin_shufflevector(halves, halves, 4, 4, 5, 5, 6, 6, 7, 7)};
#pragma GCC unroll 6
    for (size_t side = 0; side < SIDES; side++) {
        limits[side] = (side_row)((four_members){0} + words[side / 3][side % 3]);
    }
}

void box_list_search(const box_pool *pool, const box_list *list, const clipped_box *box, u32_array *found) {
    const list_view view = view_of(pool, list);
    const uint32_t count = list->count;
    const uint32_t continued = box->continued << CONTINUED_SHIFT;
    side_row limits[SIDES];
    spread_limits(box, limits);
    ARRAY_RESERVE(*found, found->count + count);
    uint32_t *out = found->items + found->count;
    // Hits are few and at random, so 64 boxes are tested for each time that they are branched on.
    for (uint32_t first = 0; first < count; first += 64) {
        uint32_t length = count - first < 64 ? count - first : 64;
        uint64_t misses = length < 64 ? UINT64_MAX << length : 0;
        if (view.group_boxes < GROUP_BOXES) {
            misses |= group_misses(view.sides, view.group_boxes, limits);
        } else {
            const int8_t *sides = sides_at(&view, first);
            for (size_t group = 0; group < length; group += GROUP_BOXES) {
                misses |= (uint64_t)group_misses(sides + group * SIDES, GROUP_BOXES, limits) << group;
            }
        }
        for (uint64_t hits = ~misses; hits; hits &= hits - 1) {
            uint32_t member = view.members[first + (uint32_t)__builtin_ctzll(hits)];
            *out = member & MEMBER_MASK;
            out += !(member & continued);
        }
    }
    found->count = (size_t)(out - found->items);
}

void box_list_prefetch_members(const box_pool *pool, const box_list *list) {
    if (list->count > 0 && list->count <= PREFETCH_BOXES_MAX) {
        prefetch_bytes(view_of(pool, list).members, list->count * sizeof(uint32_t));
    }
}

void box_list_prefetch(const box_pool *pool, const box_list *list) {
    if (list->count > 0 && list->count <= PREFETCH_BOXES_MAX) {
        const list_view view = view_of(pool, list);
        for (size_t first = 0; first < list->count; first += 2 * GROUP_BOXES) {
            const int8_t *sides = view.sides + first * SIDES;
            prefetch(sides);
            prefetch(sides + 64);
            prefetch(sides + 128);
            prefetch(view.members + first);
            prefetch(view.members + first + GROUP_BOXES);
        }
    }
}
