// Finds the walls between voxels from bit masks, and joins those in one plane into rectangles.
#include "common/terrain/faces.h"

enum {
    WINDOW_SIDE = 32,
    VOXEL_STATES = 3,
};

// Part of the search's voxels. It starts at the search's own corner, not a chunk's.
typedef struct {
    const face_search *search;
    int32_t min[3];
    int size[3];
    int owned[3]; // the last layer belongs to the next window, if there is one
    metre_box box;
    uint32_t masks[VOXEL_STATES][WINDOW_SIDE * WINDOW_SIDE]; // at x · size[2] + z, with a bit for each Y
} voxel_window;

static uint32_t raised(uint32_t heights, int by) {
    return by >= 0 ? heights << by : heights >> -by;
}

static bool lay_edits(void *context, chunk_coord chunk, const edit_chunk *edits) {
    voxel_window *window = context;
    chunk_part part = chunk_part_of(&window->box, chunk);
    int corner[3];
    FOR_AXES (axis) {
        corner[axis] = (int)(chunk_metre(chunk, axis) - window->box.min[axis]);
    }
    for (int x = part.min[0]; x <= part.max[0]; x++) {
        int first = x * FAR_CHUNK_METRES + part.min[2];
        int last = x * FAR_CHUNK_METRES + part.max[2];
        int offset = (corner[0] + x) * window->size[2] + corner[2] - x * FAR_CHUNK_METRES;
        for (uint32_t i = edit_chunk_seek(edits, first); i < edits->count && edits->strips[i].first <= last;
             i++) {
            const edit_strip *strip = &edits->strips[i];
            uint32_t heights = raised(strip->heights, corner[1]) & bits_below(window->size[1]);
            bool solid = material_is_solid(window->search->here->ground, strip->value.material);
            for (int column = strip->first > first ? strip->first : first;
                 column <= strip->last && column <= last; column++) {
                window->masks[VOXEL_SMOOTH][offset + column] &= ~heights;
                window->masks[solid ? VOXEL_EMPTY : VOXEL_SOLID][offset + column] &= ~heights;
                window->masks[solid ? VOXEL_SOLID : VOXEL_EMPTY][offset + column] |= heights;
            }
        }
    }
    return false;
}

static void read_window(voxel_window *window) {
    const locale *here = window->search->here;
    const terrain *ground = here->ground;
    uint32_t all = bits_below(window->size[1]);
    bool generated = ground->def.type == TERRAIN_VOXEL;
    if (generated) {
        read_solid_voxels(here->view, window->box.min, window->size, window->masks[VOXEL_SOLID]);
    }
    for (int at = 0; at < window->size[0] * window->size[2]; at++) {
        uint32_t solid = generated ? window->masks[VOXEL_SOLID][at] & all : 0;
        window->masks[VOXEL_SOLID][at] = solid;
        window->masks[VOXEL_SMOOTH][at] = ground->firm ? all : 0;
        window->masks[VOXEL_EMPTY][at] = ground->firm ? 0 : all & ~solid;
    }
    (void)edit_store_visit(&ground->edits, chunks_of_voxels(&window->box), lay_edits, window);
}

// The walls across one axis that have `inside` behind them and `outside` in front.
typedef struct {
    const voxel_window *window;
    int axis, sign;
    voxel_state inside, outside;
} wall_kind;

// False when the wall stays out of reach along one of the shape's own axes, which a box's bounds may be far
// from.
static bool wall_in_reach(const face_search *search, const voxel_wall *wall) {
    const face_probe *probe = &search->probe;
    if (core_is_thin(shape_core(&probe->body.form))) {
        return true;
    }
    const int32_t *min = wall->corners.min;
    const int32_t *max = wall->corners.max;
    far_vec3 half =
        vec3_scale(vec3((float)(max[0] - min[0]), (float)(max[1] - min[1]), (float)(max[2] - min[2])), 0.5f);
    far_vec3 middle =
        vec3_add(dvec3_rounded(dvec3_sub((dvec3){min[0], min[1], min[2]}, search->centre)), half);
    far_vec3 apart = basis_to_local(&probe->body.axes, vec3_add_scaled(middle, probe->path, -0.5f));
    far_vec3 gone = basis_to_local(&probe->body.axes, probe->path);
    bool within = true;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        within &= float_abs(vec3_axis(apart, axis)) <=
                  vec3_axis(probe->body.form.half_extents, axis) + float_abs(vec3_axis(gone, axis)) / 2 +
                      vec3_dot(half, vec3_abs(probe->body.axes.axis[axis])) + probe_reach(probe);
    }
    return within;
}

// Covers the set bits with rectangles, and clears them. The slice lies between `layer` and the next.
static void offer_slice(const wall_kind *kind, int layer, uint32_t *rows, int row_axis, int bit_axis) {
    const voxel_window *window = kind->window;
    int count = window->owned[row_axis];
    for (int row = 0; row < count; row++) {
        while (rows[row]) {
            uint32_t run = rows[row] & ~(rows[row] + (rows[row] & -rows[row]));
            int end = row;
            for (; end < count && (rows[end] & run) == run; end++) {
                rows[end] &= ~run;
            }
            voxel_wall wall = {.axis = kind->axis, .sign = kind->sign};
            wall.corners.min[kind->axis] = wall.corners.max[kind->axis] = window->min[kind->axis] + layer + 1;
            wall.corners.min[row_axis] = window->min[row_axis] + row;
            wall.corners.max[row_axis] = window->min[row_axis] + end;
            wall.corners.min[bit_axis] = window->min[bit_axis] + __builtin_ctz(run);
            wall.corners.max[bit_axis] = window->min[bit_axis] + 32 - __builtin_clz(run);
            if (!wall_in_reach(window->search, &wall)) {
                continue;
            }
            if (kind->inside == VOXEL_SMOOTH || kind->outside == VOXEL_SMOOTH) {
                offer_wall_part(window->search, &wall, kind->outside == VOXEL_SMOOTH);
            } else {
                offer_wall(window->search, &wall);
            }
        }
    }
}

static void offer_upright_walls(const wall_kind *kind, const uint32_t *lower, const uint32_t *upper) {
    const voxel_window *window = kind->window;
    int row_axis = 2 - kind->axis;
    int step = kind->axis == 0 ? window->size[2] : 1;
    int row_step = kind->axis == 0 ? 1 : window->size[2];
    for (int layer = 0; layer + 1 < window->size[kind->axis]; layer++) {
        uint32_t rows[WINDOW_SIDE];
        uint32_t any = 0;
        for (int row = 0; row < window->owned[row_axis]; row++) {
            int at = layer * step + row * row_step;
            rows[row] = lower[at] & upper[at + step] & bits_below(window->owned[1]);
            any |= rows[row];
        }
        if (any) {
            offer_slice(kind, layer, rows, row_axis, 1);
        }
    }
}

static void offer_level_walls(const wall_kind *kind, const uint32_t *lower, const uint32_t *upper) {
    const voxel_window *window = kind->window;
    uint32_t layers = 0;
    for (int at = 0; at < window->size[0] * window->size[2]; at++) {
        layers |= lower[at] & upper[at] >> 1;
    }
    for (; layers; layers &= layers - 1) {
        int layer = __builtin_ctz(layers);
        uint32_t rows[WINDOW_SIDE];
        for (int x = 0; x < window->owned[0]; x++) {
            rows[x] = 0;
            for (int z = 0, at = x * window->size[2]; z < window->owned[2]; z++, at++) {
                rows[x] |= ((lower[at] & upper[at] >> 1) >> layer & 1) << z;
            }
        }
        offer_slice(kind, layer, rows, 0, 2);
    }
}

static void offer_walls(const voxel_window *window, voxel_state inside, voxel_state outside) {
    uint32_t any_inside = 0;
    uint32_t any_outside = 0;
    for (int at = 0; at < window->size[0] * window->size[2]; at++) {
        any_inside |= window->masks[inside][at];
        any_outside |= window->masks[outside][at];
    }
    for (int side = 0; any_inside && any_outside && side < 6; side++) {
        wall_kind kind = {window, side / 2, side % 2 ? -1 : 1, inside, outside};
        const uint32_t *lower = window->masks[kind.sign > 0 ? inside : outside];
        const uint32_t *upper = window->masks[kind.sign > 0 ? outside : inside];
        (kind.axis == 1 ? offer_level_walls : offer_upright_walls)(&kind, lower, upper);
    }
}

// As much of the voxels from `min` to `last` as a window holds.
static inline void open_window(voxel_window *window, const face_search *search, const int32_t min[3],
                               const int32_t last[3]) {
    window->search = search;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        bool more = last[axis] - min[axis] >= WINDOW_SIDE;
        window->min[axis] = min[axis];
        window->size[axis] = more ? WINDOW_SIDE : last[axis] - min[axis] + 1;
        window->owned[axis] = window->size[axis] - more;
        window->box.min[axis] = search->here->anchor[axis] + min[axis];
        window->box.max[axis] = window->box.min[axis] + window->size[axis] - 1;
    }
    read_window(window);
}

static voxel_layout layout_of(const voxel_window *window) {
    const locale *here = window->search->here;
    const voxel_layout uneven = {VOXELS_UNEVEN};
    uint32_t solid = window->masks[VOXEL_SOLID][0];
    uint32_t smooth = 0;
    for (int at = 0; at < window->size[0] * window->size[2]; at++) {
        if (window->masks[VOXEL_SOLID][at] != solid) {
            return uneven;
        }
        smooth |= window->masks[VOXEL_SMOOTH][at];
    }
    int layers = __builtin_ctzll(~(uint64_t)solid);
    int32_t top = window->min[1] + layers;
    if (layers == window->size[1] || solid >> layers || (solid && window->search->centre.y < top) ||
        (smooth && (double)top <= here->ground->highest - here->altitude)) {
        return uneven;
    }
    return (voxel_layout){solid ? VOXELS_FLOOR : VOXELS_OPEN, top};
}

static void offer_window(const voxel_window *window) {
    offer_walls(window, VOXEL_SOLID, VOXEL_EMPTY);
    if (window->search->here->ground->firm) {
        offer_walls(window, VOXEL_SOLID, VOXEL_SMOOTH);
        offer_walls(window, VOXEL_SMOOTH, VOXEL_EMPTY);
    }
}

// Windows overlap by a layer, so that every pair of neighbours is in one.
static int32_t next_window(int32_t min, int32_t last) {
    return last - min >= WINDOW_SIDE ? min + WINDOW_SIDE - 1 : last + 1;
}

voxel_layout add_voxel_faces(const face_search *search, bool unless_even) {
    const voxel_range range = voxels_of_aabb(&search->area);
    FOR_AXES (axis) {
        unless_even &= range.max[axis] - range.min[axis] < WINDOW_SIDE;
    }
    for (int32_t x = range.min[0]; x <= range.max[0]; x = next_window(x, range.max[0])) {
        for (int32_t y = range.min[1]; y <= range.max[1]; y = next_window(y, range.max[1])) {
            for (int32_t z = range.min[2]; z <= range.max[2]; z = next_window(z, range.max[2])) {
                voxel_window window;
                open_window(&window, search, (int32_t[3]){x, y, z}, range.max);
                voxel_layout layout = unless_even ? layout_of(&window) : (voxel_layout){VOXELS_UNEVEN};
                if (layout.kind != VOXELS_UNEVEN) {
                    return layout;
                }
                offer_window(&window);
            }
        }
    }
    if (search->here->ground->firm) {
        ground_patch patch = read_surface(search);
        add_surface_faces(search, &patch, true);
    }
    return (voxel_layout){VOXELS_UNEVEN};
}
