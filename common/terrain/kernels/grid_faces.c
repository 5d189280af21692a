// Turns a grid of heights into faces, with one cell in each lane. A cell has corners a and b along X, and c
// and d a row further on. The ground falls away past an edge when the two corners on it are together higher
// than the two that face it. An edge on the grid's border gets a meaningless answer, but is out of reach.
#include "common/collide/kernels/lane_face.h"
#include "common/terrain/height_grid.h"

LANE_INLINE uint32_t sift(const face_probe *probe, bool thin, float reach, lane_u cells, lane_f slope_x,
                          lane_f slope_z, lane_face *faces) {
    faces->normal = (lane_vec3){0.0f - slope_x, lane_all(1), 0.0f - slope_z};
    faces->height = -lv_dot(faces->normal, faces->corners[0]);
    lane_f length = lv_length(faces->normal);
    lane_u near = cells & planes_in_reach(probe, thin, reach, faces, length) &
                  corners_in_reach(probe, thin, reach, faces);
    lane_f scale = 1.0f / length;
    faces->normal = lv_scale(faces->normal, scale);
    faces->height *= scale;
    return lane_mask_bits(near);
}

// In order of cell. What is not kept goes to a place past the end.
LANE_INLINE void keep_faces(face_array *faces, const lane_face halves[2], const uint32_t kept[2]) {
    ARRAY_RESERVE(*faces, faces->count + 2 * (size_t)LANES + 1);
    void *records[2][LANES];
    face *next = &faces->items[faces->count];
    face *unused = next + 2 * (size_t)LANES;
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++) {
        records[0][lane] = records[1][lane] = unused;
    }
    for (uint32_t lanes = kept[0] | kept[1]; lanes; lanes &= lanes - 1) {
        int lane = __builtin_ctz(lanes);
        records[0][lane] = kept[0] >> lane & 1 ? next : unused;
        next += kept[0] >> lane & 1;
        records[1][lane] = kept[1] >> lane & 1 ? next : unused;
        next += kept[1] >> lane & 1;
    }
    faces->count = (size_t)(next - faces->items);
    scatter_faces(records[0], &halves[0]);
    scatter_faces(records[1], &halves[1]);
}

LANE_INLINE void add_faces(const height_grid *grid, const face_probe *probe, bool thin, face_array *faces) {
    const size_t width = grid->width;
    const size_t end = width * (grid->rows - 1) - 1;
    const float reach = probe_reach(probe) + probe->body.form.radius;
    const float slope_unit = grid->unit / grid->spacing;
    const float rows_a_sample = 1 / (float)width;
    for (size_t first = 0; first < end; first += LANES) {
        const float *levels = grid->levels + first;
        lane_f index = lane_from_integer(lane_numbers() + (uint32_t)first);
        lane_f row = lane_from_integer(lane_truncate((index + 0.5f) * rows_a_sample));
        lane_f column = index - row * (float)width;
        lane_u cells = lanes_before(first, end) & LANE_MASK(column < (float)(width - 1));
        lane_f a = lane_load(levels);
        lane_f b = lane_load(levels + 1);
        lane_f c = lane_load(levels + width);
        lane_f d = lane_load(levels + width + 1);
        lane_f xs[2] = {grid->first.x + column * grid->spacing,
                        grid->first.x + (column + 1.0f) * grid->spacing};
        lane_f zs[2] = {grid->first.z + row * grid->spacing, grid->first.z + (row + 1.0f) * grid->spacing};
        lane_face halves[2];
        halves[0].corners[0] = halves[1].corners[0] =
            (lane_vec3){xs[0], grid->first.y + a * grid->unit, zs[0]};
        halves[0].corners[1] = halves[1].corners[2] =
            (lane_vec3){xs[1], grid->first.y + d * grid->unit, zs[1]};
        halves[0].corners[2] = (lane_vec3){xs[1], grid->first.y + b * grid->unit, zs[0]};
        halves[1].corners[1] = (lane_vec3){xs[0], grid->first.y + c * grid->unit, zs[1]};
        uint32_t kept[2] = {
            sift(probe, thin, reach, cells, (b - a) * slope_unit, (d - b) * slope_unit, &halves[0]),
            sift(probe, thin, reach, cells, (d - c) * slope_unit, (c - a) * slope_unit, &halves[1])};
        if (!(kept[0] | kept[1])) {
            continue;
        }
        halves[0].falls[0] = halves[1].falls[2] = lane_max((a + d) - (b + c), lane_all(0)) * slope_unit;
        halves[0].falls[1] =
            lane_max((b + d) - (a + lane_load(levels + width + 2)), lane_all(0)) * slope_unit;
        halves[0].falls[2] = lane_max((a + b) - (d + lane_load(levels - width)), lane_all(0)) * slope_unit;
        halves[1].falls[0] = lane_max((a + c) - (d + lane_load(levels - 1)), lane_all(0)) * slope_unit;
        halves[1].falls[1] =
            lane_max((c + d) - (a + lane_load(levels + 2 * width + 1)), lane_all(0)) * slope_unit;
        keep_faces(faces, halves, kept);
    }
}

void LANE_NAME(add_grid_faces)(const height_grid *grid, const face_probe *probe, face_array *faces) {
    // Copies, so that stores to faces cannot be taken to change them.
    const height_grid own_grid = *grid;
    const face_probe own_probe = *probe;
    if (core_is_thin(shape_core(&probe->body.form))) {
        add_faces(&own_grid, &own_probe, true, faces);
    } else {
        add_faces(&own_grid, &own_probe, false, faces);
    }
}
