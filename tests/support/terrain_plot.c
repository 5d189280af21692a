// Builds the terrains that the terrain tests share.
#include "tests/support/terrain_plot.h"
#include "tests/support/shape_oracle.h"

#include "common/base/ensure.h"

plot plot_of_def(const terrain_def *def, const int64_t origin[3]) {
    plot place = {0};
    if (origin) {
        memcpy(place.origin, origin, sizeof place.origin);
    }
    material water = {PLOT_WATER, "water"};
    material_table table = {&water, 1};
    place.ground = terrain_create(def, &table, 7, place.origin);
    place.unedited = terrain_create(def, &table, 7, place.origin);
    place.view = terrain_view_create(place.ground);
    place.unedited_view = terrain_view_create(place.unedited);
    return place;
}

plot plot_of_map(double spacing, float height, uint16_t (*sample)(int column, int row),
                 const int64_t origin[3]) {
    terrain_def def = terrain_def_default(TERRAIN_HEIGHTMAP);
    int32_t corner = (int32_t)(-spacing * (PLOT_MAP_SIDE - 1) / 2);
    def.height = height;
    def.map = (heightmap_def){"plot.r16",      "", PLOT_MAP_SIDE, PLOT_MAP_SIDE, spacing, 65535.0f / 256,
                              {corner, corner}};
    byte_writer samples = {0};
    for (int i = 0; i < PLOT_MAP_SIDE * PLOT_MAP_SIDE; i++) {
        write_u16(&samples, sample(i % PLOT_MAP_SIDE, i / PLOT_MAP_SIDE));
    }
    heightmap *map = heightmap_create(&def.map, samples.data, NULL);
    ENSURE(heightmap_attach(&def.map, map, NULL));
    plot place = plot_of_def(&def, origin);
    place.map = map;
    place.samples = samples.data;
    return place;
}

static uint16_t rough_sample(int column, int row) {
    return (uint16_t)(mix_in(mix64((uint64_t)column), (uint64_t)row) % 300);
}

static uint16_t terraced_sample(int column, int row) {
    return (uint16_t)(rough_sample(column, row) / 100 * 256);
}

plot plot_of(plot_kind kind, const int64_t origin[3]) {
    if (kind == PLOT_ROUGH_MAP) {
        return plot_of_map(0.75, -0.5f, rough_sample, origin);
    }
    if (kind == PLOT_WIDE_MAP) {
        return plot_of_map(5, -1, terraced_sample, origin);
    }
    static const terrain_type types[] = {TERRAIN_NONE, TERRAIN_FLAT, TERRAIN_FLAT, TERRAIN_HILLS,
                                         TERRAIN_VOXEL};
    terrain_def def = terrain_def_default(types[kind]);
    def.height = kind == PLOT_FLAT_ASKEW ? 0.375f : 0;
    def.generator.wavelength = 64;
    return plot_of_def(&def, origin);
}

void plot_free(plot *place) {
    terrain_view_destroy(place->view);
    terrain_view_destroy(place->unedited_view);
    terrain_destroy(place->ground);
    terrain_destroy(place->unedited);
    heightmap_destroy(place->map);
    memory_free(place->samples);
    ARRAY_FREE(place->fills);
}

void plot_fill(plot *place, metre_box box, uint16_t id) {
    voxel_fill fill = {box, {id}};
    ARRAY_PUSH(place->fills, fill);
    FOR_AXES (axis) {
        fill.box.min[axis] += place->origin[axis];
        fill.box.max[axis] += place->origin[axis];
    }
    terrain_fill(place->ground, &fill);
}

void plot_scatter(plot *place, uint64_t seed, int count) {
    static const uint16_t ids[] = {MATERIAL_STONE, MATERIAL_DIRT, MATERIAL_AIR, MATERIAL_AIR, PLOT_WATER};
    rng random = {seed};
    for (int i = 0; i < count; i++) {
        metre_box box;
        FOR_AXES (axis) {
            box.min[axis] =
                axis == 1 ? (int64_t)rng_below(&random, 6) - 4 : (int64_t)rng_below(&random, 13) - 8;
            box.max[axis] = box.min[axis] + rng_below(&random, 3);
        }
        plot_fill(place, box, ids[rng_below(&random, COUNT_OF(ids))]);
    }
}

far_position plot_point(const plot *place, far_vec3 at) {
    return position_moved(position_of_metres(place->origin), at);
}

bool plot_is_solid(const plot *place, far_vec3 at) {
    for (size_t i = place->fills.count; i-- > 0;) {
        const voxel_fill *fill = &place->fills.items[i];
        bool within = true;
        FOR_AXES (axis) {
            int32_t metre = float_floor(vec3_axis(at, axis));
            within = within && metre >= fill->box.min[axis] && metre <= fill->box.max[axis];
        }
        if (within) {
            return fill->value.material != MATERIAL_AIR && fill->value.material != PLOT_WATER;
        }
    }
    far_position point = plot_point(place, at);
    ground_sample sample;
    if (terrain_ground_at(place->unedited_view, &point, &sample)) {
        return sample.height > 0;
    }
    int64_t metres[3] = {position_metre(&point, 0), position_metre(&point, 1), position_metre(&point, 2)};
    return terrain_voxel(place->unedited_view, metres).material != MATERIAL_AIR;
}

placed_shape plot_upright(shape form) {
    return (placed_shape){form, {0}, basis_of(QUAT_IDENTITY)};
}

placed_shape plot_random_shape(rng *random, float size) {
    far_vec3 sizes = vec3_add(vec3_abs(random_vector(random, 0.6f * size)), vec3(0.05f, 0.05f, 0.05f));
    const shape forms[] = {shape_sphere(sizes.x), shape_capsule(sizes.x * 0.6f, sizes.y), shape_box(sizes)};
    placed_shape body = plot_upright(forms[rng_below(random, 3)]);
    // Square-on and nearly square-on are the common cases in play, and the hard ones.
    static const float tilts[] = {0, 0.01f, 2, 2};
    far_vec3 turn = random_vector(random, tilts[rng_below(random, COUNT_OF(tilts))]);
    body.axes = basis_of(quat_normalize((far_quat){turn.x, turn.y, turn.z, 1}));
    return body;
}
